"""Commands that look after a store."""

from pathlib import Path
from typing import Any

import click
from click.shell_completion import get_completion_class

from ingest.api import upkeep
from ingest.cli.base import Age, command, common, format_option, load_config, locations, reader, source_option
from ingest.cli.exits import complain
from ingest.cli.output import emit, redirected_to, say, write
from ingest.cli.replaceable import check_replaceable, is_status
from ingest.questions.exports.bundle_checks import MOST_FAULTS
from ingest.questions.upkeep.status import status_metrics, status_report
from ingest.render.blocks import Paragraph
from ingest.render.words import count


@command()
@source_option
@click.option("--stale-after", type=Age(), help="Default: each source's setting, or 2d.")
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), metavar="FILE", help="Write to this file, even if stale."
)
@format_option("csv", "md", "latex", "prometheus")
def status(output: Path | None, form: str, **asked: Any) -> int:
    """Say how each source is doing. Exits 1 if one is stale."""
    with reader() as store:
        answer = store.status(**asked)
    all_is_well = answer["ok"] and all(row["state"] in ("fresh", "disabled") for row in answer["sources"])
    if output:
        check_replaceable(output, load_config().db, is_status, "a status")
    with redirected_to(output):
        if form == "prometheus":
            write([status_metrics(answer)])
        elif output or not (common("quiet") and all_is_well):
            emit(answer, form, status_report, "sources")
    return 0 if answer["ok"] else 1


@command()
@click.argument("bundle", metavar="[FILE.zip]", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option("--expect", metavar="DIGEST", help="The digest that the bundle was cited under.")
@format_option()
def verify(bundle: Path | None, expect: str | None, form: str) -> int:
    """Check the store, or a bundle, against its digests.

    For the store, that is its file, digests, references and history. Checking a bundle needs no store.
    """
    subject = bundle or load_config().db
    answer = upkeep.verify(bundle, expect=expect, db=common("db"), config=common("config"))
    if not answer["ok"]:
        emit(answer, form, lambda _: [Paragraph(f"{f['code']}: {f['message']}", "bad") for f in answer["faults"]])
        remedy = "ask its author for an undamaged copy" if bundle else "restore a backup"
        or_more = " or more" if bundle and answer["total"] == MOST_FAULTS else ""
        return complain(f"{subject} has {count(answer['total'], 'fault')}{or_more}: {remedy}", 1)
    *most, last = (f"{number:,} {what.replace('replies', 'raw replies')}" for what, number in answer["checked"].items())
    digest = f" Its digest is {answer['digest']}" if bundle else ""
    say(answer, form, f"{subject} is sound: {', '.join(most)} and {last} checked.{digest}")
    return 0


@command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--keep", type=click.IntRange(1), metavar="N", help="FILE is a folder, which keeps N dated copies.")
@format_option()
def backup(file: Path, keep: int | None, form: str) -> None:
    """Copy the store consistently, even during a run.

    An earlier backup of this store at FILE is replaced. Any other file there is left alone.
    """
    copied = upkeep.backup(file, keep=keep, **locations())
    say(copied, form, f"Copied {load_config().db} to {copied['file']} ({copied['bytes'] / 1e6:,.1f} MB).")


@command()
@click.option("--test", is_flag=True, help="Send a test message now, in place of those that are waiting.")
@format_option()
def notify(test: bool, form: str) -> None:
    """Send the waiting notifications, or test the webhook."""
    done = upkeep.notify(test=test, **locations())
    say(done, form, f"Sent {count(done['sent'], 'message')}.")


@command()
def init() -> None:
    """Write a commented ingest.toml."""
    click.echo(f"Wrote {upkeep.init(common('config'))}. Nothing is read or scheduled until you say so in it.")


@command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script.

    For bash, put this in ~/.bashrc: eval "$(ingest completion bash)"
    """
    script = get_completion_class(shell)
    assert script is not None
    click.echo(script(click.get_current_context().find_root().command, {}, "ingest", "_INGEST_COMPLETE").source())
