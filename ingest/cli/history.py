"""Commands that go through past reads: replay, import, rebuild and prune."""

import shlex
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from ingest.api import history
from ingest.cli.base import Age, by_option, command, dry_run_option, format_option, load_config, locations, options
from ingest.cli.output import emit, say
from ingest.cli.runs import print_runs, progress_bar
from ingest.history.rebuild import rebuilt_report
from ingest.render.words import count
from store.hints import hint


@command()
@click.option("--source", metavar="S", required=True, help="See `ingest sources`.")
@click.option("--all", "every_read", is_flag=True, help="Every stored read, in order, and not only the last.")
@dry_run_option
@format_option()
def replay(source: str, every_read: bool, dry_run: bool, form: str) -> int:
    """Parse the stored replies again, with no network.

    Its changes are marked as the adapter's, and large ones are held. A source's first run after its adapter has changed
    does this by itself. With --all, it also recovers results that have since left the source.
    """
    return print_runs(history.replay_source(load_config(), source, every_read, dry_run, progress_bar), form)


@command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--source", metavar="S", help="The files' source, or the one source to take from a store.")
@click.option("--at", metavar="WHEN", help="When the files were saved. Default: the date in each one's path.")
@click.option("--approve", is_flag=True, help="Approve each hold as it arises, for history that you trust.")
@options(dry_run_option, by_option, format_option())
def import_(form: str, **asked: Any) -> int:
    """Take in results from another store, saved files or git.

    A PATH is a store or a backup, a file-based source's folder, saved SOL-ExecBench replies, or the top folder of a
    git repository that holds such files. It is never altered, and importing it again changes nothing.
    """
    config = load_config()  # first, so that the suggestion names its store
    again = ["import", *map(str, asked["paths"])]
    for flag in ("source", "at", "by"):
        if asked[flag]:
            again += [f"--{flag}", asked[flag]]
    advice = f"If you trust this history, {hint(shlex.join([*again, '--approve']))} approves its holds."
    finished = history.import_paths(config, **asked, progress_bar=progress_bar)
    return print_runs(finished, form, "" if asked["approve"] else advice)


@command()
@click.option("--into", metavar="NEW", required=True, type=click.Path(path_type=Path), help="The new store's file.")
@format_option()
def rebuild(into: Path, form: str) -> int:
    """Write a new store from this one's replies, decisions and notes.

    Each goes in under its own time, so imports take their place in history. This store is left alone.
    """
    with progress_bar("rebuild") as progress:
        rebuilt = history.rebuild(into, progress=progress, **locations())
    emit(rebuilt, form, rebuilt_report)
    return 3 if rebuilt["lost"] else 0


@command()
@click.option("--older-than", type=Age(), required=True, help="Such as 90d.")
@click.option("--dry-run", is_flag=True, help="Only say what would be dropped.")
@format_option()
def prune(older_than: timedelta, dry_run: bool, form: str) -> None:
    """Drop old raw replies that nothing current depends on.

    Records, manifests and history always stay. So does a read that the adapter did not understand.
    """
    pruned = history.prune(older_than, dry_run=dry_run, **locations())
    text = (
        f"{'Would drop' if dry_run else 'Dropped'} {pruned['replies']:,} raw replies ({pruned['bytes'] / 1e6:,.1f} MB)."
    )
    if kept := pruned["kept_not_understood"]:
        text += f" Kept {count(kept, 'read')} that the adapter did not understand: see {hint('replay --all')}."
    say(pruned, form, text)
