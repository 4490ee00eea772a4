"""`diff --fail-if-worse`, on made-up results."""

from pathlib import Path

import pytest

from tests.support.declared import CONTEST, TIMES, declare, times, write
from tests.support.sources import LIGER_MAIN, flashinfer_folder, liger_row, liger_table, trace, write_folder
from tests.support.tool import ANY, Tool


def after(before, now, keys=TIMES):
    tool = declare(**keys)
    for cells in (before, now):
        write(times(*(f"sort,{name},{cell}" for name, cell in zip("abcdef", cells, strict=False))))
        tool("sync", expect=ANY)
    return tool


def worse(tool, *arguments, limit="10%", expect=1):
    answer = tool.json("diff", *arguments, "--fail-if-worse", limit, expect=expect)
    return [(each["author"]["name"], each["worse_by"], each["held"]) for each in answer["worse"]]


def test_each_result_is_judged_alone_in_its_own_direction():
    tool = after(
        ["1 ms", "1 ms", "100 GB/s", "100 GB/s", "1 ms"], ["1.2 ms", "0.1 ms", "70 GB/s", "900 GB/s", "1.1 ms"]
    )
    assert worse(tool) == [("c", 0.3, False), ("a", 0.2, False)]
    assert worse(tool, limit="30%", expect=0) == worse(tool, 1, expect=0) == []
    assert "The worst: c on sort" in tool("diff", "--fail-if-worse", "10%", expect=1).err


def test_a_result_that_now_fails_is_worse_and_one_that_was_dropped_is_not():
    assert worse(after(["1 ms", "1 ms", "1 ms"], ["1 ms", "OOM"]), limit="500%") == [("b", None, False)]


def test_held_changes_are_judged():
    tool = after(["1 ms"] * 5, ["1.05 ms"] * 4 + ["2 ms"], CONTEST)
    assert worse(tool) == [("e", 1, True)]
    tool("approve", "--all")
    assert worse(tool, "1..3") == [("e", 1, False)]


def test_a_liger_row_that_lost_its_median_now_fails():
    tool = Tool(Path("store.db"))
    for median in (0.5, "nan"):
        write_folder(Path("liger"), {LIGER_MAIN: liger_table([liger_row(y_value_50=median)])})
        tool("sync", "--source", "liger-kernel", "--from", "liger")
    assert worse(tool) == [("liger", None, False)]


def test_a_new_timing_that_is_kept_beside_the_old_one_is_judged():
    tool, files = Tool(Path("store.db")), flashinfer_folder()
    path = next(path for path in files if path.startswith("traces/"))
    files[path] = [trace("plain", 8, 1.0, timestamp="2026-01-01T00:00:00")]
    for later in ([], [trace("plain", 8, 1.5, timestamp="2026-02-01T00:00:00")]):
        files[path] += later
        tool("sync", "--source", "flashinfer-bench", "--from", write_folder(Path("traces"), files), expect=ANY)
    assert [share for _, share, _ in worse(tool)] == [0.5]


@pytest.mark.parametrize("limit", ["10", "0.1", "-5%", "nan%", "ten"])
def test_the_limit_is_a_percentage(limit):
    assert "such as 10%" in after(["1 ms"], ["1 ms"])("diff", f"--fail-if-worse={limit}", expect=2).err
