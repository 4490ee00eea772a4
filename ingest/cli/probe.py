"""The `probe` command."""

from typing import Any

import click

from ingest.api.probe import probe as probe_sources
from ingest.api.probe import probes_report
from ingest.cli.base import command, common, format_option, options
from ingest.cli.exits import EXIT_CODES, worst
from ingest.cli.output import emit
from ingest.cli.runs import folder_option, network_options


@command()
@click.option("--source", "names", metavar="S", multiple=True, help="Repeatable.")
@click.option("--all", is_flag=True, help="Every source that is not disabled.")
@click.option("--only", metavar="BENCHMARK", help="The benchmark or file to read. Default: the last one listed.")
@options(folder_option, network_options, format_option())
def probe(names: tuple[str, ...], form: str, **asked: Any) -> int:
    """Check that a source is understood, with no store.

    It reads the source's listing and one benchmark or file, and reports whatever it could not use or did not expect.
    For a declared source it shows the first results or, until there are some, the file's tables and fields.
    """
    answer = probe_sources(*names, **asked, config=common("config"))
    emit(answer, form, probes_report)
    return worst([EXIT_CODES[row["outcome"]] for row in answer["sources"]])
