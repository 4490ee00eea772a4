"""The work of a run, counted in the steps of SQLite's virtual machine, follows the size of its source."""

from dataclasses import replace

import pytest

from adapters.demo.loopback import serving
from store import connecting
from tests.support.tool import small_site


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
