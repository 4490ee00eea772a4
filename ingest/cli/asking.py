"""Commands that ask the store. None of them writes to it or uses the network."""

from pathlib import Path

import click

from ingest.cli.base import as_of_option, command, format_option, options, source_option, table_format, viewing
from ingest.errors import UsageError
from ingest.queries.where import Where

_filters = options(
    source_option,
    click.option("--gpu", metavar="GPU", help="Only on this GPU."),
    click.option("--stack", metavar="VERSION", help="Only on this stack."),
    as_of_option,
)
_question = options(
    source_option,
    click.option("--gpu", metavar="GPU", help="Default: every GPU."),
    click.option("--stack", metavar="VERSION", help="Default: the newest."),
    as_of_option,
    table_format,
)


@command()
@click.argument("record")
@click.option("--manifest", "part", flag_value="manifest", help="Print its canonical manifests, one a line.")
@click.option("--cite", "part", flag_value="cite", help="Print a citation.")
@click.option("--raw", "part", flag_value="raw", help="Print the raw reply that it came from.")
@options(_filters, format_option("md"))
def show(
    record: str, part: str | None, source: str | None, gpu: str | None, stack: str | None, as_of: str | None, form: str
) -> None:
    """Show one record.

    RECORD is a key, an id such as submission/787 or 787, or a digest or its start, beginning sha256:.
    """
    from ingest.cli.output import emit, print_json, write
    from ingest.queries import lookup, showing
    from ingest.reports.blocks import Paragraph
    from ingest.reports.data import json_line
    from ingest.reports.record_layout import record_report

    with viewing(as_of) as view:
        version = lookup.find_record(view, record, source, Where(gpu, stack))
        shown, parts = showing.show(view, version), showing.manifests_of(view, version)
        showing.warn_if_superseded(shown, record)
        if part == "manifest" and form == "json":
            print_json(parts)
        elif part == "manifest":
            write(map(json_line, parts.values()))
        elif part == "raw":
            write([showing.raw_reply(view, shown)])
        elif part == "cite":
            lines = [shown["citation"], shown["footnote"], *shown["warnings"]]
            cited = {name: shown[name] for name in ("key", "digest", "citation", "footnote", "read_at", "warnings")}
            emit(cited, form, lambda: [Paragraph(line) for line in lines if line])
        else:
            emit(shown, form, lambda: record_report(shown, parts, view.scoring(version.source)))


@command()
@click.option("--all", "everything", is_flag=True, help="Also records that are not active.")
@click.option("--manifests", is_flag=True, help="Every manifest of every kind, in place of records.")
@click.option("--output", "-o", type=click.Path(path_type=Path), metavar="FILE", help="Written whole or not at all.")
@click.option("--format", "form", type=click.Choice(["jsonl", "json", "csv", "parquet"]), help="Default: jsonl.")
@_filters
def export(
    everything: bool,
    manifests: bool,
    output: Path | None,
    form: str | None,
    source: str | None,
    gpu: str | None,
    stack: str | None,
    as_of: str | None,
) -> None:
    """Stream the active records, in key order."""
    from ingest.cli.output import write
    from ingest.files import replacing
    from ingest.queries import showing
    from ingest.reports import data

    if manifests and (gpu or stack):
        raise UsageError("--manifests writes every manifest of a source: leave out --gpu and --stack")
    if form == "parquet" and not output:
        raise UsageError("Parquet is not text: name a file with --output")
    with viewing(as_of) as view:
        if output and output.resolve() == view.store.path.resolve():
            raise UsageError(f"{output} is the store itself: name another file with --output")
        lines = (
            showing.export_manifests(view, source)
            if manifests
            else showing.export(view, source, Where(gpu, stack), everything=everything)
        )
        rows, columns = (
            (lines, ("digest", "manifest")) if manifests else (map(data.record_row, lines), data.RECORD_COLUMNS)
        )
        chunks = (
            data.csv_lines(columns, rows)
            if form == "csv"
            else data.json_array(lines)
            if form == "json"
            else map(data.json_line, lines)
        )
        if not output:
            write(chunks)
            return
        with replacing(output) as draft:
            if form == "parquet":
                data.write_parquet(rows, list(dict.fromkeys([*columns, "manifest"])), draft)
            else:
                with draft.open("wb") as file:
                    file.writelines(chunks)


@command()
@_question
def benchmarks(source: str | None, gpu: str | None, stack: str | None, as_of: str | None, form: str) -> None:
    """List the benchmarks, with their leaders and entrants."""
    from ingest.cli.output import emit
    from ingest.queries.board_rankings import benchmark_list
    from ingest.reports.ranking_layout import benchmarks_report

    with viewing(as_of) as view:
        answer = benchmark_list(view, Where(gpu, stack), source)
        emit(answer, form, lambda: benchmarks_report(answer, view.scoring))


@command()
@click.argument("benchmark")
@_question
def workloads(
    benchmark: str, source: str | None, gpu: str | None, stack: str | None, as_of: str | None, form: str
) -> None:
    """List a benchmark's cases, with baseline and bound.

    The cases are the same on every GPU and stack.
    """
    from ingest.cli.output import emit
    from ingest.queries import board_rankings, lookup
    from ingest.reports.ranking_layout import workloads_report

    with viewing(as_of) as view:
        answer = board_rankings.workloads(view, lookup.find_benchmark(view, benchmark, source))
    emit(answer, form, lambda: workloads_report(answer))


