"""Reading a file of timings, whether a table or JSON, into rows of named cells."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from adapters.common.contract import SourceError
from adapters.common.parsing import RepeatedKeys, parse_json
from manifests.canonical import Json

KERNEL_COLUMNS = ("definition", "kernel", "kernel_name", "benchmark", "problem")
GPU_COLUMNS = ("hardware", "gpu", "gpu_type", "gpu_name", "device")
FAILURE = re.compile(r"(fail|incorrect|invalid|wrong|mismatch|crash|skip)\w*|\w*error|timed?_?out|oom|reward_hack")

_MOST = {"rows": 20_000, "columns": 1_000, "lines": 500_000, "values": 500_000}

_UNITS = {"ns": "nano", "us": "micro", "ms": "milli", "s": ""}
_UNIT_BY_WORD = {
    word: unit
    for unit, prefix in _UNITS.items()
    for word in (unit, f"{unit}ec", f"{unit}ecs", f"{prefix}s", f"{prefix}second", f"{prefix}seconds")
}
_TIME_WORDS = {"latency", "latencies", "time", "times", "timing", "timings", "runtime", "duration", "elapsed", "t"}
_STATISTICS = ("mean", "median", "avg", "average")
_NUMBER = re.compile(r"([+-]?[0-9.,' ]*[0-9][.,]?(?:e[+-]?[0-9]+)?) *([^\W\d]*)", re.IGNORECASE)
_AXIS = re.compile(r"\b([^\W\d]\w*+) *+[=:] *([0-9]+(?:,[0-9]{3}(?![0-9]))*)")
_TOTAL = re.compile(r"(grand_|sub)?totals?|sum|(geo(metric)?_?)?mean|average|avg|median")
# Comments, Markdown's code fences and Excel's `sep=` line. A lone # can head the column of case numbers.
_NOT_DATA = re.compile(r"(?mi)^[ \t]*(#(?![,;\t|])|//|```|\"?sep=).*$")

ReadTrace = Callable[[Json], Json | None]
_Line = tuple[int, list[str]]


class Unreadable(Exception):
    """The timings can't be read. The message says where, why, and what to do."""


class Row(NamedTuple):
    """One case's cells by normalised column name, and its place in the file, such as `line 4`."""

    place: str
    cells: Json


class Sheet(NamedTuple):
    """A file's rows. `keyed_by_case` is true for the form `{"0": 0.05, ...}`."""

    rows: list[Row]
    keyed_by_case: bool = False


def check_size(count: int, of: str) -> None:
    """Refuse a file that has too many rows, columns, lines or values. Each costs far more memory than its text."""
    if count > _MOST[of]:
        raise Unreadable(f"it is over the limit of {_MOST[of]:,} {of}: keep one timing for each case of the benchmark")


def normalised(name: object) -> str:
    """Spell a name in snake case, so that `Latency (µs)`, `latencyUs` and `latency_us` are the same."""
    spaced = re.sub(r"(?<=[a-z]{3})(?=[MUN]s$)", "_", unicodedata.normalize("NFKC", str(name)).strip())
    return re.sub(r"[\W_]+", "_", spaced.lower().replace("μ", "u").replace("/", "_per_")).strip("_")


def squeezed(name: str) -> str:
    """Drop all but letters and digits, so that `Batch Size`, `batchSize` and `batch_size` are one axis."""
    return normalised(name).replace("_", "")


def unit_in(name: object) -> str | None:
    """Return the unit of time that a name mentions, if it mentions exactly one."""
    units = {_UNIT_BY_WORD[word] for word in normalised(name).split("_") if word in _UNIT_BY_WORD}
    return units.pop() if len(units) == 1 else None


def names_a_time(name: str) -> bool:
    """Tell whether a normalised name is like `latency`, `median` or `ms_per_iter`, but not `tokens_per_s`."""
    quantity = name.partition("_per_")[0]
    return bool(unit_in(quantity) or _TIME_WORDS & set(quantity.split("_")) or name in _STATISTICS)


