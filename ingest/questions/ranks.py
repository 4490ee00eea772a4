"""Who is where on many boards at once, without loading their records."""

from collections.abc import Iterable
from typing import NamedTuple

from ingest.questions.answers import Author
from ingest.questions.lookup import FoundAuthor, FoundBenchmark
from ingest.questions.view import View
from ingest.questions.where import Where
from manifests.board import BoardId
from store import boards, records
from store.boards import Placing


class Contest(NamedTuple):
    """One board's active rows, best first."""

    benchmark: FoundBenchmark
    partition: int
    id: BoardId
    rows: list[Placing]

    def rank_of(self, row: Placing) -> int:
        """The source's rank, less the rows above it that are not active."""
        return 1 + len([other for other in self.rows if other.rank < row.rank])

    def row_among(self, keys: set[str]) -> Placing | None:
        for row in self.rows:
            if row.key in keys:
                return row
        return None


def contests_of(view: View, targets: Iterable[FoundBenchmark]) -> list[Contest]:
    """On every GPU and stack, in the order of the benchmarks."""
    owners = {(partition, target.id): target for target in targets for partition in target.listed_partitions}
    order = {owner: position for position, owner in enumerate(owners)}
    found = boards.placings(view.store, {partition for partition, _ in owners}, view.upto)
    contests = [
        Contest(owners[partition, id_.benchmark_id], partition, id_, rows)
        for (partition, id_), rows in found.items()
        if (partition, id_.benchmark_id) in owners
    ]
    return sorted(contests, key=lambda contest: order[contest.partition, contest.id.benchmark_id])


def on_one_stack(contests: list[Contest], where: Where, subject: str) -> tuple[Where, list[Contest]]:
    """Scores from two stacks must never be mixed."""
    where = where.with_defaults({(contest.id.gpu, contest.id.stack) for contest in contests}, subject)
    return where, [contest for contest in contests if where.has(contest.id.gpu, contest.id.stack)]


def authors_of(view: View, keys: Iterable[str]) -> dict[str, Author]:
    return {key: {"id": id_, "name": name} for key, id_, name in records.authors_of(view.store, keys, view.upto)}


def keys_of(view: View, author: FoundAuthor) -> set[str]:
    return view.cached(_keys_of)(author)


def _has_unnumbered_authors(view: View, source: str) -> bool:
    return records.has_unnumbered_authors(view.store, source)


def _keys_of(view: View, author: FoundAuthor) -> set[str]:
    by_name = view.cached(_has_unnumbered_authors)(author.source)
    return records.keys_by(view.store, author.source, author.id, author.name, view.upto, by_name=by_name)
