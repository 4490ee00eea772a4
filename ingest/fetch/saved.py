"""Replies that people saved from a live API, as files or in a repository, and the dates in their paths."""

import logging
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, partial
from itertools import takewhile, zip_longest
from pathlib import Path
from urllib.parse import quote, unquote

from adapters.common.contract import Adapter, SourceError
from ingest.errors import IngestError, UsageError
from ingest.fetch.folder import Folder
from ingest.fetch.git import Commit, Repository, lacks_version
from ingest.fetch.passes import Input, Pass
from ingest.fetch.snapshots import times_of
from manifests.canonical import sha256
from manifests.instants import format_instant, parse_instant
from manifests.source import COMMIT_PASS, Finding, Read, Reply
from store import partitions, reads, replies
from store.database import Store
from store.timeline import Timeline


def _pattern(before_time: str) -> re.Pattern[str]:
    # Colons are awkward in file names, so people also write the time with dashes, dots or nothing.
    return re.compile(
        rf"(?<![0-9])(?P<date>20[0-9]{{2}}(-?)[01][0-9]\2[0-3][0-9])(?:{before_time}"
        r"(?P<time>(?:[01][0-9]|2[0-3])([-:._]?)[0-5][0-9](?:\4[0-5][0-9])?)(?:\.[0-9]+)?"
        r"(?P<zone>Z|\+[01][0-9]:?[0-5][0-9]|-[01][0-9]:?[03]0)?)?(?![0-9])"
    )


# The lookahead keeps the year of a second date, as in 2026-09-06/2026-09-07, from being read as 20:26.
_DATE = _pattern(r"[-T_ ./]?(?!20[0-9]{2}-[01][0-9]-[0-3][0-9])")
_FORMER_DATE = _pattern("[T_ ]")


def _moments(pattern: re.Pattern[str], path: str) -> Iterator[tuple[re.Match[str], str]]:
    """Yield each valid date or time in a path with its UTC timestamp, from right to left."""
    for match in reversed(list(pattern.finditer(path))):
        time = re.sub(r"[^0-9]", "", match["time"] or "0000")
        with suppress(ValueError):
            moment = datetime.fromisoformat(f"{_day(match)}T{time}{match['zone'] or 'Z'}")
            yield match, format_instant(moment.astimezone(UTC))


def _day(match: re.Match[str]) -> str:
    return match["date"].replace("-", "")


def date_in(path: str) -> str | None:
    """Return the last date in a path, with the last time given for that day, or else its midnight.

    It is in UTC unless the path names a zone.
    """
    found = list(_moments(_DATE, path))
    if not found:
        return None
    last, at = found[0]
    return next((timed for match, timed in found if match["time"] and _day(match) == _day(last)), at)


def former_date_in(path: str) -> str | None:
    """Return the time under which the release with store format 2 imported this path. It knew fewer forms."""
    return next((at for _, at in _moments(_FORMER_DATE, path)), None)


log = logging.getLogger(__name__)

_BORROWED = "nearest:"
_DATED_PASS = "files "
_FORMER_DATED_PASS = "saved "
"""How the release with store format 2 named such passes, which tells its imports from later ones."""


@dataclass(frozen=True)
class SavedFile:
    """One version of a saved file, with the time at which it was saved if that is known."""

    name: str
    at: str | None
    load: Callable[[], Reply]
    former_pass: str
    """The pass in which the release with store format 2 would have imported it, perhaps under another time."""
    commit: str | None = None
    """The id of the git commit whose date is used as the file's time, if there is one."""


@dataclass(frozen=True, eq=False)
class _Copy:
    """A saved file that was recognised as the reply to one request."""

    file: SavedFile
    at: str
    in_pass: str
    path: str
    hash: str

    def load(self) -> Reply:
        """Load the reply, named by its path at the source and not by its file name.

        So a renamed copy counts as the same read, and no page shows where the file was kept.
        """
        return replace(self.file.load(), path=self.path, url=f"saved:{self.path}")


def files_at(path: Path, at: str | None) -> Iterator[SavedFile]:
    """Yield the file at this path, or every file under it if it is a folder."""
    root = path if path.is_dir() else path.parent
    folder = Folder(root)
    for relative in folder.files("") if path.is_dir() else [quote(bytes(Path(path.name)))]:
        name = root / unquote(relative)
        whole = str(name.absolute())
        former_pass = f"{_FORMER_DATED_PASS}{at or former_date_in(whole)}"
        yield SavedFile(str(name), at or date_in(whole), partial(folder.get, relative), former_pass)


def _author_times(commits: list[Commit], now: str) -> list[str]:
    """Return the commits' author dates. An impossibly late one is replaced by the next commit's."""
    times, following = [], now
    for commit, made_by in zip(reversed(commits), reversed(times_of(commits, now)), strict=True):
        following = commit.authored_at if commit.authored_at <= made_by else min(made_by, following)
        times.append(following)
    return times[::-1]


