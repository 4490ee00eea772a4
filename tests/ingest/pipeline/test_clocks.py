"""One run on a wrong clock is reported, and does no lasting harm."""

import pytest

from adapters.demo.loopback import Answer
from store.timeline import corrected_times
from tests.support.tool import clock_at, key


@pytest.mark.parametrize(
    "stamps, corrected",
    [
        ("1 2 3", {}),
        ("3 4 0", {2: "8"}),
        ("3 0", {1: "8"}),
        ("3 4 0 5", {2: "5"}),
        ("9 3", {0: "3"}),
        ("2 9 3 4", {1: "3"}),
        ("2 7 3", {1: "3"}),
        ("7 3 4", {0: "3"}),
    ],
)
def test_a_stamp_that_is_out_of_order_takes_its_successors_time(stamps, corrected):
    assert corrected_times(stamps.split(), now="8") == corrected


def test_a_slow_clock_does_not_make_the_past_show_the_future(tool, site):
    with clock_at("2025-10-01"):
        tool.backfill()
    late = site.submit(1, 11, 0.9)
    with clock_at("2025-11-01"):
        tool.sync()
    with clock_at("2020-01-01"):
        assert tool.sync()["findings"] == {"clock-wrong": 1}
        tool("note", 1001, "on the same slow clock")
    assert len(tool.records("--as-of", "2025-10-15")) == 20
    assert key(late) in tool.records("--as-of", "2025-11-15")


def test_a_fast_clock_does_not_hide_the_past(tool):
    with clock_at("2096-01-01"):
        tool.backfill()
    with clock_at("2025-10-01"):
        assert "clock-wrong" in tool("sync", *tool.where, "--quiet").out
    assert len(tool.records("--as-of", "2025-10-02")) == 20


def test_a_fast_clock_does_not_freeze_names(tool, site):
    with clock_at("2096-01-01"):
        tool.backfill()
    for rows in site.submissions.values():
        rows[0]["username"] = "Renamed"
    tool.backfill()
    assert tool.json("show", 1001)["author"]["name"] == "Renamed"


def test_a_success_in_the_future_is_not_fresh(tool, site):
    with clock_at("2096-01-01"):
        tool.backfill()
    assert "dated in the future" in tool("status", expect=1).out
    site.faults["kernels"] = Answer(403)
    tool.sync(expect=1)
    tool("status", expect=1)


def test_a_slow_clock_does_not_make_a_source_stale_or_its_replies_old(tool, site):
    tool.backfill()
    for score, when in ((0.4, "2020-01-01"), (0.3, "2020-01-02")):
        site.submissions[1][0]["sol_score"] = score
        with clock_at(when):
            tool.backfill()
        tool.backfill()
    tool("status")
    assert tool.json("prune", "--older-than", "30d")["replies"] == 0


@pytest.mark.parametrize("only, code", [(["--only", 1], 1), (["--tag", "made-up"], 0)])
def test_a_filtered_run_is_a_success_only_if_it_left_nothing_out(tool, only, code):
    with clock_at("2025-01-01"):
        tool.backfill()
    tool.sync(*only)
    tool("status", expect=code)
