"""Choosing the tables of a file that a declaration can read, and describing a file to someone who is writing one."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple, TypedDict

from adapters.common.contract import SourceError
from adapters.declared import paths
from adapters.declared.csv_tables import csv_table
from adapters.declared.declaration import Declaration
from adapters.declared.html_tables import html_tables
from adapters.declared.json_tables import json_table, jsonl_table, likely_tables
from adapters.declared.tables import Table
from manifests.source import Reply

_MOST_NAMED = 40


def _tables(declaration: Declaration, reply: Reply) -> list[Table]:
    if declaration.has_headings:
        return list(html_tables(reply, declaration.rows, is_markdown=declaration.format == "markdown"))
    if declaration.format == "json":
        return [json_table(reply, declaration.rows)]
    return [csv_table(reply) if declaration.format == "csv" else jsonl_table(reply)]


def _every_table(declaration: Declaration, reply: Reply) -> list[Table]:
    """Return what a file has, whatever `rows` says."""
    if declaration.format == "json":
        return likely_tables(reply)
    return _tables(declaration.model_copy(update={"rows": None}), reply)


def value_column(declaration: Declaration, name: str) -> re.Match[str] | None:
    """Match a column's name with `columns`. A column that the declaration uses as a field holds no results."""
    return None if name in declaration.fields_needed else re.fullmatch(declaration.columns or "", name)


def _lack(declaration: Declaration, table: Table, of_path: Mapping[str, str]) -> str | None:
    """Say what a table lacks that the declaration uses, if anything."""
    for name in declaration.fields_needed:
        if not (name in of_path or name in table.fields or table.has(name)):
            return f"field {name!r}"
    if declaration.columns and not any(value_column(declaration, name) for name in table.columns()):
        return f"column that fits `{declaration.columns}`"
    return None


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(repr(name[:100]) for name in names[:_MOST_NAMED]) + more


def _why_none_is_usable(declaration: Declaration, reply: Reply, tables: list[Table], of_path: Mapping[str, str]) -> str:
    if with_rows := [table for table in tables if table.rows]:
        nearest = max(with_rows, key=lambda table: sum(map(table.has, declaration.fields_needed)))
        which = f"the table under {nearest.label!r}" if declaration.has_headings and nearest.label else "it"
        return f"{which} has no {_lack(declaration, nearest, of_path)}. Its fields are {_listed(nearest.names())}"
    if declaration.rows and (declaration.format == "json" or not tables):
        labels = list(dict.fromkeys(table.label for table in _every_table(declaration, reply) if table.label))
        return f"`rows` finds no rows in it{f'. It has rows under {_listed(labels)}' if labels else ''}"
    names = [name for table in tables[:1] for name in table.names()]
    return f"it has no {'rows' if tables else 'table'}{f'. Its fields are {_listed(names)}' if names else ''}"


class Chosen(NamedTuple):
    usable: list[Table]
    passed_over: list[Table]


def choose_tables(declaration: Declaration, reply: Reply, of_path: Mapping[str, str]) -> Chosen:
    """Part a file's tables by whether they have rows and the declared fields. Raise SourceError if none has."""
    chosen, tables = Chosen([], []), _tables(declaration, reply)
    for table in tables:
        (chosen.usable if table.rows and not _lack(declaration, table, of_path) else chosen.passed_over).append(table)
    if not chosen.usable:
        raise SourceError(_why_none_is_usable(declaration, reply, tables, of_path))
    return chosen


class FoundTable(TypedDict):
    """A table in a file, or a path that leads to rows."""

    file: str
    under: str
    """Its headings or its JSON path, which is what `rows` picks it by."""
    rows: int
    sample: dict[str, str | None]
    """Each of its fields, with its text in the first row."""


def outline(declaration: Declaration, reply: Reply) -> list[FoundTable]:
    """Describe the tables that `rows` picks or, if it picks none, all that the file has."""
    picked = [table for table in _tables(declaration, reply) if table.rows] if declaration.rows else []
    found: list[FoundTable] = []
    for table in picked or _every_table(declaration, reply):
        sample: dict[str, str | None] = dict.fromkeys(table.names())
        for name in sample if table.rows else ():
            with suppress(ValueError):
                sample[name] = table.rows[0].get(name)
        around = {**(paths.fields_of(declaration, reply.path) or {}), **table.fields}
        sample |= {name: text for name, text in around.items() if name not in sample}
        found.append({"file": reply.path, "under": table.label, "rows": len(table.rows), "sample": sample})
    return found
