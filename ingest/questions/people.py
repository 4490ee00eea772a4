"""Who made a result. This is the one place that decides whether two results are by the same person.

A person is an id at a source. A source can give that id with only some of their results, so a result with no id
belongs to the one user who has its author's name, and otherwise to that name.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ingest.questions.answers import Author
from ingest.questions.view import View
from store import authors, inventory, records


@dataclass(frozen=True)
class Person:
    """A user of a source. Two are equal if they are the same person, whatever names they were seen under."""

    identity: str
    source: str = field(compare=False)
    id: str | None = field(compare=False)
    name: str = field(compare=False)

    @property
    def is_known(self) -> bool:
        return bool(self.id or self.name)

    def as_json(self) -> Author:
        return {"id": self.id, "name": self.name}


def _only_id_by_name(view: View) -> dict[tuple[str, str], str]:
    named = view.query(authors.all_names)
    users = Counter((source, name) for source, _, name in named)
    return {(source, name): id_ for source, id_, name in named if users[source, name] == 1}


def person_of(view: View, source: str, id_: str | None, name: str | None, key: str = "") -> Person:
    """Return the person whom an author's id and present name stand for. With neither, each `key` is its own."""
    if id_ is None and name:
        id_ = view.present.cached(_only_id_by_name)().get((source, name))
    identity = f"{source}/id/{id_}" if id_ else f"{source}/name/{name}" if name else key
    return Person(identity, source, id_, name or "")


def people_of(view: View, keys: Iterable[str]) -> dict[str, Person]:
    """Return who made each of these results.

    In a view of the past, a result that had no id goes by what is known of it in the present, so that a new name
    doesn't make a new person.
    """
    found = records.authors_of(view.store, keys, view.upto)
    if view.present is not view and (unnumbered := [key for key, id_, _ in found if id_ is None]):
        found += records.authors_of(view.store, unnumbered, view.present.upto)
    return {key: person_of(view, key.partition("/")[0], id_, name, key) for key, id_, name in found}


def authors_of(view: View, keys: Iterable[str]) -> dict[str, Author]:
    """Return the id and name that each of these results gives for its author."""
    return {key: {"id": id_, "name": name} for key, id_, name in records.authors_of(view.store, keys, view.upto)}


def _has_unnumbered(view: View, source: str) -> bool:
    return records.has_unnumbered_authors(view.store, source)


def is_all_numbered(view: View, source: str) -> bool:
    """Tell whether every result of a source has its author's id, so that ids alone tell its people apart."""
    return not view.present.cached(_has_unnumbered)(source)


def _keys_of(view: View, person: Person) -> set[str]:
    if is_all_numbered(view, person.source):
        return records.keys_by(view.store, person.source, person.id, None, view.upto)
    keys = records.keys_by(view.store, person.source, person.id, person.name, view.upto)
    if view.present is not view:
        keys |= keys_of(view.present, person)
    return {key for key, maker in people_of(view, keys).items() if maker == person}


def keys_of(view: View, person: Person) -> set[str]:
    """Return the keys of all of a person's results."""
    return view.cached(_keys_of)(person)


def everyone(view: View) -> list[Person]:
    """List the people of every source."""
    numbered = [person_of(view, *row) for row in view.query(authors.all_names)]
    others = [person_of(view, source, None, name) for source, name in view.query(records.unnumbered_authors)]
    return list(dict.fromkeys([*numbered, *others]))


def active_results(view: View, source: str) -> Counter[Person]:
    """Count the active results of each of a source's people, including those who have none left."""
    counts: Counter[Person] = Counter()
    for id_, name, active in inventory.authors_of_source(view.store, source):
        counts[person_of(view, source, id_, name)] += active
    return counts