def split_number(cell: object) -> tuple[str, str | None] | None:
    """Split a cell into its number, as typed, and its unit. Return None if it is not a number."""
    match = _NUMBER.fullmatch(unicodedata.normalize("NFKC", str(cell)).replace("’", "'").strip().lstrip("'"))
    if not match or (match[2] and not unit_in(match[2])):
        return None
    return match[1].strip(), unit_in(match[2])


def _lists_axes(cell: object) -> bool:
    """Tell whether a cell spells a whole case as the site does: `batch_size=2, seq_len=128`."""
    return isinstance(cell, str) and bool(_AXIS.search(cell)) and not _AXIS.sub("", cell).strip(" ,;{}()\n")


def _row(place: str, cells: Json) -> Row:
    """Make a row, in which a cell that spells a whole case becomes one cell for each axis."""
    row = Row(place, {})
    for name, cell in cells.items():
        if _lists_axes(cell):
            row.cells.update((normalised(axis), size) for axis, size in _AXIS.findall(cell))
        elif name:
            row.cells[name] = cell
    return row


def read_sheet(text: str, known_columns: Collection[str], read_trace: ReadTrace) -> Sheet:
    """Read a file's text. `known_columns` are squeezed names that help to tell a table's header from its title."""
    check_size(text.count("\n"), "lines")
    text = _NOT_DATA.sub("", text)
    if text.lstrip().startswith(("{", "[")):
        check_size(sum(map(text.count, ",[{")), "values")
        return _read_json(text.encode(), read_trace)
    # The separator is the first of these that splits both the header and the first row of numbers.
    for separator in "\t;|, ":
        header, body = _split_table(text, separator, known_columns)
        first = next((cells for _, cells in body if _is_data(cells)), [])
        if len(header) > 1 and len(first) > 1 and (separator != " " or len(first) == len(header)):
            return _read_table(header, body)
    header, body = _split_table(text, "\x1f", known_columns)
    return _read_table(header or ["latency"], body)


def _is_data(cells: list[str]) -> bool:
    return any(map(split_number, cells)) or all(FAILURE.fullmatch(normalised(cell)) for cell in cells)


