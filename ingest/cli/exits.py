"""Exit codes, and the one-line message that a failed command prints."""

import logging

import click

from ingest.errors import IngestError, UsageError
from ingest.process import Stopped
from store.errors import SourceBusy, StoreError
from store.hints import hint

log = logging.getLogger("ingest")

EXIT_CODES = {"ok": 0, "held": 4, "partial": 3, "failed": 1}
"""The exit code for each outcome of a run."""
_WORST_FIRST = (2, 5, 1, 3, 4, 0)


def worst(codes: list[int]) -> int:
    return min(codes, key=_WORST_FIRST.index, default=0)


def complain(message: str, code: int) -> int:
    """Print an error message, and return the exit code."""
    if log.handlers:
        log.error("%s", message, extra={"event": "error", "exit_code": code})
    else:
        click.echo(f"ingest: {' '.join(message.split())}", err=True)
    return code


def explain_failure(error: BaseException) -> int:
    """Say in one line what went wrong, and return the exit code."""
    match error:
        case click.exceptions.NoArgsIsHelpError():
            click.echo(error.format_message(), err=True)
            return 2
        case click.UsageError():
            command_path = error.ctx.command_path if error.ctx else "ingest"
            message = error.format_message()
            stop = "" if message.rstrip(")").endswith((".", "?")) else "."
            return complain(f"{message}{stop} See `{command_path} --help`.", 2)
        case UsageError():
            return complain(str(error), 2)
        case SourceBusy():
            return complain(str(error), 5)
        case IngestError() | StoreError():
            return complain(str(error), 1)
        case Stopped():
            return complain(f"{error}; finished work is kept", 128 + error.number)
        case OSError():
            why = str(error.strerror or error)
            return complain(f"{why}: {error.filename}" if error.filename else why, 1)
    log.debug("unexpected error", exc_info=error)
    return complain(
        f"unexpected {type(error).__name__}: {error}. Run {hint('verify')}; --verbose shows where it arose", 1
    )
