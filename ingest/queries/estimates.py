"""What local timings would score."""

from collections.abc import Sequence
from pathlib import Path

from ingest.answers.about_rankings import ScoredCase, ScoreEstimate
from ingest.errors import IngestError, UsageError
from ingest.queries.benchmark_list import case_rows, cases_of
from ingest.queries.board_rankings import active_rows, boards_of, places_of
from ingest.queries.lookup import FoundBenchmark
from ingest.queries.view import View
from ingest.queries.where import Where
from ingest.timings import latencies_from


def score(
    view: View,
    target: FoundBenchmark,
    timings: Path | Sequence[float],
    where: Where,
    *,
    unit: str | None = None,
    column: str | None = None,
) -> ScoreEstimate:
    scoring = view.scoring(target.source)
    if scoring.estimate is None:
        raise UsageError(f"{target.source} has no formula that turns timings into a score: try `ingest board`")
    cases = cases_of(view, target)
    if not cases:
        raise IngestError(f"the store has no cases for {target.name}: run `ingest sync` first")
    matched = latencies_from(timings, cases, scoring.read_trace, unit=unit, column=column)
    try:
        estimate = scoring.estimate(cases, matched.latencies_ms)
    except ValueError as error:
        raise IngestError(f"{target.name} can't be scored: {error}") from None
    every = boards_of(view, target)
    where = where.with_defaults(places_of(every), target.name)
    chosen = [board for board in every if where.has(board.id.gpu, board.id.stack)]
    if len(chosen) > 1:
        raise UsageError(f"{target.name} has boards for {', '.join(b.id.gpu for b in chosen)}: choose with --gpu")
    rivals = [row.score for board in chosen for row, _ in active_rows(view, board)]
    rows: list[ScoredCase] = [
        {**case, "latency_ms": latency, "score": case_score, "gain": gain}
        for case, latency, case_score, gain in zip(
            case_rows(cases), matched.latencies_ms, estimate.case_scores, estimate.case_gains, strict=True
        )
    ]
    best = max(range(len(rows)), key=estimate.case_gains.__getitem__)
    provenance = view.provenance([target.source], target.partitions)
    provenance["warnings"] += matched.warnings
    return {
        **target.as_json(),
        **Where(chosen[0].id.gpu if chosen else None, where.stack).as_json(),
        "estimate": True,
        "score": estimate.score,
        "latency_ms": estimate.latency_ms,
        "rank": 1 + sum(scoring.ranks_by.beats(rival, estimate.score) for rival in rivals),
        "entrants": len(rivals),
        "leader_score": rivals[0] if rivals else None,
        "most_to_gain": rows[best] if estimate.case_gains[best] > 0 else None,
        "matched_by": matched.how,
        "rows": rows,
        **provenance,
    }
