"""Following authors from one read to the next. Rankings have names but no user ids, and names change."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from adapters.gpumode.mapping import Result
from manifests.record import Record

Fate = Literal["improved", "gone", "unknown"]


def new_names(
    known: Mapping[str, Record], results: Mapping[str, Result], names_by_id: Mapping[str, str]
) -> dict[str, str]:
    """Each old name that is now another, by the submission ids and user ids that stayed the same."""
    now: dict[str, set[str | None]] = defaultdict(set)
    for key, record in known.items():
        if record.author_name is not None and (key in results or record.author_id in names_by_id):
            now[record.author_name].add(results[key].name if key in results else names_by_id[record.author_id or ""])
    return {
        old: new
        for old, (new, *others) in ((old, list(n)) for old, n in now.items())
        if not others and new and new != old
    }


def fate(
    record: Record, ranking: Iterable[tuple[str, Result]], ranked_before: Collection[str], names_before: Collection[str]
) -> Fate:
    """What became of a result that has left the ranking. `record` has its author's current name, if that is known."""
    if record.author_id is None and record.author_name is None:
        return "unknown"
    verdict: Fate = "gone"
    for key, entry in ranking:
        if entry.score > (record.value or 0):
            continue
        if entry.user_id and record.author_id:
            if entry.user_id == record.author_id:
                return "improved"
        elif entry.name is not None and entry.name == record.author_name:
            return "improved"
        elif (entry.name is None and record.author_name is None) or (
            key not in ranked_before and entry.name not in names_before
        ):
            verdict = "unknown"  # a stranger with a better entry may be the same person under a new name
    return verdict
