"""SOL-ExecBench's retired boards, malformed windows, and flaws that must not fail every run."""

import pytest

from adapters.common.contract import Normalised
from adapters.common.wire import RowGuard
from adapters.demo.loopback import Answer
from tests.support.tool import age_out, applied, data, key


def test_a_board_that_never_had_a_row_can_be_retired(tool, site):
    tool.backfill()
    site.faults["version=v1.0"] = Answer(404)
    site.submissions[1].pop()
    summary = tool.backfill()
    assert (applied(summary), summary["findings"]) == ({"removed": 1}, {})


@pytest.mark.parametrize("gone", ["version=v1.1", "leaderboard/"])
def test_a_404_for_a_board_with_rows_or_for_every_board_is_a_fault(tool, site, gone):
    tool.backfill()
    site.faults[gone] = Answer(404)
    site.submissions[1].pop()
    assert applied(tool.backfill(expect=3)) == {}


def test_a_window_that_ignores_the_offset_is_asked_twice(tool, site):
    site.faults["kernel_id=1"] = data({"submissions": site.window(1)[:5], "total": 5000})
    assert tool.backfill(expect=3)["findings"] == {"window-incomplete": 1}
    assert sum("kernel_id=1" in path for path in site.requests) == 2


@pytest.mark.parametrize("row", [{"time": None}, {}, [], None, {"time": "0"}])
def test_a_row_of_the_wrong_shape_is_a_bad_row(row):
    out = Normalised()
    with RowGuard(out, "results.csv", row):
        out.ignored["x"] = 1 / float(row["time"].strip())
    assert [finding.code for finding in out.findings] == ["bad-row"] and not out.whole


BOARD = "kernel/1/B200?evaluation_stack_version=v1.1"


def test_a_stack_that_has_results_and_never_had_a_board_fails_no_run(tool, site):
    site.submit(1, 1, 0.7, evaluation_stack_version="v2.0-trial")
    site.faults["version=v2.0-trial"] = Answer(404)
    assert [tool.backfill()["findings"], tool.replay()["findings"]] == [{"board-missing": 1}] * 2
    assert len(tool.records()) == 21


def test_a_404_for_a_board_that_had_rows_only_in_a_partial_read_is_a_fault(tool, site):
    site.faults["version=v1.0"] = Answer(500)
    tool.backfill(expect=3)
    site.faults = {BOARD: Answer(404)}
    assert tool.backfill(expect=3)["findings"] == {"fetch-failed": 1}


def leading_row(board):
    return next(row for row in board["rankings"] if not row.get("is_reference"))


@pytest.mark.parametrize("edit, code, finding", [({}, 0, "duplicate-row"), ({"user_id": 77}, 3, "bad-row")])
def test_a_submission_listed_twice_is_a_fault_only_if_it_may_hide_a_result(tool, site, edit, code, finding):
    board = site.board(1)
    board["rankings"].append(leading_row(board) | edit)
    site.faults[BOARD] = data(board)
    summary = tool.backfill(expect=code)
    assert (applied(summary), summary["findings"]) == ({"added": 20}, {finding: 1})
    assert len(tool.json("board", 1)["rows"]) == 10


def test_a_repeat_in_the_place_of_another_window_row_is_a_fault_and_removes_nothing(tool, site):
    site.submit(1, 1, 0.1)
    tool.backfill()
    _, *rows = site.window(1)
    site.faults["kernel_id=1"] = data({"submissions": [rows[0], *rows], "total": 11})
    summary = tool.backfill(expect=3)
    assert (applied(summary), summary["findings"]) == ({}, {"duplicate-row": 1, "window-incomplete": 1})


def test_a_repeat_in_a_window_that_has_all_its_rows_fails_no_run(tool, site):
    rows = site.window(1)
    site.faults["kernel_id=1"] = data({"submissions": [rows[0], *rows], "total": len(rows)})
    summary = tool.backfill()
    assert (applied(summary), summary["findings"]) == ({"added": 20}, {"duplicate-row": 1})


def test_a_board_row_with_no_latency_fails_no_run_and_strikes_nothing(tool, site):
    tool.backfill()
    age_out(site, 1)
    board = site.board(1)
    leading_row(board).update(submission_id=99999, latency_ms=0.0)
    site.faults[BOARD] = data(board)
    summary = tool.backfill()
    assert (applied(summary), summary["findings"]["impossible-score"]) == ({"added": 50}, 1)


def test_an_unreadable_reference_line_fails_no_run(tool, site):
    board = site.board(1)
    next(row for row in board["rankings"] if row.get("is_reference"))["sol_score"] = "n/a"
    site.faults[BOARD] = data(board)
    assert tool.backfill()["findings"] == {"unreadable-value": 1}


def test_the_fields_that_other_clients_name_are_known(tool, site):
    names = ("started_at", "run_log", "profiling_results", "result_available_at", "review_status", "review_note")
    site.submissions[1][0] |= dict.fromkeys(names, "made up")
    site.kernels[1]["scoring_baseline"] = "made up"
    assert tool.backfill()["findings"] == {}


def test_a_result_seen_only_on_a_board_says_that_its_digest_is_not_kernelindexs(tool, site):
    old = site.submissions[1][-1]
    age_out(site, 1)
    tool.backfill()
    assert "digest is not KernelIndex's" in tool.json("show", key(old))["remarks"][0]
    assert "KernelIndex" not in tool("show", key(site.submissions[1][-1])).out
