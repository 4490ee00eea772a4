"""Which timing belongs to which case, and in what unit."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ingest.errors import suggestion
from ingest.questions.competitors.timings.labels import LABEL_COLUMNS, has_failed
from ingest.questions.competitors.timings.numbers import (
    could_be_thousands,
    decimal_mark,
    split_number,
    to_float,
    to_size,
)
from ingest.questions.competitors.timings.sheet import (
    MILLISECONDS_IN,
    Row,
    Sheet,
    Unreadable,
    is_another_quantity,
    normalised,
    squeezed,
    time_likeness,
    unit_in,
)
from manifests.board import Case
from store.hints import hint

_CASE_NUMBERS = ("case", "index", "idx", "workload", "case_id", "workload_id", "id", "no")


@dataclass(frozen=True)
class Matched:
    latencies_ms: list[float]
    """In the order of the cases. One that failed took infinitely long."""
    how: str
    warnings: list[str]


def _other_columns(sheet: Sheet, axes: set[str]) -> list[str]:
    spoken_for = (*_CASE_NUMBERS, *LABEL_COLUMNS, "unit", "status")
    return [name for name in sheet.columns if squeezed(name) not in axes and name not in spoken_for]


def _rival_columns(sheet: Sheet, axes: set[str], chosen: str) -> list[str]:
    """Those that were not chosen, though they hold fractions and their names don't rule them out."""

    def is_fraction(cell: object) -> bool:
        return bool(split_number(str(cell))) and to_size(cell) is None

    others = (name for name in _other_columns(sheet, axes) if name != chosen and not is_another_quantity(name))
    return [name for name in others if any(is_fraction(row.cells.get(name)) for row in sheet.rows)]


def _timing_column(sheet: Sheet, axes: set[str], asked: str | None) -> str:
    if asked:
        if normalised(asked) not in sheet.columns:
            remedy = f"choose from {', '.join(sheet.columns)}"
            raise Unreadable(f"it has no column {asked!r}: {suggestion(asked, sheet.columns, remedy)}")
        return normalised(asked)
    rest = _other_columns(sheet, axes)
    best = max(map(time_likeness, rest), default=0)
    likely = [name for name in rest if time_likeness(name) == best]
    if len(likely) != 1 or (best == 0 and unit_in(likely[0])):
        choices = f"could be {' or '.join(likely)}" if best else "are in no column with a name like latency_ms"
        raise Unreadable(f"the timings {choices}: name their column with --column")
    return likely[0]


def _milliseconds(sheet: Sheet, column: str, asked: str | None) -> list[float]:
    stated = unit_in(column) or sheet.unit
    if asked and stated and asked != stated:
        raise Unreadable(
            f"it says that its unit is {stated}, and --unit says {asked}: leave out --unit, or mend the file"
        )
    cells = [row.cells.get(column) for row in sheet.rows]
    typed = [split_number(cell) if isinstance(cell, str) else None for cell in cells]
    mark = decimal_mark(parts[0] for parts in typed if parts)
    values = []
    for row, cell, parts in zip(sheet.rows, cells, typed, strict=True):
        if has_failed(row, column):
            values.append(math.inf)
            continue
        if parts:
            value = to_float(parts[0], mark, row.place)
        elif isinstance(cell, int | float) and not isinstance(cell, bool) and abs(cell) < 1e300:
            value = cell
        else:
            problem = "is empty" if cell in (None, "") else f"is {str(cell)[:40]!r}, not a number"
            raise Unreadable(f"{row.place}: {column} {problem}: every case needs a timing")
        unit = (parts and parts[1]) or unit_in(str(row.cells.get("unit", ""))) or stated or asked or sheet.usual_unit
        if not unit:
            raise Unreadable(f"the unit of {column} is ambiguous: name the column like latency_ms, or give --unit")
        if unit == "ns" and parts and mark is None and could_be_thousands(parts[0]):
            raise Unreadable(f"{row.place}: {parts[0]} ns could have a thousands point: write it without one")
        if not 0 < value * MILLISECONDS_IN[unit] < 1e300:
            raise Unreadable(f"{row.place}: {column} is {value:g}: a timing must be above 0")
        values.append(value * MILLISECONDS_IN[unit])
    return values


