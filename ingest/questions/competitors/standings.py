"""`ingest standings`: users ranked over a collection, by the source's formula."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, NotRequired, TypedDict

from adapters.common.boards import RelativeStanding
from adapters.common.scoring import Metric
from ingest.errors import UsageError, ambiguous
from ingest.questions.answers import Author, ChosenPlace, Provenance, closing_lines, name_of, scoring_in, title
from ingest.questions.competitors.targets import doubtful_rows
from ingest.questions.doubts import Doubted, doubts_in_words
from ingest.questions.lookup import FoundBenchmark, in_collection, listed_benchmarks, provenance_of
from ingest.questions.people import authors_of
from ingest.questions.ranks import Contest, Formula, Standing, contests_of, on_one_gpu, rank_entrants
from ingest.questions.view import View
from ingest.questions.where import Where
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.words import count, joined
from store.boards import Placing
from store.hints import hint


class StandingRow(TypedDict):
    """A user's place over a collection."""

    rank: int
    author: Author
    score: float
    entered: int
    wins: int
    doubtful: list[Doubted]
    """Those of their results that have a doubt. They count, as they do at the source."""


class Relative(TypedDict):
    """The part of an answer which says that its scores are measured against each board's leader."""

    relative_score: NotRequired[str]
    """What the source calls such a score. It is absent where standings are made from the board scores alone."""


class Standings(ChosenPlace, Provenance, Relative):
    """What `standings` prints."""

    source: str
    collection: str
    benchmarks: int
    doubtful_results: int
    """How many doubtful results the standings rest on."""
    rows: list[StandingRow]


class FoundCollection(NamedTuple):
    """A collection of benchmarks, with its source's formula for standings and the metric that they rank by."""

    source: str
    name: str
    benchmarks: list[FoundBenchmark]
    formula: Formula
    metric: Metric

    def rank(self, boards: Iterable[Sequence[Placing]]) -> list[Standing]:
        return rank_entrants(boards, len(self.benchmarks), self.formula, self.metric)

    def relative(self) -> Relative:
        return {"relative_score": self.formula.label} if isinstance(self.formula, RelativeStanding) else {}


def find_collection(view: View, collection: str, source: str | None = None) -> FoundCollection:
    if source and view.scoring(source).formulas.standing is None:
        view.check_source(source)
        raise UsageError(f"{source} has no collections, so it has no standings: try {hint('board BENCHMARK')}")
    name, targets = in_collection(listed_benchmarks(view, source), collection)
    if len(sources := sorted({target.source for target in targets})) > 1:
        raise ambiguous(name, sources, "choose with --source")
    formula = view.scoring(sources[0]).formulas.standing
    if formula is None:
        raise UsageError(f"{sources[0]} has no formula for standings: try {hint('board BENCHMARK')}")
    return FoundCollection(sources[0], name, targets, formula, view.scoring(sources[0]).ranks_by)


def standings(view: View, collection: str, source: str | None, where: Where, top: int | None) -> Standings:
    answer = standings_of(view, find_collection(view, collection, source), where)
    answer["rows"] = [row for row in answer["rows"] if top is None or row["rank"] <= top]
    return answer


def doubtful_by_entrant(view: View, contests: Iterable[Contest]) -> dict[str, list[Doubted]]:
    found = defaultdict(list)
    for contest in contests:
        if doubtful := doubtful_rows(view, contest):
            for row in (row for row in contest.rows if row.key in doubtful):
                found[row.entrant or row.key].append(doubtful[row.key].as_doubted())
    return dict(found)


def standings_of(view: View, collection: FoundCollection, where: Where) -> Standings:
    chosen, contests = on_one_gpu(view, contests_of(view, collection.benchmarks), where, collection.name)
    ranked = collection.rank(contest.rows for contest in contests)
    authors = authors_of(view, (standing.key for standing in ranked))
    doubtful = doubtful_by_entrant(view, contests)
    return {
        "source": collection.source,
        "collection": collection.name,
        "benchmarks": len(collection.benchmarks),
        **chosen.as_json(),
        "other_stacks": chosen.other_stacks,
        **collection.relative(),
        "doubtful_results": sum(map(len, doubtful.values())),
        "rows": [
            {
                "rank": s.rank,
                "author": authors[s.key],
                "score": s.score,
                "entered": s.entered,
                "wins": s.wins,
                "doubtful": doubtful.get(s.entrant, []),
            }
            for s in ranked
        ],
        **provenance_of(view, collection.source, collection.benchmarks),
    }


def doubtful_in_words(results: Sequence[Doubted]) -> str:
    """Say how many of a user's results are doubtful, and why."""
    doubts = {doubt["code"]: doubt for each in results for doubt in each["doubts"]}
    return joined(len(results), doubts_in_words(doubts.values()), by=" ")


def doubtful_in_standings(number: int) -> str:
    return f"These standings include {count(number, 'doubtful result')}, as the source's do." if number else ""


def standings_report(answer: Standings) -> list[Block]:
    lines = [
        [
            str(r["rank"]),
            name_of(r["author"]),
            "" if r["author"]["id"] == r["author"]["name"] else r["author"]["id"] or "",
            f"{r['score']:.4f}",
            str(r["entered"]),
            str(r["wins"]),
            doubtful_in_words(r["doubtful"]),
        ]
        for r in answer["rows"]
    ]
    doubtful = doubtful_in_standings(answer["doubtful_results"])
    who, score = scoring_in(answer, answer["source"]).author_label, answer.get("relative_score", "Score")
    headers = [">Rank", who, ">Id", f">{score}", ">Entered", ">Wins", "Notes"]
    return [
        title(answer, f"{answer['collection']} standings", count(answer["benchmarks"], "benchmark")),
        table(headers, lines, ["Id"]) if lines else Paragraph("No entrants."),
        *([Paragraph(doubtful, "warning")] if doubtful else []),
        *closing_lines(answer),
    ]
