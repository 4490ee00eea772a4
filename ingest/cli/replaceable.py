"""Telling an earlier export or status from somebody else's file, which `--output` must not replace."""

from collections.abc import Callable
from pathlib import Path

import orjson

from ingest.errors import IngestError, UsageError
from ingest.questions.exports import parquet
from ingest.questions.exports.export import MANIFEST_COLUMNS

_LONGEST_LINE = 64 * 2**20
_FIRST_RECORD_COLUMNS = ("key", "source", "benchmark", "benchmark_id", "external_id", "state")
"""How a record starts in every format of every release."""

# A status has one of these lines: its number, from 0, and how it starts.
_STATUS_LINES = (
    (0, b"# HELP ingest_"),  # Prometheus
    (0, b'{"ok":true,"sources":'),  # JSON
    (0, b'{"ok":false,"sources":'),
    (0, b"source,enabled,stale,"),  # CSV
    (1, b"  Last success  "),  # text
    (2, b"- **Last success:** "),  # Markdown
    (6, b"Last success & "),  # LaTeX
    (0, b"No source has been read yet"),
    (2, rb"{\footnotesize No source has been read yet"),
)


def check_replaceable(path: Path, store: Path, is_earlier_output: Callable[[Path], bool], what: str) -> None:
    """Raise unless the path is free, an empty file, or an earlier output of the same command in any format."""
    if path.resolve() == store.resolve():
        raise UsageError(f"{path} is the store itself: name another file with --output")
    if path.is_file() and path.stat().st_size and not is_earlier_output(path):
        raise IngestError(f"{path} exists and is not {what}, so it was left untouched: name another file")


def is_export(path: Path) -> bool:
    """Return whether a file has an export's columns, be it JSON lines, JSON, CSV or Parquet."""
    with path.open("rb") as file:
        first = file.readline(_LONGEST_LINE)
        if first == b"[\n":  # a JSON array, with an object on each line
            first = file.readline(_LONGEST_LINE).lstrip()
            if first == b"]\n":
                return True
    columns = tuple(parquet.columns_of(path) if first.startswith(parquet.MAGIC) else _names_in(first))
    return columns == MANIFEST_COLUMNS or columns[: len(_FIRST_RECORD_COLUMNS)] == _FIRST_RECORD_COLUMNS


def _names_in(line: bytes) -> list[str]:
    """Return the keys of a JSON object, or the names in a CSV header."""
    try:
        return list(orjson.loads(line)) if line.startswith(b"{") else line.decode("utf-8-sig").rstrip().split(",")
    except ValueError:
        return []


def is_status(path: Path) -> bool:
    """Return whether a file is what `status` writes, in any format."""
    with path.open("rb") as file:
        lines = file.read(4096).splitlines()
    return any(lines[number].startswith(start) for number, start in _STATUS_LINES if number < len(lines))