def _described(names: Sequence[str], values: Sequence[object]) -> str:
    return ", ".join(f"{name}={value}" for name, value in zip(names, values, strict=True))


def _by_axes(rows: list[Row], cases: Sequence[Case], columns: dict[str, str]) -> list[int]:
    """Each case's row. Cases with the very same axes take their rows in order."""
    names = list(columns)
    cases_with: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for at, case in enumerate(cases):
        cases_with[tuple(case.axes.get(name) for name in names)].append(at)
    given = [tuple(to_size(row.cells.get(column)) for column in columns.values()) for row in rows]
    if given == [tuple(case.axes.get(name) for name in names) for case in cases]:
        return list(range(len(cases)))
    for values, alike in cases_with.items():
        first = cases[alike[0]].axes
        if differing := [name for at in alike for name in first if cases[at].axes.get(name) != first[name]]:
            raise Unreadable(f"{_described(names, values)} is ambiguous, as several cases have it: add {differing[0]}")
    row_of: dict[int, int] = {}
    for at, (row, values) in enumerate(zip(rows, given, strict=True)):
        free = [case for case in cases_with.get(values, ()) if case not in row_of]
        if not free:
            written = _described(names, [str(row.cells.get(column, ""))[:20] for column in columns.values()])
            problem = "is timed once too often: keep one timing a case" if values in cases_with else "is no case"
            raise Unreadable(f"{row.place}: {written} {problem} (see {hint('workloads')})")
        row_of[free[0]] = at
    for values, alike in cases_with.items():
        if any(case not in row_of for case in alike):
            missing = len(cases) - len(row_of)
            raise Unreadable(
                f"{missing} of {len(cases)} cases have no timing, such as {_described(names, values)}: add them"
            )
    return [row_of[case] for case in range(len(cases))]


def _by_order(sheet: Sheet, count: int) -> list[int]:
    if len(sheet.rows) != count:
        raise Unreadable(
            f"it has {len(sheet.rows)} timings for {count} cases, and no axes to match them by:"
            f" give one for each case in order, or add the axes' columns (see {hint('workloads')})"
        )
    for name in _CASE_NUMBERS:
        numbers = [to_size(row.cells.get(name)) for row in sheet.rows]
        for first in (0, 1):
            if set(numbers) == set(range(first, first + count)):
                return [numbers.index(first + at) for at in range(count)]
        if name.startswith("case") and None not in numbers and len(set(numbers)) < count:
            raise Unreadable(f"its column {name} has a number twice: give one timing for each case")
    if sheet.usual_unit:  # its keys are all that tells its cases apart
        raise Unreadable(f"its cases are not numbered from 0 or 1 to the last of {count} (see {hint('workloads')})")
    return list(range(count))


def match(sheet: Sheet, cases: Sequence[Case], unit: str | None, column: str | None) -> Matched:
    if not sheet.rows:
        raise Unreadable("it holds no timings: give one for each case")
    axes = {squeezed(name): name for case in cases for name in case.axes}
    chosen = _timing_column(sheet, set(axes), column)
    values = _milliseconds(sheet, chosen, unit)
    columns = {axes[squeezed(name)]: name for name in sheet.columns if squeezed(name) in axes}
    order, how = (_by_axes(sheet.rows, cases, columns), "axes") if columns else (_by_order(sheet, len(cases)), "order")
    latencies = [values[at] for at in order]
    warnings = list(sheet.remarks)
    if not column and (rivals := _rival_columns(sheet, set(axes), chosen)):
        warnings.append(f"The timings were taken from {chosen}, not {' or '.join(rivals)}: --column names another.")
    if sheet.usual_unit and not (unit or sheet.unit):
        warnings.append(f"The file names no unit, so its timings were taken to be in {sheet.usual_unit}.")
    if failed := [str(number) for number, latency in enumerate(latencies, 1) if latency == math.inf]:
        warnings.append(f"A case that failed scores 0, and these did: {', '.join(failed)}.")
    if how == "order":
        warnings.append("No column names an axis, so the timings were matched to the cases by their order.")
    if too_fast := sum(latency < (case.bound_ms or 0) for case, latency in zip(cases, latencies, strict=True)):
        warnings.append(f"{too_fast} of the timings are faster than the bound: check their unit.")
    return Matched(latencies, how, warnings)
