"""Input that is far too large, too long or the wrong shape costs little."""

import pytest

from adapters.common.contract import Normalised
from adapters.common.wire import RowGuard
from tests.support.tool import data


@pytest.mark.parametrize("name, mib", [("timings.csv", 8), ("ingest.toml", 1)])
def test_a_file_over_its_limit_is_refused(tool, tmp_path, name, mib):
    tool.backfill()
    (tmp_path / name).write_bytes(b"#" * ((mib << 20) + 1))
    assert f"{name} is over the limit of {mib} MiB" in tool("score", 1, "timings.csv", expect=2).err


def test_an_endless_file_is_refused(tool):
    tool.backfill()
    assert "over the limit" in tool("score", 1, "/dev/zero", expect=2).err


def test_one_long_name_does_not_widen_the_other_rows(tool, site):
    site.submit(1, 11, 0.9, username="x" * 100_000)
    tool.backfill()
    lengths = sorted(map(len, tool("board", 1).out.splitlines()))
    assert lengths[-1] > 100_000 and lengths[-2] < 150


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
