"""SOL-ExecBench with its window behind a login, or switched off."""

from pathlib import Path

import pytest

from adapters.demo.loopback import Answer
from tests.support.tool import applied, data, key, small_site


def window(value):
    Path("ingest.toml").write_text(f"[sources.sol-execbench]\nwindow = {value}\n")


def windows_asked_for(site):
    return sum("submissions" in path for path in site.requests)


@pytest.fixture
def site():
    return small_site(kernels=9, users=4)


@pytest.mark.parametrize("status", [401, 403])
def test_a_run_gives_up_on_the_window_after_three_refusals(tool, site, status):
    site.faults["submissions"] = Answer(status)
    summary = tool.backfill(expect=3)
    assert (windows_asked_for(site), applied(summary)) == (3, {"added": 36})
    assert summary["findings"] == {"fetch-failed": 3, "window-refused": 9}
    assert "window = false" in tool("findings").out
    site.faults.clear()
    assert tool.sync()["partitions"]["read"] == 9


def test_refusals_that_are_not_in_a_row_stop_nothing(tool, site):
    answers = iter([Answer(403), Answer(403), Answer(500)] + [Answer(500)] * 5 + [Answer(403)])
    site.faults["submissions"] = lambda request: next(answers)
    assert tool.backfill(expect=3)["findings"]["window-refused"] == 3
    assert windows_asked_for(site) == 9


def test_a_read_without_the_window_is_whole(tool, site):
    window("false")
    assert tool.backfill()["findings"] == {}
    assert (windows_asked_for(site), tool.sync()["requests"]) == (0, 1)
    assert tool.json("status")["sources"][0]["boards_only"] and "reads boards only" in tool("status").out


def test_only_the_board_removes_and_restores(tool, site):
    second_best, best = site.submit(1, 1, 0.3), site.submissions[1][3]
    tool.backfill()
    window("false")
    site.submissions[1].remove(second_best)
    best["submission_mode"] = "private"
    assert applied(tool.backfill()) == {"removed": 1}
    assert (tool.states()[key(second_best)], tool.states()[key(best)]) == ("active", "removed")
    best["submission_mode"] = "release"
    assert applied(tool.backfill()) == {"restored": 1}


def test_switching_changes_nothing_even_while_a_board_lags(tool, site):
    site.submit(1, 1, 0.3)
    site.faults["kernel/1/B200?evaluation_stack_version=v1.1"] = data(site.board(1))
    tool.backfill()
    site.submissions[1][0].update(site.figures(1, 0.45))
    site.submissions[1][1]["is_disqualified"] = True
    tool.backfill()
    for value in ("false", "false", "true"):
        window(value)
        summary = tool.backfill()
        assert (applied(summary), summary["findings"]) == ({}, {})


def test_a_rescoring_shows_on_the_board_and_the_window_only_adds_detail(tool, site):
    tool.backfill()
    window("false")
    site.submissions[1][0].update(site.figures(1, 0.45))
    assert applied(tool.backfill()) == {"changed": 1}
    window("true")
    tool.backfill()
    assert [change["detail_only"] for change in tool.json("diff")["changes"]] == [True]
    always = tool.other("always.db")
    always.backfill()
    assert tool.outcome() == always.outcome()


@pytest.mark.parametrize("today", ["true", "false"])
def test_a_stored_read_means_the_same_whatever_the_setting_is_now(tool, site, today):
    site.submit(1, 1, 0.3)
    tool.backfill()
    site.faults["submissions"] = Answer(401)
    del site.submissions[2][0]
    tool.backfill(expect=3)
    window("false")
    assert applied(tool.backfill()) == {"removed": 1}
    window(today)
    assert applied(tool.replay()) == applied(tool.replay("--all")) == {}
    tool("rebuild", "--into", "rebuilt.db")
    tool.other("joined.db")("import", tool.db)
    assert tool.other("rebuilt.db").outcome() == tool.other("joined.db").outcome() == tool.outcome()
