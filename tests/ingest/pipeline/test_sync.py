from datetime import UTC, datetime, timedelta

import pytest

import ingest
from adapters.demo.loopback import Answer
from ingest.config import Config
from ingest.opening import adapter_named, opened
from ingest.pipeline.live import live_work, settings_for
from ingest.pipeline.run import Request, perform
from tests.support.tool import applied, small_site


def test_sync_asks_once_and_four_times_more_for_each_kernel_that_is_due(tool, site):
    tool.backfill()
    assert tool.sync()["requests"] == 1
    quiet = tool("sync", *tool.where, "--quiet")
    assert quiet.out + quiet.err == ""
    site.submit(1, 11, 0.9)
    summary = tool.sync()
    assert (summary["requests"], summary["partitions"]) == (5, {"read": 1, "failed": 0, "skipped": 1})


def test_sync_comes_back_for_what_was_in_flight_or_failed(tool, site):
    late = site.submit(1, 11, 0.9, status="RUNNING")
    site.faults["kernels/2"] = Answer(500)
    tool.sync(expect=3)
    late["status"], site.faults = "COMPLETED", {}
    assert applied(tool.sync()) == {"added": 11} and tool.sync()["requests"] == 1


def test_old_partitions_are_read_again_stalest_first(tool, site, monkeypatch):
    monkeypatch.setattr("ingest.fetch.fetcher.IN_FLIGHT", 1)
    site.add_kernel(3, "third")
    for kernel, days in ((2, 9), (1, 5), (3, 1)):
        request = Request("backfill", tool.source, only=[str(kernel)], overrides={"base_url": tool.url, "rate": 0})
        with opened(tool.db, create=True, clock=lambda days=days: datetime.now(UTC) - timedelta(days)) as store:
            perform(store, request, live_work(Config(None, tool.db), request))
    site.requests.clear()
    tool.sync()
    assert [path for path in site.requests if path.startswith("/kernels/")] == ["/kernels/2", "/kernels/1"]


def test_a_dead_source_is_not_hammered_and_broken_kernels_starve_nothing(tool, site):
    vars(site).update(vars(small_site(kernels=40, users=1)))
    site.faults["kernels/"] = Answer(503)
    summary = tool.backfill(expect=1)
    assert summary["requests"] < 20 and "source-down" in summary["findings"]
    site.faults = {"kernels/": lambda request: Answer(503) if int(request.path[9:]) <= 9 else healthy(request)}
    healthy = small_site(kernels=40, users=1)
    tool.sync(expect=3)
    assert len(tool.records()) == 31


def test_no_network_is_one_clear_line(tool):
    done = tool("backfill", *tool.where, "--base-url", "http://127.0.0.1:9", expect=1)
    assert done.out == "" and done.err.count("\n") == 1 and "can't connect" in done.err


@pytest.mark.parametrize("rate", [0, 5])
def test_the_sources_rate_is_a_limit_off_loopback(tmp_path, rate):
    request = Request("sync", "sol-execbench", overrides={"rate": rate, "base_url": "https://mirror.invalid"})
    with pytest.raises(ingest.UsageError, match="at most 4"):
        settings_for(Config(None, tmp_path / "store.db"), request, adapter_named("sol-execbench"))


def test_sync_with_no_source_takes_those_that_are_configured_and_enabled(tool, tmp_path):
    assert "--source" in tool("sync", expect=2).err
    (tmp_path / "ingest.toml").write_text(
        f'[sources.sol-execbench]\nbase_url = "{tool.url}"\nrate = 0\n'
        f'[sources.gpumode]\nbase_url = "{tool.url}"\nenabled = false\n'
    )
    assert applied(tool.json("sync")) == {"added": 20}
    assert "disabled" in tool("sync", "--source", "gpumode", expect=2).err
    assert [row["stale"] for row in tool.json("status")["sources"]] == [False, False]


def test_status_names_a_failing_partition_and_calls_the_source_stale(tool, site):
    site.faults["kernels/1"] = Answer(500)
    tool.backfill(expect=3)
    assert "101_made_up_b1: kernels/1: HTTP 500" in tool("status", expect=1).out
    assert 'ingest_stale{source="sol-execbench"} 1.0' in tool("status", "--format", "prometheus", expect=1).out


def test_a_quiet_status_of_a_fresh_source_prints_nothing(tool):
    tool.backfill()
    assert tool("status", "--quiet").out == ""


def test_a_replay_does_not_make_a_source_fresh(tool):
    tool.backfill()
    read_at = tool.json("status")["sources"][0]["last_success"]
    tool.replay()
    assert tool.json("status", "--stale-after", "0s", expect=1)["sources"][0]["last_success"] == read_at


def test_the_python_api_returns_what_the_commands_print(tool):
    summary = ingest.backfill("sol-execbench", db=tool.db, base_url=tool.url, rate=0, only=[1])
    assert summary == tool.json("runs")["runs"][0]
    assert [applied(run) for run in ingest.sync(db=tool.db, base_url=tool.url, rate=0)] == [{"added": 10}]
    with ingest.open_store(tool.db) as store:
        assert store.board(1) == tool.json("board", 1) and store.diff() == tool.json("diff")
        assert store.show(1001, as_of=1) == tool.json("show", 1001, "--as-of", 1)
        assert store.standings("L1") == tool.json("standings", "--collection", "L1")
        assert list(store.export()) == list(tool.records().values())
        with pytest.raises(ingest.NotFound):
            store.show(5)
    assert all(getattr(ingest, name) for name in ingest.__all__)


@pytest.mark.parametrize(
    "flag, name, meant", [("--only", "made_pu_b1", "101_made_up_b1"), ("--tag", "maed-up", "made-up")]
)
def test_a_misspelt_filter_is_no_run(tool, flag, name, meant):
    assert f"did you mean {meant}" in tool("sync", *tool.where, flag, name, expect=2).err
    assert tool.json("runs")["runs"] == []
