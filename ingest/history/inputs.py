"""Recognising each path of an import as a store, a source's files or saved replies, before anything is written."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from adapters.common.contract import Adapter
from ingest.config import Config
from ingest.errors import IngestError, UsageError, ambiguous
from ingest.fetch import git, saved, snapshots
from ingest.fetch.fetcher import Transport
from ingest.fetch.folder import Folder
from ingest.fetch.http.limits import MAX_BYTES
from ingest.fetch.other_store import store_input
from ingest.fetch.passes import Input
from ingest.opening import opened
from store import connecting, ledger, verify
from store.database import Store
from store.errors import StoreError

_STORE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


def _is_meant_as_a_store(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix in _STORE_SUFFIXES or file.read(15) == b"SQLite format 3"


class Inputs:
    """Opens the paths of one import. `target` returns the store that is imported into, once that is open."""

    def __init__(
        self, config: Config, source: str | None, at: str | None, now: str, target: Callable[[], Store]
    ) -> None:
        self.config, self.source, self.at, self.now, self.target = config, source, at, now, target
        self._saved: dict[str, saved.SavedCollector] = {}

    def open(self, paths: Sequence[Path], stack: ExitStack) -> list[Input]:
        found: list[Input] = []
        unrelated = []
        for path in paths:
            if not path.exists():
                raise UsageError(f"there is no {path}: name a store, a folder or a saved reply")
            if _is_meant_as_a_store(path):
                found += self._store(path, stack)
            elif path.is_dir():
                found += self._folder(path, stack)
            elif path.stat().st_size > MAX_BYTES:
                raise UsageError(f"{path} is over the limit of 64 MiB: check that it is the file you meant")
            elif not self._saved_collector().add(saved.files_at(path, self.at)):
                unrelated.append(path)
        if len(unrelated) == len(paths):
            raise IngestError(f"{unrelated[0]} is neither a store nor a saved reply, so nothing was imported")
        return found + [collector.as_input() for collector in self._saved.values()]

    def _store(self, path: Path, stack: ExitStack) -> list[Input]:
        if self.config.db.exists() and path.samefile(self.config.db):
            raise UsageError(f"{path} is the store itself: name another, or choose the one to import into with --db")
        try:
            connecting.check_is_ours(path)
        except StoreError:
            raise IngestError(f"{path} is not an ingest store, or is damaged, so nothing was imported") from None
        if not connecting.exists(path):
            raise IngestError(f"{path} is empty, so nothing was imported")
        other = stack.enter_context(opened(path, untouched=True))
        stack.enter_context(other.reading())
        if not verify.is_readable(other):
            raise IngestError(f"{path} is damaged, so nothing was imported: import a backup of it")
        sources = [name for name in ledger.sources(other) if self.source in (None, name)]
        if not sources:
            reads = f"reads of {self.source}" if self.source else "reads"
            raise IngestError(f"{path} has no {reads} to import")
        return [store_input(other, name, self._configured(name)) for name in sources]

    def _configured(self, source: str) -> Adapter | None:
        return self.config.adapter(source) if source in self.config.options else None

    def _folder(self, path: Path, stack: ExitStack) -> list[Input]:
        repository = stack.enter_context(closing(git.Repository(path))) if git.is_repository(path) else None
        head = repository and repository.resolve("HEAD")
        adapter = self._file_based(git.Tree(repository, head) if repository and head else Folder(path), path)
        if adapter is None:
            collector = self._saved_collector()
            if repository and head:
                found = collector.add_history(repository)
            else:
                found = collector.add(saved.files_at(path, self.at))
            if not found:
                raise IngestError(f"{path} has no saved reply and no source's files, so nothing was imported")
            return []
        options = self.config.options_of(adapter)
        if repository and head:
            return [snapshots.history_input(adapter, options, repository, self.now)]
        if not snapshots.has_layout(adapter, options, Folder(path)):
            raise IngestError(f"{path} has none of the files of {adapter.name}, so nothing was imported")
        if self.at is None:
            raise UsageError(f"nothing in {path} says when its files were current: give --at")
        return [snapshots.folder_input(adapter, options, path, self.at)]

    def _file_based(self, files: Transport, path: Path) -> Adapter | None:
        """Return the file-based source that these files belong to, if there is one."""
        if self.source:
            adapter = self.config.adapter(self.source)
            return adapter if adapter.reads_folders else None
        candidates = (adapter for adapter in self.config.adapters() if adapter.reads_folders)
        found = [a for a in candidates if snapshots.has_layout(a, self.config.options_of(a), files)]
        if len(found) > 1:
            raise ambiguous(str(path), [adapter.name for adapter in found], "choose with --source")
        return found[0] if found else None

    def _saved_collector(self) -> saved.SavedCollector:
        adapters = [self.config.adapter(self.source)] if self.source else self.config.adapters()
        adapter = next((adapter for adapter in adapters if adapter.saved), None)
        if adapter is None:
            remedy = "name its folder" if adapters[0].reads_folders else "name a store"
            raise UsageError(f"{self.source} has no saved replies that can be imported: {remedy}")
        return self._saved.setdefault(adapter.name, saved.SavedCollector(adapter, self.target, self.now))
