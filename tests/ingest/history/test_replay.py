"""Recovering with `replay`, and what `prune` leaves for it."""

from unittest import mock

import pytest

from adapters.demo.loopback import Answer
from tests.support.tool import age_out, applied, broken_adapter, data, key

CHANGES = "SELECT run, key, kind, new_digest FROM changes ORDER BY run, key"


@pytest.fixture
def missed(tool, site):
    """A result that arrived while the adapter was broken, and has since left the source's sight."""
    tool.backfill()
    row = site.submit(1, 1, 0.2)
    with broken_adapter():
        tool.backfill(expect=3)
    age_out(site, 1)
    tool.backfill()
    return row


def test_replaying_every_read_recovers_a_result_that_aged_out(tool, missed):
    assert applied(tool.replay()) == {}
    assert applied(tool.replay("--all")) == {"added": 1} and tool.states()[key(missed)] == "active"
    assert applied(tool.replay("--all")) == applied(tool.backfill()) == {}


def test_prune_keeps_a_read_until_a_replay_has_understood_it(tool, missed):
    assert "Kept 1 read that the adapter did not understand" in tool("prune", "--older-than", "0s").out
    assert applied(tool.replay("--all")) == {"added": 1}
    assert tool.json("prune", "--older-than", "0s")["kept_not_understood"] == 0


def test_a_recovered_result_that_has_gone_since_is_added_as_removed(tool, site):
    tool.backfill()
    cheat = site.submit(1, 11, 0.99)
    with broken_adapter():
        tool.backfill(expect=3)
    cheat["submission_mode"] = "private"
    tool.backfill()
    tool.replay("--all")
    assert tool.states()[key(cheat)] == "removed" and tool.json("diff")["leaders"] == []


def test_replaying_every_read_undoes_nothing_whose_replies_were_pruned(tool, site):
    tool.backfill()
    site.submissions[1][0].update(site.figures(1, 0.4))
    tool.backfill()
    age_out(site, 1)
    tool.backfill()
    site.submissions[1][0].update(site.figures(1, 0.45))  # only the board shows this, so the finish time is inherited
    site.submissions[1][1]["submission_mode"] = "private"
    tool.backfill()
    assert tool.json("prune", "--older-than", "0s")["replies"] > 0
    assert applied(tool.replay("--all")) == {}


def test_replaying_every_read_does_not_revive_a_glitch_or_a_rejection(tool, site):
    age_out(site, 1)
    tool.backfill()
    site.submit(1, 99, 0.2)
    site.faults["kernel_id=1"] = data({"submissions": [], "total": 0})
    site.submissions[2].clear()
    tool.backfill(expect=4)
    site.faults.clear()
    tool.backfill(expect=4)
    tool("reject", "--all", "--reason", "an outage")
    assert applied(tool.replay("--all")) == {}


def test_plain_replay_passes_over_a_failed_request(tool, site):
    tool.backfill()
    site.faults["kernels/1"] = Answer(403)
    tool.backfill(expect=3)
    tool("prune", "--older-than", "0s")
    assert tool.replay()["partitions"] == {"read": 2, "failed": 0, "skipped": 0}


def test_a_request_that_failed_is_not_kept_from_pruning(tool, site):
    site.faults["kernels/1"] = site.faults["kernel_id=2"] = Answer(403)
    tool.backfill(expect=3)
    assert tool.json("prune", "--older-than", "0s")["kept_not_understood"] == 0


def test_the_same_bad_rows_are_stored_once(tool, site):
    for row in site.submissions[1]:
        row["is_correct"] = "yes"
    for _ in range(3):
        assert tool.sync(expect=3)["findings"] == {"bad-row": 10}
    assert tool.query("SELECT count(*) FROM findings") == [(10,)]
    assert all('"yes"' in finding["raw"] for finding in tool.json("findings")["findings"])


def test_a_replay_or_a_rebuild_after_a_prune_revives_nothing(tool, site):
    first = site.submit(1, 77, 0.7)
    tool.backfill()
    age_out(site, 1)
    second = site.submit(1, 77, 0.8)
    tool.backfill()
    second["sol_score"] = 0.3  # so the first is its user's row again, which only this read shows
    tool.backfill()
    site.submit(1, 2, 0.4)
    first["submission_mode"] = "private"
    tool.backfill()
    second["sol_score"] = 0.35
    tool.backfill()
    assert tool.json("prune", "--older-than", "0s")["replies"] > 0 and tool.states()[key(first)] == "removed"
    assert applied(tool.replay("--all")) == {}
    tool("rebuild", "--into", "new.db")
    assert tool.other("new.db").query(CHANGES) == tool.query(CHANGES)


def test_prune_keeps_the_read_that_ended_a_rejection(tool, site):
    tool.backfill()
    rows = site.submissions[1][:5]
    for banned, verdict in ((True, "reject"), (False, None), (True, "approve")):
        for row in rows:
            row["is_disqualified"] = banned
        tool.backfill(expect=4 if verdict else 0)
        tool(verdict or "approve", "--all", "--reason", "made-up")
        rows[0]["username"] += " again"  # so that no two reads share their replies
    tool("prune", "--older-than", "0s")
    tool("rebuild", "--into", "new.db")
    assert tool.other("new.db").query("SELECT state FROM holds") == [("rejected",), ("approved",)]


def test_a_rejection_that_format_1_forgot_stays_out(tool, site):
    weak = [site.submit(1, user, 0.2) for user in range(1, 9)]
    tool.backfill()
    for row in weak[:5]:
        row["is_disqualified"] = True
    tool.backfill(expect=4)
    tool("reject", "--all", "--reason", "made-up")
    for row in weak[3:]:
        row["submission_mode"] = "private"
    tool.backfill(expect=4)
    tool("reject", "--all", "--reason", "made-up")
    forgotten = tuple(map(key, weak[3:5]))
    tool.sql(f"DELETE FROM rejections WHERE kind = 'disqualified' AND key IN {forgotten}")
    tool.sql(f"DELETE FROM statements WHERE key IN {forgotten}")
    assert applied(tool.replay("--all")) == applied(tool.backfill()) == {} and tool.holds() == []


def test_a_removal_that_was_passed_does_not_join_an_imported_reads_hold(tool, site):
    laptop, weak = tool.other("laptop.db"), [site.submit(1, user, 0.2) for user in range(1, 6)]
    tool.backfill()
    leader = site.submissions[1][9]
    for row in (*weak, leader):
        row["submission_mode"] = "private"
    laptop.backfill()
    age_out(site, 1)
    assert applied(tool.backfill())["removed"] == 1
    tool("import", laptop.db, expect=4)
    tool("reject", "--all", "--reason", "made-up")
    assert applied(tool.replay("--all")) == {} and tool.states()[key(leader)] == "removed"
    tool("rebuild", "--into", "new.db")
    assert tool.other("new.db").outcome() == tool.outcome()


@pytest.mark.parametrize(
    "broken, code",
    [
        (broken_adapter, "adapter-error"),
        (lambda: mock.patch("ingest.gate.decision.partition_reason", lambda *_: 1 / 0), "internal-error"),
        (lambda: mock.patch("store.history.apply", lambda *_, **__: 1 / 0), "internal-error"),
    ],
)
def test_a_fault_is_blamed_on_whoever_has_it_and_loses_nothing(tool, site, broken, code):
    tool.backfill()
    site.submissions[1][0]["sol_score"] = 0.505
    with broken():
        assert tool.backfill(expect=3)["findings"] == {code: 1}
    assert applied(tool.replay("--all")) == {"changed": 1}
