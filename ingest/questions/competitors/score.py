"""`ingest score`: what local timings would score."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypedDict

from adapters.common.scoring import Metric
from ingest.errors import IngestError, UsageError
from ingest.questions.answers import (
    Author,
    BenchmarkName,
    ChosenPlace,
    Provenance,
    closing_lines,
    name_of,
    scoring_in,
    title,
)
from ingest.questions.boards.workloads import CaseRow, case_rows, cases_of, cases_table
from ingest.questions.competitors.standings import find_collection
from ingest.questions.competitors.targets import Targets, passed_over_lines, targets_on
from ingest.questions.competitors.timings import Subject, latencies_from
from ingest.questions.doubts import Doubt, Doubted, with_doubts
from ingest.questions.lookup import FoundBenchmark, find_author, find_benchmark
from ingest.questions.people import Person, keys_of
from ingest.questions.ranks import contests_of, on_one_gpu, rank_of_score
from ingest.questions.view import View
from ingest.questions.where import Where
from ingest.render.blocks import Block, Details, Paragraph, table
from ingest.render.words import amount, duration, ordinal
from store.boards import Placing
from store.hints import hint


class ScoredCase(CaseRow):
    """A case with your timing, its score, and the most that it could still add. A failed one has no timing."""

    latency_ms: float | None
    score: float
    gain: float


class StandingEffect(TypedDict):
    """A user's place in a collection now, and with these timings submitted."""

    collection: str
    author: Author
    rank: int | None
    score: float
    new_rank: int
    new_score: float


class ScoreEstimate(BenchmarkName, ChosenPlace, Provenance):
    """What `score` prints."""

    estimate: bool
    file: str | None
    score: float
    latency_ms: float | None
    speedup: float | None
    cases_faster: int | None
    standings: list[StandingEffect]
    """The effect on the named user's standing in each of the benchmark's collections."""
    rank: int
    """Its rank on the source's board, which counts doubtful results too."""
    rank_without_doubtful: int
    entrants: int
    leader_score: float | None
    """The best score that has no doubt or, if all have one, the best of them."""
    leader_doubts: list[Doubt]
    doubtful: list[Doubted]
    """The better results that were passed over for it."""
    most_to_gain: ScoredCase | None
    matched_by: str
    rows: list[ScoredCase]


def _effects(view: View, target: FoundBenchmark, where: Where, user: Person, score: float) -> Iterator[StandingEffect]:
    keys = keys_of(view, user)
    for name in target.collections:
        collection = find_collection(view, name, target.source)
        _, contests = on_one_gpu(view, contests_of(view, collection.benchmarks), where, name)
        now = collection.rank(contest.rows for contest in contests)
        own = next((standing for standing in now if standing.key in keys), None)
        new_row = Placing(0, "", own.entrant if own else "\0", score)
        boards = [contest.rows for contest in contests if contest.benchmark.id != target.id]
        rows = [row for contest in contests if contest.benchmark.id == target.id for row in contest.rows]
        # The user's better result counts, whether that is the old one or the new.
        boards.append(sorted([*rows, new_row], key=lambda row: row.score, reverse=collection.metric.higher_wins))
        (then,) = (standing for standing in collection.rank(boards) if standing.entrant == new_row.entrant)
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
    benchmark: str,
    timings: Path | Sequence[float],
    source: str | None,
    where: Where,
    *,
    unit: str | None,
    column: str | None,
    user: str | None,
) -> ScoreEstimate:
    target = find_benchmark(view, benchmark, source)
    author = None if user is None else find_author(view, user, target.source)
    scoring = view.scoring(target.source)
    if scoring.formulas.estimate is None:
        raise UsageError(
            f"{target.source} has no formula that turns timings into a score: try {hint('board BENCHMARK')}"
        )
    cases = cases_of(view, target)
    if not cases:
        raise IngestError(f"the store has no cases for {target.name}: run {hint('sync')} first")
    chosen, contests = on_one_gpu(view, contests_of(view, [target]), where, target.name)
    subject = Subject(target.name, chosen.gpu or "")
    matched = latencies_from(timings, cases, scoring.formulas.read_trace, unit=unit, column=column, subject=subject)
    try:
        estimate = scoring.formulas.estimate(cases, matched.latencies_ms)
    except ValueError as error:
        raise IngestError(f"{target.name} can't be scored: {error}") from None
    rivals = [row.score for contest in contests for row in contest.rows]
    targets = targets_on(view, contests[0]) if contests else Targets([], {}, [])
    leader = next(iter(targets.rows), None)
    sound = (row.score for row in targets.rows if row.key not in targets.doubtful)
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
        **chosen.as_json(),
        "other_stacks": chosen.other_stacks,
        "estimate": True,
        "file": str(timings) if isinstance(timings, Path) else None,
        "score": estimate.score,
        "latency_ms": estimate.latency_ms,
        "speedup": estimate.speedup,
        "cases_faster": estimate.cases_faster,
        "rank": rank_of_score(estimate.score, rivals, scoring.ranks_by),
        "entrants": len(rivals),
        "rank_without_doubtful": rank_of_score(estimate.score, sound, scoring.ranks_by),
        "leader_score": leader.score if leader else None,
        "leader_doubts": targets.doubts_on(leader),
        "doubtful": [result.as_doubted() for result in targets.passed_over],
        "standings": list(_effects(view, target, chosen.exactly(), author, estimate.score)) if author else [],
        "most_to_gain": best if best["gain"] > 0 else None,
        "matched_by": matched.how,
        "rows": rows,
        **provenance,
    }


