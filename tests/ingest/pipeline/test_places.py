"""A read from another folder or address than the last changes no stored result by itself. The data is made up."""

from dataclasses import replace
from pathlib import Path

import pytest

from adapters.demo.loopback import Answer, serving
from tests.support.git import commit
from tests.support.sources import LIGER_MAIN, liger_row, liger_table, write_folder
from tests.support.tool import Tool, applied
from tests.support.toy import Toy


@pytest.fixture
def liger(tmp_path):
    return Tool(tmp_path / "liger.db")


def write(folder, *values):
    rows = [liger_row(x_value=size, y_value_50=value) for size, value in enumerate(values, 1)]
    return write_folder(Path(folder), {LIGER_MAIN: liger_table(rows)})


def read(tool, folder, *values, expect=0):
    return tool.json("sync", "--source", "liger-kernel", "--from", write(folder, *values), expect=expect)


def reason(tool):
    (hold,) = tool.json("review")["holds"]
    return hold["reason"]


@pytest.mark.parametrize(("values", "added"), [((9, 2, 3), {}), ((1, 2), {}), ((9, 2, 3, 4), {"added": 1})])
def test_one_edit_or_removal_from_another_folder_is_held(liger, tmp_path, values, added):
    read(liger, "fork", 1, 2, 3)
    for _ in range(2):
        summary = read(liger, "upstream", *values, expect=4)
        assert (applied(summary), summary["held"], summary["holds"]) == (added, 1, [1])
        added = {}
    assert reason(liger).startswith(f"it was read from {tmp_path}/upstream, but last time from {tmp_path}/fork: a fork")
    liger("approve", 1)
    assert applied(read(liger, "upstream", 8, *values[1:])) == {"changed": 1}


def test_what_a_fork_only_added_is_not_removed_by_going_back(liger):
    read(liger, "upstream", 1, 2)
    assert applied(read(liger, "fork", 1, 2, 3)) == {"added": 1}
    assert read(liger, "upstream", 1, 2, expect=4)["held"] == 1


def test_a_read_that_failed_or_was_not_whole_does_not_settle_in_a_new_place(liger):
    read(liger, "fork", 1, 2, 3)
    write_folder(Path("upstream"), {LIGER_MAIN: b"not a table"})
    liger("sync", "--source", "liger-kernel", "--from", "upstream", expect=1)
    read(liger, "upstream", 1, "not a number", expect=3)
    assert read(liger, "upstream", 1, 2, expect=4)["held"] == 1


def test_a_failed_read_elsewhere_changes_no_place(liger):
    read(liger, "upstream", 1, 2)
    write_folder(Path("mistake"), {LIGER_MAIN: b"not a table"})
    liger("sync", "--source", "liger-kernel", "--from", "mistake", expect=1)
    assert applied(read(liger, "upstream", 9, 2)) == {"changed": 1}


def test_another_spelling_or_revision_is_the_same_place(liger, tmp_path):
    read(liger, "upstream", 1)
    Path("link").symlink_to("upstream")
    for value, spelling in enumerate(("./upstream/", tmp_path / "upstream", "upstream/../link"), 2):
        assert applied(read(liger, spelling, value)) == {"changed": 1}
    revision = commit(write("upstream", 9), "2026-02-01T00:00:00Z")
    summary = liger.json("sync", "--source", "liger-kernel", "--from", "upstream", "--revision", revision)
    assert applied(summary) == {"changed": 1}


@pytest.mark.parametrize(("folder", "code"), [("upstream", 0), ("copy", 4)])
def test_an_import_has_no_place_and_changes_none(liger, folder, code):
    read(liger, "upstream", 1, 2)
    assert applied(liger.json("import", write("copy", 8, 2), "--at", "0s")) == {"changed": 1}
    read(liger, folder, 7, 2, expect=code)


def test_a_rebuilt_store_keeps_the_hold_and_the_place(liger):
    read(liger, "fork", 1, 2)
    read(liger, "upstream", 9, 2, expect=4)
    new = liger.other("new.db")
    liger("rebuild", "--into", new.db)
    assert reason(new) == reason(liger)
    new("approve", "--all")
    assert read(new, "fork", 1, 2, expect=4)["held"] == 1


def test_another_address_is_another_place(tool, site):
    tool.backfill()
    site.submissions[1][0]["is_disqualified"] = True
    assert applied(replace(tool, url=f"{tool.url.upper()}/").backfill()) == {"disqualified": 1}
    site.submissions[1][1]["is_disqualified"] = True
    with serving(site) as mirror:
        site.faults["kernels"] = Answer(503)
        replace(tool, url=mirror).backfill(expect=1)
        site.faults = {}
        assert replace(tool, url=mirror).backfill(expect=4)["held"] == 1
    assert reason(tool).startswith(f"it was read from {mirror}, but last time from ")


def test_a_result_that_comes_in_another_file_from_another_folder_is_held(tmp_path):
    with Toy(tmp_path) as toy:
        toy.read({"a": [(1, "A", 100)]})
        toy.folder = tmp_path / "fork"
        assert toy.read({"b": [(1, "A", 999)]}, expect=4)["held"] == 1
