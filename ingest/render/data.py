"""Writing answers as JSON and CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import orjson

from manifests.canonical import Json

_ESCAPED_IN_JSON = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]")
_DROPPED_IN_CSV = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def json_line(value: Any, *, indent: bool = False) -> bytes:
    """Encode a value as JSON, escaping characters that a terminal would obey or a reader would take as a newline."""
    line = orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE | (orjson.OPT_INDENT_2 if indent else 0))
    if b"\x7f" in line or b"\xc2" in line or b"\xe2" in line:
        return _ESCAPED_IN_JSON.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), line)
    return line


def json_array(values: Iterable[Any]) -> Iterator[bytes]:
    yield b"[\n"
    for at, value in enumerate(values):
        yield (b"," if at else b" ") + json_line(value)
    yield b"]\n"


def flattened(row: Mapping[str, Any]) -> Json:
    """Flatten a row, so that `author.name` becomes `author_name`. Metrics and axes get no prefix unless they clash."""
    flat: Json = {}
    for name, value in row.items():
        if isinstance(value, dict):
            for inner, cell in flattened(value).items():
                flat[inner if name in ("metrics", "axes") and inner not in row else f"{name}_{inner}"] = cell
        else:
            flat[name] = value
    return flat


def csv_cell(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = " ".join(value)
    elif isinstance(value, list | dict | bool):
        value = orjson.dumps(value).decode()
    if not isinstance(value, str):
        return value
    text = _DROPPED_IN_CSV.sub("", value)
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text  # or a spreadsheet would run it


def csv_lines(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for cells in chain([columns], ([row.get(name) for name in columns] for row in rows)):
        writer.writerow(map(csv_cell, cells))
        yield buffer.getvalue().encode()
        buffer.seek(0)
        buffer.truncate()


def csv_table(rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    flat = [flattened(row) for row in rows]
    names = dict.fromkeys(name for row in flat for name in row)
    # A null `author` among rows that have `author_name` needs no column of its own.
    columns = [
        n for n in names if any(row.get(n) is not None for row in flat) or not any(o.startswith(f"{n}_") for o in names)
    ]
    return csv_lines(columns, flat) if flat else iter(())
