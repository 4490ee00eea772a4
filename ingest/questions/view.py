"""A read-only view of the store at one moment, which every question starts from."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property, lru_cache, partial
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from adapters.common.catalog import Catalog
from adapters.common.contract import Adapter
from adapters.common.scoring import Scoring
from ingest.errors import NotFound, UsageError
from ingest.opening import adapter_named, adapter_or_stand_in
from ingest.questions.answers import Author, CatalogAge, Provenance, SourceMeaning, meaning_of
from ingest.render.words import moment
from ingest.times import parse_when
from manifests.instants import format_instant, parse_instant
from manifests.record import Record
from manifests.source import Reply
from store import catalog_dates, holds, inventory, kept_back, ledger, partitions, places, privacy, records, replies
from store.database import LATEST, Store
from store.hints import hint
from store.ledger import Span
from store.reads import freshness
from store.timeline import Timeline
from store.versions import Version

Asked = ParamSpec("Asked")
Answer = TypeVar("Answer")

WITHDRAWN = "The source has withdrawn this benchmark, so its results are as they last stood."
_WHY_KEPT_BACK = {
    "held": "the source shows a newer one, which awaits review",
    "rejected": "the source shows a newer one, with changes that an operator rejected",
    "unreadable": "the source shows a newer one, some of whose rows can't be read",
}


def author_of(record: Record) -> Author:
    return {"id": record.author_id, "name": record.author_name}


def end_of_run(store: Store, run: int) -> int:
    """Return a run's last commit. Raises NotFound if there is no such run."""
    if commit := ledger.last_commit_of_run(store, run):
        return commit
    raise NotFound(f"there is no run {run}: see {hint('runs')}")


def span_of_run(store: Store, run: int) -> Span:
    """Return the span of a run's own commits. Raises NotFound if there is no such run."""
    end_of_run(store, run)
    return Span(run=run)


def commit_at(store: Store, when: str, *, end_of_day: bool) -> int:
    """Return the last commit made by `when`, which is a run number, an ISO date or time, or an age."""
    if re.fullmatch(r"[0-9]{1,18}", when):
        return end_of_run(store, int(when))
    with suppress(ValueError):
        return Timeline(store).last_commit_by(f"{date.fromisoformat(when)}T{'24' if end_of_day else ''}")
    if at := parse_when(when, store.now()):
        return Timeline(store).last_commit_by(at)
    raise UsageError(f"{when!r} is not a run number, a date or time such as 2026-11-24T09:00, or an age such as 7d")


