"""`ingest standings`: users ranked over a collection, by the source's formula."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypedDict

from ingest.errors import UsageError, ambiguous
from ingest.questions.answers import Author, Place, Provenance, closing_lines, name_of, title
from ingest.questions.lookup import FoundBenchmark, in_collection, listed_benchmarks
from ingest.questions.ranks import Contest, authors_of, contests_of, on_one_stack
from ingest.questions.view import View
from ingest.questions.where import Where
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.words import count
from store.boards import Placing
from store.hints import hint


class StandingRow(TypedDict):
    """A user's place over a collection."""

    rank: int
    author: Author
    score: float
    entered: int
    wins: int


class Standings(Place, Provenance):
    """What `standings` prints."""

    source: str
    collection: str
    benchmarks: int
    rows: list[StandingRow]


Formula = Callable[[Sequence[float], int], float]


class Standing(NamedTuple):
    rank: int
    key: str
    """Of one of the user's records."""
    entrant: str
    score: float
    entered: int
    wins: int


def rank_entrants(boards: Iterable[Sequence[Placing]], size: int, formula: Formula) -> list[Standing]:
    """Pure. There is one board for each benchmark, and `size` benchmarks in the collection."""
    scores: dict[str, list[float]] = defaultdict(list)
    keys: dict[str, str] = {}
    wins: Counter[str] = Counter()
    for rows in boards:
        best = {entrant or key: (key, score) for _, key, entrant, score in reversed(rows)}
        for entrant, (key, score) in best.items():
            scores[entrant].append(score)
            keys[entrant] = key
        wins.update(row.entrant or row.key for row in rows[:1])
    totals = {entrant: formula(sorted(own), size) for entrant, own in scores.items()}
    order = sorted(totals, key=lambda entrant: (-totals[entrant], -wins[entrant], entrant))
    ranks = {totals[entrant]: rank for rank, entrant in reversed(list(enumerate(order, 1)))}
    return [Standing(ranks[totals[e]], keys[e], e, totals[e], len(scores[e]), wins[e]) for e in order]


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
        raise UsageError(f"{source} has no collections, so it has no standings: try {hint('board')}")
    name, targets = in_collection(listed_benchmarks(view, source), collection)
    if len(sources := sorted({target.source for target in targets})) > 1:
        raise ambiguous(name, sources, "choose with --source")
    formula = view.scoring(sources[0]).standing
    if formula is None:
        raise UsageError(f"{sources[0]} has no formula for standings: try {hint('board')}")
    return FoundCollection(sources[0], name, targets, formula)


def on_one_gpu(view: View, collection: FoundCollection, where: Where) -> tuple[Where, list[Contest]]:
    where, contests = on_one_stack(contests_of(view, collection.benchmarks), where, collection.name)
    if len(gpus := sorted({contest.id.gpu for contest in contests})) > 1:
        raise UsageError(f"{collection.name} has boards for {', '.join(gpus)}: choose with --gpu")
    return Where(gpus[0] if gpus else None, where.stack), contests


def standings(view: View, collection: FoundCollection, where: Where) -> Standings:
    where, contests = on_one_gpu(view, collection, where)
    ranked = rank_entrants((contest.rows for contest in contests), len(collection.benchmarks), collection.formula)
    authors = authors_of(view, (standing.key for standing in ranked))
    return {
        "source": collection.source,
        "collection": collection.name,
        "benchmarks": len(collection.benchmarks),
        **where.as_json(),
        "rows": [
            {"rank": s.rank, "author": authors[s.key], "score": s.score, "entered": s.entered, "wins": s.wins}
            for s in ranked
        ],
        **provenance_of(view, collection.source, collection.benchmarks),
    }


def standings_report(answer: Standings) -> list[Block]:
    lines = [
        [
            str(r["rank"]),
            name_of(r["author"]),
            r["author"]["id"] or "",
            f"{r['score']:.4f}",
            str(r["entered"]),
            str(r["wins"]),
        ]
        for r in answer["rows"]
    ]
    return [
        title(answer, f"{answer['collection']} standings", count(answer["benchmarks"], "benchmark")),
        table([">Rank", "Author", ">Id", ">Score", ">Entered", ">Wins"], lines) if lines else Paragraph("No entrants."),
        *closing_lines(answer),
    ]
