"""Finds adapters by name: those that are built in, and those installed under an entry point."""

import re
from functools import cache
from pkgutil import resolve_name
from typing import NamedTuple

from adapters.common.contract import Adapter

ENTRY_POINT_GROUP = "ingest.adapters"

BUILT_IN = {
    "sol-execbench": "adapters.sol_execbench",
    "mlperf-inference": "adapters.mlperf_inference",
    "flashinfer-bench": "adapters.flashinfer_bench",
    "gpumode": "adapters.gpumode",
    "liger-kernel": "adapters.liger_kernel",
    "kernelbench": "adapters.kernelbench",
    "kernelbench-com": "adapters.kernelbench_com",
    "kernelindex": "adapters.kernelindex",
}
_UNLISTED = {"demo": "adapters.demo"}


class Outside(NamedTuple):
    """The adapters that other packages have installed."""

    adapters: dict[str, Adapter]
    broken: dict[str, str]
    """The error of each adapter that failed to load, by its entry point's name."""


def check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
        raise ValueError(f"its name {name!r} must be lower-case letters, digits, - and _")


@cache
def outside() -> Outside:
    from importlib.metadata import entry_points  # takes 20 ms, and is not needed for a built-in source

    found = Outside({}, {})
    for point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            adapter = point.load()
            if not isinstance(adapter, Adapter):
                raise TypeError(f"{point.value} is not an ingest.Adapter")
            check_name(adapter.name)
            if adapter.name in BUILT_IN | _UNLISTED or adapter.name in found.adapters:
                raise ValueError(f"the name {adapter.name} is taken")
            found.adapters[adapter.name] = adapter
        except (Exception, SystemExit) as error:
            found.broken[point.name] = f"{type(error).__name__}: {error}"
    return found


def find(name: str) -> Adapter | None:
    if module := (BUILT_IN | _UNLISTED).get(name):
        adapter: Adapter = resolve_name(f"{module}:ADAPTER")
        return adapter
    return outside().adapters.get(name)


def names() -> list[str]:
    return [*BUILT_IN, *outside().adapters]
