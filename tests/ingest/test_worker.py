from dataclasses import replace

import pytest

from adapters import sol_execbench
from adapters.demo.loopback import Answer
from tests.support.tool import small_site


@pytest.fixture
def site():
    site = small_site(kernels=50, users=2)
    site.faults = {"kernels/7": Answer(200, b"{}"), "kernel_id=8": Answer(401)}
    site.submissions[9][0]["new_field"] = 1
    return site


@pytest.mark.parametrize("helper, done_here", [("working", 2), ("missing", 50), ("broken", 50)])
def test_the_store_is_the_same_whatever_becomes_of_the_helper(tool, monkeypatch, helper, done_here):
    alone = replace(tool, db=tool.db.with_name("alone.db"))
    with monkeypatch.context() as never:
        never.setattr("ingest.collect.live.WORTH_STARTING", 51)
        expected = alone.backfill(expect=3)
    calls = []

    def counted(*arguments):
        calls.append(arguments)
        return sol_execbench.normalise(*arguments)

    monkeypatch.setattr(sol_execbench, "ADAPTER", replace(sol_execbench.ADAPTER, normalise=counted))
    if helper != "working":
        monkeypatch.setattr("sys.executable", "/no/such/python" if helper == "missing" else "/bin/echo")
    assert tool.backfill(expect=3)["findings"] == expected["findings"]
    assert len(calls) == done_here and tool.records() == alone.records()
