"""JSON and JSON lines, among them a harness's trace files."""

from collections.abc import Callable
from typing import Any

from adapters.common.contract import SourceError
from adapters.common.parsing import RepeatedKeys, parse_json
from ingest.questions.competitors.timings.labels import LABEL_COLUMNS
from ingest.questions.competitors.timings.sheet import Row, Sheet, Unreadable, normalised, unit_in
from manifests.canonical import Json

ReadTrace = Callable[[Json], Json | None]


def _flattened(value: dict[str, Any], place: str) -> dict[str, object]:
    """An object's leaves by their own names, so that `workload.axes.n` and `n` are the same.

    A leaf keeps its outer name where that says what it is, as under `baseline`, or tells it from another leaf.
    """
    found: list[tuple[str, str, object]] = []
    for name, child in value.items():
        if isinstance(child, RepeatedKeys):
            raise Unreadable(f"{place}: {name} gives a key twice: keep one")
        outer = normalised(name)
        if not isinstance(child, dict):
            found.append((outer, outer, child))
            continue
        says_what = outer in ("baseline", "reference") or unit_in(name)
        for leaf, cell in _flattened(child, place).items():
            found.append((f"{outer}_{leaf}" if says_what else leaf, f"{outer}_{leaf}", cell))
    last = {short: cell for short, _, cell in found}
    clashing = {short for short, _, cell in found if cell is not last[short] and cell != last[short]}
    return {full if short in clashing else short: cell for short, full, cell in found}


def _row(item: Any, place: str, name: str, read_trace: ReadTrace) -> Row | None:
    if isinstance(item, RepeatedKeys):
        raise Unreadable(f"{place} gives a key twice: keep one")
    if not isinstance(item, dict):
        return Row(place, {name: item})
    try:
        timing = read_trace(item)
    except ValueError as error:
        raise Unreadable(f"{place}: {error}") from None
    return None if timing is None else Row(place, _flattened(timing, place))


def _values(text: str) -> tuple[Any, list[str] | None]:
    """The file's value, and the place of each item if it is JSON lines."""
    lines = [(number, line) for number, line in enumerate(text.encode().split(b"\n"), 1) if line.strip()]
    try:
        try:
            return parse_json(text.encode()), None
        except SourceError as whole:
            try:
                parse_json(lines[0][1])
            except SourceError:
                raise whole from None
            return [parse_json(line, number) for number, line in lines], [f"line {number}" for number, _ in lines]
    except SourceError as error:
        raise Unreadable(str(error)) from None


def sheet_from_json(text: str, read_trace: ReadTrace) -> Sheet:
    value, places = _values(text)
    name, unit, labels = "latency", None, {}
    if isinstance(value, dict):
        labels = {normalised(key): item for key, item in value.items() if normalised(key) in LABEL_COLUMNS}
        stated = [item for key, item in value.items() if normalised(key).endswith(("unit", "units"))]
        unit = unit_in(str(stated[0])) if stated else None
        lists = {normalised(key): item for key, item in value.items() if isinstance(item, list)}
        of_objects = [key for key, items in lists.items() if items and isinstance(items[0], dict)]
        if numbered := {key: item for key, item in value.items() if key.isascii() and key.isdigit()}:
            # Timings by case number, which is how clients of SOL-ExecBench keep them.
            rows_by_case = (
                Row(f"case {key}", {"case": key, **(_flattened(item, key) if isinstance(item, dict) else {name: item})})
                for key, item in numbered.items()
            )
            return Sheet([Row(row.place, labels | row.cells) for row in rows_by_case], unit, usual_unit="ms")
        if len(lists) == 1 or len(of_objects) == 1:
            name = (of_objects or list(lists))[0]
            value = lists[name]
        elif lists and len({len(items) for items in lists.values()}) == 1:  # one list for each column
            value = [dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True)]
        else:
            value = [value]
    if not isinstance(value, list):
        raise Unreadable("it gives a key twice: keep one")
    rows = (_row(item, places[at] if places else f"item {at + 1}", name, read_trace) for at, item in enumerate(value))
    return Sheet([Row(row.place, labels | row.cells) for row in rows if row], unit)
