"""Commands that hand the store's contents to other programs, and to a paper's readers."""

import codecs
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

from ingest.api import upkeep
from ingest.cli.base import as_of_option, command, format_option, load_config, locations, options, reader, source_option
from ingest.cli.output import log, say, write
from ingest.cli.questions import filters, groupings
from ingest.cli.replaceable import check_replaceable, is_export
from ingest.errors import UsageError
from ingest.files import replacing
from ingest.questions.exports import parquet
from ingest.questions.exports.export import MANIFEST_COLUMNS, RECORD_COLUMNS, record_row
from ingest.render import data
from ingest.render.data import json_line
from store.hints import hint


@command()
@click.option("--all", is_flag=True, help="Also records that are not active.")
@click.option("--manifests", is_flag=True, help="Every manifest of every kind, in place of records.")
@click.option("--benchmark", "benchmarks", metavar="BENCHMARK", multiple=True, help="Only this one's. Repeatable.")
@options(groupings, filters)
@click.option("--output", "-o", type=click.Path(path_type=Path), metavar="FILE", help="Write to this file, atomically.")
@click.option("--format", "form", type=click.Choice(["jsonl", "json", "csv", "parquet"]), help="Default: jsonl.")
@click.option("--excel", is_flag=True, help="CSV with a byte order mark, without which Excel garbles names.")
def export(output: Path | None, form: str | None, excel: bool, **asked: Any) -> None:
    """Stream the active records, in key order."""
    if form == "parquet" and not output:
        raise UsageError("Parquet is not text: name a file with --output")
    if excel and form not in (None, "csv"):
        raise UsageError("--excel is a kind of CSV: leave out --format")
    if output:
        check_replaceable(output, load_config().db, is_export, "an export")
        if output.suffix in (".csv", ".parquet") and not (form or excel):
            log.warning("%s gets JSON lines, which is the default: add --format %s", output, output.suffix[1:])
    with reader() as store:
        stream: Iterator[Mapping[str, Any]] = store.export(**asked)
        first = list(islice(stream, 1))  # so that a misspelt name is raised before any header is printed
        if not first and (asked["gpu"] or asked["stack"]):
            log.warning(f"no record has that GPU and stack: {hint('benchmarks')} lists them")
        lines = chain(first, stream)
        rows = lines if asked["manifests"] else map(record_row, lines)
        columns = MANIFEST_COLUMNS if asked["manifests"] else RECORD_COLUMNS
        chunks = data.json_array(lines) if form == "json" else map(data.json_line, lines)
        if form == "csv" or excel:
            chunks = data.csv_lines(columns, rows)
        if excel:
            chunks = chain([codecs.BOM_UTF8], chunks)
        if not output:
            write(chunks)
            return
        with replacing(output) as draft:
            if form == "parquet":
                fields = parquet.kinds_of_fields(line.get("fields", {}) for line in store.export(**asked))
                parquet.write_parquet(rows, list(dict.fromkeys([*columns, "manifest"])), fields, draft)
            else:
                with draft.open("wb") as file:
                    file.writelines(chunks)


@command()
@click.option("--after", metavar="CURSOR", help="From the last line of an earlier call. Default: start from nothing.")
@source_option
@click.option("--format", type=click.Choice(["jsonl", "json"]), expose_value=False, help="Either is one object a line.")
def feed(after: str | None, source: str | None) -> None:
    """Stream what has changed, for a program's own copy.

    Each line is a manifest, a record to upsert by its key, or, last of all, the cursor for the next call.
    """
    with reader() as store:
        write(map(json_line, store.feed(after, source=source)))


@command()
@click.argument("file", metavar="FILE.zip", type=click.Path(path_type=Path))
@click.option("--collection", metavar="C", help="Only this collection.")
@click.option("--with-notes", is_flag=True, help="Include your reasons for retractions.")
@options(source_option, as_of_option, format_option())
def bundle(form: str, **asked: Any) -> None:
    """Freeze what a paper cites in a file that readers can verify.

    It has records, manifests, boards and standings, and no raw reply, source code, note or operator's name.
    """
    made = upkeep.bundle(**asked, **locations())
    say(made, form, f"Wrote {made['records']:,} records to {made['file']}. Cite its digest: {made['digest']}")
