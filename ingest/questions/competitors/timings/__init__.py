"""Matching a user's timings to a benchmark's cases. A file that could mean two things is refused."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ingest.errors import UsageError, suggestion
from ingest.files import read_text
from ingest.questions.competitors.timings.sheet import (
    FAILURE,
    GPU_COLUMNS,
    KERNEL_COLUMNS,
    ReadTrace,
    Row,
    Sheet,
    Unreadable,
    check_size,
    names_a_time,
    normalised,
    read_sheet,
    split_number,
    squeezed,
    unit_in,
)
from manifests.board import Case
from store.hints import hint

_MOST_MIB = 8
_MILLISECONDS_IN = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}
_CASE_COLUMNS = ("case", "index", "idx", "workload", "case_id", "workload_id", "id", "no")
_VERDICT_COLUMNS = ("status", "result", "outcome", "correct", "is_correct", "passed", "ok")
_SUCCESS = re.compile(r"pass(ed)?|ok(ay)?|success(ful)?|succeeded|completed?|done|true|yes|correct|valid")
_OTHER_QUANTITIES = {
    *("baseline", "reference", "ref", "bound", "sol", "std", "stddev", "stdev", "error", "err", "variance", "spread"),
    *("jitter", "iqr", "speedup", "score", "timestamp", "date", "compile", "warmup", "flops", "tflops", "gflops"),
    *("gb", "tb"),
}
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,' ][0-9]{3})+")
_DECIMAL_OR_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class Subject(NamedTuple):
    """The benchmark and GPU that the timings are scored on."""

    benchmark: str = ""
    gpu: str = ""


class Matched(NamedTuple):
    """One latency for each case, in order, infinite where the case failed. `how` is `axes` or `order`."""

    latencies_ms: list[float]
    how: str
    warnings: list[str]


def latencies_from(
    timings: Path | Sequence[float],
    cases: Sequence[Case],
    read_trace: ReadTrace,
    *,
    unit: str | None,
    column: str | None,
    subject: Subject = Subject(),  # noqa: B008 (it is immutable)
) -> Matched:
    """Read timings from a file, or from a list in the order of the cases. A list is in milliseconds by default."""
    if unit is not None and unit not in _MILLISECONDS_IN:
        raise UsageError(f"{unit!r} is not a unit: choose from {', '.join(_MILLISECONDS_IN)}")
    try:
        if not isinstance(timings, Path):
            rows = [Row(f"item {number}", {"latency": value}) for number, value in enumerate(timings, 1)]
            return _match(Sheet(rows), cases, unit or "ms", None, subject)
        known = {squeezed(name) for case in cases for name in case.axes} | {squeezed(column or "latency")}
        return _match(read_sheet(read_text(timings, _MOST_MIB), known, read_trace), cases, unit, column, subject)
    except Unreadable as error:
        raise UsageError(f"{timings if isinstance(timings, Path) else 'the list of timings'}: {error}") from None


def _match(sheet: Sheet, cases: Sequence[Case], unit: str | None, asked: str | None, subject: Subject) -> Matched:
    warnings: list[str] = []
    rows = _rows_about(subject, sheet.rows, warnings)
    if not rows:
        raise Unreadable("it holds no timings: give one for each case")
    columns = list(dict.fromkeys(name for row in rows for name in row.cells))
    check_size(len(columns), "columns")
    axes = {squeezed(name): name for case in cases for name in case.axes}
    axis_columns = {axes[squeezed(name)]: name for name in columns if squeezed(name) in axes}
    column = normalised(asked) if asked else _timing_column(rows, columns, axis_columns.values(), warnings)
    if column not in columns:
        remedy = suggestion(str(asked), columns, f"choose from {', '.join(columns)}")
        raise Unreadable(f"it has no column {asked!r}: {remedy}")
    if sheet.keyed_by_case and not (unit or unit_in(column) or "unit" in columns):
        unit = "ms"
        warnings.append("The file names no unit, so its timings were taken to be in ms.")
    mark = _decimal_mark([parts[0] for row in rows if (parts := split_number(row.cells.get(column)))])
    values = [math.inf if _failed(row, column, warnings) else _milliseconds(row, column, unit, mark) for row in rows]
    order = _by_axes(rows, cases, axis_columns) if axis_columns else _by_order(rows, len(cases), sheet.keyed_by_case)
    latencies = [values[at] for at in order]
    if failed := [str(number) for number, latency in enumerate(latencies, 1) if latency == math.inf]:
        warnings.append(f"A case that failed scores 0, and these did: {', '.join(failed)}.")
    if not axis_columns:
        warnings.append("No column names an axis, so the timings were matched to the cases by their order.")
    if too_fast := sum(latency < (case.bound_ms or 0) for case, latency in zip(cases, latencies, strict=True)):
        warnings.append(f"{too_fast} of the timings are faster than the bound: check their unit.")
    return Matched(latencies, "axes" if axis_columns else "order", list(dict.fromkeys(warnings)))


def _is_kernel(label: str, benchmark: str) -> bool:
    """Tell whether a label names the benchmark. It may have a folder or prefix before it, or lack its number."""
    name, wanted = normalised(label.rpartition("/")[2]), normalised(benchmark)
    return wanted in (name, *re.findall(r"[0-9]+_.*", name)) or re.sub(r"^[0-9]+_", "", wanted) == name


def _is_gpu(label: str, gpu: str) -> bool:
    return set(normalised(gpu).split("_")) <= set(normalised(label).split("_")) or label.startswith("cuda")


def _rows_about(subject: Subject, rows: list[Row], warnings: list[str]) -> list[Row]:
    """Leave out the rows of other kernels and GPUs. If there are only such rows, keep them and warn."""
    for columns, wanted, fits in ((KERNEL_COLUMNS, subject.benchmark, _is_kernel), (GPU_COLUMNS, subject.gpu, _is_gpu)):
        texts = ([cell for name in columns if isinstance(cell := row.cells.get(name), str)] for row in rows)
        labels = [next((text for text in own if re.search(r"[A-Za-z]", text)), "") for own in texts]
        others = {label for label in labels if label and wanted and not fits(label, wanted)}
        named = ", ".join(label[:200] for label in sorted(others)[:5])
        if others and set(labels) - others - {""}:
            rows = [row for row, label in zip(rows, labels, strict=True) if label not in others]
            warnings.append(f"The file's timings on {named} were left out.")
        elif others:
            warnings.append(f"The file was timed on {named}, not on {wanted}: this estimate may mean nothing.")
    return rows


def _timing_column(rows: list[Row], columns: list[str], axes: Collection[str], warnings: list[str]) -> str:
    """Return the one column that is named like a time, or else the only column that has no other use."""
    unused = [c for c in columns if c not in (*axes, *_CASE_COLUMNS, *KERNEL_COLUMNS, *GPU_COLUMNS, "unit", "status")]
    possible = [name for name in unused if _OTHER_QUANTITIES.isdisjoint(name.split("_"))]
    numbers: dict[str, list[object]] = {name: [] for name in possible}
    for row in rows:
        for name, cell in row.cells.items():
            if name in numbers and split_number(cell):
                numbers[name].append(cell)
    times = [name for name in possible if names_a_time(name)]
    times = [name for name in times if numbers[name]] or times
    if len(times) > 1:
        raise Unreadable(f"the timings could be {' or '.join(times)}: name their column with --column")
    if not times and (len(unused) != 1 or not possible or unit_in(unused[0])):
        raise Unreadable("no column has a name like latency_ms: add a header row, or name the column with --column")
    (chosen,) = times or possible
    if rivals := [name for name in possible if name != chosen and None in map(_integer, numbers[name])]:
        warnings.append(f"The timings were taken from {chosen}, not {' or '.join(rivals)}: --column names another.")
    return chosen


def _failed(row: Row, column: str, warnings: list[str]) -> bool:
    """Tell whether a row's timing, or one of its verdict columns, says that the case failed."""
    failed = bool(FAILURE.fullmatch(normalised(row.cells.get(column))))
    for name in _VERDICT_COLUMNS:
        cell = row.cells.get(name)
        word, quoted = normalised(cell), repr(str(cell)[:40])
        if name == column or cell in (None, "") or _SUCCESS.fullmatch(word):
            continue
        if word in ("false", "no") or FAILURE.fullmatch(word) or (word == "0" and name != "status"):
            failed = True
        elif name == "status":  # 0 and 1 could be exit codes or truth values, so they are refused too
            if split_number(row.cells.get(column)):
                raise Unreadable(f"{row.place}: status {quoted} could mean either: write passed or failed")
            failed = True
        elif not split_number(cell):
            warnings.append(f"Cases whose {name} is {quoted} were taken to have passed.")
    return failed


