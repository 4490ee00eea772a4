"""Keeping each record's facts in the store: for new versions as they are written, and for all when the rules change."""

import logging
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial

import orjson

from adapters.common.contract import Adapter, Evidence
from adapters.declared import described_adapter
from manifests.canonical import Json, Manifest, spec_in
from manifests.facts import RULES_VERSION, DerivedByRun, Rules, usable
from manifests.record import Record
from store import facts, ledger, manifests, replies, sources
from store.database import Store, to_json
from store.facts import Edition, FactSet
from store.hints import hint
from store.verify import Fault

log = logging.getLogger(__name__)


def adapter_in(store: Store, source: str) -> Adapter | None:
    """Return a stored source's adapter, or None if it is neither installed nor declared."""
    return described_adapter(source, sources.description_of(store, source))


class _Evidence:
    """What an adapter's `facts` function may look up about one version of a record."""

    def __init__(self, finder: "FactFinder", digest: str, reply_set: int) -> None:
        self._finder, self._digest, self._reply_set = finder, digest, reply_set

    def code_metadata(self) -> Json:
        digest = self._finder.spec(self._digest).get("implementationDigest")
        return self._finder.metadata(digest) if isinstance(digest, str) else {}

    def workload(self) -> Json:
        run = self._finder.spec(self._digest)
        return self._finder.spec(run.get("workloadDigest", ""))

    def operation(self) -> Json:
        return self._finder.spec(self.workload().get("operationSpecDigest", ""))

    def paths(self) -> list[str]:
        return self._finder.paths(self._reply_set)


def _spec(store: Store, at_hand: Mapping[str, Manifest], digest: str) -> Json:
    manifest = at_hand.get(digest)
    return spec_in(manifest.body) if manifest else manifests.spec(store, digest)


class FactFinder:
    """Works out and stores the fact sets of one source. It remembers ids, so it must not outlive a transaction."""

    def __init__(self, store: Store, source: str, adapter: Adapter | None) -> None:
        """Set up the finder. Pass None for an adapter that is not installed."""
        self.store, self.source, self.adapter = store, source, adapter
        self.at_hand: dict[str, Manifest] = {}
        """Manifests that need not be read back from the store."""
        self.derived: DerivedByRun = {}
        """Facts that the worker process has already taken from the manifests."""
        self.metadata = lru_cache(256)(lambda digest: manifests.metadata(store, digest))
        self.paths = lru_cache(16)(lambda reply_set: replies.paths(store, reply_set))
        self.save = lru_cache(1024)(lambda fact_set: facts.save(store, fact_set))
        # A method here would make a cycle, and keep each partition's manifests until the next garbage collection.
        spec_of = partial(_spec, store, self.at_hand)
        self.spec = lru_cache(256)(spec_of)
        self._rules, self._has_warned = Rules(spec_of), False

    def _from_adapter(self, adapter: Adapter, record: Record, reply_set: int) -> tuple[Json, str | None]:
        """Return the facts that an adapter gives for a record, and its settings as JSON."""
        try:
            given = usable(adapter.facts(record, self.evidence(record, reply_set))) if adapter.facts else {}
            settings = adapter.settings and adapter.settings(record)
            return given, to_json(settings) if settings else None
        except Exception as error:  # a fault here must not cost a result
            if not self._has_warned:
                log.warning("the adapter %s failed to give the facts of %s: %r", self.source, record.key, error)
            self._has_warned = True
            return {}, None

    def fact_set(self, record: Record, reply_set: int, stored_set: int | None = None) -> FactSet:
        """Work out a version's facts. If the adapter is not installed, what it gave for `stored_set` is used again."""
        if self.adapter:
            given, settings = self._from_adapter(self.adapter, record, reply_set)
        else:
            stored, settings = facts.given_for(self.store, record.key, stored_set)
            given = usable(orjson.loads(stored))
        stated = given | usable(record.facts) if record.facts else given
        derived = self.derived.get((record.digest, record.gpu)) or self._rules.derive(record, self.spec(record.digest))
        found = derived.facts | stated if stated else derived.facts
        shared = (record.benchmark_id, record.comparison_key, record.gpu, derived.workload)
        return FactSet(self.source, *shared, to_json(given), to_json(found), settings)

    def evidence(self, record: Record, reply_set: int) -> Evidence:
        return _Evidence(self, record.digest, reply_set)

    def set_id(self, record: Record, reply_set: int) -> int:
        return self.save(self.fact_set(record, reply_set))


def _edition(adapter: Adapter | None, stored: Edition | None) -> Edition:
    """Return the edition that a source's facts should have."""
    stored = stored or Edition(0, 0)
    if adapter is None:
        return stored._replace(rules=RULES_VERSION)
    return stored._replace(
        rules=RULES_VERSION, adapter=adapter.facts_version if adapter.facts or adapter.settings else 0
    )


def outdated_sources(store: Store) -> list[str]:
    """Return the sources whose facts are missing, or were worked out by other rules than today's."""
    stored, with_gaps = facts.editions(store), facts.sources_with_gaps(store)
    return [
        source
        for source in ledger.sources(store)
        if source in with_gaps or stored.get(source) != _edition(adapter_in(store, source), stored.get(source))
    ]


def _wrong_sets(finder: FactFinder) -> Iterator[tuple[int, str, FactSet]]:
    """Yield the id, the key and the right fact set of each version whose stored facts differ from those."""
    is_stored_as = lru_cache(1024)(lambda set_id, fact_set: facts.is_stored_as(finder.store, set_id, fact_set))
    for version in facts.versions_of(finder.store, finder.source):
        fact_set = finder.fact_set(version.record, version.reply_set_id, version.fact_set_id)
        if not is_stored_as(version.fact_set_id, fact_set):
            yield version.id, version.record.key, fact_set


def refresh(store: Store, source: str, adapter: Adapter | None) -> None:
    """Work out the facts of all a source's versions again, inside the caller's transaction."""
    finder, changed = FactFinder(store, source, adapter), False
    for version_id, _, fact_set in _wrong_sets(finder):
        facts.assign(store, version_id, finder.save(fact_set))
        changed = True
    edition = _edition(adapter, facts.editions(store).get(source))
    if changed:
        facts.drop_unused(store)
        edition = edition._replace(refreshes=edition.refreshes + 1)
    facts.save_edition(store, source, edition)


def prepare_for_run(store: Store, source: str, adapter: Adapter | None, *, afresh: bool) -> None:
    """Refresh a source's facts if its adapter's rules are new to the store, or in any case with `afresh`."""
    stored = facts.editions(store).get(source)
    if afresh or stored != _edition(adapter, stored):
        refresh(store, source, adapter)


def faults(store: Store) -> Iterator[Fault]:
    """Yield a fault for each record that has other facts than follow from it and its manifests."""
    with store.reading():
        for source in ledger.sources(store):
            keys = (key for _, key, _ in _wrong_sets(FactFinder(store, source, adapter_in(store, source))))
            remedy = hint(f"replay --source {source}")
            for key in dict.fromkeys(keys):
                yield Fault("state-disagrees", f"the facts of {key} don't follow from its manifests: run {remedy}")
