"""Turning SQLite's rows into typed values."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

Row = TypeVar("Row")


def typed(kind: type[Row], rows: Iterable[Sequence[Any]]) -> list[Row]:
    """Build a dataclass or named tuple from each row, with its `bool` fields converted from SQLite's 0 and 1."""
    flags = [at for at, field in enumerate(kind.__annotations__.values()) if field in (bool, bool | None)]
    found = []
    for row in rows:
        values = list(row)
        for at in flags:
            if values[at] is not None:
                values[at] = bool(values[at])
        found.append(kind(*values))
    return found
