"""Real processes: killed, stopped, out of space, and running side by side."""

import copy
import random
import resource
import signal
import threading
import time
from dataclasses import replace

import pytest

from adapters.demo.loopback import serving
from tests.support.tool import Tool, applied, sampled, small_site, wait_for


@pytest.fixture(scope="module")
def original():
    return small_site(kernels=12, users=30)


@pytest.fixture
def site(original):
    return copy.deepcopy(original)


def edit(site):
    for rows in site.submissions.values():
        rows.pop()
        rows[0]["sol_score"] = 0.2


@pytest.fixture(scope="module")
def undisturbed(original, tmp_path_factory):
    """The records of a store whose runs nothing disturbed: after a first run, and after another that saw edits."""
    with serving(site := copy.deepcopy(original)) as url:
        tool = Tool(tmp_path_factory.mktemp("undisturbed") / "store.db", url)
        tool.backfill()
        first = tool.records()
        edit(site)
        tool.backfill()
    return {"first": first, "edited": tool.records()}


def stall(site, path):
    """Holds a reply back until the event that it returns is set."""
    released = threading.Event()
    site.faults[path] = lambda request: released.wait(60) and None
    return released


@pytest.mark.parametrize("seed", sampled(range(30), quick=6))
def test_a_kill_at_any_moment_damages_nothing(tool, site, undisturbed, seed):
    chance = random.Random(seed)
    if seed % 3 == 0:  # then the killed run has removals and edits to apply as well
        tool.backfill()
        edit(site)
        site.requests.clear()
    requests = chance.randrange(49)
    with tool.start("backfill", *tool.where) as run:
        wait_for(lambda: tool.db.exists() and len(site.requests) >= requests)
        time.sleep(chance.uniform(0, 0.02))
        run.kill()
    tool("verify")
    tool.sync("--max-age", "0s" if seed % 3 == 0 else "1d")
    assert tool.records() == undisturbed["first" if seed % 3 else "edited"]
    assert "running" not in [run["outcome"] for run in tool.json("runs")["runs"]]


@pytest.mark.parametrize("limit", [50_000, 300_000, 900_000, 2_000_000])
def test_a_full_disk_is_named_and_damages_nothing(tool, undisturbed, limit):
    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    with tool.start("backfill", *tool.where, preexec_fn=limited) as run:
        _, message = run.communicate()
    assert run.returncode == 1 and message.count("\n") == 1 and "file size limit" in message
    if tool.db.exists():
        tool("verify")
    tool.sync()
    assert tool.records() == undisturbed["first"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_run_and_the_next_sync_finishes_it(tool, site, number):
    released = stall(site, "kernels/12")
    with tool.start("backfill", *tool.where) as run:
        wait_for(lambda: site.requests and len(tool.records()) == 330)
        run.send_signal(number)
        _, message = run.communicate(timeout=50)
    released.set()
    assert run.returncode == 128 + number and "finished work is kept" in message
    assert tool.json("runs")["runs"][0]["outcome"] == "interrupted"
    site.faults.clear()
    assert tool.sync()["requests"] == 5


def test_during_a_run_a_second_is_refused_and_all_else_works(tool, site):
    tool.backfill()
    site.submissions[1].clear()
    tool.backfill(expect=4)
    released = stall(site, "kernels/12")
    site.requests.clear()
    with tool.start("backfill", *tool.where) as run:
        wait_for(lambda: "/kernels/12" in site.requests)
        assert f"pid {run.pid}" in tool("sync", *tool.where, expect=5).err
        assert applied(tool.json("approve", "--all")) == {"removed": 30}
        tool("backup", "copy.db")
        tool("prune", "--older-than", "0s")
        tool("verify")
        released.set()
        run.communicate()
    assert run.returncode == 3 and tool.holds() == []
    assert replace(tool, db=tool.db.with_name("copy.db")).states() == tool.states()


def test_a_killed_run_is_shown_as_interrupted_at_once(tool, site):
    released = stall(site, "kernels/12")
    with tool.start("backfill", *tool.where) as run:
        wait_for(lambda: "/kernels/12" in site.requests)
        assert tool.json("runs")["runs"][0]["outcome"] == "running"
        run.kill()
    released.set()
    assert tool.json("runs")["runs"][0]["outcome"] == "interrupted"
