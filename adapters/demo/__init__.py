"""A made-up leaderboard with SOL-ExecBench's API. It has its own name, so it can't be mistaken for the real one."""

from dataclasses import replace

from adapters import sol_execbench

ADAPTER = replace(
    sol_execbench.ADAPTER,
    name="demo",
    title="A made-up leaderboard",
    base_url="",
    homepage=None,
    page=lambda record: None,
    remarks=lambda record: [],
    credit="Made up for ingest's demo",
    terms="None: nothing in it is real.",
    normalise=f"{__name__}.normalise:normalise",
)
