"""Printing an answer in the format that was asked for."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, TypeVar, cast

import click

from ingest.cli.base import common
from ingest.files import replacing
from ingest.questions.answers import Provenance, closing_lines, explained_warnings
from ingest.render.blocks import Block, Paragraph, clean
from ingest.render.data import csv_table, json_line
from ingest.render.latex import as_latex
from ingest.render.markdown import as_markdown
from ingest.render.text import as_text

log = logging.getLogger(__name__)

Answer = TypeVar("Answer", bound=Mapping[str, Any])


def write(chunks: Iterable[bytes]) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.writelines(chunks)
    sys.stdout.buffer.flush()


@contextmanager
def redirected_to(file: Path | None) -> Iterator[None]:
    """Send what is printed to a file, which is replaced only if everything succeeds."""
    if file is None:
        yield
        return
    with replacing(file) as draft, draft.open("w", encoding="utf-8") as opened, redirect_stdout(opened):
        yield


def print_blocks(blocks: Iterable[Block], form: str = "text") -> None:
    if form == "md":
        write([as_markdown(blocks).encode(), b"\n"])
    elif form == "latex":
        write([as_latex(blocks).encode(), b"\n"])
    elif form == "html":
        from ingest.web.rendering import as_document  # jinja2 is slow to import

        write([as_document(list(blocks)).encode()])
    else:
        click.echo(as_text(blocks), color=False if os.environ.get("NO_COLOR") else None)


def log_warnings(answer: Provenance) -> None:
    """Print an answer's warnings on stderr, for a format that has no place for them."""
    for warning in explained_warnings(answer):
        log.warning("%s", warning)


def print_json(value: Any) -> None:
    write([json_line(value, indent=sys.stdout.isatty())])


def emit(answer: Answer, form: str, report: Callable[[Answer], Iterable[Block]], rows: str = "rows") -> None:
    """Print an answer as JSON, its `rows` as CSV, or its `report` in any other format."""
    if form == "json":
        print_json(answer)
    elif form == "csv":
        write(csv_table(answer[rows]))
        if "read_at" in answer:  # CSV has no place for these
            for line in closing_lines(cast(Provenance, answer)):
                log.warning("%s", clean(line.text))
    else:
        print_blocks(report(answer), form)


def emit_each(answers: Sequence[Answer], form: str, report: Callable[[], Iterable[Block]], name_column: str) -> None:
    """Print several answers: a line each in JSON, or one CSV table that starts with the column `name_column`."""
    if form == "json" and len(answers) > 1:
        write(map(json_line, answers))
    elif form == "csv" and len(answers) > 1:
        rows = [{name_column: answer[name_column], **row} for answer in answers for row in answer["rows"]]
        warnings = list(dict.fromkeys(warning for answer in answers for warning in answer["warnings"]))
        emit({**answers[0], "rows": rows, "warnings": warnings}, form, lambda _: ())
    else:
        emit(answers[0], form, lambda _: report())


def say(answer: Mapping[str, Any], form: str, text: str) -> None:
    """Print a command's outcome as one sentence, or as JSON. `--quiet` hides the sentence."""
    if form == "json" or not common("quiet"):
        emit(answer, form, lambda _: [Paragraph(text)])
