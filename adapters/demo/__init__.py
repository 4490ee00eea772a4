"""A made-up leaderboard that speaks SOL-ExecBench's API. Under its own name, it can't pass for the real one."""

from dataclasses import replace
from functools import partial

from adapters import sol_execbench
from adapters.sol_execbench.normalise import normalise

ADAPTER = replace(
    sol_execbench.ADAPTER,
    name="demo",
    title="A made-up leaderboard",
    base_url="",
    homepage=None,
    page=lambda record: None,
    credit="Made up for ingest's demo",
    terms="None: nothing in it is real.",
    normalise=partial(normalise, source="demo"),
)