def _lines(text: str, separator: str) -> list[_Line]:
    """Return the cells of each line that is not blank or a rule, with its number."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    lines, values = [], 0
    try:
        for cells in reader:
            if "".join(cells).strip("-:= \t"):
                values += len(cells)
                check_size(values, "values")
                lines.append((reader.line_num, [cell.strip() for cell in cells]))
                check_size(len(lines), "rows")
    except csv.Error as error:
        raise Unreadable(f"line {reader.line_num}: {error}") from None
    return lines


def _split_table(text: str, separator: str, known_columns: Collection[str]) -> tuple[list[str], list[_Line]]:
    """Return the header, if there is one, and the numbered lines below it.

    The header is the line without numbers that names the most axes and timings. Lines above it are titles.
    """
    lines = _lines(text, separator)
    is_data = [_is_data(cells) for _, cells in lines]
    if not any(is_data):
        return [], []

    def rank(at: int) -> tuple[int, int, bool]:
        names = [normalised(cell) for cell in lines[at][1] if cell]
        return sum(squeezed(name) in known_columns or names_a_time(name) for name in names), len(names), is_data[at + 1]

    last_data = max(at for at, found in enumerate(is_data) if found)
    at = max((at for at in range(last_data) if not is_data[at]), key=rank, default=None)
    while not _is_data(lines[-1][1]) and sum(map(bool, lines[-1][1])) == 1:
        lines.pop()  # a footer
    if at is None or (not rank(at)[0] and any(is_data[:at])):  # a stray word among bare numbers is no header
        return [], lines
    return lines[at][1], lines[at + 1 :]


def _read_table(header: list[str], body: list[_Line]) -> Sheet:
    check_size(max([len(header), *(len(cells) for _, cells in body)]), "columns")
    names = ["no" if name == "#" else normalised(name) for name in header]
    if body and not _is_data(body[0][1]) and any(map(unit_in, body[0][1])):  # units on a row of their own
        for at, unit in enumerate(body.pop(0)[1][: len(names)]):
            if unit_in(unit):
                names[at] = normalised(f"{names[at]} {unit}")
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise Unreadable(f"two columns are called {twice[0]}: rename one")
    rows = []
    for number, cells in body:
        if cells == header or _TOTAL.fullmatch(normalised(next(filter(None, cells), ""))):
            continue
        for at in reversed(range(1, len(cells))):  # an unquoted `batch_size=2, seq_len=128` was split at its comma
            if len(cells) > len(names) and _lists_axes(cells[at - 1]) and _lists_axes(cells[at]):
                cells[at - 1] += f", {cells.pop(at)}"
        if any(cells[len(names) :]):
            raise Unreadable(f"line {number} has more cells than the header: quote numbers that have a decimal comma")
        rows.append(_row(f"line {number}", dict(zip(names, cells, strict=False))))
    return Sheet(rows)


def _read_json(body: bytes, read_trace: ReadTrace) -> Sheet:
    """Read JSON lines, a list, or an object that holds the timings as a list, as columns, or by case number."""
    lines = {number: line for number, line in enumerate(body.split(b"\n"), 1) if line.strip()}
    try:
        if len(lines) > 1 and all(re.fullmatch(rb"\s*\{.*\}\s*", line) for line in list(lines.values())[:2]):
            items = {f"line {number}": parse_json(line, number) for number, line in lines.items()}
            return Sheet(_json_rows(items, "latency", {}, read_trace))
        value = parse_json(body)
    except SourceError as error:
        raise Unreadable(str(error)) from None
    name, shared = "latency", {}
    if isinstance(value, dict):
        fields = {normalised(key): item for key, item in value.items()}
        shared = {key: item for key, item in fields.items() if key in KERNEL_COLUMNS + GPU_COLUMNS}
        if units := [item for key, item in fields.items() if key.endswith(("unit", "units")) and unit_in(item)]:
            shared["unit"] = units[0]
        if numbered := {f"case {key}": item for key, item in value.items() if key.isascii() and key.isdigit()}:
            rows = _json_rows(numbered, name, shared, read_trace)
            return Sheet([Row(row.place, {"case": row.place.split()[1]} | row.cells) for row in rows], True)
        lists = {key: item for key, item in fields.items() if isinstance(item, list)}
        tables = [key for key, items in lists.items() if items and isinstance(items[0], dict)] or list(lists)
        if len(tables) == 1:
            name, value = tables[0], lists[tables[0]]
        elif len({len(items) for items in lists.values()}) == 1:
            value = [dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True)]
    items = {f"item {number}": item for number, item in enumerate(value if isinstance(value, list) else [value], 1)}
    return Sheet(_json_rows(items, name, shared, read_trace))


def _json_rows(items: Json, name: str, shared: Json, read_trace: ReadTrace) -> list[Row]:
    """Make a row of each item, by place. A bare number goes in the column `name`, and every row gets `shared`."""
    check_size(len(items), "rows")
    rows = []
    for place, item in items.items():
        try:
            timing = read_trace(item) if isinstance(item, dict) else {name: item}
            if timing is not None:
                rows.append(_row(place, shared | _flattened(timing)))
        except ValueError as error:
            raise Unreadable(f"{place}: {error}") from None
    return rows


def _flattened(value: Json) -> Json:
    """Return a nested object's leaves by their own names, so that `workload.axes.n` is the column `n`.

    A leaf also keeps its parent's name if that says what it is, as `baseline` does, or if another leaf has its name.
    """
    leaves: list[tuple[str, str, Any]] = []
    for key, child in value.items():
        name = normalised(key)
        if isinstance(child, RepeatedKeys):
            raise ValueError("an object gives a key twice: keep one")
        if isinstance(child, dict):
            prefix = f"{name}_" if name in ("baseline", "reference") or unit_in(name) else ""
            leaves += [(prefix + leaf, f"{name}_{leaf}", cell) for leaf, cell in _flattened(child).items()]
        else:
            leaves.append((name, name, child))
    last = {short: cell for short, _, cell in leaves}
    clashing = {short for short, _, cell in leaves if cell is not last[short] and cell != last[short]}
    return {full if short in clashing else short: cell for short, full, cell in leaves}