def _decimal_mark(numbers: list[str]) -> str | None:
    """Return the mark that these numbers show to be the decimal one. A number like 1,234 shows nothing."""
    marks = set()
    for number in numbers:
        if (found := re.findall(r"[.,]", number)) and not _DECIMAL_OR_THOUSANDS.fullmatch(number):
            marks.add(found[-1] if found.count(found[-1]) == 1 else {".": ",", ",": "."}[found[-1]])
    return marks.pop() if len(marks) == 1 else None


def _milliseconds(row: Row, column: str, asked: str | None, mark: str | None) -> float:
    """Convert a row's timing. `asked` is --unit, and `mark` is the column's decimal mark if that is known."""
    cell = row.cells.get(column)
    if not (parts := split_number(cell)):
        problem = "is empty" if cell in (None, "") else f"is {str(cell)[:40]!r}, not a number"
        raise Unreadable(f"{row.place}: {column} {problem}: every case needs a timing")
    units = {f"the name {column}": unit_in(column), "its unit field": unit_in(row.cells.get("unit")), "--unit": asked}
    stated = {where: unit for where, unit in units.items() if unit}
    if len(set(stated.values())) > 1:
        raise Unreadable(", and ".join(f"{where} says {unit}" for where, unit in stated.items()) + ": make them agree")
    number, unit = parts[0], parts[1] or next(iter(stated.values()), None)
    if not unit:
        raise Unreadable(f"the unit of {column} is ambiguous: name the column like latency_ms, or give --unit")
    if not isinstance(cell, str):
        mark = "."  # a number in JSON
    if mark is None and _DECIMAL_OR_THOUSANDS.fullmatch(number):
        if "," in number:
            raise Unreadable(f"{row.place}: {number} could have a decimal or a thousands comma: use a point, or none")
        if unit == "ns":
            raise Unreadable(f"{row.place}: {number} ns could have a thousands point: write it without one")
    whole, point, fraction = number.partition(mark or _decimal_mark([number]) or ".")
    if _GROUPED.fullmatch(whole):
        whole = re.sub(r"[.,' ]", "", whole)
    try:
        value = float(f"{whole}.{fraction}" if point else whole) * _MILLISECONDS_IN[unit]
    except ValueError:
        remedy = "write one such as 0.125, or add a header row if the file has several columns"
        raise Unreadable(f"{row.place}: {number[:40]} is not a number: {remedy}") from None
    if not 0 < value < 1e300:
        raise Unreadable(f"{row.place}: {column} is {number[:40]}: a timing must be finite and above 0")
    return value


