"""The Python API for queries. Each method returns what its command prints with `--format json`."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Concatenate, Literal, overload

from ingest.api.arguments import When, age, as_list
from ingest.config import Config
from ingest.errors import UsageError
from ingest.opening import opened, opened_for_reading
from ingest.questions.boards.benchmarks import Benchmarks, benchmark_list
from ingest.questions.boards.board import Ranking, board
from ingest.questions.boards.history import BenchmarkHistory, UserHistory, history
from ingest.questions.boards.measured_again import MeasurementHistory
from ingest.questions.boards.workloads import Workloads, workloads
from ingest.questions.changes.diff import Diff, diff
from ingest.questions.changes.findings import Findings, list_findings
from ingest.questions.changes.review import Holds, diff_of_hold, open_holds
from ingest.questions.changes.runs import Runs, list_runs
from ingest.questions.changes.worse import parse_limit
from ingest.questions.competitors.compare import RecordsCompared, UsersCompared, compare
from ingest.questions.competitors.implementations import ImplementationsCompared
from ingest.questions.competitors.progress import Progress, progress, progress_figure
from ingest.questions.competitors.score import ScoreEstimate, score
from ingest.questions.competitors.standings import Standings, standings
from ingest.questions.competitors.user import Brief, user_brief
from ingest.questions.exports.export import ManifestLine, RecordLine, Selection, export, export_manifests
from ingest.questions.exports.feed import FeedLine, feed
from ingest.questions.records.audit import Audit, audit
from ingest.questions.records.show import Shown, manifests, raw_reply, show
from ingest.questions.search.find import Found, find
from ingest.questions.upkeep.status import Status, status
from ingest.questions.view import Answer, Asked, View
from ingest.questions.where import Where
from store.database import Store

log = logging.getLogger(__name__)


def _text(value: str | int | None) -> str | None:
    return None if value is None else str(value)


class Reader:
    """An open store, for reading. Use it as a context manager, or close it. It is thread-safe.

    Most questions take the commands' flags as keywords. `as_of` is a run number, a date or time, or an age such as
    "7d". `source` chooses between sources that share a name. `stack` defaults to the newest, and `gpu` to every one.
    `gpu` is a model, a model and variant, or a source's own name.
    `top` keeps only the active rows of that rank or better.
    """

    def __init__(self, config: Config) -> None:
        self._config, self._opened, self._lock = config, opened(config.db), threading.RLock()
        self._path, self._closed = config.db.absolute(), False
        self._store: Store = self._opened.__enter__()

    def close(self) -> None:
        """Close the store. An export or a feed that has begun can still be finished."""
        with self._lock:
            self._closed = True
            self._opened.__exit__(None, None, None)

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(
        self,
        as_of: When,
        question: Callable[Concatenate[View, Asked], Answer],
        *args: Asked.args,
        **keywords: Asked.kwargs,
    ) -> Answer:
        """Run a question on one consistent view of the store."""
        with self._lock:
            if self._closed:
                raise UsageError("this Reader is closed: open the store again")
            with View.opened(self._store, as_of) as view:
                return question(view, *args, **keywords)

    def _stream(self, as_of: When, lines: Callable[[View], Iterator[Answer]]) -> Iterator[Answer]:
        """Stream a question's lines over a separate connection, since the caller may never finish reading them."""
        with opened_for_reading(self._path, lingering=True) as store, View.opened(store, as_of) as view:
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
        """Describe a record, given its key, external id or digest: its ranks, versions, notes and citation."""
        return self._ask(as_of, show, str(record), source, Where.typed(gpu, stack))

    def manifests(self, record: str | int, *, source: str | None = None, as_of: When = None) -> dict[str, ManifestLine]:
        """Return a record's run manifest and every manifest that it refers to, by role: `show --manifest`."""
        return self._ask(as_of, manifests, str(record), source)

    def raw_reply(self, record: str | int, *, source: str | None = None, as_of: When = None) -> bytes:
        """Return the reply that a record came from: `show --raw`."""
        return self._ask(as_of, raw_reply, str(record), source)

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
            chosen = (as_list(benchmarks), collection, as_list(tags), all)
            return self._stream(as_of, lambda view: export(view, Selection(source, Where.typed(gpu, stack), *chosen)))
        if gpu or stack or benchmarks or collection or tags:
            raise UsageError("--manifests writes every manifest of a source: leave out the other filters")
        return self._stream(as_of, lambda view: export_manifests(view, source))

    def feed(self, after: str | None = None, *, source: str | None = None) -> Iterator[FeedLine]:
        """Stream what has changed since a cursor, or everything. Upsert records by key, and keep the last cursor."""
        return self._stream(None, lambda view: feed(view, after, source))

    def find(
        self,
        *terms: str,
        gpu: str | None = None,
        dtype: str | None = None,
        source: str | None = None,
        with_code: bool = False,
        top: int | None = None,
        as_of: When = None,
    ) -> Found:
        """Find the best known results for some terms, such as `"rmsnorm", "B200", "bf16", "hidden=4096"`.

        Each row is one group of comparable results, and `top` keeps the first rows.
        """
        return self._ask(as_of, find, terms, gpu=gpu, dtype=dtype, source=source, with_code=with_code, top=top)

    def benchmarks(
        self,
        *terms: str,
        source: str | None = None,
        collection: str | None = None,
        tags: Sequence[str] = (),
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Benchmarks:
        """List the benchmarks, with their leaders and entrants. `terms` are as in `find`, and any of `tags` will do."""
        return self._ask(as_of, benchmark_list, Where.typed(gpu, stack), source, collection, as_list(tags), terms)

    def workloads(
        self,
        benchmark: str | int,
        *,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Workloads:
        """List a benchmark's cases, with their baselines and bounds, or else the shapes that were measured."""
        return self._ask(as_of, workloads, str(benchmark), source, Where.typed(gpu, stack))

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
        """Return a benchmark's official board. With `all`, or if it has none, rank every active record by its value."""
        return self._ask(as_of, board, str(benchmark), source, Where.typed(gpu, stack), everything=all, top=top)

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
        """Rank users over a collection, by the source's formula."""
        return self._ask(as_of, standings, collection, source, Where.typed(gpu, stack), top)

    @overload
    def history(
        self,
        benchmark: str | int,
        *,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> BenchmarkHistory | MeasurementHistory: ...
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
    @overload
    def history(
        self, *, source: str, gpu: str | None = None, stack: str | None = None, as_of: When = None
    ) -> MeasurementHistory: ...
    def history(
        self,
        benchmark: str | int | None = None,
        *,
        user: str | int | None = None,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> BenchmarkHistory | UserHistory | MeasurementHistory:
        """List who led a benchmark when, and why that changed, or the leads that a `user` took and lost.

        For a source that is no contest, or one of its benchmarks, list what was measured again. `kind` says which.
        """
        return self._ask(as_of, history, _text(benchmark), _text(user), source, Where.typed(gpu, stack))

    def compare(
        self,
        a: str | int,
        b: str | int,
        *,
        kind: Literal["users", "records", "implementations"] | None = None,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> UsersCompared | RecordsCompared | ImplementationsCompared:
        """Compare two users board by board, two records, or two implementations. `kind` says which the names are."""
        return self._ask(as_of, compare, str(a), str(b), Where.typed(gpu, stack), source, kind)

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
        """Estimate your timings' score and rank. Give a file, or a list of milliseconds in the order of the cases.

        With `user`, it also says how that user's rank in the collection would change.
        """
        timings = Path(file) if isinstance(file, str | Path) else [float(timing) for timing in file]
        return self._ask(
            as_of,
            score,
            str(benchmark),
            timings,
            source,
            Where.typed(gpu, stack),
            unit=unit,
            column=column,
            user=_text(user),
        )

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
        brief: bool = False,
    ) -> Brief:
        """Return a user's standings, their next rival and possible gain on each board, and their recent moves.

        Moves are counted from `since`, which defaults to a day ago. With `brief`, only the rows with most to gain
        and those with the nearest rivals have latencies.
        """
        where = Where.typed(gpu, stack)
        return self._ask(as_of, user_brief, str(user), source, where, collection, _text(since), few_estimates=brief)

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
        """List the best active score to date on a benchmark or over a `collection`, for everyone or one `user`."""
        return self._ask(as_of, progress, _text(benchmark), collection, _text(user), source, Where.typed(gpu, stack))

    def progress_figure(self, progress: Progress) -> str:
        """Draw an answer of `progress` as an SVG file for a paper: `progress --format svg`."""
        return progress_figure(progress)

    def audit(self, *, as_of: When = None) -> Audit:
        """List the results that KernelIndex's catalog still publishes, though their own source contradicts them."""
        return self._ask(as_of, audit)

    def diff(
        self,
        run: str | int | None = None,
        *,
        since: When = None,
        source: str | None = None,
        brief: bool = False,
        fail_if_worse: str | None = None,
    ) -> Diff:
        """Return what changed in a run, in a range such as "3..7", `since` a moment, or in the last command's runs.

        With `brief`, additions and first leaders are only counted when there are many. With `fail_if_worse`, a
        percentage such as "10%", the answer's `worse` lists the results that are worse by more than that, or now fail.
        """
        limit = None if fail_if_worse is None else parse_limit(str(fail_if_worse))
        return self._ask(None, diff, _text(run), _text(since), source, limit, brief=brief, watch=self._config.watch)

    def findings(self, run: str | int | None = None, *, since: When = None, source: str | None = None) -> Findings:
        """List each finding, with any row that was set aside. The arguments choose runs as they do for `diff`."""
        return self._ask(None, list_findings, _text(run), _text(since), source)

    def runs(self, *, source: str | None = None, limit: int | None = None) -> Runs:
        """List the runs, newest first."""
        return self._ask(None, list_runs, source, limit)

    @overload
    def review(self, *, source: str | None = None) -> Holds: ...
    @overload
    def review(self, hold: int, *, source: str | None = None) -> Diff: ...
    def review(self, hold: int | None = None, *, source: str | None = None) -> Holds | Diff:
        """List the open holds, or return one hold as a diff."""
        return self._ask(None, open_holds, source) if hold is None else self._ask(None, diff_of_hold, hold, source)

    def status(self, *, source: str | None = None, stale_after: str | timedelta | None = None) -> Status:
        """Report the health of each source."""
        return self._ask(None, status, self._config, source, None if stale_after is None else age(stale_after))


def open_store(db: str | Path | None = None, *, config: str | Path | None = None) -> Reader:
    """Open an existing store for reading. With no path, it is the one that the commands would use."""
    return Reader(Config.find(config, db))
