"""Commands that query the store. None of them writes to it or uses the network."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from ingest.api.reader import Reader
from ingest.cli.base import as_of_option, command, format_option, options, reader, source_option, table_format
from ingest.cli.output import Answer, emit, emit_each, log, log_warnings, print_json, write
from ingest.questions.boards.benchmarks import benchmarks_report
from ingest.questions.boards.board_layout import board_report
from ingest.questions.boards.history import history_report
from ingest.questions.boards.workloads import workloads_report
from ingest.questions.competitors.compare import compare_report
from ingest.questions.competitors.standings import standings_report
from ingest.questions.records.audit import audit_report
from ingest.questions.records.show import record_report
from ingest.questions.search.layout import find_report, what_to_say_first
from ingest.render.blocks import Block, Paragraph
from ingest.render.data import json_line

filters = options(
    source_option,
    click.option("--gpu", metavar="GPU", help="Only on this GPU: a model such as H100, or a card such as 'H100 PCIe'."),
    click.option("--stack", metavar="VERSION", help="Only on this stack."),
    as_of_option,
)
places = options(
    source_option,
    click.option("--gpu", metavar="GPU", help="A model such as H100, or a card such as 'H100 PCIe'. Default: all."),
    click.option("--stack", metavar="VERSION", help="Default: the newest."),
    as_of_option,
)
question = options(places, table_format)
top_option = click.option(
    "--top", type=click.IntRange(1), metavar="N", help="Only the active rows of rank N or better."
)
groupings = options(
    click.option("--collection", metavar="C", help="Only this collection's."),
    click.option(
        "--tag", "tags", metavar="T", multiple=True, help="Only with this tag, or one like model:. Repeatable."
    ),
)


def ask(method: Callable[..., Answer], report: Callable[[Answer], list[Block]], form: str, **arguments: Any) -> None:
    """Call a method of `Reader`, and print its answer in the chosen format."""
    with reader() as store:
        emit(method(store, **arguments), form, report)


@command()
@click.argument("record")
@click.option("--manifest", "part", flag_value="manifest", help="Print its canonical manifests, one a line.")
@click.option("--cite", "part", flag_value="citation", help="Print a citation.")
@click.option("--bibtex", "part", flag_value="bibtex", help="Print the citation as a BibTeX entry.")
@click.option("--raw", "part", flag_value="raw", help="Print the raw reply that it came from.")
@options(filters, format_option("md", "latex"))
def show(record: str, part: str | None, form: str, **asked: Any) -> None:
    """Show one record.

    RECORD is a key, an id such as submission/787 or 787, or a digest or its start, beginning sha256:.
    """
    with reader() as store:
        shown = store.show(record, **asked)
        key, as_of = shown["key"], asked["as_of"]
        if part == "manifest" and form == "json":
            print_json(store.manifests(key, as_of=as_of))
        elif part == "manifest":
            write(map(json_line, store.manifests(key, as_of=as_of).values()))
        elif part == "raw":
            write([store.raw_reply(key, as_of=as_of)])
        elif part == "bibtex" and form != "json":
            write([shown["bibtex"].encode(), b"\n"])
            log_warnings(shown)
        elif part:
            names = ("key", "digest", "citation", "bibtex", "footnote", "read_at", "warnings")
            cited = {name: value for name, value in shown.items() if name in names}
            emit(cited, form, lambda _: [Paragraph(line) for line in (shown["citation"], *shown["warnings"])])
        else:
            emit(shown, form, partial(record_report, parts=store.manifests(key, as_of=as_of)))


@command()
@click.argument("terms", metavar="[QUESTION]...", nargs=-1)
@click.option("--gpu", metavar="GPU", help="A model such as H100, or a card such as 'H100 PCIe'.")
@click.option("--dtype", metavar="DTYPE", help="One of the inputs' dtypes, such as bf16 or fp8.")
@click.option("--with-code", is_flag=True, help="Only results whose code has a link or a licence.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Only the first N groups, each shown in full.")
@options(source_option, as_of_option, table_format)
def find(terms: tuple[str, ...], form: str, **asked: Any) -> None:
    """Find the best known results for an operation, shape and GPU.

    Ask in your own words. A question can name an operation or a model, sizes (hidden size 4096, 2048x4096), a GPU
    (B200, 8xB200, hopper), a dtype, a pass, a language or a licence. If nothing fits all of it, the closest question
    that has an answer is shown, with what was left out.
    """
    with reader() as store:
        found = store.find(*terms, **asked)
    emit(found, form, partial(find_report, in_full=asked["top"] is not None))
    if form == "csv":  # it has no place for these
        for text in what_to_say_first(found):
            log.warning("%s", text)


@command()
@click.argument("terms", metavar="[QUESTION]...", nargs=-1)
@options(groupings, question)
def benchmarks(terms: tuple[str, ...], form: str, **asked: Any) -> None:
    """List the benchmarks, with their leaders and entrants.

    A question narrows the list, as in `ingest find`.
    """
    with reader() as store:
        emit(store.benchmarks(*terms, **asked), form, benchmarks_report)


@command()
@click.argument("benchmark")
@question
def workloads(form: str, **asked: Any) -> None:
    """List a benchmark's cases, with baseline and bound.

    The cases are the same on every GPU and stack. If the source lists none, the shapes that were measured are shown.
    """
    ask(Reader.workloads, workloads_report, form, **asked)


@command()
@click.argument("names", metavar="BENCHMARK...", nargs=-1, required=True)
@click.option("--all", is_flag=True, help="Rank every active record by its primary measurement.")
@options(top_option, question)
def board(names: tuple[str, ...], form: str, **asked: Any) -> None:
    """Show the official board of each benchmark.

    BENCHMARK is an id, a full name, or a part of a name that only one has. JSON has one line for each.

    A source that times a few implementations over many shapes gets a table of shapes by implementations. With --all or
    --top, its results are listed one by one.
    """
    with reader() as store:
        answers = [store.board(name, **asked) for name in names]
    report = partial(board_report, each_result=asked["all"] or asked["top"] is not None)
    emit_each(answers, form, lambda: [block for answer in answers for block in report(answer)], "benchmark")


@command()
@click.option("--collection", metavar="C", required=True, help="As `ingest benchmarks` lists them.")
@options(top_option, question)
def standings(form: str, **asked: Any) -> None:
    """Rank users over a collection, by the source's formula."""
    ask(Reader.standings, standings_report, form, **asked)


