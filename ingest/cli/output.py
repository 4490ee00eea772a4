"""Printing an answer in the format that was asked for."""

import logging
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any

import click

from ingest.reports.blocks import Block, plain
from ingest.reports.data import csv_table, json_line
from ingest.reports.words import provenance
from manifests.canonical import Json

log = logging.getLogger(__name__)


def write(chunks: Iterable[bytes]) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.writelines(chunks)
    sys.stdout.buffer.flush()


def print_blocks(blocks: Iterable[Block], form: str = "text") -> None:
    if form == "md":
        from ingest.reports.markdown import as_markdown

        write([as_markdown(blocks).encode(), b"\n"])
    elif form == "html":
        from ingest.web.rendering import as_document

        write([as_document(list(blocks)).encode()])
    else:
        from ingest.reports.text import as_text

        click.echo(as_text(blocks), color=False if os.environ.get("NO_COLOR") else None)


def print_json(value: Any) -> None:
    write([json_line(value, indent=sys.stdout.isatty())])


def emit(answer: Json, form: str, report: Callable[[], Iterable[Block]], rows: str = "rows") -> None:
    if form == "json":
        print_json(answer)
    elif form == "csv":
        write(csv_table(answer[rows]))
        if "read_at" in answer:  # CSV has no place for these
            for line in provenance(answer):
                log.warning("%s", plain(line.text))
    else:
        print_blocks(report(), form)
