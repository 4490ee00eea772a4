"""The `ingest` command's entry point. The commands themselves are listed in `commands.py`."""

import gc
import os
import signal
import sys
from types import FrameType

import click

from ingest import __version__, process
from ingest.cli.commands import COMMANDS
from ingest.cli.exits import explain_failure
from ingest.cli.groups import RootGroup
from ingest.process import Stopped
from store.hints import store_in_use


@click.group(
    "ingest",
    cls=RootGroup,
    commands=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def cli() -> None:
    """Mirror GPU-kernel leaderboards into one SQLite file. To see it work, with no network: ingest demo"""


_stops: list[int] = []
"""The signal that stopped the command, once one has."""


def _stop(number: int, _: FrameType | None) -> None:
    _stops.append(number)
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_DFL)  # a second signal ends it on the spot
    raise Stopped(number)


def main() -> None:
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, _stop)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    gc.set_threshold(200_000)  # a run makes millions of short-lived objects, and hardly any cycles
    sys.modules["httpx._main"] = None  # type: ignore[assignment]  # httpx's own optional command is slow to import
    process.running_as_cli.set(True)
    code = run(sys.argv[1:])
    if code == 1 and _stops:  # a library that the signal interrupted can raise an error of its own in its place
        code = 128 + _stops[0]
    if code > 128:  # a thread that is still looking up a host must not hold up the exit
        sys.stderr.flush()
        os._exit(code)
    gc.freeze()  # spares the interpreter a last search for cycles
    sys.exit(code)


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit code."""
    store_in_use.set(None)
    try:
        if any(argument.encode(errors="replace").decode() != argument for argument in arguments):
            raise click.UsageError("an argument is not valid UTF-8 text")
        return int(cli.main(arguments, prog_name="ingest", standalone_mode=False) or 0)
    except (Exception, Stopped) as error:
        return explain_failure(error)