@command()
@click.argument("benchmark", required=False)
@click.option("--user", metavar="U", help="The leads that this user took and lost, by id or name.")
@question
def history(form: str, **asked: Any) -> None:
    """Show who led when and why, or what was measured again.

    For a source that is no contest, it shows how results changed each time that they were measured again. --source
    alone covers all its benchmarks, with the worst change first. Every stack is included unless one is named.
    """
    ask(Reader.history, history_report, form, **asked)


@command()
@click.argument("a")
@click.argument("b")
@click.option("--users", "kind", flag_value="users", help="A and B are users' ids or names.")
@click.option("--records", "kind", flag_value="records", help="A and B are records.")
@click.option("--implementations", "kind", flag_value="implementations", help="A and B are implementations' names.")
@question
def compare(form: str, kind: Any, **asked: Any) -> None:
    """Compare two users, two records or two implementations.

    Users are compared board by board, and implementations wherever both have a result under one comparison key, on
    every stack unless one is named. Records under different comparison keys are shown side by side, and not ranked.
    """
    ask(Reader.compare, compare_report, form, kind=kind or None, **asked)


@command()
@options(as_of_option, table_format)
def audit(as_of: str | None, form: str) -> None:
    """List the catalog's runs that their sources now contradict.

    These are the runs that KernelIndex still publishes, though their own source has since withdrawn or rescored them.
    """
    ask(Reader.audit, audit_report, form, as_of=as_of)
