"""A cache that serves an old reply, and says so in `Age`, changes nothing that a later reply showed."""

import json

import pytest

from adapters.demo.loopback import Answer, serving
from tests.support.kernelbench_com import LICENCE, MEGA, kernelbench_com_files, mega_row, table
from tests.support.sources import Files
from tests.support.tool import Tool, applied, data, key

WINDOW, BOARD = "submissions?kernel_id=1", "kernel/1/B200?evaluation_stack_version=v1.1"


def cached(value, age):
    return Answer(200, json.dumps({"data": value}).encode(), {"Age": str(age)})


def snapshot(site, age):
    window = site.window(1)
    return {WINDOW: cached({"submissions": window, "total": len(window)}, age), BOARD: cached(site.board(1), age)}


def test_an_old_reply_removes_and_edits_nothing_however_often_it_comes(tool, site):
    only_in_the_cache = site.submit(1, 50, 0.1)
    old = snapshot(site, 86400)
    site.submissions[1].remove(only_in_the_cache)
    site.submit(1, 99, 0.9)
    site.submissions[1][0].update(sol_score=0.2)
    site.submissions[1][1]["username"] = site.submissions[2][1]["username"] = "Made-up and renamed"
    tool.backfill()
    before, board = tool.records(), tool.json("board", 1)["rows"]
    site.faults = old
    for added in ({"added": 1}, {}):
        summary = tool.backfill(expect=3)
        assert (applied(summary), summary["findings"]) == (added, {"stale-reply": 1})
    after = tool.records()
    assert after.pop(key(only_in_the_cache)) and after == before and tool.json("board", 1)["rows"] == board
    assert applied(tool.replay(expect=(0, 3))) == applied(tool.replay("--all")) == {}
    tool("rebuild", "--into", "new.db")
    site.faults = {}
    assert applied(tool.backfill()) == {"removed": 1}


def test_a_cached_reply_that_is_newer_than_the_last_is_believed(tool, site):
    site.faults = snapshot(site, 7200)
    tool.backfill()
    site.submissions[1].pop()
    site.faults = snapshot(site, 3600)
    assert applied(tool.backfill()) == {"removed": 1}


def test_an_old_listing_makes_nothing_vanish(tool, site):
    old = cached(site.data("kernels"), 86400)
    site.add_kernel(3, "103_made_up_new")
    site.submit(3, 1, 0.5)
    tool.backfill()
    site.faults["kernels"] = lambda request: old if request.path == "/kernels" else data(site.data(request.path[1:]))
    assert "stale-reply" in tool.backfill(expect=3)["findings"] and tool.holds() == []


@pytest.mark.parametrize("cached_answer", ["404", "200"])
def test_a_file_neither_goes_nor_comes_back_on_a_caches_word(tmp_path, cached_answer):
    site = Files(kernelbench_com_files() | {LICENCE: b"A made-up licence"})
    stale = Answer(404, b"", {"Age": "3600"})
    site.files[MEGA] = table(mega_row(9, "made-up-a", "2.5"))
    with serving(lambda request: stale if is_cached and MEGA in request.path else site(request)) as url:
        tool, is_cached = Tool(tmp_path / "store.db", url, "kernelbench-com"), False
        tool.backfill()
        if cached_answer == "200":
            stale = Answer(200, site.files.pop(MEGA), {"Age": "3600"})
            assert applied(tool.sync()) == {"removed": 1}
        before, is_cached = tool.states(), True
        assert tool.sync(expect=3)["findings"] == {"stale-reply": 1}
    assert tool.states() == before
