"""What local timings would score."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from ingest.answers.about_rankings import ScoredCase, ScoreEstimate, StandingEffect
from ingest.errors import IngestError, UsageError
from ingest.questions.boards.benchmarks import case_rows, cases_of
from ingest.questions.competitors.standings import find_collection, on_one_gpu, rank_entrants
from ingest.questions.competitors.timings import latencies_from
from ingest.questions.competitors.timings.labels import Subject
from ingest.questions.lookup import FoundAuthor, FoundBenchmark
from ingest.questions.ranks import contests_of, keys_of, on_one_stack
from ingest.questions.view import View
from ingest.questions.where import Where
from store.boards import Placing


def _effects(
    view: View, target: FoundBenchmark, where: Where, user: FoundAuthor, score: float
) -> Iterator[StandingEffect]:
    keys = keys_of(view, user)
    for name in target.collections:
        collection = find_collection(view, name, target.source)
        contests, size = on_one_gpu(view, collection, where)[1], len(collection.benchmarks)
        now = rank_entrants((contest.rows for contest in contests), size, collection.formula)
        own = next((standing for standing in now if standing.key in keys), None)
        best = Placing(0, "", own.entrant if own else "\0", score)
        boards = [contest.rows for contest in contests if contest.benchmark.id != target.id]
        rows = [row for contest in contests if contest.benchmark.id == target.id for row in contest.rows]
        boards.append(sorted([*rows, best], key=lambda row: -row.score))  # a user's best counts, old or new
        (then,) = (s for s in rank_entrants(boards, size, collection.formula) if s.entrant == best.entrant)
        yield {
            "collection": name,
            "author": user.as_json(),
            "rank": own.rank if own else None,
            "score": own.score if own else 0,
            "new_rank": then.rank,
            "new_score": then.score,
        }


def score(
    view: View,
    target: FoundBenchmark,
    timings: Path | Sequence[float],
    where: Where,
    *,
    unit: str | None = None,
    column: str | None = None,
    user: FoundAuthor | None = None,
) -> ScoreEstimate:
    scoring = view.scoring(target.source)
    if scoring.estimate is None:
        raise UsageError(f"{target.source} has no formula that turns timings into a score: try `ingest board`")
    cases = cases_of(view, target)
    if not cases:
        raise IngestError(f"the store has no cases for {target.name}: run `ingest sync` first")
    where, contests = on_one_stack(contests_of(view, [target]), where, target.name)
    if len(contests) > 1:
        raise UsageError(f"{target.name} has boards for {', '.join(c.id.gpu for c in contests)}: choose with --gpu")
    where = Where(contests[0].id.gpu if contests else None, where.stack)
    subject = Subject(target.name, where.gpu or "")
    matched = latencies_from(timings, cases, scoring.read_trace, unit=unit, column=column, subject=subject)
    try:
        estimate = scoring.estimate(cases, matched.latencies_ms)
    except ValueError as error:
        raise IngestError(f"{target.name} can't be scored: {error}") from None
    rivals = [row.score for contest in contests for row in contest.rows]
    rows: list[ScoredCase] = [
        {**case, "latency_ms": None if latency == math.inf else latency, "score": case_score, "gain": gain}
        for case, latency, case_score, gain in zip(
            case_rows(cases), matched.latencies_ms, estimate.case_scores, estimate.case_gains, strict=True
        )
    ]
    best = max(rows, key=lambda row: row["gain"])
    provenance = view.provenance([target.source], target.partitions)
    provenance["warnings"] += matched.warnings
    return {
        **target.as_json(),
        **where.as_json(),
        "estimate": True,
        "file": str(timings) if isinstance(timings, Path) else None,
        "score": estimate.score,
        "latency_ms": estimate.latency_ms,
        "speedup": estimate.speedup,
        "cases_faster": estimate.cases_faster,
        "rank": 1 + sum(scoring.ranks_by.beats(rival, estimate.score) for rival in rivals),
        "entrants": len(rivals),
        "leader_score": rivals[0] if rivals else None,
        "standings": list(_effects(view, target, where, user, estimate.score)) if user else [],
        "most_to_gain": best if best["gain"] > 0 else None,
        "matched_by": matched.how,
        "rows": rows,
        **provenance,
    }
