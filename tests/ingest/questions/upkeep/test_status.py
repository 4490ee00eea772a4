"""What `status` and the overview say of a source, and what may clear a warning."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from adapters.demo.loopback import Answer
from ingest.opening import opened
from store import ledger
from store.locks import lock
from tests.support.sources import write_folder
from tests.support.tool import clock_at, key


def source(tool):
    return tool.json("status", expect=(0, 1))["sources"][0]


def overview(tool):
    tool("report", "site")
    return Path("site/index.html").read_text()


@contextmanager
def sync_in_progress(tool):
    """Leave the block, and the run is as if it had been killed."""
    with lock(tool.db, tool.source):
        with opened(tool.db, write=True) as store, store.writing():
            ledger.start_run(store, tool.source, "sync", ledger.new_command())
        yield


@pytest.fixture
def failed(tool, site):
    tool.backfill()
    site.faults["kernels"] = Answer(503)
    tool.sync(expect=1)
    site.faults.clear()


def test_a_run_in_progress_clears_no_warning(tool, failed):
    with sync_in_progress(tool):
        row = source(tool)
        assert (row["state"], row["last_finished"]["outcome"], row["last_run"]["outcome"]) == (
            "failing",
            "failed",
            "running",
        )
        assert row["last_finished"]["filtered"] is False
        assert "sol-execbench: failing" in tool("status").out
        assert 'ingest_last_finished_ok{source="sol-execbench"} 0.0' in tool("status", "--format", "prometheus").out
        assert "The last run of sol-execbench failed" in overview(tool) and "Nothing is wrong" not in overview(tool)


def test_the_overview_says_that_a_run_in_progress_has_changed_nothing_so_far(tool):
    with clock_at("2026-01-01"):
        tool.backfill()
    with sync_in_progress(tool):
        assert "Nothing has changed so far" in overview(tool)
    assert "so far" not in overview(tool)


def test_a_run_in_progress_raises_no_warning_but_a_killed_one_does(tool):
    tool.backfill()
    with sync_in_progress(tool):
        assert source(tool)["state"] == "fresh"
    assert (source(tool)["state"], source(tool)["last_finished"]["outcome"]) == ("failing", "interrupted")
    tool.sync()
    assert source(tool)["state"] == "fresh" and "Nothing is wrong" in overview(tool)


def test_verdicts_replays_and_imports_clear_no_warning(tool, site, failed):
    other = tool.other("other.db")
    other.backfill()
    for command in (
        ["retract", key(site.submissions[1][0]), "--reason", "made up"],
        ["replay", "--source", tool.source, "--all"],
        ["import", other.db],
    ):
        tool(*command)
        assert (source(tool)["state"], source(tool)["last_finished"]["run"]) == ("failing", 2)


def test_only_the_stores_own_read_clears_a_failing_partition(tool, site, tmp_path):
    tool.backfill()
    site.faults["kernel_id=1"] = Answer(500)
    tool.backfill(expect=3)
    site.faults.clear()
    tool.backfill("--only", 2)
    tool("import", write_folder(tmp_path / "saved", {"b.json": site.board(1)}), "--at", "0s")
    assert (source(tool)["state"], len(source(tool)["failing_partitions"])) == ("partial", 1)
    tool.sync()
    assert (source(tool)["state"], source(tool)["failing_partitions"]) == ("fresh", [])


def test_boards_that_are_kept_back_are_named(tool, site):
    tool.backfill()
    del site.submissions[2][:8]
    tool.backfill(expect=4)
    (board,) = source(tool)["kept_back"]
    assert (board["benchmark_id"], board["why"], len(source(tool)["kept_back"])) == ("2", "held", 1)
    assert "102_made_up_c2 B200 v1.1, since" in tool("status").out
    assert "awaits review. Approve or reject its hold." in tool("status").out
    tool("reject", 1, "--reason", "an outage")  # until then, the overview shows only the hold
    assert "<bdi>102_" in overview(tool).partition("Boards kept back")[2]


def test_a_failing_partition_shows_its_http_status(tool, site):
    tool.backfill()
    site.faults["kernel_id=1"] = Answer(503)
    tool.backfill(expect=3)
    (failing,) = source(tool)["failing_partitions"]
    assert "HTTP 503" in failing["error"] and "HTTP 503" in tool("status").out
    assert "HTTP 503" in overview(tool).partition('class="cards"')[0]


def test_the_oldest_read_is_that_of_a_quiet_partition_that_is_still_listed(tool, site):
    with clock_at("2026-03-01T12:00"):
        tool.backfill()
    site.submit(1, 11, 0.6)
    with clock_at("2026-03-03T12:30"):
        tool.sync()
        assert round(source(tool)["oldest_read_age_seconds"] / 3600, 1) == 48.5
        assert "Oldest read" in tool("status").out and "Oldest read" in overview(tool)
        del site.kernels[2]
        tool.sync(expect=4)
        assert source(tool)["oldest_read"].startswith("2026-03-03T12:30")


def test_quiet_is_silent_only_while_all_is_well(tool, site):
    tool.backfill()
    assert tool("status", "--quiet").out == ""
    site.faults["kernels"] = Answer(503)
    tool.sync(expect=1)
    assert "failing" in tool("status", "--quiet").out


@pytest.mark.parametrize("form", ["prometheus", "json", "text", "csv", "md", "latex"])
def test_status_is_written_even_when_a_source_is_stale(tool, tmp_path, form):
    tool.backfill()
    for _ in range(2):
        assert tool("status", "--stale-after", "0s", "--format", form, "--output", "status", expect=1).out == ""
    assert "stale" in (tmp_path / "status").read_text()


def test_status_replaces_no_other_file(tool, tmp_path):
    tool.backfill()
    (tmp_path / "mine").write_text("mine")
    assert "left untouched" in tool("status", "--output", "mine", expect=1).err
