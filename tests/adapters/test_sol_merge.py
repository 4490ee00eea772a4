"""How SOL-ExecBench's window and boards become one record a result, and what proves one gone."""

import json

import pytest

from adapters.demo.loopback import Answer
from tests.support.tool import age_out, applied, data, key

WINDOW, BOARD = "submissions?kernel_id=1", "kernel/1/B200?evaluation_stack_version=v1.1"


def metrics(record):
    return record["manifest"]["run"]["spec"]["sourceNative"]["metrics"]


def test_every_result_is_kept_and_no_reference_line_or_unfinished_row(tool, site):
    slower = site.submit(1, 10, 0.3)
    site.submit(1, 20, 0.9, is_correct=False)
    site.submit(1, 21, 0.9, status="FAILED", latency_ms=None)
    site.submit(1, 22, 0.9, status="QUEUED", is_correct=None)
    site.page_size = 4
    summary = tool.backfill()
    assert applied(summary) == {"added": 21} and key(slower) in tool.records()
    assert summary["ignored"] == {"failed or wrong": 2, "in flight": 1}


def test_the_window_makes_the_manifest_and_the_board_finds_older_results(tool, site):
    age_out(site, 1)
    tool.backfill()
    records = tool.records()
    old, recent = site.submissions[1][9], site.submissions[1][-1]
    assert metrics(records[key(recent)])["avg_speedup"] == recent["avg_speedup"]
    assert records[key(recent)]["manifest"]["run"]["metadata"]["labels"] == {"worker": "made-up-worker"}
    assert records[key(old)]["observed_at"][:19] == old["submitted_at"][:19]


def test_a_result_keeps_its_first_key_and_either_id_finds_it(tool, site):
    child = site.submit(1, 11, 0.9, collection_submission_id=77)
    site.faults[WINDOW] = Answer(401)
    tool.backfill(expect=3)
    site.faults.clear()
    assert applied(tool.backfill()) == {"changed": 11}
    assert {tool.json("show", name)["key"] for name in (77, child["id"], key(child))} == {"sol-execbench/1/77"}
    assert "11 records only gained detail" in tool("diff").out
    age_out(site, 1)
    assert applied(tool.backfill()) == {"added": 50}


def test_one_upload_on_two_kernels_or_two_stacks_is_several_results(tool, site):
    for kernel, stack in ((1, "v1.0"), (1, "v1.1"), (2, "v1.1")):
        site.submit(kernel, 11, 0.9, collection_submission_id=77, evaluation_stack_version=stack)
    age_out(site, 1)
    age_out(site, 2)
    tool.backfill()
    assert sum(record["external_id"] == "submission/77" for record in tool.records().values()) == 3
    assert "sol-execbench/2/77" in tool("show", 77, expect=2).err
    assert applied(tool.replay()) == {}


def test_a_row_with_no_stack_is_the_same_result_as_its_board_row(tool, site):
    site.faults[BOARD] = data(site.board(1))
    site.submissions[1][0]["evaluation_stack_version"] = None
    assert applied(tool.backfill()) == {"added": 20}
    assert tool.records()[key(site.submissions[1][0])]["stack"] == "unknown"


def test_a_stack_that_the_window_once_named_is_read_for_ever(tool, site):
    site.submit(1, 1, 0.9, evaluation_stack_version="v2")
    tool.backfill()
    age_out(site, 1)
    site.requests.clear()
    assert "window-gap" in tool.backfill()["findings"]
    assert any(path.endswith("version=v2") for path in site.requests)


def test_out_of_the_window_the_board_replaces_only_metrics_and_only_when_rescored(tool, site):
    tool.backfill()
    row = site.submissions[1][0]
    before = tool.records()[key(row)]
    age_out(site, 1)
    assert applied(tool.backfill()) == {"added": 50}
    row.update(site.figures(1, 0.505))
    assert applied(tool.backfill()) == {"changed": 1}
    after = tool.records()[key(row)]
    assert metrics(after)["sol_score"] == 0.505 and after["observed_at"] == before["observed_at"]
    assert after["manifest"]["run"]["metadata"] == before["manifest"]["run"]["metadata"]


def test_the_board_does_not_overrule_a_window_that_could_not_be_read(tool, site):
    tool.backfill()
    site.submissions[1][0]["sol_score"] = 0.505
    site.faults[WINDOW] = Answer(500)
    assert applied(tool.backfill(expect=3)) == {}


def test_a_record_keeps_its_definition_until_it_is_rescored(tool, site):
    tool.backfill()
    first, second = (key(row) for row in site.submissions[1][:2])
    site.kernels[1]["workloads"].pop()
    site.submissions[1][0]["sol_score"] = 0.505
    summary = tool.backfill()
    assert applied(summary) == {"changed": 1} and summary["findings"] == {"definition-changed": 1}
    records = tool.records()
    assert records[first]["comparison_key"] != records[second]["comparison_key"]


@pytest.mark.parametrize("dummy, flags", [(False, ["below-sol-bound"]), (True, [])])
def test_a_result_faster_than_the_bound_is_flagged(tool, site, dummy, flags):
    site.kernels[1]["sol_is_dummy"] = dummy
    row = site.submit(1, 11, 0.99, latency_ms=0.001)
    tool.backfill()
    assert tool.records()[key(row)]["flags"] == flags