def _files_in(repository: Repository, now: str) -> Iterator[SavedFile]:
    """Yield each file at each commit that changed it, dated by the commit, or by its path if that is an earlier day."""
    commits = repository.history()
    for commit, at in zip(commits, _author_times(commits, now), strict=True):
        for path, blob in commit.changed.items():
            if blob and "/." not in f"/{path}":
                name, load = str(repository.top / unquote(path)), partial(repository.reply, path, blob)
                file = SavedFile(name, at, load, f"{COMMIT_PASS}{commit.id}", commit.id)
                own = date_in(unquote(path))
                yield replace(file, at=own, commit=None) if own and own[:10] < at[:10] else file


class _Definitions:
    """The known versions of one partition's benchmark definition, keyed by time and loaded on demand."""

    def __init__(self, loaders: dict[str, Callable[[], Reply | None]]) -> None:
        self._loaders, self._times = loaders, sorted(loaders)

    def nearest(self, at: str) -> Reply | None:
        moment = parse_instant(at)
        while self._times:
            after = bisect_left(self._times, at)
            time = min(self._times[max(after - 1, 0) : after + 1], key=lambda time: abs(parse_instant(time) - moment))
            if found := self._loaders[time]():
                return replace(found, url=f"{_BORROWED}{found.path}", etag=None, last_modified=None)
            del self._times[bisect_left(self._times, time)]
        return None


