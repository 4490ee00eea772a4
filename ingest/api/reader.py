"""Asking a store. Each question returns what its command prints with `--format json`."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Literal, TypeVar, overload

from ingest.api.arguments import When, age, as_list
from ingest.config import Config
from ingest.errors import UsageError
from ingest.opening import opened
from ingest.questions.boards.benchmarks import Benchmarks, benchmark_list
from ingest.questions.boards.board import Ranking, board
from ingest.questions.boards.history import BenchmarkHistory, UserHistory, benchmark_history, user_history
from ingest.questions.boards.workloads import Workloads, workloads
from ingest.questions.changes.diff import Diff, diff_of_span
from ingest.questions.changes.findings import Findings, findings_in
from ingest.questions.changes.review import Holds, diff_of_hold, hold_numbered, open_holds
from ingest.questions.changes.runs import Runs, list_runs
from ingest.questions.changes.spans import choose_span
from ingest.questions.competitors.compare import RecordsCompared, UsersCompared, compare
from ingest.questions.competitors.progress import Progress, progress
from ingest.questions.competitors.score import ScoreEstimate, score
from ingest.questions.competitors.standings import Standings, find_collection, standings
from ingest.questions.competitors.user import Brief
from ingest.questions.competitors.user import brief as user_brief
from ingest.questions.exports.export import ManifestLine, RecordLine, Selection, export, export_manifests
from ingest.questions.exports.feed import FeedLine, feed
from ingest.questions.lookup import find_author, find_benchmark, find_competitor, find_record
from ingest.questions.records.audit import Audit, audit
from ingest.questions.records.show import Shown, manifests_of, raw_reply, show
from ingest.questions.upkeep.status import Status, status
from ingest.questions.view import View
from ingest.questions.where import Where
from store.database import Store

log = logging.getLogger(__name__)

Line = TypeVar("Line")
Ranked = TypeVar("Ranked", Ranking, Standings)


def _text(value: str | int | None) -> str | None:
    return None if value is None else str(value)


def _top(answer: Ranked, top: int | None) -> Ranked:
    answer["rows"] = [row for row in answer["rows"] if top is None or row["rank"] <= top]
    return answer


class Reader:
    """An open store, for reading. Use it as a context manager, or close it. Any thread may ask it.

    Most questions take the commands' flags as keywords. `as_of` is a run number, a date or time, or an age such as
    "7d". `source` settles a name that two sources share. `stack` defaults to the newest, and `gpu` to every one.
    `top` keeps only the rows of that rank or better.
    """

    def __init__(self, config: Config) -> None:
        self._config, self._opened, self._turn = config, opened(config.db), threading.RLock()
        self._path, self._closed = config.db.absolute(), False
        self._store: Store = self._opened.__enter__()

    def close(self) -> None:
        """Let go of the store. An export or a feed that has begun can still be finished."""
        with self._turn:
            self._closed = True
            self._opened.__exit__(None, None, None)

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _view(self, as_of: When = None) -> Iterator[View]:
        with self._turn:
            if self._closed:
                raise UsageError("this Reader is closed: open the store again")
            with View.opened(self._store, as_of) as view:
                yield view

    def _stream(self, as_of: When, lines: Callable[[View], Iterator[Line]]) -> Iterator[Line]:
        """On a connection of its own, since it may be left unfinished."""
        with opened(self._path) as store, View.opened(store, as_of) as view:
            if too_early := view.too_early():
                log.warning("%s", too_early)
            yield from lines(view)

    def show(
        self,
        record: str | int,
        *,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Shown:
        """One record, by its key, external id or digest: its ranks, versions, notes, citation and BibTeX."""
        with self._view(as_of) as view:
            return show(view, find_record(view, str(record), source, Where(gpu, stack)), str(record))

    def manifests(self, record: str | int, *, source: str | None = None, as_of: When = None) -> dict[str, ManifestLine]:
        """A record's run and every manifest that it rests on, by the part that each plays: `show --manifest`."""
        with self._view(as_of) as view:
            return manifests_of(view, find_record(view, str(record), source))

    def raw_reply(self, record: str | int, *, source: str | None = None, as_of: When = None) -> bytes:
        """The reply that a record came from: `show --raw`."""
        with self._view(as_of) as view:
            return raw_reply(view, show(view, find_record(view, str(record), source)))

    @overload
    def export(
        self, *, manifests: Literal[True], source: str | None = None, as_of: When = None
    ) -> Iterator[ManifestLine]: ...
    @overload
    def export(
        self,
        *,
        manifests: Literal[False] = False,
        source: str | None = None,
        all: bool = False,
        benchmarks: Sequence[str | int] = (),
        collection: str | None = None,
        tags: Sequence[str] = (),
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Iterator[RecordLine]: ...
    def export(
        self,
        *,
        manifests: bool = False,
        source: str | None = None,
        all: bool = False,
        benchmarks: Sequence[str | int] = (),
        collection: str | None = None,
        tags: Sequence[str] = (),
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Iterator[RecordLine] | Iterator[ManifestLine]:
        """Stream the active records in key order, or `all` of them. With `manifests`, every manifest instead."""
        if not manifests:
            selection = Selection(source, Where(gpu, stack), as_list(benchmarks), collection, as_list(tags), all)
            return self._stream(as_of, lambda view: export(view, selection))
        if gpu or stack or benchmarks or collection or tags:
            raise UsageError("--manifests writes every manifest of a source: leave out the other filters")
        return self._stream(as_of, lambda view: export_manifests(view, source))

    def feed(self, after: str | None = None, *, source: str | None = None) -> Iterator[FeedLine]:
        """Stream what has changed since a cursor, or everything. Upsert records by key, and keep the last cursor."""
        return self._stream(None, lambda view: feed(view, after, source))

    def benchmarks(
        self,
        *,
        source: str | None = None,
        collection: str | None = None,
        tags: Sequence[str] = (),
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Benchmarks:
        """The benchmarks, with their leaders and entrants. With `tags`, those that have any of them."""
        with self._view(as_of) as view:
            return benchmark_list(view, Where(gpu, stack), source, collection, as_list(tags))

    def workloads(self, benchmark: str | int, *, source: str | None = None, as_of: When = None) -> Workloads:
        """The cases that a benchmark is timed on, with their baselines and bounds."""
        with self._view(as_of) as view:
            return workloads(view, find_benchmark(view, str(benchmark), source))

    def board(
        self,
        benchmark: str | int,
        *,
        all: bool = False,
        top: int | None = None,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Ranking:
        """A benchmark's official board. With `all`, or where it has none, every active record by its value."""
        with self._view(as_of) as view:
            target = find_benchmark(view, str(benchmark), source)
            return _top(board(view, target, Where(gpu, stack), everything=all), top)

    def standings(
        self,
        collection: str,
        *,
        top: int | None = None,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Standings:
        """Users over a collection, by the source's formula."""
        with self._view(as_of) as view:
            found = find_collection(view, collection, source)
            return _top(standings(view, found, Where(gpu, stack)), top)

    @overload
    def history(
        self,
        benchmark: str | int,
        *,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> BenchmarkHistory: ...
    @overload
    def history(
        self,
        *,
        user: str | int,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> UserHistory: ...
    def history(
        self,
        benchmark: str | int | None = None,
        *,
        user: str | int | None = None,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> BenchmarkHistory | UserHistory:
        """Who led a benchmark when, and why that changed. Or the leads that a `user` took and lost."""
        if (benchmark is None) == (user is None):
            raise UsageError("say whose history: a benchmark, or --user U")
        with self._view(as_of) as view:
            if user is not None:
                return user_history(view, find_author(view, str(user), source), Where(gpu, stack))
            return benchmark_history(view, find_benchmark(view, str(benchmark), source), Where(gpu, stack))

    def compare(
        self,
        a: str | int,
        b: str | int,
        *,
        kind: Literal["users", "records"] | None = None,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> UsersCompared | RecordsCompared:
        """Two users board by board, or two records. `kind` settles it where the names could be either."""
        with self._view(as_of) as view:
            return compare(view, str(a), str(b), Where(gpu, stack), source, kind)

    def score(
        self,
        benchmark: str | int,
        file: str | Path | Sequence[float],
        *,
        unit: str | None = None,
        column: str | None = None,
        user: str | int | None = None,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> ScoreEstimate:
        """What your timings would score and rank. Give a file, or a list of milliseconds in the order of the cases.

        With `user`, it also says what they would do to that user's rank in the collection.
        """
        timings = Path(file) if isinstance(file, str | Path) else [float(timing) for timing in file]
        with self._view(as_of) as view:
            target = find_benchmark(view, str(benchmark), source)
            author = None if user is None else find_author(view, str(user), target.source)
            return score(view, target, timings, Where(gpu, stack), unit=unit, column=column, user=author)

    def user(
        self,
        user: str | int,
        *,
        collection: str | None = None,
        since: When = None,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Brief:
        """A competitor's standings, each board with the next rival and the gain, and moves `since` a day ago."""
        with self._view(as_of) as view:
            return user_brief(
                view, find_competitor(view, str(user), source), Where(gpu, stack), collection, _text(since)
            )

    def progress(
        self,
        benchmark: str | int | None = None,
        *,
        collection: str | None = None,
        user: str | int | None = None,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Progress:
        """The best active score to date on a benchmark or over a `collection`, of everyone or of one `user`."""
        if (benchmark is None) == (collection is None):
            raise UsageError("say whose progress: a benchmark's, or --collection C")
        with self._view(as_of) as view:
            subject = (
                find_benchmark(view, str(benchmark), source)
                if collection is None
                else find_collection(view, collection, source)
            )
            author = None if user is None else find_author(view, str(user), subject.source)
            return progress(view, subject, Where(gpu, stack), author)

    def progress_figure(self, progress: Progress) -> str:
        """An answer of `progress` as an SVG file that is fit for a paper: `progress --format svg`."""
        from ingest.questions.competitors.progress import progress_figure

        return progress_figure(progress)

    def audit(self, *, as_of: When = None) -> Audit:
        """The runs that KernelIndex's catalog still publishes, though their own source now says otherwise."""
        with self._view(as_of) as view:
            return audit(view)

    def diff(
        self, run: str | int | None = None, *, since: When = None, source: str | None = None, brief: bool = False
    ) -> Diff:
        """What changed in a run, in a range such as "3..7", `since` a moment, or else in the last command's runs.

        A `brief` one only counts additions and first leaders where there are many.
        """
        with self._view():
            span, title = choose_span(self._store, _text(run), _text(since), source)
            return diff_of_span(self._store, span, title, brief=brief, watch=self._config.watch)

    def findings(self, run: str | int | None = None, *, since: When = None, source: str | None = None) -> Findings:
        """Each finding, with any row that was set aside. The span is as for `diff`."""
        with self._view():
            return findings_in(self._store, choose_span(self._store, _text(run), _text(since), source)[0])

    def runs(self, *, source: str | None = None, limit: int | None = None) -> Runs:
        """The ledger, newest first."""
        with self._view():
            return list_runs(self._store, source, limit)

    @overload
    def review(self, *, source: str | None = None) -> Holds: ...
    @overload
    def review(self, hold: int) -> Diff: ...
    def review(self, hold: int | None = None, *, source: str | None = None) -> Holds | Diff:
        """The open holds, or one hold as a diff."""
        with self._view():
            if hold is None:
                return open_holds(self._store, source)
            return diff_of_hold(self._store, hold_numbered(self._store, hold))

    def status(self, *, source: str | None = None, stale_after: str | timedelta | None = None) -> Status:
        """How each source is doing."""
        with self._view():
            return status(self._store, self._config, source, None if stale_after is None else age(stale_after))


def open_store(db: str | Path | None = None, *, config: str | Path | None = None) -> Reader:
    """Open an existing store for reading. With no path, it is the one that the commands would use."""
    return Reader(Config.find(config, db))