def _integer(cell: object) -> int | None:
    """Read an axis's size or a case's number. A spreadsheet may have saved 4096 as 4,096 or 4096.0."""
    number, unit = split_number(cell) or ("", None)
    if isinstance(cell, str) and _GROUPED.fullmatch(number):
        number = re.sub(r"[.,' ]", "", number)
    match = re.fullmatch(r"([+-]?[0-9]{1,40})([.,]0*)?", number)
    return int(match[1]) if match and not unit else None


def _by_axes(rows: list[Row], cases: Sequence[Case], columns: dict[str, str]) -> list[int]:
    """Return the index of each case's row, given each axis's column. Equal cases take their rows in order."""

    def described(sizes: Sequence[object]) -> str:
        return ", ".join(f"{axis}={str(size)[:20]}" for axis, size in zip(columns, sizes, strict=True))

    wanted = [tuple(case.axes.get(axis) for axis in columns) for case in cases]
    given = [tuple(_integer(row.cells.get(column)) for column in columns.values()) for row in rows]
    if given == wanted:
        return list(range(len(cases)))
    waiting: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for at, (case, sizes) in enumerate(zip(cases, wanted, strict=True)):
        waiting[sizes].append(at)
        if differing := [axis for axis, size in cases[waiting[sizes][0]].axes.items() if case.axes.get(axis) != size]:
            raise Unreadable(f"{described(sizes)} is ambiguous, as several cases have it: add {differing[0]}")
    row_of = {}
    for at, (row, sizes) in enumerate(zip(rows, given, strict=True)):
        if not waiting.get(sizes):
            written = described([row.cells.get(column, "") for column in columns.values()])
            problem = "is timed once too often: keep one timing a case" if sizes in waiting else "is no case"
            raise Unreadable(f"{row.place}: {written} {problem} (see {hint('workloads')})")
        row_of[waiting[sizes].pop(0)] = at
    if missing := [sizes for at, sizes in enumerate(wanted) if at not in row_of]:
        example = described(missing[0])
        raise Unreadable(f"{len(missing)} of {len(cases)} cases have no timing, such as {example}: add them")
    return [row_of[at] for at in range(len(cases))]


def _by_order(rows: list[Row], count: int, must_be_numbered: bool) -> list[int]:
    """Return the index of each case's row: by a column that numbers them from 0 or 1, or else in the file's order."""
    if len(rows) != count:
        raise Unreadable(
            f"it has {len(rows)} timings for {count} cases, and no axes to match them by:"
            f" give one for each case in order, or add the axes' columns (see {hint('workloads')})"
        )
    for name in _CASE_COLUMNS:
        numbers = [_integer(row.cells.get(name)) for row in rows]
        for first in (0, 1):
            if set(numbers) == set(range(first, first + count)):
                return [numbers.index(first + at) for at in range(count)]
        if name.startswith("case") and None not in numbers and len(set(numbers)) < count:
            raise Unreadable(f"its column {name} has a number twice: give one timing for each case")
    if must_be_numbered:
        raise Unreadable(f"its cases are not numbered from 0 or 1 to the last of {count} (see {hint('workloads')})")
    return list(range(count))
