"""Lists of the users and collections that have pages."""

from collections import Counter, defaultdict
from typing import TypedDict

from ingest.questions.answers import Author
from ingest.questions.lookup import FoundAuthor, listed_benchmarks
from ingest.questions.view import View
from store import inventory, ledger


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
    return [source for source in ledger.sources(view.store) if view.scoring(source).score]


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
    """List the users, merging a name that has no id into the only user of that name who has one."""
    named: dict[tuple[str, str | None], list[UserRow]] = defaultdict(list)
    for user in view.cached(users)():
        named[user["source"], user["author"]["name"]].append(user)
    found: list[UserRow] = []
    for same in named.values():
        numbered = [user for user in same if user["author"]["id"]]
        found += [{**numbered[0], "results": sum(user["results"] for user in same)}] if len(numbered) == 1 else same
    return found


def active_results(view: View, author: FoundAuthor) -> int:
    """Return the number of a user's active results, as `people` has it."""
    own = (user for user in view.cached(people)() if user["source"] == author.source)
    wanted = (author.id, author.name)
    return sum(user["results"] for user in own if (user["author"]["id"], user["author"]["name"] or "") == wanted)


def collections(view: View) -> list[CollectionRow]:
    """List the collections that have standings."""
    found: list[CollectionRow] = []
    for source in competitive_sources(view):
        if view.scoring(source).formulas.standing:
            sizes = Counter(name for target in listed_benchmarks(view, source) for name in target.collections)
            found += [{"source": source, "collection": name, "benchmarks": sizes[name]} for name in sorted(sizes)]
    return found
