"""Following authors from one read to the next. Rankings have names but no user ids, and names change."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Literal

from adapters.gpumode.mapping import Result
from manifests.record import Record

Fate = Literal["improved", "gone", "unknown"]


def new_names(
    known: Mapping[str, Record], results: Mapping[str, Result], names_by_id: Mapping[str, str]
) -> dict[str, str | None]:
    """Each old name that is now another, or none, by the submission ids and user ids that stayed the same."""
    now: dict[str, set[str | None]] = defaultdict(set)
    for key, record in known.items():
        if record.author_name is not None and key in results:
            now[record.author_name].add(results[key].name)
        elif record.author_name is not None and record.author_id and record.author_id in names_by_id:
            now[record.author_name].add(names_by_id[record.author_id])
    return {old: names.pop() for old, names in now.items() if len(names) == 1 and old not in names}


def fate(
    record: Record,
    ranking: Collection[tuple[str, Result]],
    ranked_before: Collection[str],
    names_before: Collection[str],
) -> Fate:
    """What became of a result that has left the ranking. `record` has its author's current name, if that is known."""
    if record.author_id is None and record.author_name is None:
        return "unknown"

    def is_theirs(entry: Result) -> bool | None:
        """None where nothing can tell."""
        if entry.user_id and record.author_id:
            return entry.user_id == record.author_id
        return entry.name == record.author_name if entry.name or record.author_name else None

    if own := [entry.score for _, entry in ranking if is_theirs(entry)]:
        return "improved" if min(own) <= (record.value or 0) else "gone"
    for key, entry in ranking:
        # A stranger with an entry as good may be the same person under a new name.
        stranger = (
            key not in ranked_before and entry.name not in names_before and not (entry.user_id and record.author_id)
        )
        if 0 < entry.score <= (record.value or 0) and (stranger or is_theirs(entry) is None):
            return "unknown"
    return "gone"
