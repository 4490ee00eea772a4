"""Turning a table's rows into readings: one figure each, with what it is a figure of."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from adapters.common.contract import Normalised
from adapters.common.row_cache import cached_by_row
from adapters.common.wire import RowGuard
from adapters.declared import cells
from adapters.declared.declaration import CELL, Declaration
from adapters.declared.files import value_column
from adapters.declared.tables import MOST_ROWS, Row, Table, refuse_over
from adapters.declared.templates import fill, names_in

NO_MATCH = "rows that don't fit `match`"
_NOT_TEXT = re.compile("[\0\ufffd\ud800-\udfff]")


class Case(NamedTuple):
    """What was measured. With the unit, it is all that a result's key comes from."""

    benchmark: str
    who: str
    gpu: str
    sizes: tuple[tuple[str, int], ...]
    mode: str
    dtype: str


class Reading(NamedTuple):
    """A figure, with all that its row says of it."""

    case: Case
    value: float
    unit: cells.Unit
    higher_wins: bool
    date: str
    """The empty string if the row has none."""
    facts: tuple[tuple[str, str], ...]


class Located(NamedTuple):
    reading: Reading
    path: str
    row: Row


def place_of(path: str, row: Row) -> str:
    return f"{path or '/'}, {row.place}"  # a site's front page has an empty path


def _text(key: str, template: str | None, fields: Mapping[str, str], *, required: bool = False) -> str:
    if not template:
        return ""
    text = fill(template, fields)
    if required and (not text or not all(name in fields for name in names_in(template))):
        raise ValueError(f"it has no {key} ({template})")
    if _NOT_TEXT.search(text):
        raise ValueError(f"its {key} has a NUL character, or is not UTF-8 text")
    return unicodedata.normalize("NFC", text)  # an accent can be typed in two ways, and must give one key


def _stated(key: str, template: str | None, fields: Mapping[str, str]) -> str:
    """Return a fact's text, or the empty string for a placeholder such as a dash."""
    text = _text(key, template, fields)
    return "" if not text or cells.says_no_result(text) else text


def case_of(declaration: Declaration, fields: Mapping[str, str]) -> Case:
    sizes = ((name, cells.size(name, fill(template, fields))) for name, template in declaration.sizes.items())
    return Case(
        _text("benchmark", declaration.benchmark, fields, required=True),
        _text("entrant" if declaration.entrant else "implementation", declaration.who, fields, required=True),
        _stated("GPU", declaration.gpu, fields),
        tuple(sorted(sizes)),
        _text("mode", declaration.facts.mode, fields),
        _stated("dtype", declaration.facts.dtype, fields),
    )


def _higher_wins(better: str, unit: cells.Unit) -> bool:
    if better.lower() in ("lower", "higher"):
        return better.lower() == "higher"
    if unit.higher_wins is None:
        lack = f"the unit {unit.stored!r} doesn't tell" if unit.stored else "it has no unit to tell"
        raise ValueError(f'{lack} which is better: set `unit`, or `better` to "lower" or "higher"')
    return unit.higher_wins


def reading_of(declaration: Declaration, fields: Mapping[str, str], *, comma_may_be_a_point: bool) -> Reading | str:
    """Return what a row's fields say or, if that is that there is no result, the reason. It depends on nothing else."""
    template = declaration.value_template
    if any(cells.says_no_result(fields.get(name, "")) for name in names_in(template)[:1]):
        return "cells with no result"
    default_unit = _text("unit", declaration.unit, fields)
    value, unit = cells.figure(fill(template, fields), default_unit, comma_may_be_a_point=comma_may_be_a_point)
    if unit.metric == "latency" and value < 0:  # harnesses write -1 for a run that failed
        return "times below zero"
    higher_wins = _higher_wins(_text("direction", declaration.better, fields), unit)
    date = _stated("date", declaration.date, fields)
    date = date and cells.date(date, declaration.date_format)
    given = ((name, getattr(declaration.facts, name)) for name in ("language", "licence", "code_url"))
    known = tuple((name, text) for name, template in given if (text := _stated(name, template, fields)))
    return Reading(case_of(declaration, fields), value, unit, higher_wins, date, known)


