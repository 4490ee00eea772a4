"""Commands that serve or write the review pages."""

from contextlib import suppress
from pathlib import Path

import click

from ingest.api import pages
from ingest.cli.base import command, format_option, locations
from ingest.cli.output import say
from ingest.process import Stopped


@command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, metavar="N", help="Default: 8000. 0 takes any free one."
)
def serve(port: int) -> None:
    """Serve the review pages, read-only, on loopback."""
    with suppress(Stopped):
        pages.serve(port, ready=click.echo, **locations())


@command()
@click.argument("folder", metavar="DIR", type=click.Path())
@click.option(
    "--with-notes",
    is_flag=True,
    help="Include what is private: notes, who gave each verdict and why, the watch list, and paths and addresses.",
)
@format_option()
def report(folder: str, with_notes: bool, form: str) -> None:
    """Write the review pages as static files, fit to publish."""
    written = pages.report(folder, with_notes=with_notes, **locations())
    say(written, form, f"Wrote {written['files']:,} files. Start at {Path(folder, 'index.html')}.")
