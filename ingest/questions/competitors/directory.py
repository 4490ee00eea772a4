"""Lists of the users and collections that have pages."""

from collections import Counter
from typing import TypedDict

from ingest.questions.answers import Author
from ingest.questions.lookup import listed_benchmarks
from ingest.questions.people import active_results
from ingest.questions.view import View
from store import inventory


class UserRow(TypedDict):
    """Someone who competes at a source, with the number of their active results."""

    source: str
    author: Author
    results: int


class CollectionRow(TypedDict):
    """A collection that has standings."""

    source: str
    collection: str
    benchmarks: int


def competitive_sources(view: View) -> list[str]:
    """Return the sources that publish boards."""
    return [source for source in view.sources if view.scoring(source).has_boards]


def contests(view: View) -> list[str]:
    """Return the sources whose boards rank people, and not implementations."""
    return [source for source in competitive_sources(view) if view.scoring(source).people]


def users(view: View) -> list[UserRow]:
    """List each user id, and each name that appears on a result with no id."""
    return [
        {"source": source, "author": {"id": id_, "name": name}, "results": active}
        for source in competitive_sources(view)
        for id_, name, active in inventory.authors_of_source(view.store, source)
    ]


def people(view: View) -> list[UserRow]:
    """List each person once, under their id if it is known."""
    return [
        {"source": source, "author": person.as_json(), "results": results}
        for source in competitive_sources(view)
        for person, results in view.cached(active_results)(source).items()
    ]


def collections(view: View) -> list[CollectionRow]:
    """List the collections that have standings."""
    found: list[CollectionRow] = []
    for source in competitive_sources(view):
        if view.scoring(source).formulas.standing:
            sizes = Counter(name for target in listed_benchmarks(view, source) for name in target.collections)
            found += [{"source": source, "collection": name, "benchmarks": sizes[name]} for name in sorted(sizes)]
    return found