def test_a_new_name_reaches_every_record_and_is_no_change(tool, site):
    tool.backfill()
    site.submit(1, 1, 0.2, username="Renamed")
    site.submissions[1][0]["username"] = "Renamed"
    summary = tool.backfill("--only", 1)
    assert applied(summary) == {"added": 1} and summary["findings"] == {"author-renamed": 1}
    assert tool.replay()["findings"] == {}
    record = tool.records()[key(site.submissions[2][0])]
    assert record["author"]["name"] == "Renamed" and record["manifest"]["run"]["metadata"]["title"].startswith(
        "Renamed ·"
    )
    tool.backfill("--only", 2)  # the name fetched last wins, even from replies that are as they were
    assert tool.records()[key(site.submissions[1][0])]["author"]["name"] == "Made-up Team 1"


def test_only_the_window_lifts_a_disqualification_while_the_result_is_in_it(tool, site):
    row = site.submissions[1][-1]
    site.faults[BOARD] = data(site.board(1))
    row.update(is_disqualified=True, disqualification_reason="cached")
    assert applied(tool.backfill()) == {"added": 20}
    assert tool.records()[key(row)]["reason"] == "cached"
    site.faults[WINDOW] = Answer(403)
    assert applied(tool.backfill(expect=3)) == {}
    site.faults.clear()
    row["is_disqualified"] = False
    age_out(site, 1)
    assert applied(tool.backfill()) == {"added": 50, "restored": 1}


@pytest.mark.parametrize("edit", [{"submission_mode": "private"}, {"is_correct": False}, {"status": "SYSTEM_ERROR"}])
def test_hidden_or_failed_is_removed_and_can_come_back(tool, site, edit):
    tool.backfill()
    row = site.submissions[1][3]
    original = dict(row)
    row.update(edit)
    assert applied(tool.backfill()) == {"removed": 1}
    row.update(original)
    assert applied(tool.backfill()) == {"restored": 1}


def test_a_row_in_flight_again_leaves_its_record_alone(tool, site):
    tool.backfill()
    site.submissions[1][3].update(status="RUNNING", latency_ms=None)
    assert applied(tool.backfill()) == {}


@pytest.mark.parametrize("submitted_at, removed", [(None, 1), ("2020-01-01T00:00:00", 0)])
def test_a_full_window_proves_absence_only_past_both_id_and_time(tool, site, submitted_at, removed):
    age_out(site, 1)
    row = site.submissions[1][30]
    row["submitted_at"] = submitted_at or row["submitted_at"]
    tool.backfill()
    row["submission_mode"] = "private"
    assert tool.backfill()["changes"]["removed"] == removed


@pytest.mark.parametrize(
    "other_score, new_bounds, removed", [(None, False, 1), (0.4, False, 1), (0.4, True, 0), (0.9, False, 0)]
)
def test_an_old_result_that_leaves_the_board(tool, site, other_score, new_bounds, removed):
    row = site.submissions[1][5]
    age_out(site, 1)
    tool.backfill()
    row["submission_mode"] = "private"
    if other_score:
        site.submit(1, row["user_id"], other_score)
    if new_bounds:
        site.kernels[1]["workloads"][0]["sol_ms"] /= 2
    assert tool.backfill()["changes"]["removed"] == removed


@pytest.mark.parametrize("fault", ["refused", "short", "another board", "bad row", "renamed key", "renamed field"])
def test_a_read_that_is_not_whole_removes_nothing(tool, site, fault):
    tool.backfill()
    site.submissions[1].pop(0)
    rows = site.window(1)
    site.faults |= {
        "refused": {WINDOW: Answer(401)},
        "short": {WINDOW: data({"submissions": rows, "total": 10})},
        "another board": {BOARD: data(site.board(2))},
        "bad row": {WINDOW: data({"submissions": [*rows, {"id": 1}], "total": 10})},
        "renamed key": {WINDOW: data({"items": [], "total": 0})},
        "renamed field": {
            WINDOW: data({"submissions": json.loads(json.dumps(rows).replace("is_correct", "ok")), "total": 9})
        },
    }[fault]
    summary = tool.backfill(expect=3)
    assert applied(summary) == {} and summary["findings"]
    site.faults.clear()
    assert applied(tool.backfill()) == {"removed": 1}


def test_a_bad_row_is_set_aside_with_its_bytes_and_a_new_field_is_reported_once(tool, site):
    for row in site.submissions[1]:
        row["energy_j"] = 3
    site.submit(1, 1, 0.2, submitted_at=None, finished_at=None)
    summary = tool.backfill(expect=3)
    assert applied(summary) == {"added": 20} and summary["findings"] == {"unknown-field": 1, "bad-row": 1}
    (bad,) = [finding for finding in tool.json("findings")["findings"] if finding["code"] == "bad-row"]
    assert json.loads(bad["raw"]) == site.submissions[1][-1]


def test_an_unreadable_leader_is_not_a_change_of_leader(tool, site):
    tool.backfill()
    site.submissions[1][-1]["fast_1_count"] = "many"
    tool.backfill(expect=3)
    assert tool.json("diff")["leaders"] == [] and len(tool.json("board", 1)["rows"]) == 10


def test_the_sources_code_stays_in_the_raw_replies(tool, tmp_path):
    tool.backfill()
    tool("report", "site")
    pages = "".join(path.read_text() for path in (tmp_path / "site").rglob("*.*") if path.is_file())
    assert "reference code" not in pages + tool("export", "--manifests").out + tool("export").out
