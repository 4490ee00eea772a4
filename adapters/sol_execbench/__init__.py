"""NVIDIA's SOL-ExecBench. A partition is one kernel."""

from adapters.contract import Adapter
from adapters.sol_execbench.api import fetch, partitions
from adapters.sol_execbench.normalise import normalise
from adapters.sol_execbench.saved import SAVED
from adapters.sol_execbench.scores import SCORING

ADAPTER = Adapter(
    name="sol-execbench",
    title="SOL-ExecBench",
    base_url="https://research.nvidia.com/benchmarks/sol-execbench/api",
    homepage="https://research.nvidia.com/benchmarks/sol-execbench",
    credit="NVIDIA SOL-ExecBench",
    terms="NVIDIA's website terms: non-commercial use, and automated collection only by means that the site offers.",
    checked="600 digests and comparison keys equal KernelIndex's, and captured replies parse. "
    "Never run against the live site.",
    rate=4,
    scoring=SCORING,
    saved=SAVED,
    partitions=partitions,
    fetch=fetch,
    normalise=normalise,
)
