"""Replies that people saved from a live API, as files or in a repository."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

from adapters.contract import Adapter, Recognised, SourceError
from ingest.collect.folder import Folder
from ingest.collect.git import Repository
from ingest.collect.passes import Input, Pass
from ingest.collect.path_dates import date_in
from ingest.collect.snapshots import times_of
from ingest.errors import UsageError
from manifests.instants import parse_instant
from manifests.source import COMMIT_PASS, Finding, Read, Reply
from store import partitions, reads, replies
from store.database import Store
from store.timeline import Timeline

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SavedFile:
    name: str
    at: str | None
    load: Callable[[], Reply]
    commit: str | None = None


def files_at(path: Path, at: str | None) -> Iterator[SavedFile]:
    """A file, or those in a folder of any depth."""
    root = path if path.is_dir() else path.parent
    folder = Folder(root)
    for relative in folder.files("") if path.is_dir() else [quote(bytes(Path(path.name)))]:
        name = root / unquote(relative)
        yield SavedFile(str(name), at or date_in(str(name.absolute())), partial(folder.get, relative))


def files_in(repository: Repository, now: str) -> Iterator[SavedFile]:
    """Each file, at each commit that changed it."""
    commits = repository.history()
    for commit, at in zip(commits, times_of(commits, now), strict=True):
        for path, blob in commit.changed.items():
            if blob and "/." not in f"/{path}":
                yield SavedFile(
                    str(repository.top / unquote(path)), at, partial(repository.reply, path, blob), commit.id
                )


class SavedCollector:
    """Turns saved files into reads. It loads each file once to identify it, and again when the read is needed."""

    def __init__(self, adapter: Adapter, store: Callable[[], Store], now: str) -> None:
        assert adapter.saved is not None
        self.adapter, self.saved, self.store, self.now = adapter, adapter.saved, store, now
        self._remarks: list[Finding] = []
        self._faults: list[Finding] = []
        self._definitions: dict[str, list[SavedFile]] = defaultdict(list)
        self._times: dict[str, str] = {}
        self._files: dict[str, dict[str, list[tuple[Recognised, SavedFile]]]] = defaultdict(lambda: defaultdict(list))
        """By pass and partition, each file with what it was recognised as."""

    def add(self, files: Iterable[SavedFile]) -> bool:
        """Whether any of them is the source's. Raises UsageError for one with no believable date."""
        return any([self._add(file) for file in files])  # noqa: C419 (every file is to be added)

    def _add(self, file: SavedFile) -> bool:
        try:
            reply = file.load()
            found = self.saved.recognise(reply) if reply.ok else []
        except SourceError as error:
            self._faults.append(Finding("fetch-failed", f"a saved reply is damaged: {error.why}", file.name))
            return True
        if not found:
            why = reply.error or "it is no definition, window page or board"
            self._remarks.append(Finding("unrecognised-file", f"a file was passed over: {why}", file.name))
            return False
        if file.at is None:
            raise UsageError(f"{file.name} has no date in its path: say when it was saved with --at")
        if file.at > self.now:
            raise UsageError(f"the date in the path of {file.name} is in the future: rename it, or give --at")
        if (latest := max(r.latest for r in found))[:10] > file.at[:10]:
            log.warning(
                "%s is dated %s, but has a submission of %s: check its date", file.name, file.at[:10], latest[:10]
            )
        name = f"{COMMIT_PASS}{file.commit}" if file.commit else f"saved {file.at}"
        # A date alone says only the day, and the file was saved after all that it shows of that day.
        shown = (r.latest for r in found if file.at.endswith("T00:00:00.000Z") and r.latest[:10] == file.at[:10])
        self._times[name] = min(self.now, max([self._times.get(name, file.at), *shown]))
        for recognised in found:
            self._files[name][recognised.partition].append((recognised, file))
            if recognised.path == self.saved.definition_path(recognised.partition):
                self._definitions[recognised.partition].append(file)
        return True

    def as_input(self) -> Input:
        passes = [Pass(self.adapter.name, at, partial(self._reads, name)) for name, at in self._times.items()]
        remarks, faults = (list(dict.fromkeys(found)) for found in (self._remarks, self._faults))
        return Input(self.adapter, sorted(passes, key=lambda each: each.at), remarks, faults)

    def _reads(self, name: str) -> Iterator[Read | Finding]:
        at = self._times[name]
        for partition, files in self._files[name].items():
            turns: list[dict[str, SavedFile]] = []  # two copies of one reply with one date are read in turn
            for (_, path, _), file in sorted(files, key=lambda pair: pair[0].latest):  # the older content first
                if (turn := next((each for each in turns if path not in each), None)) is None:
                    turns.append(turn := {})
                turn[path] = file
            for turn in turns:
                found = {path: _as_reply(path, turn[path]) for path in sorted(turn)}
                path = self.saved.definition_path(partition)
                if definition := found.get(path) or self._nearest_definition(partition, path, at):
                    found = {path: definition} | found
                    listed = self.saved.partition(partition, found)
                    read = Read(
                        source=self.adapter.name, fetched_at=at, replies=found, partition=listed, extent="saved"
                    )
                    yield replace(read, placed_at=at, imported_pass=name)
                else:
                    why = (
                        "neither the import nor the store has the kernel's definition: add it, or run a backfill first"
                    )
                    yield Finding("definition-missing", why, next(iter(turn.values())).name)

    def _nearest_definition(self, partition: str, path: str, at: str) -> Reply | None:
        store = self.store()
        known: list[tuple[str, Callable[[], Reply | None]]] = [
            (file.at or at, partial(_as_reply, path, file)) for file in self._definitions[partition]
        ]
        if stored := partitions.of_source(store, self.adapter.name).get(partition):
            for read in reads.of_partition(Timeline(store), stored.id):
                if read.result != "failed":
                    known.append((read.placed_at, partial(self._stored_definition, read, path)))
        known.sort(key=lambda pair: abs(parse_instant(pair[0]) - parse_instant(at)))
        found = next(filter(None, (load() for _, load in known)), None)
        return found and replace(found, url=f"{_BORROWED}{path}", etag=None, last_modified=None)

    def _stored_definition(self, read: reads.StoredRead, path: str) -> Reply | None:
        """Return the definition in a stored read, or None if that read only borrowed it from another time."""
        found = replies.one(self.store(), read.reply_set, path)
        return None if found is None or found.url.startswith(_BORROWED) else found


_BORROWED = "nearest:"


def _as_reply(path: str, file: SavedFile) -> Reply:
    """Load a saved file as a reply, named by its path at the source and not by its file name.

    So a renamed copy counts as the same read, and no page shows where the file was kept.
    """
    return replace(file.load(), path=path, url=f"saved:{path}")
