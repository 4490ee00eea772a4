"""A made-up leaderboard that speaks SOL-ExecBench's API. Under its own name, it can't pass for the real one."""

from dataclasses import replace
from functools import partial

from adapters import sol_execbench
from adapters.common.deferring import deferred

ADAPTER = replace(
    sol_execbench.ADAPTER,
    name="demo",
    title="A made-up leaderboard",
    base_url="",
    homepage=None,
    options="adapters.sol_execbench.api:SolOptions",
    page=lambda record: None,
    credit="Made up for ingest's demo",
    terms="None: nothing in it is real.",
    normalise=partial(deferred("adapters.sol_execbench.normalise", "normalise"), source="demo"),
)