def _effect(effect: StandingEffect) -> str:
    now = f"{ordinal(effect['rank'])} with {effect['score']:.4f}" if effect["rank"] else "not entered"
    return f"{now} → {ordinal(effect['new_rank'])} with {effect['new_score']:.4f}"


def _figures(answer: ScoreEstimate, metric: Metric) -> dict[str, str]:
    best, without = answer["most_to_gain"], answer["rank_without_doubtful"]
    aside = f" ({without} without the doubtful results)" if without != answer["rank"] else ""
    return {
        metric.label: amount(metric, answer["score"]),
        "Latency": duration(answer["latency_ms"], "ms"),
        "Speed-up": f"{answer['speedup']:.2f}×" if answer["speedup"] else "",
        "Cases faster": "" if answer["cases_faster"] is None else f"{answer['cases_faster']}/{len(answer['rows'])}",
        "Would rank": f"{answer['rank']} of {answer['entrants'] + 1}{aside}",
        "The leader": with_doubts(amount(metric, answer["leader_score"]), answer["leader_doubts"]),
        **{f"{name_of(each['author'])} in {each['collection']}": _effect(each) for each in answer["standings"]},
        "Most to gain": f"case {best['case']}, worth up to {best['gain']:+.4f}" if best else "",
    }


def score_report(answers: Sequence[ScoreEstimate]) -> list[Block]:
    """Lay out the estimate for one file, or those for several files side by side."""
    first = answers[0]
    metric = scoring_in(first, first["source"]).ranks_by
    figures = [_figures(answer, metric) for answer in answers]
    files = tuple(f">{answer['file']}" for answer in answers)

    def timings(case: int) -> list[str]:
        return [duration(answer["rows"][case - 1]["latency_ms"], "ms") or "failed" for answer in answers]

    if len(answers) == 1:
        summary: Block = Details([(label, value) for label, value in figures[0].items() if value])
        cases = cases_table(
            first["rows"],
            (">Yours", ">Score", ">To gain"),
            lambda row: [*timings(row["case"]), amount(metric, row["score"]), f"{row['gain']:.4f}"],
        )
    else:
        summary = table(["", *files], [[label, *(each[label] for each in figures)] for label in figures[0]])
        cases = cases_table(first["rows"], files, lambda row: timings(row["case"]))
    shared = set.intersection(*(set(answer["warnings"]) for answer in answers))
    warnings = [text if text in shared else f"{a['file']}: {text}" for a in answers for text in a["warnings"]]
    closing = first.copy()
    closing["warnings"] = list(dict.fromkeys(warnings))
    note = Paragraph("This is an estimate: the source times on its own machines, with its own harness.", "quiet")
    heading, passed_over = (
        title(first, f"Estimate for {first['benchmark']}"),
        passed_over_lines(first["doubtful"], metric),
    )
    return [heading, summary, *passed_over, *cases, note, *closing_lines(closing)]
