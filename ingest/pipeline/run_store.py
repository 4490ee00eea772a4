"""The store that a run writes to."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ingest.opening import opened
from store import connecting, maintenance
from store.database import Clock, Store, system_clock
from store.locks import lock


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
