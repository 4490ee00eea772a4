"""Every rank that a command, a page or a bundle shows is computed here.

A board's rows carry the source's rank, which counts rows that have since been retracted, disqualified or removed. The
active rank leaves those out, and it is the one that people are shown. The SQL view `boards` follows the same rule.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from adapters.common.boards import RelativeStanding
from adapters.common.scoring import Metric
from ingest.errors import UsageError
from ingest.questions.lookup import FoundBenchmark
from ingest.questions.people import is_all_numbered, people_of
from ingest.questions.view import View
from ingest.questions.where import Chosen, Spot, Where
from manifests.board import Board, BoardId, BoardRow
from store import boards, records
from store.boards import Placing
from store.hints import hint
from store.versions import Version

Formula = Callable[[Sequence[float], int], float]


def active_rank(rank: int, active: Iterable[Placing | BoardRow]) -> int:
    """Convert a source's rank to a rank among the board's active rows."""
    return 1 + len([row for row in active if row.rank < rank])


def rank_of_score(score: float, rivals: Iterable[float], metric: Metric) -> int:
    """Return the rank that a score would have among others. Ties share a rank and leave a gap: 1, 1, 3."""
    return 1 + sum(metric.beats(rival, score) for rival in rivals)


def dense_ranks(values: Iterable[float], metric: Metric) -> dict[float, int]:
    """Map each measurement to its rank, best first. Ties share a rank and leave no gap: 1, 1, 2."""
    return {value: rank for rank, value in enumerate(sorted(set(values), reverse=metric.higher_wins), 1)}


def improvement(old: float, new: float, metric: Metric) -> float:
    """Return how much better `new` is than `old`, whichever direction wins."""
    return new - old if metric.higher_wins else old - new


class Placed(NamedTuple):
    """A board's row with its record. The active rank is None if the record is not active."""

    row: BoardRow
    version: Version
    active_rank: int | None


def placed_rows(view: View, board: Board) -> list[Placed]:
    versions = records.with_keys(view.store, (row.key for row in board.rows), view.upto)
    active = [row for row in board.rows if versions[row.key].state == "active"]
    ranks = {row.key: active_rank(row.rank, active) for row in active}
    return [Placed(row, versions[row.key], ranks.get(row.key)) for row in board.rows]


def placed_at(view: View, partition: int, commit: int) -> dict[str, Placed]:
    """Return the rows of all of a partition's boards as they stood at a commit, by record key."""
    then = view.at(commit)
    found = boards.of_partition(view.store, partition, commit).values()
    return {placed.row.key: placed for board in found for placed in placed_rows(then, board)}


class Standing(NamedTuple):
    """A user's place over a collection. `key` is the key of any one of their records."""

    rank: int
    key: str
    entrant: str
    score: float
    entered: int
    wins: int


def points(formula: Formula, score: float, leader: float) -> float:
    """Return what a board score counts for in a standing. That is the score itself, unless the formula is relative."""
    return formula.points(score, leader) if isinstance(formula, RelativeStanding) else score


def rank_entrants(contests: Iterable[Sequence[Placing]], size: int, formula: Formula, metric: Metric) -> list[Standing]:
    """Rank users over a collection of `size` benchmarks, given each board's active rows with the best first."""
    scores: dict[str, list[float]] = defaultdict(list)
    last_rows: dict[str, Placing] = {}
    wins: Counter[str] = Counter()
    is_relative = isinstance(formula, RelativeStanding)
    for rows in filter(None, contests):
        best = {row.entrant or row.key: row for row in reversed(rows)}
        for entrant, row in best.items():
            scores[entrant].append(points(formula, row.score, rows[0].score) if is_relative else row.score)
        last_rows |= best
        wins[rows[0].entrant or rows[0].key] += 1
    totals = {entrant: formula(sorted(own), size) for entrant, own in scores.items()}
    places = dense_ranks(totals.values(), metric)
    order = sorted(totals, key=lambda entrant: (places[totals[entrant]], -wins[entrant], entrant))
    ranks: dict[float, int] = {}
    for position, entrant in enumerate(order, 1):
        ranks.setdefault(totals[entrant], position)
    return [Standing(ranks[totals[e]], last_rows[e].key, e, totals[e], len(scores[e]), wins[e]) for e in order]


def require_boards(view: View, source: str, command: str) -> None:
    if not view.scoring(source).has_boards:
        raise UsageError(
            f"{command} needs an official ranking, and {source} publishes none: "
            f"try {hint('board BENCHMARK')}, or first read a source that has boards"
        )


class Contest(NamedTuple):
    """One board's active rows, best first. They load quickly, because their records are not loaded.

    Two rows have the same `entrant` if they are by the same person.
    """

    benchmark: FoundBenchmark
    partition: int
    id: BoardId
    rows: list[Placing]

    @property
    def spot(self) -> Spot:
        return Spot(self.benchmark.source, *self.id)

    def rank_of(self, row: Placing | None) -> int | None:
        return active_rank(row.rank, self.rows) if row else None

    def row_among(self, keys: set[str]) -> Placing | None:
        return next((row for row in self.rows if row.key in keys), None)


def _by_person(view: View, source: str, rows: list[Placing]) -> list[Placing]:
    if is_all_numbered(view, source):
        return rows
    people = people_of(view, (row.key for row in rows))
    return [row._replace(entrant=people[row.key].identity) for row in rows]


def contests_of(view: View, targets: Iterable[FoundBenchmark]) -> list[Contest]:
    """Load the benchmarks' boards for every GPU and stack, in the order of the benchmarks."""
    owners = {(partition, target.id): target for target in targets for partition in target.listed_partitions}
    order = {owner: position for position, owner in enumerate(owners)}
    found = boards.placings(view.store, {partition for partition, _ in owners}, view.upto)
    contests = [
        Contest(target, partition, id_, _by_person(view, target.source, rows))
        for (partition, id_), rows in found.items()
        if (target := owners.get((partition, id_.benchmark_id)))
    ]
    return sorted(contests, key=lambda contest: order[contest.partition, contest.id.benchmark_id])


def on_one_stack(
    view: View, contests: list[Contest], where: Where, subject: str, *, every_card: bool = True
) -> tuple[Chosen, list[Contest]]:
    """Keep the boards of one stack, because scores from two stacks must never be mixed.

    If no stack was asked for, a collection whose boards name none is kept too, since it has nothing to be mixed with.
    """
    chosen = where.choose(view, {contest.spot for contest in contests}, subject, every_card=every_card)
    if where.stack is None:
        stacked = {name for contest in contests if contest.id.stack for name in contest.benchmark.collections}
        unstacked = (c for c in contests if c.benchmark.collections and stacked.isdisjoint(c.benchmark.collections))
        chosen = chosen.including(contest.spot for contest in unstacked)
    chosen = chosen.with_results_at(contest.spot for contest in contests if contest.rows)
    return chosen, [contest for contest in contests if contest.spot in chosen]


def on_one_gpu(view: View, contests: list[Contest], where: Where, subject: str) -> tuple[Chosen, list[Contest]]:
    """Keep the boards of one stack and one GPU, and ask for --gpu if there is a choice."""
    chosen, contests = on_one_stack(view, contests, where, subject, every_card=False)
    return chosen.with_one_gpu(subject), contests
