"""Holds, verdicts and replay, over several runs."""

from dataclasses import replace

import pytest

from adapters import sol_execbench
from adapters.demo.loopback import Answer
from adapters.sol_execbench.normalise import normalise
from tests.support.tool import age_out, applied, clock_at, data, key, small_site

WINDOW, BOARD = "submissions?kernel_id=1", "kernel/1/B200?evaluation_stack_version=v1.1"


def hide(rows):
    for row in rows:
        row["submission_mode"] = "private"


def show(rows):
    for row in rows:
        row["submission_mode"] = "release"


@pytest.fixture
def wide(site):
    vars(site).update(vars(small_site(kernels=25, users=4)))
    return site


@pytest.mark.parametrize("edit", [{"submission_mode": "private"}, {"is_disqualified": True}, {"latency_ms": 9.0}])
@pytest.mark.parametrize("count, held", [(3, 0), (4, 4)])
def test_more_than_three_and_a_fifth_is_held(tool, site, edit, count, held):
    tool.backfill()
    for row in site.submissions[1][:count]:
        row.update(edit)
    for _ in range(20):
        site.submit(1, 50, 0.3)
    summary = tool.backfill(expect=4 if held else 0)
    assert (summary["held"], summary["changes"]["added"]) == (held, 20)


def test_thresholds_are_settings(tool, site, tmp_path):
    tool.backfill()
    hide(site.submissions[1][:5])
    (tmp_path / "ingest.toml").write_text("[gate]\npartition_share = 0.5\n")
    assert applied(tool.backfill()) == {"removed": 5}


def test_approval_applies_what_was_shown_with_no_network_and_is_on_record(tool, site):
    tool.backfill()
    hide(site.submissions[1][5:])
    tool.backfill(expect=4)
    newcomer = site.submit(1, 11, 0.4)
    assert applied(tool.backfill(expect=4)) == {"added": 1} and tool.holds() == [1]
    shown = tool.json("review", 1)
    show(site.submissions[1])
    site.requests.clear()
    tool("approve", 1, "--by", "operator", "--reason", "confirmed")
    done = tool.json("diff")
    assert done["changes"] == shown["changes"] and site.requests == []
    assert (
        [lead["new"] for lead in done["leaders"]]
        == [lead["new"] for lead in shown["leaders"]]
        == [key(site.submissions[1][4])]
    )
    assert [(run["mode"], run["actor"], run["reason"]) for run in done["runs"]] == [
        ("approve", "operator", "confirmed")
    ]
    assert tool.json("board", 1)["rows"][-1]["key"] == key(newcomer)


def test_a_hold_is_approved_only_once(tool, site):
    tool.backfill()
    hide(site.submissions[1][5:])
    tool.backfill(expect=4)
    tool("approve", 1)
    assert "already approved" in tool("approve", 1, expect=1).err


def test_another_proposal_replaces_a_hold(tool, site):
    tool.backfill()
    hide(site.submissions[1][:5])
    tool.backfill(expect=4)
    hide(site.submissions[1][:6])
    tool.backfill(expect=4)
    assert tool.holds() == [2] and "replaced" in tool("approve", 1, 2, expect=1).err
    assert "replaced" in tool("approve", "--run", 2, expect=1).err


def test_a_hold_closes_when_the_source_recovers(tool, site):
    tool.backfill()
    hide(site.submissions[1][:5])
    tool.backfill(expect=4)
    show(site.submissions[1])
    assert applied(tool.backfill()) == {} and tool.holds() == []
    assert set(tool.states().values()) == {"active"}


def test_a_partial_read_only_adds_to_a_held_partition(tool, site):
    tool.backfill()
    hide(site.submissions[1][:5])
    tool.backfill(expect=4)
    site.submissions[1][-1]["is_disqualified"] = True
    site.submit(1, 11, 0.9)
    site.faults["version=v1.0"] = Answer(500)
    assert applied(tool.backfill(expect=3)) == {"added": 1} and tool.holds() == [1]


def test_a_rejection_filters_later_proposals_until_it_lapses(tool, site):
    tool.backfill()
    rows = site.submissions[1]
    hide(rows[5:])
    tool.backfill(expect=4)
    tool("reject", "--run", 2, "--reason", "maintenance")
    rows[0]["latency_ms"] = 9.0
    assert applied(tool.backfill()) == {"changed": 1} and applied(tool.replay()) == {}
    assert len(tool.json("board", 1)["rows"]) == 10
    show(rows)
    tool.backfill()
    hide(rows[5:])
    assert tool.backfill(expect=4)["held"] == 5


