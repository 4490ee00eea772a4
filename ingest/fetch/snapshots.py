"""Reading past states of a file-based source: a dated folder, or each commit of a repository."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path

import orjson

from adapters.common import row_cache
from adapters.common.contract import Adapter, Known, SourceError
from adapters.common.options import Options
from ingest.fetch.failures import finding_from_error
from ingest.fetch.fetcher import Fetcher, Transport, read_listing, read_partition
from ingest.fetch.folder import Folder
from ingest.fetch.git import Commit, Repository, Tree, lacks_version
from ingest.fetch.http.limits import TOO_LARGE
from ingest.fetch.passes import Input, Pass
from manifests.source import COMMIT_PASS, Finding, Read


def _reads(
    adapter: Adapter, options: Options, files: Transport, folder: Path, at: str, revision: str | None
) -> Iterator[Read]:
    def fetcher() -> Fetcher:
        return Fetcher(files, options, revision, {}, {}, imported_at=at or None)

    listing = read_listing(adapter, fetcher(), str(folder.resolve()), lambda: at)
    yield listing
    if listing.roster:
        for partition in listing.roster.partitions:
            yield read_partition(adapter, fetcher(), partition, lambda: at)


def has_layout(adapter: Adapter, options: Options, files: Transport) -> bool:
    """Tell whether a folder or commit has any of the source's files."""
    every = _reads(adapter, options, files, Path(), "", None)
    return any(map(_has_files, (read for read in every if read.partition)))


def _has_files(read: Read) -> bool:
    """Tell whether any of the files that a read asked for exists, even if it could not be read."""
    return any(reply.ok or reply.error == TOO_LARGE or lacks_version(reply) for reply in read.replies.values())


def _unread(read: Read) -> Finding | None:
    """Return the fault to report if these are the newest files of their partition, and could not all be read."""
    assert read.partition is not None
    if read.failure or any(reply.error for reply in read.replies.values()) or not _has_files(read):
        return Finding(
            "newest-unread", "the newest files could not be read, so results are missing or old", read.partition.name
        )
    return None


def folder_input(adapter: Adapter, options: Options, folder: Path, at: str) -> Input:
    def reads() -> Iterator[Read | Finding]:
        for read in _reads(adapter, options, Folder(folder), folder, at, None):
            yield replace(read, placed_at=at, imported_pass=f"{folder.resolve()} {at}")
            if read.partition and _has_files(read) and (fault := _unread(read)):
                yield fault

    return Input(adapter, [Pass(adapter.name, at, reads)])


def times_of(commits: list[Commit], now: str) -> list[str]:
    """Return the commits' times, kept in order: one dated after the next commit takes that commit's time."""
    newest_first = accumulate((min(commit.at, now) for commit in reversed(commits)), min)
    return list(newest_first)[::-1]


def _missing_history(read: Read, commit: Commit) -> Finding | None:
    if read.failure and read.failure.code == "history-missing":
        return replace(read.failure, subject=f"commit {commit.id[:12]}")
    return None


def _misfit(adapter: Adapter, read: Read) -> SourceError | None:
    """Return why a declared source's files, which were all fetched, don't have the table that it declares."""
    assert read.partition is not None
    if adapter.declaration and not _unread(read):
        try:
            with row_cache.reading((adapter.name, read.partition.id)):
                adapter.normalise(read.partition, read.replies, Known())
        except SourceError as error:
            return error
    return None


class _History:
    """Turns a repository's commits into reads, skipping those that touch no path that the adapter has asked for."""

    def __init__(self, adapter: Adapter, options: Options, repository: Repository) -> None:
        self.adapter, self.options, self.repository = adapter, options, repository
        self._watched: set[str] = set()
        self._contents: dict[str, bytes] = {}
        self._unread: dict[str, Finding | None] = {}
        self._misfits: list[Finding] = []
        """Why files that have never had their declared table still lack it, at the last commit that was read."""
        self.remarks = repository.shallow_clone_findings()

    def _touches_the_source(self, commit: Commit) -> bool:
        folders = tuple(f"{path}/".lstrip("/") for path in self._watched)
        return not folders or any(f"{path}/".startswith(folders) for path in commit.changed)

    def _has_begun(self, read: Read, commit: Commit) -> bool:
        """Tell whether a partition's files exist yet, with their table. A README is older than its leaderboard."""
        if error := _misfit(self.adapter, read):
            self._misfits.append(finding_from_error(error))
            where = f"{error.path}, commit {commit.id[:12]}"
            self.remarks.append(Finding("early-commit", f"left out, since {error.why}", where))
        return _has_files(read) and not error

    def _has_changed(self, read: Read, commit: Commit) -> bool:
        """Tell whether a read differs from its partition's last one in more than the commit's id and date."""
        assert read.partition is not None
        data = orjson.dumps(read.partition.data).replace(commit.id.encode(), b"").replace(commit.at.encode(), b"")
        content = hashlib.sha256(data)
        for reply in read.replies.values():
            content.update(orjson.dumps([reply.path, reply.status, len(reply.body)]) + reply.body)
        last = self._contents.get(read.partition.id)
        if last is None and not self._has_begun(read, commit):
            return False
        self._contents[read.partition.id] = content.digest()
        self._unread[read.partition.id] = _unread(read)
        return last != content.digest()

    def reads(self, commit: Commit, placed_at: str, *, is_newest: bool) -> Iterator[Read | Finding]:
        """Yield a commit's reads and, after the newest, a fault for each partition that is left unread."""
        yield from self._changed_reads(commit, placed_at)
        if is_newest:
            yield from filter(None, map(self._unread.get, self._contents))
            yield from self._misfits

    def _changed_reads(self, commit: Commit, placed_at: str) -> Iterator[Read | Finding]:
        """Yield the reads that a commit changed. If a partial clone lacks the files of one, yield a finding instead."""
        if not self._touches_the_source(commit):
            return
        self._misfits = []
        tree, stamp = Tree(self.repository, commit.id), f"{COMMIT_PASS}{commit.id}"
        every = _reads(self.adapter, self.options, tree, self.repository.top, commit.at, commit.id)
        dated = (replace(read, placed_at=placed_at, imported_pass=stamp) for read in every)
        listing = next(dated)
        waiting = [listing]
        if fault := _missing_history(listing, commit):
            yield fault
        elif listing.roster and (vanished := self._contents.keys() - listing.roster.present()):
            self._contents = {name: content for name, content in self._contents.items() if name not in vanished}
            yield waiting.pop()
        elif listing.failure and self._contents:
            yield waiting.pop()
        for read in dated:
            if fault := _missing_history(read, commit):
                yield fault
            elif self._has_changed(read, commit):
                yield from waiting
                waiting = []
                yield read
        self._watched |= tree.looked_at


def history_input(adapter: Adapter, options: Options, repository: Repository, now: str) -> Input:
    commits, history = repository.history(), _History(adapter, options, repository)
    dated = zip(commits, times_of(commits, now), strict=True)
    passes = [
        Pass(adapter.name, at, partial(history.reads, commit, at, is_newest=commit is commits[-1]))
        for commit, at in dated
    ]
    faults = [Finding("history-missing", repository.partial_clone_message)] if repository.lacks_trees else []
    return Input(adapter, passes, history.remarks, faults)
