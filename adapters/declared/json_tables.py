"""Reading the rows of a JSON or JSON Lines file. A nested value is a field with a dotted name."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from adapters.common.contract import SourceError
from adapters.common.parsing import RepeatedKeys, content_of, json_of, lines_of, parse_json
from adapters.declared.declaration import CELL
from adapters.declared.tables import MOST_COLUMNS, MOST_ROWS, Table, refuse_over
from manifests.source import Reply

_ABSENT = object()
_STEP = re.compile(r"\{[^{}]*\}|[^.]+")
_ITEMS_LISTED = 3
"""How many of a list's items are named when a file's fields are listed."""


def _children(node: Any) -> Iterable[tuple[str, Any]]:
    if isinstance(node, RepeatedKeys):
        twice = Counter(key for key, _ in node.pairs).most_common(1)[0][0]
        raise ValueError(f"the key {twice!r} is given twice")
    if isinstance(node, list):
        return ((str(at), item) for at, item in enumerate(node))
    return node.items() if isinstance(node, dict) else ()


def _child(node: Any, key: str) -> Any:
    if isinstance(node, dict):
        return node.get(key, _ABSENT)
    if isinstance(node, list):
        return node[int(key)] if re.fullmatch("[0-9]{1,9}", key) and int(key) < len(node) else _ABSENT
    return dict(_children(node)).get(key, _ABSENT)


def _at(node: Any, name: str) -> Any:
    """Return the value that a dotted name reaches. A key may have dots of its own."""
    found, dot = _child(node, name), -1
    while found is _ABSENT and (dot := name.find(".", dot + 1)) >= 0:
        if (child := _child(node, name[:dot])) is not _ABSENT:
            found = _at(child, name[dot + 1 :])
    return found


def _is_nested(node: Any) -> bool:
    return isinstance(node, dict | list | RepeatedKeys)


def _leaves(node: Any, start: str = "", most_items: int | None = None) -> Iterator[str]:
    for key, child in islice(_children(node), most_items if isinstance(node, list) and start else None):
        if _is_nested(child):
            yield from _leaves(child, f"{start}{key}.", most_items)
        else:
            yield start + key


class JsonRow(NamedTuple):
    """A value that is a row, with what stands beside each step of the path to it."""

    place: str
    raw: object
    own: Any
    around: tuple[Any, ...] = ()
    """The keys that its path kept and the fields beside its path, the nearest first."""
    fault: str | None = None

    def value_of(self, name: str) -> Any:
        if self.fault:
            raise ValueError(self.fault)
        found = _at(self.own, name)
        for scope in self.around if found is _ABSENT else ():
            if (found := _at(scope, name)) is not _ABSENT:
                break
        return found

    def get(self, name: str) -> str | None:
        value = self.value_of(name)
        if value is _ABSENT or value is None:
            return None
        return " ".join(value.split()) if isinstance(value, str) else json.dumps(value, default=vars)

    def names(self) -> Iterable[str]:
        if self.fault:
            raise ValueError(self.fault)
        return _leaves(self.own)


def _row(place: str, raw: object, node: Any, around: tuple[Any, ...] = ()) -> JsonRow:
    return JsonRow(place, raw, node if _is_nested(node) else {CELL: node}, around)


def _plain_values(node: Any) -> dict[str, Any]:
    return {key: child for key, child in node.items() if not _is_nested(child)} if isinstance(node, dict) else {}


def _reached(node: Any, steps: list[str], place: str, around: tuple[Any, ...], under: str = "") -> Iterator[JsonRow]:
    if not steps:
        yield _row(place or "the top", node, node, around)
        return
    step, rest, start = steps[0], steps[1:], f"{place}." if place else ""
    if step == "*" or step.startswith("{"):
        if isinstance(node, dict):  # its nested values are other rows, and must not fill in what this one lacks
            around = (_plain_values(node), *around)
        for key, child in _children(node):
            scopes = around if step == "*" else ({step[1:-1]: key}, *around)
            if under and rest:  # a row's own `name` hides its parent's, which is still `benchmarks.name`
                scopes = (*scopes, {under: _plain_values(child)})
            yield from _reached(child, rest, start + key, scopes)
    elif (child := _child(node, step)) is not _ABSENT:
        beside = {key: other for key, other in _children(node) if key != step}
        yield from _reached(child, rest, start + step, (beside, *around), step)
    elif rest and not rest[0].startswith(("*", "{")):  # the key may have a dot
        yield from _reached(node, [f"{step}.{rest[0]}", *rest[1:]], place, around)


def _some_fields(nodes: Iterable[Any]) -> list[str]:
    found: list[str] = []
    for node in nodes:
        with suppress(ValueError):
            found += islice(_leaves(node, most_items=_ITEMS_LISTED), MOST_COLUMNS)
    return found


def _table(label: str, every: Iterable[JsonRow]) -> Table:
    rows = list(islice(every, MOST_ROWS + 1))
    refuse_over(MOST_ROWS, "rows", len(rows))

    def has(name: str) -> bool:
        for row in rows:
            with suppress(ValueError):
                if row.value_of(name) is not _ABSENT:
                    return True
        return False

    def names() -> list[str]:
        beside = _some_fields(rows[0].around) if rows else []
        own = _some_fields(row.own for row in rows[:100])
        return list(dict.fromkeys([*own, *sorted(beside, key=lambda name: name.count("."))]))

    def columns() -> Iterator[str]:
        for row in rows:
            with suppress(ValueError):
                yield from row.names()

    return Table(label, rows, has, names, columns)


def _table_at(top: Any, path: str) -> Table:
    try:
        return _table(path, _reached(top, _STEP.findall(path), "", ()))
    except ValueError as error:
        raise SourceError(str(error)) from None


def json_table(reply: Reply, rows: str | None) -> Table:
    """Return the rows that a path reaches. With no path, a list's items are the rows, and anything else is one row."""
    top = json_of(reply)
    return _table_at(top, rows or ("*" if isinstance(top, list) else ""))


