"""Timing a declared source at two sizes, to show that time and memory grow in proportion to its file."""

import json
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import peak_mib, say, tool

_SIZES = (10_000, 100_000)
_COLUMNS = ("kernel", "provider", "n", "time")
_SETTINGS = """
[sources.made-up]
format = "{format}"
from = "."
files = ["table"]
benchmark = "{{kernel}}"
implementation = "{{provider}}"
value = "{{time}}"
sizes = {{ n = "{{n}}" }}
"""

Rows = list[tuple[str, ...]]


def _markdown(rows: Rows) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (_COLUMNS, ("-",) * len(_COLUMNS), *rows))


_WRITERS: dict[str, Callable[[Rows], str]] = {
    "csv": lambda rows: "".join(f"{','.join(row)}\n" for row in (_COLUMNS, *rows)),
    "json": lambda rows: json.dumps([dict(zip(_COLUMNS, row, strict=True)) for row in rows]),
    "html": lambda rows: "<table>" + "".join(f"<tr><td>{'<td>'.join(row)}\n" for row in (_COLUMNS, *rows)),
    "markdown": _markdown,
}


def _first_sync(folder: Path, form: str, results: int) -> tuple[float, float]:
    """Return the seconds and the peak memory of a first sync, of four implementations over 250 sizes of each kernel."""
    folder.mkdir()
    rows: Rows = [(f"k{n // 1000}", f"p{n % 4}", str(n % 1000 // 4), f"{1 + n / 7:.4f} us") for n in range(results)]
    (folder / "table").write_text(_WRITERS[form](rows))
    (folder / "ingest.toml").write_text(_SETTINGS.format(format=form))
    start = time.perf_counter()
    peak = peak_mib(tool(folder / "store.db", "--config", folder / "ingest.toml", "sync", "--format", "json"))
    return time.perf_counter() - start, peak


def measure_declared(folder: Path) -> None:
    for form in _WRITERS:
        for results in _SIZES:
            seconds, peak = _first_sync(folder / f"{form}-{results}", form, results)
            say(f"A declared {form} file of {results:,} results", f"{seconds:.1f} s, {peak:.0f} MiB")
