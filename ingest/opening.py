"""Opening a store for a command."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from adapters import registry
from adapters.description import describe
from store import connecting, descriptions, ledger, maintenance
from store.database import Clock, Store, system_clock
from store.locks import lock


def _describe_sources(store: Store) -> None:
    """Format 1 had no descriptions, and only the installed adapters can give them."""
    with store.writing():
        for source in ledger.sources(store):
            if adapter := registry.find(source):
                descriptions.save(store, source, describe(adapter))


def opened(
    path: Path, *, write: bool = False, create: bool = False, untouched: bool = False, clock: Clock = system_clock
) -> AbstractContextManager[Store]:
    return connecting.opened(
        path, write=write, create=create, untouched=untouched, clock=clock, after_upgrade=_describe_sources
    )


@contextmanager
def opened_for_run(
    path: Path, sources: Iterable[str], *, dry_run: bool, clock: Clock = system_clock
) -> Iterator[Store]:
    """The store, made if need be, with those sources locked. For a dry run it is a scratch copy."""
    connecting.check_is_ours(path)
    with ExitStack() as stack:
        if dry_run:
            real, path = path, Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ingest-")), "dry-run.db")
            if connecting.exists(real):
                with opened(real) as store:
                    maintenance.copy(store, path)
        for source in sources:
            stack.enter_context(lock(path, source))
        yield stack.enter_context(opened(path, create=True, clock=clock))