class SavedCollector:
    """Turns saved files into reads. It loads each file once to identify it, and again when the read is needed."""

    def __init__(self, adapter: Adapter, store: Callable[[], Store], now: str) -> None:
        assert adapter.saved is not None
        self.adapter, self.saved, self.store, self.now = adapter, adapter.saved, store, now
        self._remarks: list[Finding] = []
        self._faults: list[Finding] = []
        self._times: dict[str, str] = {}
        """The time of each pass, keyed by its name."""
        self._copies: dict[str, list[_Copy]] = defaultdict(list)
        """The recognised files of each partition."""
        self._may_differ = False
        """Whether the release with store format 2 may have given any of the files another time or order."""
        self._definitions = cache(self._find_definitions)
        self._imported = cache(self._find_imported)

    def add(self, files: Iterable[SavedFile]) -> bool:
        """Add files, and tell whether any belongs to this source. Raises UsageError for a missing or future date."""
        recognised = [self._add(file) for file in files]
        return any(recognised)

    def add_history(self, repository: Repository) -> bool:
        """Add every version of a repository's files. Raises IngestError if it finds none in a clone that lacks some."""
        faults = len(self._faults)
        found = self.add(_files_in(repository, self.now))
        if not found and (repository.lacks_trees or len(self._faults) > faults):
            raise IngestError(f"nothing was imported, as {repository.partial_clone_message}")
        self._remarks += repository.shallow_clone_findings()
        return found

    def _add(self, file: SavedFile) -> bool:
        try:
            reply = file.load()
            found = self.saved.recognise(reply) if reply.ok else []
        except SourceError as error:
            self._faults.append(Finding("fetch-failed", f"a saved reply is damaged: {error.why}", file.name))
            return True
        if lacks_version(reply):
            self._faults.append(Finding("history-missing", reply.error or "", file.name))
            return False
        if not found:
            why = reply.error or "it is not a definition, a page of submissions or a board"
            self._remarks.append(Finding("unrecognised-file", f"a file was skipped: {why}", file.name))
            return False
        if file.at is None:
            raise UsageError(f"{file.name} has no date in its path: say when it was saved with --at")
        if file.at > self.now:
            raise UsageError(f"the date in the path of {file.name} is in the future: rename it, or give --at")
        if (latest := max(r.latest for r in found))[:10] > file.at[:10]:
            log.warning(
                "%s is dated %s, but has a submission of %s: check its date", file.name, file.at[:10], latest[:10]
            )
        name = f"{COMMIT_PASS}{file.commit}" if file.commit else f"{_DATED_PASS}{file.at}"
        # A date with no time gives only the day. The file must be newer than any submission of that day in it.
        shown = (r.latest for r in found if file.at.endswith("T00:00:00.000Z") and r.latest[:10] == file.at[:10])
        self._times[name] = min(self.now, max([self._times.get(name, file.at), *shown]))
        self._may_differ |= file.former_pass != f"{_FORMER_DATED_PASS}{file.at}"
        content = sha256(reply.body)
        for recognised in found:
            self._copies[recognised.partition].append(_Copy(file, file.at, name, recognised.path, content))
        return True

    def as_input(self) -> Input:
        by_pass: dict[str, dict[str, list[_Copy]]] = {name: defaultdict(list) for name in self._times}
        position = {name: number for number, name in enumerate(self._times)}
        for partition, copies in self._copies.items():
            copies.sort(key=lambda copy: (self._times[copy.in_pass], position[copy.in_pass], copy.file.name))
            self._report_ties(copies)
            for copy in copies:
                by_pass[copy.in_pass][partition].append(copy)
        passes = []
        for name, at in self._times.items():
            former = {copy.file.former_pass for copies in by_pass[name].values() for copy in copies}
            passes.append(Pass(self.adapter.name, at, partial(self._reads, name, by_pass[name]), former_names=former))
        remarks, faults = (list(dict.fromkeys(found)) for found in (self._remarks, self._faults))
        return Input(self.adapter, sorted(passes, key=lambda each: each.at), remarks, faults)

    def _report_ties(self, copies: list[_Copy]) -> None:
        winners = {(self._times[copy.in_pass], copy.path): copy for copy in copies}
        for copy in copies:
            winner = winners[self._times[copy.in_pass], copy.path]
            self._may_differ |= copy is not winner
            if copy.hash != winner.hash:
                why = "differing replies to one request have the same time, so the later path or commit wins"
                self._remarks.append(Finding("same-time", why, f"{winner.file.name} over {copy.file.name}"))

    def _reads(self, name: str, by_partition: dict[str, list[_Copy]]) -> Iterator[Read | Finding]:
        for partition, copies in by_partition.items():
            by_path: dict[str, dict[str, _Copy]] = defaultdict(dict)
            for copy in copies:
                if copy not in self._imported(partition):
                    by_path[copy.path].pop(copy.hash, None)  # of equal files, only the last counts
                    by_path[copy.path][copy.hash] = copy
            # Differing replies to one request are read in turn, so that the results of all of them are kept.
            for turn in zip_longest(*(by_path[path].values() for path in sorted(by_path))):
                yield self._read(name, partition, [copy for copy in turn if copy])

    def _read(self, name: str, partition: str, copies: list[_Copy]) -> Read | Finding:
        at, path = self._times[name], self.saved.definition_path(partition)
        found = {copy.path: copy.load() for copy in copies}
        definition = found.get(path) or self._definitions(partition).nearest(at)
        if definition is None:
            why = "neither the import nor the store has the kernel's definition: add it, or run a backfill first"
            return Finding("definition-missing", why, copies[0].file.name)
        found = {path: definition} | found
        listed = self.saved.partition(partition, found)
        read = Read(source=self.adapter.name, fetched_at=at, replies=found, partition=listed, extent="saved")
        return replace(read, placed_at=at, imported_pass=name)

    def _find_definitions(self, partition: str) -> _Definitions:
        store, path = self.store(), self.saved.definition_path(partition)
        reply_sets = defaultdict(list)
        if stored := partitions.of_source(store, self.adapter.name).get(partition):
            for read in reads.of_partition(Timeline(store), stored.id):
                if read.result != "failed":
                    reply_sets[read.placed_at].append(read.reply_set)
        loaders: dict[str, Callable[[], Reply | None]] = {
            at: partial(self._stored_definition, sets, path) for at, sets in reply_sets.items()
        }
        return _Definitions(loaders | {copy.at: copy.load for copy in self._copies[partition] if copy.path == path})

    def _stored_definition(self, reply_sets: list[int], path: str) -> Reply | None:
        """Return the first definition in these stored reads, other than one that was borrowed from another time."""
        found = (replies.one(self.store(), reply_set, path) for reply_set in reply_sets)
        return next((reply for reply in found if reply and not reply.url.startswith(_BORROWED)), None)

    def _find_imported(self, partition: str) -> set[_Copy]:
        """Return the files that an earlier release imported under other times, and that must not be read again.

        Reading one again would put it on top of its own successors, and so report changes that never happened. The
        exception is the newest of some files that were given one time, if the wrong one of them won.
        """
        if not self._may_differ:
            return set()
        stored, by_request = defaultdict(list), defaultdict(list)
        for reply in replies.imported_from_files(self.store(), self.adapter.name, partition):
            if not (
                reply.imported_pass.startswith(COMMIT_PASS) and self._times.get(reply.imported_pass) == reply.fetched_at
            ):
                stored[reply.imported_pass, reply.path].append(reply.hash)
        for copy in self._copies[partition]:
            by_request[copy.file.former_pass, copy.path].append(copy)
        return {
            copy
            for request in stored.keys() & by_request.keys()
            for copy in _covered(by_request[request], stored[request])
        }


def _covered(copies: list[_Copy], hashes: list[str]) -> list[_Copy]:
    """Return the copies that are already stored, given their stored replies' hashes. Both are oldest first."""
    known = set(hashes)
    covered = list(takewhile(lambda copy: copy.hash in known, copies))
    if len(covered) == len(copies) > 1 and copies[-1].hash != hashes[-1] and copies[-1].at > copies[-2].at:
        covered.pop()
    return covered