@cached_by_row
def _reading_of(
    fields: tuple[tuple[str, str], ...], comma_may_be_a_point: bool, *, declaration: Declaration
) -> Reading | str:
    return reading_of(declaration, dict(fields), comma_may_be_a_point=comma_may_be_a_point)


def _matched(declaration: Declaration, fields: dict[str, str]) -> bool:
    """Tell whether the fields fit `match`, and add its groups to them."""
    for name, expression in declaration.matches:
        if not (found := expression.fullmatch(fields[name]) if name in fields else None):
            return False
        fields |= found.groupdict("")
    return True


class Readings:
    """Collects the readings of one partition's tables. Bad rows and ignored ones are noted in `out`."""

    def __init__(self, declaration: Declaration, out: Normalised) -> None:
        self.declaration, self.out = declaration, out
        self.found: list[Located] = []
        self.failed: set[Case] = set()
        """The cases whose cell says that there is no result."""
        self.spoilt: set[Case] = set()
        """The cases that have a row that could not be read."""
        self.has_gaps = False
        """Whether a file or a row could not be read at all, so that any case may lack one of its rows."""
        self._value_column = cache(partial(value_column, declaration))

    def add_table(self, table: Table, path: str, of_path: Mapping[str, str]) -> None:
        around = {**of_path, **table.fields}
        figures = len(table.rows)
        if self.declaration.columns:
            figures = sum(1 for row in table.rows for _ in self._columns_if_sound(row))
        refuse_over(MOST_ROWS, "results", len(self.found) + figures)
        for row in table.rows:
            guard = RowGuard(self.out, place_of(path, row), row.raw)
            for fields in self._fitting(row, around, guard):
                with guard:
                    self._add(fields, table, path, row)

    def _fitting(self, row: Row, around: dict[str, str], guard: RowGuard) -> list[dict[str, str]]:
        """Return the fields of each of a row's figures that fits `match`."""
        with guard:
            own = ((name, row.get(name)) for name in self.declaration.fields_needed)
            fields = around | {name: text for name, text in own if text is not None}
            fitting = [each for each in self._by_cell(row, fields) if _matched(self.declaration, each)]
            if not fitting:
                self.out.ignored[NO_MATCH] += 1
            return fitting
        self.has_gaps = True
        return []

    def _columns(self, row: Row) -> Iterator[re.Match[str]]:
        return filter(None, map(self._value_column, row.names()))

    def _columns_if_sound(self, row: Row) -> Iterator[re.Match[str]]:
        with suppress(ValueError):
            yield from self._columns(row)

    def _by_cell(self, row: Row, fields: dict[str, str]) -> list[dict[str, str]]:
        """Return the fields of each result that a row may hold."""
        if not self.declaration.columns:
            return [fields]
        return [fields | {CELL: row.get(found.string) or ""} | found.groupdict("") for found in self._columns(row)]

    def _add(self, fields: Mapping[str, str], table: Table, path: str, row: Row) -> None:
        try:
            reading = _reading_of(tuple(fields.items()), table.comma_may_be_a_point, declaration=self.declaration)
        except ValueError:
            self.has_gaps |= not self._note(self.spoilt, fields)
            raise
        if isinstance(reading, str):
            self.out.ignored[reading] += 1
            self._note(self.failed, fields)
        else:
            self.found.append(Located(reading, path, row))

    def _note(self, cases: set[Case], fields: Mapping[str, str]) -> bool:
        """Add a row's case to a set, and return whether the row says what that is."""
        with suppress(ValueError):
            cases.add(case_of(self.declaration, fields))
            return True
        return False
