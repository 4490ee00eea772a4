"""SOL-ExecBench's mapping, under the demo's name. It has its own module because it imports pydantic, which is slow."""

from functools import partial

from adapters.sol_execbench import normalise as sol_execbench

normalise = partial(sol_execbench.normalise, source="demo")
