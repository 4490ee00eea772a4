"""Commands that look after a store."""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import click

from ingest.cli.base import Age, Stopped, command, common, complain, format_option, load_config, source_option, writing
from ingest.errors import IngestError, UsageError

_MOST_FAULTS = 1000


def _say(text: str, form: str, **facts: object) -> None:
    from ingest.cli.output import emit
    from ingest.reports.blocks import Paragraph

    if form == "json" or not common("quiet"):
        emit(facts, form, lambda: [Paragraph(text)])


@command()
@source_option
@click.option("--stale-after", type=Age(), help="Default: each source's setting, or 2d.")
@format_option("csv", "md", "prometheus")
def status(source: str | None, stale_after: timedelta | None, form: str) -> int:
    """Say how each source is doing. Exits 1 if one is stale."""
    from ingest.cli.output import emit, write
    from ingest.opening import opened
    from ingest.queries import health
    from ingest.reports.health_layout import status_metrics, status_report

    config = load_config()
    with opened(config.db) as store, store.reading():
        answer = health.status(store, config, source, stale_after)
    if form == "prometheus":
        write([status_metrics(answer)])
    elif not (common("quiet") and answer["ok"]):
        emit(answer, form, lambda: status_report(answer), "sources")
    return 0 if answer["ok"] else 1


@command()
@format_option()
def verify(form: str) -> int:
    """Check the file, its digests, references and history."""
    from itertools import islice

    from ingest.cli.output import emit
    from ingest.opening import opened
    from ingest.reports.blocks import Paragraph
    from store import verify as checks

    with opened(load_config().db) as store:
        faults = checks.faults(store)
        found = list(islice(faults, _MOST_FAULTS))
        total = len(found) + sum(1 for _ in faults)
        if not total:
            sizes = checks.sizes(store)
            checked = (
                f"{sizes['records']:,} records, {sizes['manifests']:,} manifests and {sizes['replies']:,} raw replies"
            )
            _say(f"{store.path} is sound: {checked} checked.", form, ok=True, faults=[], checked=sizes)
            return 0
    answer = {"ok": False, "faults": [fault._asdict() for fault in found]}
    emit(answer, form, lambda: [Paragraph(f"{code}: {message}", "bad") for code, message in found])
    return complain(f"{store.path} has {total:,} {'fault' if total == 1 else 'faults'}: restore a backup", 1)


@command()
@click.argument("file", type=click.Path(path_type=Path))
@format_option()
def backup(file: Path, form: str) -> None:
    """Copy the store consistently, even during a run.

    An earlier backup of this store at FILE is replaced. Any other file there is left alone.
    """
    from ingest.files import replacing
    from ingest.opening import opened
    from store import maintenance

    with opened(load_config().db) as store:
        if file.exists() and file.samefile(store.path):
            raise UsageError(f"{file} is the store itself: name another file")
        maintenance.check_replaceable(store, file)
        with replacing(file) as draft:
            maintenance.copy(store, draft)
    size = file.stat().st_size
    _say(f"Copied {store.path} to {file} ({size / 1e6:,.1f} MB).", form, file=str(file), bytes=size)


@command()
@click.option("--older-than", type=Age(), required=True, help="Such as 90d.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@format_option()
def prune(older_than: timedelta, dry_run: bool, form: str) -> None:
    """Drop old raw replies that nothing current rests on.

    Records, manifests and history always stay. So does a read that the adapter did not understand.
    """
    from ingest.reports.words import count
    from manifests.instants import format_instant
    from store import maintenance

    with writing() as (_, store):
        replies, size, kept = maintenance.prune(store, format_instant(store.clock() - older_than), dry_run=dry_run)
    text = f"{'Would drop' if dry_run else 'Dropped'} {replies:,} raw replies ({size / 1e6:,.1f} MB)."
    if kept:
        text += f" Kept {count(kept, 'read')} that the adapter did not understand: see `ingest replay --all`."
    _say(text, form, replies=replies, bytes=size, kept_not_understood=kept, dry_run=dry_run)


@command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, metavar="N", help="Default: 8000. 0 takes any free one."
)
def serve(port: int) -> None:
    """Serve the review pages, read-only, on loopback."""
    from ingest.web.server import review_server

    with review_server(load_config(), port) as server, suppress(Stopped):
        click.echo(f"http://127.0.0.1:{server.server_port}/")
        server.serve_forever()


@command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@format_option()
def report(folder: Path, form: str) -> None:
    """Write the review pages as static files."""
    from ingest.web.static import write_site

    files = write_site(load_config(), folder)
    _say(f"Wrote {files:,} files. Start at {folder / 'index.html'}.", form, folder=str(folder), files=files)


@command()
def init() -> None:
    """Write a commented ingest.toml."""
    import os
    from importlib.resources import files

    path = Path(common("config") or os.environ.get("INGEST_CONFIG") or "ingest.toml")
    try:
        path.touch(mode=0o600, exist_ok=False)  # it may come to hold a webhook's address
    except FileExistsError:
        raise IngestError(f"{path} exists, and was left as it is: edit it, or name another with --config") from None
    path.write_bytes(files("ingest").joinpath("ingest.template.toml").read_bytes())
    click.echo(f"Wrote {path}. Nothing is read or scheduled until you say so in it.")


@command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script.

    For bash, put this in ~/.bashrc: eval "$(ingest completion bash)"
    """
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script is not None
    click.echo(script(click.get_current_context().find_root().command, {}, "ingest", "_INGEST_COMPLETE").source())


COMMANDS = [status, verify, backup, prune, serve, report, init, completion]