def _likely_paths(node: Any, steps: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the paths to lists of objects, and to maps whose values are alike."""
    if isinstance(node, list) and node and (isinstance(node[0], dict) or (not steps and isinstance(node[0], list))):
        yield ".".join((*steps, "*"))
        yield from _likely_paths(node[0], (*steps, "*"))
    elif isinstance(node, dict):
        values = list(islice(node.values(), 2))
        shapes = [list(value) if isinstance(value, dict) else type(value) for value in values if _is_nested(value)]
        if len(shapes) == 2 and shapes[0] == shapes[1] and len(set(map(type, node.values()))) == 1:
            steps = (*steps, f"{{key{len(steps) + 1}}}")
            yield from [".".join(steps)] if isinstance(values[0], dict) else ()
            yield from _likely_paths(values[0], steps)
        else:
            for key, child in node.items():
                yield from _likely_paths(child, (*steps, key))


def likely_tables(reply: Reply) -> list[Table]:
    """Return a table for each path that looks as if it leads to rows, or else the whole file as one row."""
    top = json_of(reply)
    return [_table_at(top, path) for path in list(islice(_likely_paths(top), 20)) or [""]]


def jsonl_table(reply: Reply) -> Table:
    def row(number: int, line: bytes) -> JsonRow:
        try:
            return _row(f"line {number}", line, parse_json(line, number))
        except SourceError as error:
            return JsonRow(f"line {number}", line, {}, fault=error.why)

    refuse_over(MOST_ROWS, "rows", content_of(reply).count(b"\n"))
    rows = [row(number, line) for number, line in lines_of(reply)]
    if rows and all(row.fault for row in rows):
        raise SourceError(f"no line of it can be read: {rows[0].fault}")
    return _table("", rows)