@command()
@click.argument("benchmark")
@click.option("--all", "everything", is_flag=True, help="Rank every active record by its primary measurement.")
@_question
def board(
    benchmark: str,
    everything: bool,
    source: str | None,
    gpu: str | None,
    stack: str | None,
    as_of: str | None,
    form: str,
) -> None:
    """Show a benchmark's official board.

    BENCHMARK is an id, a full name, or a part of a name that only one has.
    """
    from ingest.cli.output import emit
    from ingest.queries import board_rankings, lookup
    from ingest.reports.ranking_layout import board_report

    with viewing(as_of) as view:
        target = lookup.find_benchmark(view, benchmark, source)
        answer = board_rankings.board(view, target, Where(gpu, stack), everything=everything)
        emit(answer, form, lambda: board_report(answer, view.scoring(target.source)))


@command()
@click.option("--collection", metavar="C", required=True, help="As `ingest benchmarks` lists them.")
@_question
def standings(
    collection: str, source: str | None, gpu: str | None, stack: str | None, as_of: str | None, form: str
) -> None:
    """Rank users over a collection, by the source's formula."""
    from ingest.cli.output import emit
    from ingest.queries import collection_standings
    from ingest.reports.ranking_layout import standings_report

    with viewing(as_of) as view:
        answer = collection_standings.standings(view, collection, Where(gpu, stack), source)
    emit(answer, form, lambda: standings_report(answer))


@command()
@click.argument("benchmark", required=False)
@click.option("--user", metavar="U", help="The leads that this user took and lost, by id or name.")
@_question
def history(
    benchmark: str | None,
    user: str | None,
    source: str | None,
    gpu: str | None,
    stack: str | None,
    as_of: str | None,
    form: str,
) -> None:
    """Show who led when, and why it changed."""
    from ingest.cli.output import emit
    from ingest.queries import collection_standings, lookup
    from ingest.reports.ranking_layout import history_report

    if (benchmark is None) == (user is None):
        raise UsageError("say whose history: a benchmark, or --user U")
    with viewing(as_of) as view:
        where = Where(gpu, stack)
        if user is not None:
            answer = collection_standings.user_history(view, lookup.find_author(view, user, source), where)
        else:
            answer = collection_standings.benchmark_history(
                view, lookup.find_benchmark(view, benchmark or "", source), where
            )
        emit(answer, form, lambda: history_report(answer, view.scoring))


@command()
@click.argument("a")
@click.argument("b")
@click.option("--users", "kind", flag_value="users", help="A and B are users' ids or names.")
@click.option("--records", "kind", flag_value="records", help="A and B are records.")
@_question
def compare(
    a: str,
    b: str,
    kind: str | None,
    source: str | None,
    gpu: str | None,
    stack: str | None,
    as_of: str | None,
    form: str,
) -> None:
    """Compare two users board by board, or two records.

    Records under different comparison keys are shown side by side, and not ranked.
    """
    from ingest.cli.output import emit
    from ingest.queries import collection_standings
    from ingest.reports.ranking_layout import compare_report

    with viewing(as_of) as view:
        answer = collection_standings.compare(view, a, b, Where(gpu, stack), source, kind or None)
        emit(answer, form, lambda: compare_report(answer, view.scoring))


@command()
@click.argument("benchmark")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--unit", type=click.Choice(["ns", "us", "ms", "s"]), help="Of the timings, where the file doesn't say.")
@click.option("--column", metavar="NAME", help="Which holds the timings, where several could.")
@_question
def score(
    benchmark: str,
    file: Path,
    unit: str | None,
    column: str | None,
    source: str | None,
    gpu: str | None,
    stack: str | None,
    as_of: str | None,
    form: str,
) -> None:
    """Estimate what your own timings would score and rank.

    FILE has one timing for each case, as CSV, TSV, JSON or a trace file. Cases match by their axes, else by order.
    """
    from ingest.cli.output import emit
    from ingest.queries import estimates, lookup
    from ingest.reports.ranking_layout import score_report

    with viewing(as_of) as view:
        target = lookup.find_benchmark(view, benchmark, source)
        answer = estimates.score(view, target, file, Where(gpu, stack), unit=unit, column=column)
        emit(answer, form, lambda: score_report(answer, view.scoring(target.source)))


@command()
@options(as_of_option, table_format)
def audit(as_of: str | None, form: str) -> None:
    """List the catalog's runs that their sources now contradict.

    These are the runs that KernelIndex still publishes, though their own source has since struck or rescored them.
    """
    from ingest.cli.output import emit
    from ingest.queries import twins
    from ingest.reports.ranking_layout import audit_report

    with viewing(as_of) as view:
        answer = twins.audit(view)
        emit(answer, form, lambda: audit_report(answer, view.scoring))


COMMANDS = [show, export, benchmarks, workloads, board, standings, history, compare, score, audit]
