"""SOL-ExecBench's retired boards and malformed windows."""

import pytest

from adapters.common.contract import Normalised
from adapters.common.wire import RowGuard
from adapters.demo.loopback import Answer
from tests.support.tool import applied, data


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
