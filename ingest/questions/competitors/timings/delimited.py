"""CSV, TSV and their relatives."""

import csv
import io
import re
from collections.abc import Collection

from ingest.questions.competitors.timings.labels import has_axes
from ingest.questions.competitors.timings.numbers import split_number
from ingest.questions.competitors.timings.sheet import (
    Row,
    Sheet,
    Unreadable,
    normalised,
    squeezed,
    time_likeness,
    unit_in,
)

_SEPARATORS = ("\t", ";", "|", ",", " ")
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|(geo(metric)? ?)?mean|average|avg|median", re.IGNORECASE)

Line = tuple[int, list[str]]


def _lines(text: str, separator: str | None) -> list[Line]:
    """Those that have any cell, with their numbers."""
    reader = csv.reader(io.StringIO(text), delimiter=separator or "\x1f", skipinitialspace=True)
    try:
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise Unreadable(f"line {reader.line_num}: {error}") from None
    return [(number, cells) for number, cells in lines if any(cell.strip("-:= ") for cell in cells)]


def _has_number(line: Line) -> bool:
    return any(split_number(cell) for cell in line[1])


def _header_at(lines: list[Line], axes: Collection[str], column: str | None) -> int | None:
    """The likeliest of the lines that stand right above a line of numbers. Any before it are titles."""
    names = {squeezed(name) for name in [*axes, *([column] if column else [])]}

    def likeness(at: int) -> tuple[int, int]:
        cells = [cell for cell in lines[at][1] if cell]
        return sum(squeezed(cell) in names or time_likeness(normalised(cell)) > 0 for cell in cells), len(cells)

    above_numbers = [at for at in range(len(lines) - 1) if not _has_number(lines[at])]
    above_numbers = [at for at in above_numbers if any(map(_has_number, lines[at + 1 : at + 3]))]
    best = max(above_numbers, key=lambda at: (likeness(at), -at), default=None)
    if best is not None and not likeness(best)[0] and any(map(_has_number, lines[:best])):
        return None  # a footer, or a word among bare numbers
    return best


def _separator(text: str, axes: Collection[str], column: str | None) -> str | None:
    """The first that gives the header, or else the first line, as many cells as the line of numbers below it."""
    for separator in _SEPARATORS:
        lines = _lines(text, separator)
        header = _header_at(lines, axes, column)
        top = lines[header or 0 :]
        below = next((line for line in top[1:] if _has_number(line)), None)
        if top and below and len(top[0][1]) > 1 and len(below[1]) > 1:
            # With no header, `0,125` and `125 us` are one number each.
            bare_numbers = header is None and separator in ", " and all(len(cells) <= 2 for _, cells in lines)
            if not bare_numbers and (separator != " " or len(top[0][1]) == len(below[1])):
                return separator
    return None


def _split_case(cells: list[str]) -> int | None:
    """Where an unquoted `batch_size=2, seq_len=128` was taken for two cells."""
    return next((at for at in range(len(cells) - 1) if has_axes(cells[at]) and has_axes(cells[at + 1])), None)


def sheet_from_table(text: str, axes: Collection[str], column: str | None) -> Sheet:
    text = re.sub(r"\A\"?sep=.\"?(?=\n)", "", text, flags=re.IGNORECASE)  # Excel's hint
    separator = _separator(text, axes, column)
    lines = _lines(text, separator)
    at = _header_at(lines, axes, column)
    if not any(map(_has_number, lines)):
        return Sheet([])
    if at is None:
        if any(len([cell for cell in cells if cell]) > 1 for _, cells in lines):
            raise Unreadable("no header row names its columns: add one, such as batch_size,latency_ms")
        return Sheet([Row(f"line {number}", {"latency": "".join(cells)}) for number, cells in lines])
    header, body = lines[at][1], lines[at + 1 :]
    if body and not _has_number(body[0]) and any(unit_in(cell) for cell in body[0][1]):  # units on a row of their own
        units = body.pop(0)[1] + [""] * len(header)
        header = [f"{name} {unit}" if unit_in(unit) else name for name, unit in zip(header, units, strict=False)]
    names = ["no" if name == "#" else normalised(name) for name in header]
    for name in names:
        if name and names.count(name) > 1:
            raise Unreadable(f"line {lines[at][0]}: two columns are called {name}: rename one")
    while body and not _has_number(body[-1]) and sum(map(bool, body[-1][1])) == 1:
        body.pop()  # a footer
    rows = []
    for number, cells in body:
        if cells == lines[at][1] or _SUMMARY.fullmatch(next(filter(None, cells)).rstrip(":")):
            continue
        while len(cells) > len(names) and (pair := _split_case(cells)) is not None:
            cells = [*cells[:pair], f"{cells[pair]}, {cells[pair + 1]}", *cells[pair + 2 :]]
        if any(cells[len(names) :]):
            raise Unreadable(f"line {number} has more cells than the header: quote numbers that have a decimal comma")
        rows.append(Row(f"line {number}", {name: cell for name, cell in zip(names, cells, strict=False) if name}))
    return Sheet(rows)
