"""The work of a run, counted in SQLite's steps and transactions, follows its source's size and what changed."""

from dataclasses import replace

import pytest

from adapters import sol_execbench
from adapters.demo.loopback import serving
from ingest.pipeline.intake import Intake
from store import connecting
from tests.support.tool import applied, key, small_site


@pytest.fixture
def steps(monkeypatch):
    """Gains an item for each step that any statement takes."""
    taken, connect = [], connecting.connect

    def counting(*arguments):
        connection = connect(*arguments)
        connection.set_progress_handler(lambda: taken.append(None), 1)
        return connection

    monkeypatch.setattr(connecting, "connect", counting)
    return taken


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_each_further_kernel_costs_a_backfill_the_same(tool, steps, earlier_runs):
    def cost(kernels):
        with serving(small_site(kernels, users=1)) as url:
            mirror = replace(tool.other(f"{kernels}.db"), url=url)
            for _ in range(earlier_runs + 1):
                steps.clear()
                mirror.backfill()
        return len(steps)

    small, middling, large = map(cost, (20, 40, 60))
    assert large - middling == pytest.approx(middling - small, rel=0.01)


def test_unchanged_reads_share_a_transaction(tool, site, monkeypatch):
    tool.backfill()
    begun, all_or_none = [], Intake.all_or_none
    monkeypatch.setattr("ingest.fetch.fetcher.LONGEST_GATHERING", 600)
    monkeypatch.setattr(Intake, "all_or_none", lambda intake: begun.append(None) or all_or_none(intake))
    summary = tool.backfill()
    assert (len(begun), summary["partitions"]["read"], applied(summary)) == (1, len(site.kernels), {})


def test_a_changed_read_among_unchanged_ones_is_committed_before_the_adapter_runs(tool, site, monkeypatch):
    tool.backfill()
    row, adapter, committed = site.submit(2, 11, 0.1), sol_execbench.ADAPTER, []

    def normalise(*arguments):
        committed.extend(tool.query("SELECT ref FROM partitions WHERE NOT finished"))
        return adapter.normalise(*arguments)

    monkeypatch.setattr("ingest.fetch.fetcher.LONGEST_GATHERING", 600)
    monkeypatch.setattr(sol_execbench, "ADAPTER", replace(adapter, normalise=normalise))
    assert applied(tool.backfill()) == {"added": 1}
    assert committed == [("2",)] and key(row) in tool.records()