@dataclass
class View:
    """The store as it stood at the commit `upto`, with its sources' adapters."""

    store: Store
    upto: int = LATEST
    later: "View | None" = None
    """The view that a question was asked of, if this is one of an earlier moment that it looks back to."""
    _adapters: dict[str, Adapter] = field(default_factory=dict)
    _caches: dict[object, Any] = field(default_factory=dict)

    @classmethod
    @contextmanager
    def opened(cls, store: Store, as_of: str | int | None = None) -> Iterator["View"]:
        """Open a view that stays consistent, whatever is committed while it is in use."""
        with store.reading():
            view = cls(store) if as_of is None else cls(store, commit_at(store, str(as_of), end_of_day=True))
            try:
                yield view
            except NotFound:
                if too_early := view.too_early():
                    raise NotFound(
                        f"nothing was known as of {as_of}. {too_early} "
                        f"Give a later --as-of, or bring in older history with {hint('import')}"
                    ) from None
                raise

    def publishing(self, *, with_notes: bool) -> AbstractContextManager[None]:
        """Leave what is the operator's out of every answer inside the block, unless `with_notes` is set."""
        if with_notes:
            return nullcontext()
        addresses = [self.adapter(source).base_url for source in self.sources]
        return privacy.publishing([str(self.store.path.absolute()), *places.every(self.store)], addresses)

    @property
    def is_public(self) -> bool:
        return privacy.is_publishing()

    def cached(self, question: Callable[Concatenate["View", Asked], Answer], size: int = 16) -> Callable[Asked, Answer]:
        """Bind a function to this view, and cache its last few results. Callers must not modify them."""
        if question not in self._caches:
            self._caches[question] = lru_cache(size)(partial(question, self))
        return cast("Callable[Asked, Answer]", self._caches[question])

    def query(self, query: Callable[[Store, int], Answer]) -> Answer:
        """Run one of the store's queries as of this view's moment, once. Callers must not modify the result."""
        if query not in self._caches:
            self._caches[query] = query(self.store, self.upto)
        return cast(Answer, self._caches[query])

    @property
    def present(self) -> "View":
        return self.later or self

    def at(self, commit: int) -> "View":
        """Return a view of an earlier commit, in which people are still known as they are in this one."""
        return View(self.store, commit, self.present, self._adapters)

    @cached_property
    def sources(self) -> list[str]:
        return ledger.sources(self.store)

    @cached_property
    def repeaters(self) -> list[str]:
        """Return the sources that may repeat another's results: catalogs and forks."""
        return [source for source in self.sources if self.adapter(source).repeats]

    def is_catalog(self, source: str) -> bool:
        return self.adapter(source).second_hand

    def adapter(self, source: str) -> Adapter:
        if source not in self._adapters:
            self._adapters[source] = adapter_or_stand_in(self.store, source)
        return self._adapters[source]

    def scoring(self, source: str, benchmark_ids: Iterable[str] = ()) -> Scoring:
        """Say what a source's numbers mean. Where that varies by board, it is for some benchmarks, or else for all."""
        scoring = self.adapter(source).scoring
        return self.cached(View._narrowed, 1024)(source, frozenset(benchmark_ids)) if scoring.score_varies else scoring

    def _scales(self, source: str) -> dict[str, set[tuple[str | None, bool]]]:
        return inventory.scales(self.store, source)

    def _narrowed(self, source: str, benchmark_ids: frozenset[str]) -> Scoring:
        scales = self.cached(View._scales)(source)
        found = {scale for id_ in benchmark_ids or scales for scale in scales.get(id_, ())}
        return self.adapter(source).scoring.narrowed_to(found)

    def meanings(self, sources: Iterable[str], shown: Sequence[Record] = ()) -> dict[str, SourceMeaning]:
        """Say what these sources' numbers mean. Where that varies by board, the records that are `shown` settle it."""
        found = {source: self.cached(View._meaning)(source) for source in sorted(set(sources))}
        for source in found:
            if shown and (scoring := self.scoring(source)).score_varies:
                found[source] = meaning_of(scoring.for_records(r for r in shown if r.key.startswith(f"{source}/")))
        return found

    def _meaning(self, source: str) -> SourceMeaning:
        return meaning_of(self.scoring(source))

    def a_day_before(self) -> int:
        """Return the last commit made at least a day before this view's moment."""
        now = parse_instant(ledger.commit_time(self.store, self.upto) or self.store.now())
        return Timeline(self.store).last_commit_by(format_instant(now - timedelta(days=1)))

    def too_early(self) -> str | None:
        """Return an explanation if this view's moment is before the store's first run."""
        began = Timeline(self.store).began() if self.upto == 0 else None
        return began and f"That is before this store's first run, of {moment(began)}."

    def page_of(self, version: Version) -> str | None:
        """Return the source's own page for a result. The source may supply the address, so it must be HTTP."""
        address = self.adapter(version.source).page(version.record)
        return address if address and re.fullmatch(r"https?://[^\x00-\x1f]+", address) else None

    def check_source(self, source: str | None) -> None:
        """Raise an error if a source is neither in the store nor installed."""
        if source is not None and source not in self.sources:
            adapter_named(source)

    def _kept_back(self, partition_ids: frozenset[int]) -> list[str]:
        """Return a warning for each reason why some of these partitions' boards are not the source's latest."""
        by_reason = defaultdict(list)
        for partition in sorted(partition_ids & kept_back.partitions_ever(self.store)):
            for board, kept in kept_back.of_partition(self.store, partition, self.upto).items():
                whose = f"of {partitions.get(self.store, partition).name}" if len(partition_ids) > 1 else ""
                name = " ".join(filter(None, (board.gpu, board.stack, "board", whose)))
                by_reason[kept.why].append((kept.since, name))
        lines = []
        for why, boards in by_reason.items():
            since, name = min(boards)
            which = f"The {name} has" if len(boards) == 1 else f"{len(boards)} boards have"
            lines.append(f"{which} been kept back since {moment(since)}: {_WHY_KEPT_BACK[why]}.")
        return lines

    def _freshness(self, ids: frozenset[int]) -> tuple[str | None, bool, list[str]]:
        """Return when these partitions were read, whether every read was complete, and any warnings."""
        # A bundle's README repeats these warnings, so rewording one would change the digests that papers cite.
        reads = freshness(self.store, ids, self.upto)
        times = [read.read_at for read in reads if read.read_at]
        warnings = [too_early] if (too_early := self.too_early()) else []

        def warn(count: int, one: str, many: str) -> None:
            if count:
                warnings.append(one if len(reads) == 1 else many.format(f"{count} of {len(reads)} partitions"))

        warn(len(reads) - len(times), "It is listed, but has never been read.", "{} have never been read.")
        warn(
            sum(bool(read.read_at) and not read.whole for read in reads),
            "The last read was not whole, so results may be missing or out of date.",
            "The last read of {} was not whole, so results may be missing or out of date.",
        )
        if held := [str(hold.id) for hold in holds.open_at(self.store, self.upto) if hold.partition_id in ids]:
            which = f"hold {held[0]}" if len(held) == 1 else f"{len(held)} holds"
            warnings.append(f"Changes at the source await review ({which}), and are not shown.")
        return min(times, default=None), all(read.whole for read in reads), warnings + self._kept_back(ids)

    def _export_date(self, source: str, listing: int | None) -> str | None:
        catalog = cast(Catalog, self.adapter(source))
        hashed = listing and replies.hash_of(self.store, listing, catalog.dated_path)
        body = replies.load_body(self.store, hashed) if hashed else None
        return catalog.date_in(Reply(catalog.dated_path, "", body=body)) if body else None

    def _newest_run(self, start_of_keys: str) -> str | None:
        return catalog_dates.newest_run(self.store, start_of_keys, self.upto)

    def _origins(self, source: str, partition_ids: frozenset[int]) -> set[tuple[int, str]]:
        """Return each of a catalog's partitions with its original sources: those among the ids, or else all."""
        catalog, own = (
            cast(Catalog, self.adapter(source)),
            {p.id for p in partitions.of_source(self.store, source).values()},
        )
        found = catalog_dates.keys_in(self.store, own & partition_ids) or catalog_dates.keys_in(self.store, own)
        return {(partition, catalog.origin_of(key)) for partition, key in found}

    def catalog_ages(
        self, sources: Iterable[str], partition_ids: Iterable[int], keys: Iterable[str]
    ) -> list[CatalogAge]:
        """Say how old each catalog among the sources is, in the part that an answer uses.

        That part is the catalog's records among `keys` or, failing those, its partitions among `partition_ids`, or
        else all of it. If a filtered run has left it with parts of several exports, the oldest date is given.
        """
        ages: list[CatalogAge] = []
        store, keys, partition_ids = self.store, list(keys), frozenset(partition_ids)
        for catalog in map(self.adapter, sorted(set(sources))):
            if not isinstance(catalog, Catalog):
                continue
            source = catalog.name
            own = records.last_seen(store, (key for key in keys if key.startswith(f"{source}/")))
            used = {(seen.partition, catalog.origin_of(key)) for key, seen in own.items()}
            used = used or self.cached(View._origins)(source, partition_ids)
            listings = catalog_dates.listings_behind(store, source, {partition for partition, _ in used}, self.upto)
            dates = [self.cached(View._export_date)(source, listing) or "" for listing in listings]
            newest = {origin: self.cached(View._newest_run)(catalog.start_of_keys(origin)) for _, origin in used}
            if dates:
                ages.append(
                    {
                        "source": source,
                        "name": catalog.credit,
                        "generated_at": min(dates) or None,
                        "newest_runs": {origin: at for origin, at in sorted(newest.items()) if at},
                    }
                )
        return ages

    def provenance(
        self, sources: Iterable[str], partition_ids: Iterable[int], shown: Iterable[Record] = ()
    ) -> Provenance:
        """Describe when an answer's data was read, with its warnings and credit. `shown` are its records."""
        ids = frozenset(partition_ids)
        read_at, whole, warnings = self.cached(View._freshness)(ids)
        adapters = [self.adapter(source) for source in sorted(set(sources))]
        shown = list(shown)
        footnotes = [a.scoring.footnote(shown, read_at[:10]) for a in adapters if a.scoring.footnote and read_at]
        originals = (a.credit_for(r) for a in adapters for r in shown if r.key.startswith(f"{a.name}/"))
        credits = sorted(set(originals))
        credits += [a.credit for a in adapters if not any(credit.startswith(a.credit) for credit in credits)]
        return {
            "read_at": read_at,
            "whole": whole,
            "warnings": list(warnings),
            "credit": "; ".join(credits),
            "footnote": " ".join(filter(None, footnotes)) or None,
            "catalogs": self.catalog_ages((a.name for a in adapters), ids, (record.key for record in shown)),
            "scoring": self.meanings((adapter.name for adapter in adapters), shown),
        }
