"""Helpers for sources that publish CSV files."""

import csv
import re
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import PurePosixPath
from types import TracebackType
from typing import Self

from adapters.common.contract import FindingList, Get, Listing, SourceError
from adapters.common.parsing import content_of, not_utf_16
from adapters.common.wire import Required, RowGuard
from manifests.canonical import SAFE_INTEGER
from manifests.source import Partition, Reply

_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


def file_partitions(*paths: str) -> Callable[[Get], Listing]:
    """Make a `partitions` function that lists one partition for each file. The adapter then needs no `fetch`."""

    def partitions(get: Get) -> Listing:
        return Listing(partitions=[Partition(p, PurePosixPath(p).stem, data={"files": [p]}) for p in paths])

    return partitions


class CsvRow(dict[str, str]):
    """A row's cells by column. Inside `with row:`, an error sets the row aside, and the other rows go on."""

    guard: RowGuard

    def number(self, column: str) -> int | float | None:
        """Return a cell's number, or None if it is empty or absent. Raise ValueError for `n/a`, `nan` or `0,5`."""
        if not (text := self.get(column, "").strip()):
            return None
        if not _NUMBER.fullmatch(text):
            raise ValueError(f"{column}: it is not a number")
        if abs(number := float(text)) > SAFE_INTEGER:
            raise ValueError(f"{column}: it is too large")
        return int(number) if text.lstrip("+-").isdigit() else number

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        return self.guard.__exit__(kind, error, traceback)


def raw_rows(
    body: bytes, separator: str = ",", *, padded: bool = False
) -> Iterator[tuple[int, bytes, list[str] | str]]:
    """Yield each non-blank row's first line number, its bytes, and its cells or else what is wrong with it."""
    lines = not_utf_16(body).splitlines(keepends=True)
    csv.field_size_limit(sys.maxsize)  # the limit on a reply's size is enough
    # A stray byte must spoil only its own row, so the reader is given a stand-in for it to find where that row ends.
    decoded = (line.decode(errors="surrogateescape") for line in lines)
    reader = csv.reader(decoded, delimiter=separator, skipinitialspace=padded, strict=True)
    while (start := reader.line_num) < len(lines):
        try:
            cells: list[str] | str = next(reader)
        except csv.Error as error:
            cells = f"it is not CSV ({error})"
        raw = b"".join(lines[start : reader.line_num])
        if not raw.isascii() and _STRAY_BYTE.search("".join(cells)):
            cells = "it is not UTF-8 text"
        if raw.replace(separator.encode(), b"").strip():  # a spreadsheet saves an empty row as commas
            yield start + 1, raw.rstrip(b"\r\n"), cells


def csv_rows(
    reply: Reply,
    out: FindingList,
    columns: Collection[str],
    ignored: Collection[str] = (),
    *,
    may_be_empty: bool = False,
) -> Iterator[CsvRow]:
    """Yield the rows of a CSV file that has a header. Columns are found by name.

    A missing column raises SourceError, and one that is neither in `columns` nor `ignored` is a finding. A row that is
    broken is set aside. A file with no rows is not whole, so it proves nothing gone, unless it `may_be_empty`.
    """
    with Required(reply):
        rows = raw_rows(content_of(reply))
        _, _, header = next(rows, (0, b"", []))
        if isinstance(header, str):
            raise SourceError(f"its first line is unusable: {header}")
        names = [name.strip() for name in header]
        if missing := [name for name in columns if names.count(name) != 1]:
            raise SourceError(f"its first line must name the column {missing[0]} once, with commas between columns")
    for name in (name for name in names if name not in columns and name not in ignored):
        out.report("unknown-field", f"the table has a new column {name!r}", reply.path)
    number = 0
    for number, raw, cells in rows:
        row = CsvRow()
        row.guard = RowGuard(out, f"{reply.path}, line {number}", raw)
        with row:
            if isinstance(cells, str):
                raise ValueError(cells)
            if len(cells) != len(names):
                raise ValueError("it has another number of cells than the header")
            row.update(zip(names, cells, strict=True))
        if row:
            yield row
    if not number and not may_be_empty:
        out.fault("fetch-failed", "the table has no rows", reply.path)
