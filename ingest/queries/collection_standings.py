"""Users over a collection, by the source's formula."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ingest.answers.about_rankings import StandingRow, Standings
from ingest.answers.common import Author, Provenance
from ingest.errors import UsageError, ambiguous
from ingest.queries.board_rankings import active_rows, chosen_boards
from ingest.queries.lookup import FoundBenchmark, in_collection, listed_benchmarks
from ingest.queries.view import View, author_of
from ingest.queries.where import Where

Formula = Callable[[Sequence[float], int], float]


class Placing(NamedTuple):
    """An active row of a board."""

    benchmark_id: str
    entrant: str
    author: Author
    score: float


@dataclass
class _Entrant:
    author: Author
    scores: dict[str, float] = field(default_factory=dict)
    wins: int = 0


def rank_entrants(placings: Iterable[Placing], size: int, formula: Formula) -> list[StandingRow]:
    """Pure. Each board's rows must come best first. `size` is the number of benchmarks in the collection."""
    entrants: dict[str, _Entrant] = {}
    won: set[str] = set()
    for placing in placings:
        entrant = entrants.setdefault(placing.entrant, _Entrant(placing.author))
        entrant.scores.setdefault(placing.benchmark_id, placing.score)
        entrant.wins += placing.benchmark_id not in won
        won.add(placing.benchmark_id)
    scored = [(formula(sorted(entrant.scores.values()), size), entrant) for entrant in entrants.values()]
    scored.sort(key=lambda pair: (-pair[0], -pair[1].wins))
    ranks = {score: rank for rank, (score, _) in reversed(list(enumerate(scored, 1)))}
    return [
        {"rank": ranks[score], "author": e.author, "score": score, "entered": len(e.scores), "wins": e.wins}
        for score, e in scored
    ]


def provenance_of(view: View, source: str, targets: Iterable[FoundBenchmark]) -> Provenance:
    return view.provenance([source], (part for target in targets for part in target.partitions))


class FoundCollection(NamedTuple):
    source: str
    name: str
    benchmarks: list[FoundBenchmark]
    formula: Formula


def find_collection(view: View, collection: str, source: str | None = None) -> FoundCollection:
    if source and view.scoring(source).standing is None:
        view.check_source(source)
        raise UsageError(f"{source} has no collections, so it has no standings: try `ingest board`")
    name, targets = in_collection(listed_benchmarks(view, source), collection)
    if len(sources := sorted({target.source for target in targets})) > 1:
        raise ambiguous(name, sources, "choose with --source")
    formula = view.scoring(sources[0]).standing
    if formula is None:
        raise UsageError(f"{sources[0]} has no formula for standings: try `ingest board`")
    return FoundCollection(sources[0], name, targets, formula)


def standings(view: View, collection: FoundCollection, where: Where) -> Standings:
    where, chosen = chosen_boards(view, collection.benchmarks, where, collection.name)
    if len(gpus := sorted({board.id.gpu for _, board in chosen})) > 1:
        raise UsageError(f"{collection.name} has boards for {', '.join(gpus)}: choose with --gpu")
    placings = (
        Placing(target.id, row.entrant or row.key, author_of(version.record), row.score)
        for target, board in chosen
        for row, version in active_rows(view, board)
    )
    return {
        "source": collection.source,
        "collection": collection.name,
        "benchmarks": len(collection.benchmarks),
        **Where(gpus[0] if gpus else None, where.stack).as_json(),
        "rows": rank_entrants(placings, len(collection.benchmarks), collection.formula),
        **provenance_of(view, collection.source, collection.benchmarks),
    }
