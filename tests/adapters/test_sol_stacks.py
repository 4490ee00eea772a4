"""Which of SOL-ExecBench's boards are read, and when a kernel is read again."""

from pathlib import Path

import pytest

from adapters.demo.loopback import Answer
from tests.support.tool import applied, clock_at, data, key, small_site

EMPTY = data({"submissions": [], "total": 0})


def settings(text):
    Path("ingest.toml").write_text(f"[sources.sol-execbench]\n{text}\n")


def boards_with_no_stack(site):
    return sum(path.endswith("/B200") for path in site.requests)


@pytest.fixture
def site():
    return small_site(kernels=5, users=4)


@pytest.mark.parametrize("window, code", [(None, 0), (EMPTY, 0), (Answer(403), 3)])
def test_a_new_stack_is_noticed_without_the_window(tool, site, window, code):
    if window:
        site.faults["submissions"] = window
    else:
        settings("window = false")
    tool.backfill(expect=code)
    site.newest_stack = "v1.2"
    new = [site.submit(kernel, 7, 0.3, evaluation_stack_version="v1.2") for kernel in (1, 2)]
    site.requests.clear()
    assert applied(tool.sync(expect=code)) == {"added": 2} and boards_with_no_stack(site) == 1
    assert [row["key"] for row in tool.json("board", 1)["rows"]] == [key(new[0])]

    site.newest_stack = "v1.3"
    later = site.submit(1, 8, 0.3, evaluation_stack_version="v1.2")
    tool.backfill(expect=code)
    assert key(later) in tool.records() and len(tool.json("board", 3)["rows"]) == 4
    assert applied(tool.replay("--all", expect=0)) == {}


def test_the_window_makes_that_request_needless(tool, site):
    site.add_kernel(6, "106_made_up_with_no_results")
    assert tool.backfill()["findings"] == {} and boards_with_no_stack(site) == 0


def test_an_unreadable_board_with_no_stack_is_tried_again(tool, site):
    settings("window = false")
    site.faults["/B200"] = lambda request: (
        Answer(200, b"<html>") if request.path.endswith("/B200") else data(site.data(request.path))
    )
    tool.backfill(expect=3)
    site.faults.clear()
    assert tool.sync()["partitions"]["read"] == 1 and boards_with_no_stack(site) == 2


def test_a_stack_that_is_added_to_the_settings_is_read_by_the_next_sync(tool, site):
    settings("window = false")
    old = site.submit(1, 7, 0.3, evaluation_stack_version="v0.9")
    tool.backfill()
    settings('window = false\nstacks = ["v0.9"]')
    assert applied(tool.sync()) == {"added": 1} and key(old) in tool.records()
    assert tool.sync()["requests"] == 1


def test_a_retired_stack_names_the_setting_that_skips_it_and_keeps_its_results(tool, site):
    old = [site.submit(1, user, 0.3, evaluation_stack_version="v1.0") for user in (7, 8)]
    tool.backfill()
    site.faults["version=v1.0"] = Answer(404)
    assert 'skip_stacks = ["v1.0"]' in tool("backfill", *tool.where, expect=3).out
    settings('skip_stacks = ["1.0"]')
    site.submissions[1].remove(old[0])
    site.requests.clear()
    summary = tool.sync()
    assert (applied(summary), summary["findings"]) == ({}, {}) and not any("v1.0" in path for path in site.requests)
    assert len(tool.json("board", 1, "--stack", "v1.0")["rows"]) == 2
    settings("")
    assert applied(tool.replay()) == applied(tool.replay("--all")) == {}


def test_a_stack_cannot_be_both_added_and_skipped(tool):
    settings('stacks = ["v2"]\nskip_stacks = ["v2"]')
    assert "v2 is in both" in tool("backfill", *tool.where, expect=2).err


def test_an_empty_window_beside_a_board_with_rows_leaves_only_the_board_to_remove(tool, site):
    beaten, best = site.submit(1, 1, 0.3), site.submissions[1][3]
    tool.backfill()
    site.faults["kernel_id=1"] = EMPTY
    site.submissions[1].remove(best)
    summary = tool.backfill()
    assert (summary["findings"], applied(summary)) == ({"window-empty": 1}, {"removed": 1})
    assert (tool.states()[key(beaten)], tool.states()[key(best)]) == ("active", "removed")
    site.faults.clear()
    assert applied(tool.backfill()) == {}


def test_a_kernel_whose_count_rose_is_read_once_more_seven_hours_later(tool, site):
    def kernels_read(time):
        with clock_at(f"2026-01-01T{time}"):
            return tool.sync()["partitions"]["read"]

    assert kernels_read("00:00") == 5
    late = site.submit(1, 7, 0.9, submission_mode="private")
    assert kernels_read("01:00") == 1
    site.submit(1, 8, 0.3)
    assert kernels_read("04:00") == 1
    late["submission_mode"] = "release"
    assert [kernels_read(time) for time in ("07:55", "08:05", "09:00")] == [0, 1, 0] and key(late) in tool.records()
    assert [kernels_read(time) for time in ("11:05", "23:00")] == [1, 0]
