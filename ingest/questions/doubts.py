"""Doubts: reasons not to believe a result that its source still lists.

Nothing here is stored with a record, so a doubt changes no digest and is never reported as a change. Each is worked
out for a view's moment, from the record's flags, the runs that followed it, and the operator's verdicts.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypedDict

from ingest.doubting import FAILED_SINCE, RETRACTED_USER, attempt_of, failed_since, flagged
from ingest.doubting import Doubt as Doubt
from ingest.questions.answers import Author, name_of
from ingest.questions.people import Person, keys_of, person_of
from ingest.questions.view import View
from store import records, retracted_users
from store.versions import Version


class Doubted(TypedDict):
    """A doubtful result that an answer mentions, such as one that it passed over."""

    key: str
    benchmark: str
    author: Author
    score: float | None
    """The figure that its source ranks it by."""
    unit: str
    doubts: list[Doubt]


def _attempts_that_failed(view: View, source: str, partition: int) -> set[Hashable]:
    failures = records.without_a_value(view.store, partition, view.upto)
    return {attempt_of(view.adapter(source), version.record) for version in failures}


def _keys_that_failed_since(view: View, source: str, partition: int) -> set[str]:
    versions = records.of_partition(view.store, partition, view.upto).values()
    return failed_since(view.adapter(source), (version.record for version in versions if version.state == "active"))


def _has_failed_since(view: View, version: Version) -> bool:
    attempt, where = attempt_of(view.adapter(version.source), version.record), (version.source, version.partition_id)
    # Few results have ever failed, so the partition's other runs are loaded only for those that have.
    if attempt is None or attempt not in view.cached(_attempts_that_failed, 1024)(*where):
        return False
    return version.record.key in view.cached(_keys_that_failed_since, 1024)(*where)


def _retracted_people(view: View) -> dict[Person, int]:
    verdicts = retracted_users.verdicts(view.store, view.upto)
    latest = {person_of(view, each.source, each.author_id, each.author_name): each for each in verdicts}
    return {person: verdict.commit for person, verdict in latest.items() if verdict.is_retraction}


def retracted_people(view: View) -> dict[Person, int]:
    """Map each user who stands retracted to the commit of that verdict."""
    return view.cached(_retracted_people)()


def by_a_retracted_user(view: View, version: Version, author: Person) -> list[Doubt]:
    """Doubt a result that came after its author's retraction, unless it has had a verdict of its own."""
    since = retracted_people(view).get(author)
    if since is None or version.retraction is not None or (version.commit_id or view.upto) < since:
        return []
    if retracted_users.was_reinstated(view.store, version.record.key, since, view.upto):
        return []
    return [RETRACTED_USER.copy()]


def on_the_figure(view: View, version: Version) -> list[Doubt]:
    """Return the doubts that come from what the source itself has published."""
    found = flagged(view.adapter(version.source), version.record)
    return [*found, FAILED_SINCE.copy()] if _has_failed_since(view, version) else found


def _candidates(view: View, source: str) -> set[str] | None:
    adapter = view.adapter(source)
    if adapter.series or adapter.repeats:
        return None
    keys = records.keys_ever_flagged(view.store, source) if any(f.doubt for f in adapter.flags.values()) else set()
    return keys.union(*(keys_of(view, person) for person in retracted_people(view) if person.source == source))


def maybe_doubtful(view: View, source: str, keys: Iterable[str]) -> list[str]:
    """Return those of a source's keys whose results may have a doubt. This loads no record."""
    candidates = view.cached(_candidates)(source)
    if candidates is None:
        return list(keys)
    return [key for key in keys if key in candidates] if candidates else []


def doubts_in_words(doubts: Iterable[Doubt]) -> str:
    """Return the words that go in a result's line, or an empty string if it has no doubt."""
    texts = "; ".join(doubt["text"] for doubt in doubts)
    return texts and f"doubtful: {texts}"


def with_doubts(name: str, doubts: Sequence[Doubt]) -> str:
    return f"{name} ({doubts_in_words(doubts)})" if doubts else name


def names_with_doubts(
    authors: Iterable[Author], doubted: Sequence[Doubted], name: Callable[[Author], str] = name_of
) -> list[str]:
    """Name some users, each with the doubts on their results. Those come first, since a long list gets cut."""
    found = [(a, {d["code"]: d for each in doubted if each["author"] == a for d in each["doubts"]}) for a in authors]
    return [with_doubts(name(a), list(doubts.values())) for a, doubts in sorted(found, key=lambda pair: not pair[1])]
