"""Copies: results that one source repeats from another, as a catalog or a fork does.

If the store has also read such a result at its own source, that record is the copy's original. It stands for the copy
in every ranking and count, whatever its state.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol, TypeVar

from ingest.questions.view import View
from manifests.gpus import card_of
from store import manifests, records, twins
from store.twins import Identity
from store.versions import Version


class _HasSource(Protocol):
    @property
    def source(self) -> str: ...


Item = TypeVar("Item", bound=_HasSource)


def first_hand(view: View, items: Iterable[Item]) -> list[Item]:
    """Return the records, benchmarks or users of sources that repeat no other. A name that fits both means these."""
    return [item for item in items if not view.adapter(item.source).repeats]


def precedence(view: View, source: str) -> tuple[bool, bool, str]:
    """Return a sort key that puts first-hand sources before forks, and forks before catalogs."""
    return view.is_catalog(source), view.adapter(source).repeats, source


def _marks(view: View, seen: Identity, copier: str) -> list[object]:
    """List what a copy from `copier` shares with its original, the surest first.

    A fork times the same cases again under the same ids, so only a digest shows that it has repeated a result.
    """
    if not view.is_catalog(copier):
        return [seen.digest]
    return [seen.digest, seen.external_id, *seen.aliases, *[(seen.observed_at, seen.value)] * (seen.value is not None)]


def _originals_under(view: View, comparison_key: str) -> dict[str, str]:
    """Map the key of each copy under a comparison key to its original's."""
    by_source = defaultdict(list)
    for seen in twins.ever_under(view.store, comparison_key, view.upto):
        by_source[seen.key.partition("/")[0]].append(seen)
    found: dict[str, str] = {}
    earlier: list[Identity] = []
    for source in sorted(by_source, key=lambda source: precedence(view, source)):
        if earlier and view.adapter(source).repeats:
            originals = {mark: seen.key for seen in earlier for mark in _marks(view, seen, source)}
            for copy in {seen.key: seen for seen in by_source[source]}.values():  # each as it is now
                if key := next(filter(None, map(originals.get, _marks(view, copy, source))), None):
                    found[copy.key] = key
        earlier += [seen for seen in by_source[source] if seen.key not in found]
    return found


def _submission(view: View, digest: str) -> tuple[object, ...]:
    """Return the source, benchmark, scenario, id and GPU model that a run's manifests name."""
    spec = manifests.spec(view.store, digest)
    native, gpu = spec.get("sourceNative") or {}, None
    if environment := spec.get("environmentDigest"):
        gpu = card_of(manifests.spec(view.store, environment)["hardware"]["product"]).model
    return *map(native.get, ("source", "benchmark", "scenario")), native.get("externalId") or digest, gpu


def withdrawn_originals(view: View) -> dict[str, str]:
    """Map a catalog's copies to our own records of the same submission that are no longer active.

    A copy can have another comparison key than our record, and both are then ranked. But a submission that its source
    has withdrawn must not live on as a copy.
    """
    found = {}
    for catalog in filter(view.is_catalog, view.repeaters):
        for copy, digest, original, its_digest in twins.namesakes_of_inactive(view.store, catalog, view.upto):
            is_first_hand = not view.adapter(original.partition("/")[0]).repeats
            if is_first_hand and _submission(view, digest) == _submission(view, its_digest):
                found[copy] = original
    return found


def original_of(view: View, key: str, comparison_key: str) -> str | None:
    """Return the key of the record that this one is a copy of, if the store has it."""
    if key.partition("/")[0] not in view.repeaters:
        return None
    under_the_key = view.cached(_originals_under, 4096)(comparison_key)
    return under_the_key.get(key) or view.cached(withdrawn_originals)().get(key)


def credited(view: View, version: Version) -> Version:
    """Return the record whose credit, licence and links a result has: its own, unless it is a fork's copy."""
    record = version.record
    key = view.adapter(version.source).fork_of and original_of(view, record.key, record.comparison_key)
    return records.with_keys(view.store, [key], view.upto)[key] if key else version


def disagreement(view: View, copy: Version, original: Version) -> str | None:
    """Return the original's state if it is not active, `changed` if its value or score differs, and otherwise None."""
    if original.state != "active":
        return original.state
    score = view.scoring(original.source).ranks_by.field
    ours, theirs = original.record.fields.get(score), copy.record.fields.get(score)
    other_score = None not in (ours, theirs) and ours != theirs
    return "changed" if other_score or original.record.value != copy.record.value else None
