"""An export as Parquet, with each source's own fields as typed columns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from ingest.errors import IngestError, UsageError
from manifests.instants import parse_instant

MAGIC = b"PAR1"
_MOST_FIELDS = 200
_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}")
_KINDS = {"value": "float", "higher_wins": "bool", "flags": "texts", "collections": "texts", "tags": "texts"}
_KINDS |= {"gpu_count": "int", "dtypes": "texts", "axes": "sizes", "shape": "ints", "cases": "int"}


def _as_time(text: str) -> datetime | None:
    try:
        return parse_instant(text) if _TIME.match(text) else None
    except (ValueError, OverflowError):
        return None


def _kind(value: object) -> str:
    if isinstance(value, str):
        return "time" if _as_time(value) else "text"
    if isinstance(value, int) and not isinstance(value, bool):
        return "int" if abs(value) < 2**53 else "text"
    return type(value).__name__ if isinstance(value, bool | float) else "text"


def _common_kind(kinds: set[str]) -> str:
    if len(kinds) == 1:
        return kinds.pop()
    return "float" if kinds == {"float", "int"} else "text"


def kinds_of_fields(every: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """Return the narrowest type that holds all the values of each field."""
    seen: dict[str, set[str]] = defaultdict(set)
    for fields in every:
        for name, value in fields.items():
            if value is not None and (name in seen or len(seen) < _MOST_FIELDS):
                seen[name].add(_kind(value))
    return {name: _common_kind(kinds) for name, kinds in seen.items()}


def _converted(value: Any, kind: str) -> Any:
    if value is None or kind not in ("time", "text"):
        return value
    if kind == "time":
        return _as_time(value)
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def columns_of(path: Path) -> list[str]:
    """Return the names of a Parquet file's columns, or an empty list if the file is not valid Parquet."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise IngestError(
            f"{path} was left untouched, as it takes pyarrow to tell whether a Parquet file is an export:"
            " run `pip install pyarrow`, or name another file"
        ) from None
    try:
        with path.open("rb") as file:
            return list(pyarrow.parquet.read_schema(file).names)
    except (pyarrow.ArrowException, OSError, ValueError):
        return []


def write_parquet(
    rows: Iterable[Mapping[str, Any]], names: Sequence[str], fields: Mapping[str, str], path: Path
) -> None:
    """Write rows as Parquet. `observed_at` stays text for compatibility, and `observed` has it as a timestamp."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise UsageError("Parquet needs pyarrow: run `pip install pyarrow`, or install the `parquet` extra") from None
    types = {
        "text": pyarrow.string(),
        "texts": pyarrow.list_(pyarrow.string()),
        "time": pyarrow.timestamp("us", "UTC"),
        "int": pyarrow.int64(),
        "ints": pyarrow.list_(pyarrow.int64()),
        "sizes": pyarrow.map_(pyarrow.string(), pyarrow.int64()),
        "float": pyarrow.float64(),
        "bool": pyarrow.bool_(),
    }
    own = {name: (name, _KINDS.get(name, "text")) for name in names}
    if "observed_at" in own:
        own["observed"] = ("observed_at", "time")
    theirs: dict[str, tuple[str, str]] = {}
    for field, kind in fields.items():
        name = field
        while name.lower() in map(str.lower, own | theirs):  # most tools that read this ignore letter case
            name = f"fields_{name}"
        theirs[name] = (field, kind)
    schema = pyarrow.schema([(name, types[kind]) for name, (_, kind) in (own | theirs).items()])
    flat = (
        {name: _converted(row.get(key), kind) for name, (key, kind) in own.items()}
        | {name: _converted(row["fields"].get(key), kind) for name, (key, kind) in theirs.items()}
        for row in rows
    )
    pyarrow.set_memory_pool(pyarrow.system_memory_pool())  # the default one keeps several times what it needs
    with pyarrow.parquet.ParquetWriter(path, schema, compression="zstd") as writer:
        while batch := list(islice(flat, 2000)):
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))
