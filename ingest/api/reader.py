"""The Python API. Each call returns what its command prints with `--format json`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TypedDict, Unpack, overload

from ingest.config import Config
from ingest.errors import IngestError
from ingest.known_sources import adapter_named
from ingest.opening import opened
from ingest.queries import board_rankings, collection_standings, diffs, estimates, health, lookup, showing
from ingest.queries.view import View
from ingest.queries.where import Where
from ingest.running import Mode, Request, each_source, printed_summary, run_source
from ingest.summary import Summary
from manifests.canonical import Json
from store.database import Store
from store.errors import SourceBusy

When = str | int | None


class RunOptions(TypedDict, total=False):
    """The flags of `backfill` and `sync`. `folder` is `--from`."""

    db: str | Path
    config: str | Path
    only: Sequence[str | int]
    tags: Sequence[str]
    dry_run: bool
    base_url: str
    rate: float
    timeout: float
    retries: int
    folder: str | Path
    revision: str


def _run(mode: Mode, source: str, options: RunOptions, max_age: str | timedelta | None = None) -> list[Summary]:
    if unknown := options.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"{mode}() got an unexpected keyword argument {min(unknown)!r}")
    overrides: Json = {name: options.get(name) for name in ("base_url", "rate", "timeout", "retries", "revision")}
    overrides |= {"from": str(options["folder"]) if "folder" in options else None, "max_age": max_age}
    only, tags = (
        [values] if isinstance(values, str) else list(map(str, values))
        for values in (options.get("only", ()), options.get("tags", ()))
    )
    request = Request(mode, source, only, tags, options.get("dry_run", False), overrides)
    config = Config.find(options.get("config"), options.get("db"))
    summaries, errors = [], []
    for one in each_source(config, request):
        try:
            with run_source(config, one) as (store, summary):
                summaries.append(printed_summary(store, summary, dry_run=one.dry_run))
        except (IngestError, SourceBusy) as error:  # the other sources go on
            errors.append(error)
    if errors:
        raise errors[0]
    return summaries


def backfill(source: str, **options: Unpack[RunOptions]) -> Summary:
    """Read everything that the source offers. A run that fails is returned, with the outcome `failed`."""
    return _run("backfill", adapter_named(source).name, options)[0]


@overload
def sync(source: str, *, max_age: str | timedelta | None = None, **options: Unpack[RunOptions]) -> Summary: ...
@overload
def sync(
    source: None = None, *, max_age: str | timedelta | None = None, **options: Unpack[RunOptions]
) -> list[Summary]: ...
def sync(
    source: str | None = None, *, max_age: str | timedelta | None = None, **options: Unpack[RunOptions]
) -> Summary | list[Summary]:
    """Read what is due. With no source, do so for each one that is configured or in the store."""
    summaries = _run("sync", source or "", options, max_age)
    return summaries[0] if source else summaries


class Reader:
    """An open store, for reading. Use it as a context manager, or close it."""

    def __init__(self, config: Config) -> None:
        self._config, self._opened = config, opened(config.db)
        self._store: Store = self._opened.__enter__()

    def close(self) -> None:
        self._opened.__exit__(None, None, None)

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _view(self, as_of: When = None) -> Iterator[View]:
        with self._store.reading():
            yield View.as_of(self._store, as_of)

    def show(self, record: str | int, *, source: str | None = None, as_of: When = None) -> Json:
        with self._view(as_of) as view:
            return showing.show(view, lookup.find_record(view, str(record), source))

    def export(self, *, source: str | None = None, all: bool = False, as_of: When = None) -> Iterator[Json]:
        with opened(self._config.db) as store, store.reading():  # its own, as it may be left unfinished
            yield from showing.export(View.as_of(store, as_of), source, everything=all)

    def benchmarks(
        self, *, source: str | None = None, gpu: str | None = None, stack: str | None = None, as_of: When = None
    ) -> Json:
        with self._view(as_of) as view:
            return board_rankings.benchmark_list(view, Where(gpu, stack), source)

    def workloads(self, benchmark: str | int, *, source: str | None = None, as_of: When = None) -> Json:
        with self._view(as_of) as view:
            return board_rankings.workloads(view, lookup.find_benchmark(view, str(benchmark), source))

    def board(
        self,
        benchmark: str | int,
        *,
        all: bool = False,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Json:
        with self._view(as_of) as view:
            return board_rankings.board(
                view, lookup.find_benchmark(view, str(benchmark), source), Where(gpu, stack), everything=all
            )

    def standings(
        self,
        collection: str,
        *,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Json:
        with self._view(as_of) as view:
            return collection_standings.standings(view, collection, Where(gpu, stack), source)

    def history(
        self,
        benchmark: str | int,
        *,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Json:
        with self._view(as_of) as view:
            return collection_standings.benchmark_history(
                view, lookup.find_benchmark(view, str(benchmark), source), Where(gpu, stack)
            )

    def compare(
        self,
        a: str | int,
        b: str | int,
        *,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Json:
        with self._view(as_of) as view:
            return collection_standings.compare(view, str(a), str(b), Where(gpu, stack), source)

    def score(
        self,
        benchmark: str | int,
        file: str | Path,
        *,
        unit: str | None = None,
        column: str | None = None,
        source: str | None = None,
        gpu: str | None = None,
        stack: str | None = None,
        as_of: When = None,
    ) -> Json:
        with self._view(as_of) as view:
            target = lookup.find_benchmark(view, str(benchmark), source)
            return estimates.score(view, target, Path(file), Where(gpu, stack), unit=unit, column=column)

    def diff(self, run: str | int | None = None, *, since: When = None, source: str | None = None) -> Json:
        """`run` is a number, or a range such as "3..7"."""
        which, start = (None if value is None else str(value) for value in (run, since))
        with self._view():
            return diffs.diff_of_span(self._store, *diffs.choose_span(self._store, which, start, source)).as_json()

    def runs(self, *, source: str | None = None, limit: int | None = None) -> Json:
        with self._view():
            return {"runs": health.runs(self._store, source, limit)}

    def review(self) -> Json:
        with self._view():
            return {"holds": health.open_holds(self._store)}

    def status(self) -> Json:
        with self._view():
            return health.status(self._store, self._config)


def open_store(db: str | Path | None = None, *, config: str | Path | None = None) -> Reader:
    """Open an existing store for reading. With no path, it is the one that the commands would use."""
    return Reader(Config.find(config, db))
