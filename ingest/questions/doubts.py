"""Doubts: reasons not to believe a result that its source still lists.

Nothing here is stored with a record, so a doubt changes no digest and is never reported as a change. Each is worked
out for a view's moment, from the record's flags, the runs that followed it, and the operator's verdicts.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypedDict

from ingest.questions.answers import Author, name_of
from ingest.questions.people import Person, keys_of, person_of
from ingest.questions.view import View
from store import records, retracted_users
from store.versions import Version


class Doubt(TypedDict):
    """A reason not to believe a result: a stable code, and the few words that go in a line with the result."""

    code: str
    text: str


class Doubted(TypedDict):
    """A doubtful result that an answer mentions, such as one that it passed over."""

    key: str
    benchmark: str
    author: Author
    score: float | None
    """The figure that its source ranks it by."""
    doubts: list[Doubt]


DOUBTFUL_RESULT, NEW_STACK = "doubtful-result", "new-stack"
"""The codes of the findings that are always announced."""


def _flagged(view: View, version: Version) -> list[Doubt]:
    declared = view.adapter(version.source).flags
    flags = ((name, declared[name].doubt) for name in version.record.flags if name in declared)
    return [{"code": name, "text": text} for name, text in flags if text]


def _attempt(view: View, version: Version) -> Hashable | None:
    """Return what the runs of one solution on one case and GPU share, if their source keeps every run."""
    series = view.adapter(version.source).series
    return series and (series(version.record), version.record.gpu)


def _latest_attempts(view: View, versions: Iterable[Version]) -> dict[Hashable, str]:
    """Map each thing that these results attempt to the time of the latest attempt that is active."""
    active = sorted((v for v in versions if v.state == "active"), key=lambda version: version.record.observed_at)
    return {_attempt(view, version): version.record.observed_at for version in active}


def _latest_failures(view: View, partition: int) -> dict[Hashable, str]:
    return _latest_attempts(view, records.without_a_value(view.store, partition, view.upto))


def _latest_runs(view: View, partition: int) -> dict[Hashable, str]:
    return _latest_attempts(view, records.of_partition(view.store, partition, view.upto).values())


def _failed_since(view: View, version: Version) -> list[Doubt]:
    record, partition = version.record, version.partition_id
    attempt = _attempt(view, version)
    if attempt is None or record.value is None:
        return []
    # Few results have failed since, so the partition's other runs are loaded only for those that have.
    failed = view.cached(_latest_failures, 1024)(partition).get(attempt, "")
    if failed > record.observed_at and failed == view.cached(_latest_runs, 64)(partition)[attempt]:
        return [{"code": "failed-since", "text": "has since failed on this workload"}]
    return []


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
    return [{"code": "retracted-user", "text": "by a user whose earlier results were retracted"}]


def on_the_figure(view: View, version: Version) -> list[Doubt]:
    """Return the doubts that come from what the source itself has published."""
    return [*_flagged(view, version), *_failed_since(view, version)]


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