def test_a_board_alone_can_be_held_and_rejected(tool, site):
    tool.backfill()
    site.faults[BOARD] = data(site.board(1) | {"rankings": []})
    assert tool.backfill(expect=4)["held"] == 0
    assert len(tool.json("review", 1)["hold"]["leaving_rows"]) == 10
    assert "await review" in tool("board", 1).out
    tool("reject", "--all", "--reason", "an outage")
    assert tool.backfill()["outcome"] == "ok" and len(tool.json("board", 1)["rows"]) == 10


def test_a_vanished_partition_is_held_unless_the_listing_is_filtered_or_bad(tool, site):
    tool.backfill()
    del site.kernels[1]
    assert tool.backfill("--tag", "l1")["held"] == 0
    site.faults["kernels"] = lambda request: data({"kernels": [{"id": "one"}]})
    assert tool.backfill(expect=3)["held"] == 0
    site.faults.clear()
    assert [tool.sync(expect=4)["holds"] for _ in range(2)] == [[1], [1]]


def test_a_partition_whose_removal_was_approved_is_gone_until_it_is_listed_again(tool, site):
    tool.backfill()
    kernel = site.kernels.pop(1)
    tool.sync(expect=4)
    tool("approve", 1)
    assert applied(tool.replay()) == applied(tool.sync()) == {}
    assert tool.json("standings", "--collection", "L1")["benchmarks"] == 1
    site.kernels[1] = kernel
    assert applied(tool.sync()) == {"restored": 10}


def test_a_thin_loss_everywhere_is_held_and_does_not_trickle_through(tool, wide):
    tool.backfill()
    hide(rows[0] for rows in wide.submissions.values())
    assert tool.backfill(expect=4)["held"] == 25
    tool("approve", *tool.holds()[:20])
    assert tool.sync(expect=4)["held"] == 5


def test_removals_in_other_holds_count(tool, wide):
    tool.backfill()
    for kernel in range(1, 6):
        hide(wide.submissions[kernel])
    tool.backfill(expect=4)
    hide(wide.submissions[6][:1])
    assert tool.backfill("--only", 6, expect=4)["held"] == 1


def test_a_retraction_outlives_runs_and_changes_the_leader(tool, site):
    tool.backfill()
    row = site.submissions[1][-1]
    assert tool.json("retract", "--user", 10, "--reason", "a request")["changes"]["retracted"] == 2
    assert [lead["cause"] for lead in tool.json("diff")["leaders"]] == ["retracted"] * 2
    row["sol_score"] = 0.7
    tool.backfill()
    tool.replay()
    assert tool.states()[key(row)] == "retracted" and key(row) not in tool("export").out


def test_a_reinstated_record_has_what_the_source_said_meanwhile(tool, site):
    tool.backfill()
    row = site.submissions[1][-1]
    tool("retract", row["id"], "--reason", "a request")
    row["sol_score"] = 0.7
    tool.backfill()
    tool("reinstate", row["id"])
    shown = tool.json("show", row["id"])
    assert (shown["state"], shown["fields"]["sol_score"]) == ("active", 0.7)
    assert [version["kind"] for version in shown["versions"]] == ["added", "retracted", "changed", "reinstated"]


def test_replay_mends_what_a_faulty_adapter_did(tool, site, monkeypatch):
    def crashes_on_one(partition, replies, known):
        return normalise(partition, replies, known) if partition.id == "2" else 1 / 0

    with monkeypatch.context() as faulty:
        faulty.setattr(sol_execbench, "ADAPTER", replace(sol_execbench.ADAPTER, normalise=crashes_on_one))
        faulty.setattr("adapters.common.kernels._DTYPES", {})
        assert tool.backfill(expect=3)["findings"] == {"adapter-error": 1}
    site.requests.clear()
    summary = tool.replay(expect=4)
    assert (applied(summary), summary["held"], site.requests) == ({"added": 10}, 10, [])
    tool("approve", "--all")
    assert {change["origin"] for change in tool.json("diff", "1..3")["changes"]} == {"adapter"}
    assert applied(tool.backfill()) == {}


def test_replay_is_whole_only_if_its_read_was_and_undoes_no_verdict(tool, site):
    tool.backfill()
    hide(site.submissions[1][:5])
    tool.backfill(expect=4)
    show(site.submissions[1])
    site.faults["version=v1.0"] = Answer(500)
    tool.backfill(expect=3)
    tool("approve", 1)
    assert applied(tool.replay(expect=3)) == {}


