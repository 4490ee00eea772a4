"""Catalogs: sources that republish other sources' results.

A catalog's record is a copy. If the store has also read that result at its own source, that record is the copy's twin,
and it is ranked in place of the copy.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Protocol, TypeVar

from ingest.questions.answers import CatalogAge
from ingest.questions.view import View
from ingest.questions.where import Where
from manifests.gpus import card_of
from store import ledger, manifests, records, twins
from store.twins import Identity
from store.versions import Version


class _HasSource(Protocol):
    @property
    def source(self) -> str: ...


Item = TypeVar("Item", bound=_HasSource)


def is_catalog(view: View, source: str) -> bool:
    return view.adapter(source).second_hand


def catalogs_in(view: View) -> list[str]:
    return [source for source in ledger.sources(view.store) if is_catalog(view, source)]


def first_hand(view: View, items: Iterable[Item]) -> list[Item]:
    """Return the records, benchmarks or users that are not a catalog's. A name that fits both kinds means these."""
    return [item for item in items if not is_catalog(view, item.source)]


def _is_copy(view: View, key: str) -> bool:
    return is_catalog(view, key.partition("/")[0])


def _names(seen: Identity) -> list[object]:
    """List the things that tell one result from the others under its comparison key, the surest first."""
    names: list[object] = [seen.digest, seen.external_id, *seen.aliases]
    if seen.value is not None:
        names.append((seen.observed_at, seen.value))
    return names


def twins_under(view: View, comparison_key: str) -> dict[str, str]:
    """Map the key of each copy under a comparison key to the key of its twin."""
    return view.cached(_twins_under, 1024)(comparison_key)


def _twins_under(view: View, comparison_key: str) -> dict[str, str]:
    copies, originals = [], {}
    for seen in twins.ever_under(view.store, comparison_key, view.upto):
        if _is_copy(view, seen.key):
            copies.append(seen)
        else:
            originals.update(dict.fromkeys(_names(seen), seen.key))
    # The names go in reverse so that the surest match overwrites any other.
    found = {copy.key: originals[name] for copy in copies for name in reversed(_names(copy)) if name in originals}
    return found | _withdrawn_originals(view, [copy for copy in copies if copy.key not in found])


def _submission(view: View, digest: str) -> tuple[object, ...]:
    """Return the source, benchmark, scenario, id and GPU model that a run's manifests name."""
    spec = manifests.spec(view.store, digest)
    native, gpu = spec.get("sourceNative") or {}, None
    if environment := spec.get("environmentDigest"):
        gpu = card_of(manifests.spec(view.store, environment)["hardware"]["product"]).model
    return (
        native.get("source"),
        native.get("benchmark"),
        native.get("scenario"),
        native.get("externalId") or digest,
        gpu,
    )


def _withdrawn_originals(view: View, copies: list[Identity]) -> dict[str, str]:
    """Map copies to our own records of the same submission, under any comparison key, that are no longer active.

    GPU MODE's copies have other comparison keys than our records, so both are ranked. But a submission that its source
    has withdrawn must not live on as a copy.
    """
    if not copies:
        return {}
    inactive = twins.inactive_with_ids(view.store, (copy.external_id for copy in copies), view.upto)
    ours = [(key, digest, external_id) for key, digest, external_id in inactive if not _is_copy(view, key)]
    originals = {_submission(view, digest): key for key, digest, _ in ours}
    ids = {external_id for _, _, external_id in ours}
    candidates = {copy.key: _submission(view, copy.digest) for copy in copies if copy.external_id in ids}
    return {key: originals[submission] for key, submission in candidates.items() if submission in originals}


def twin_of(view: View, version: Version) -> Version | None:
    """Return the twin of a copy, or None if the record has no twin or is not a copy."""
    record = version.record
    if not _is_copy(view, record.key):
        return None
    key = twins_under(view, record.comparison_key).get(record.key)
    return records.with_keys(view.store, [key], view.upto)[key] if key else None


def ranked_values(view: View, comparison_key: str) -> dict[str, float]:
    """Return the active measurements under a comparison key, by record key, without the copies that have twins."""
    values = records.values_under(view.store, comparison_key, view.upto)
    replaced = twins_under(view, comparison_key) if any(_is_copy(view, key) for key in values) else {}
    return {key: value for key, value in values.items() if key not in replaced}


def ages_under(view: View, comparison_key: str) -> list[CatalogAge]:
    """Return the age of each catalog whose copies are ranked under a comparison key."""
    if not view.cached(catalogs_in)():
        return []
    copies = [key for key in view.cached(ranked_values)(comparison_key) if _is_copy(view, key)]
    return view.catalog_ages((key.partition("/")[0] for key in copies), (), copies)


def disagreement(view: View, copy: Version, twin: Version) -> str | None:
    """Return the twin's state if it is not active, `changed` if its value or score differs, and otherwise None."""
    if twin.state != "active":
        return twin.state
    score = view.scoring(twin.source).ranks_by.field
    ours, theirs = twin.record.fields.get(score), copy.record.fields.get(score)
    other_score = None not in (ours, theirs) and ours != theirs
    return "changed" if other_score or twin.record.value != copy.record.value else None


def with_copies(
    view: View, source: str, own: list[Version], gpus: set[str], related_in: Callable[[str], list[Version]]
) -> list[Version]:
    """Add to a benchmark's own records those that rank with them, and drop the copies that have twins.

    `related_in` returns a catalog's records of the same operation. The added records take the benchmark's spelling of
    their GPU, from its own records or from `gpus`.
    """
    catalogs = catalogs_in(view)
    if not catalogs:
        return own
    found = {version.record.key: version for version in own}
    if source not in catalogs:
        found |= {version.record.key: version for catalog in catalogs for version in related_in(catalog)}
    for comparison_key in {version.record.comparison_key for version in found.values()}:
        others = records.values_under(view.store, comparison_key, view.upto).keys() - found.keys()
        joining = (key for key in others if source in catalogs or _is_copy(view, key))
        found |= records.with_keys(view.store, joining, view.upto)
        for copy in twins_under(view, comparison_key):
            found.pop(copy, None)
    spellings = sorted(gpus | {version.record.gpu for version in own})
    places = {version.record.comparison_key: (version.record.gpu, version.record.stack) for version in own}

    def respelled(version: Version) -> Version:
        record = version.record
        same_gpu = (gpu for gpu in spellings if Where(gpu).admits_gpu(record.gpu) or Where(record.gpu).admits_gpu(gpu))
        gpu, stack = places.get(record.comparison_key) or (next(same_gpu, record.gpu), record.stack)
        return replace(version, record=replace(record, gpu=gpu, stack=stack))

    return [version if version.source == source else respelled(version) for version in found.values()]