def test_a_removal_seen_in_a_partial_read_is_still_found_later(tool, site):
    age_out(site, 1)
    tool.backfill()
    hide(site.submissions[1][9:10])
    site.faults[WINDOW] = Answer(401)
    tool.backfill(expect=3)
    assert [lead["cause"] for lead in tool.json("diff")["leaders"]] == ["left-board"]
    site.faults.clear()
    assert applied(tool.backfill()) == {"removed": 1}
    assert [lead["cause"] for lead in tool.json("diff", "1..3")["leaders"]] == ["removed"]


def test_a_hold_never_gains_a_loss_that_was_not_shown(tool, site):
    tool.backfill()
    for row in site.submissions[1][:5]:
        row["latency_ms"] = 9.0
    tool.backfill(expect=4)
    site.faults[BOARD] = data(site.board(1) | {"rankings": []})
    tool.backfill(expect=4)
    tool("approve", 1)
    assert len(tool.json("board", 1)["rows"]) == 10


def test_retracted_records_do_not_count_towards_a_hold(tool, site):
    tool.backfill()
    for row in site.submissions[1][:5]:
        tool("retract", row["id"], "--reason", "a request")
    hide(site.submissions[1][:5])
    assert applied(tool.backfill()) == {"removed": 5}


def test_a_damaged_reply_costs_replay_one_partition_and_a_backfill_mends_it(tool):
    tool.backfill()
    tool.sql("UPDATE replies SET body = x'00' WHERE hash = (SELECT hash FROM set_replies WHERE path = 'kernels/1')")
    assert tool.replay(expect=3)["partitions"] == {"read": 1, "failed": 1, "skipped": 0}
    tool.backfill()
    assert tool.json("verify")["ok"]


@pytest.mark.parametrize("edit, kind", [({"is_disqualified": True}, "disqualified"), ({"sol_score": 0.1}, "changed")])
def test_held_changes_outlast_the_window(tool, site, edit, kind):
    slower = [site.submit(1, user, 0.2) for user in range(1, 7)]
    tool.backfill()
    for row in slower:
        row.update(edit)
    tool.backfill(expect=4)
    age_out(site, 1)
    assert tool.backfill(expect=4)["holds"] == [1]
    assert applied(tool.json("approve", 1)) == {kind: 6}


def test_held_disqualifications_outlive_an_empty_window(tool, site):
    cheats = [site.submit(1, user, 0.2) for user in range(1, 7)]
    tool.backfill()
    for row in cheats:
        row["is_disqualified"] = True
    tool.backfill(expect=4)
    age_out(site, 1)
    tool.backfill(expect=4)
    site.faults[WINDOW] = data({"submissions": [], "total": 0})
    tool.backfill(expect=4)
    site.faults.clear()
    tool.backfill(expect=4)
    assert applied(tool.json("approve", "--all")) == {"disqualified": 6}


def test_a_held_rescoring_is_not_taken_for_a_removal_when_its_row_leaves_the_board(tool, site):
    for user in range(1, 6):
        site.submit(1, user, 0.4)
    tool.backfill()
    for row in site.submissions[1][:5]:
        row.update(site.figures(1, 0.3))
    tool.backfill(expect=4)
    age_out(site, 1)
    tool.backfill(expect=4)
    assert applied(tool.json("approve", "--all")) == {"changed": 5}


def test_a_board_that_is_kept_back_says_why_and_since_when(tool, site):
    tool.backfill()
    hide(site.submissions[1][:5])
    with clock_at("2096-01-02T03:04"):
        tool.backfill(expect=4)
    tool("reject", "--all", "--reason", "an outage")
    since = "The B200 v1.1 board has been kept back since 2096-01-02 03:04 UTC"
    assert f"{since}: the source shows a newer one, which awaits review" in tool("board", 1, "--as-of", 2).out
    assert f"{since}: the source shows a newer one, with changes that an operator rejected" in tool("board", 1).out
    assert len(tool.json("status")["sources"][0]["kept_back"]) == 1
    show(site.submissions[1])
    tool.backfill()
    assert tool.json("board", 1)["warnings"] == []


def test_a_board_with_a_row_that_cannot_be_read_is_kept_back(tool, site):
    tool.backfill()
    board = site.board(1)
    board["rankings"][-1]["latency_ms"] = "fast"
    site.faults[BOARD] = data(board)
    tool.backfill(expect=3)
    assert "some of whose rows can't be read" in tool("board", 1).out


def test_a_note_is_shown_with_its_record(tool):
    tool.backfill()
    tool("note", 1001, "it was a mistake")
    assert [note["text"] for note in tool.json("show", 1001)["notes"]] == ["it was a mistake"]
