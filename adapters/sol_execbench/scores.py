"""What SOL-ExecBench's scores mean."""

import statistics
from collections.abc import Sequence
from typing import Any

from adapters.scoring import Estimate, Metric, Scoring
from manifests.board import Case
from manifests.canonical import Json


def case_score(latency: float, baseline: float, bound: float) -> float:
    """0.5 at the baseline and 1 at the bound, or faster."""
    if latency <= bound:
        return 1.0
    room = max(baseline - bound, 0)
    return room / ((latency - bound) + room)


def estimate(cases: Sequence[Case], latencies_ms: Sequence[float]) -> Estimate:
    scores = []
    for case, latency in zip(cases, latencies_ms, strict=True):
        if case.baseline_ms is None or case.bound_ms is None:
            raise ValueError("the source publishes no baseline and bound for it")
        scores.append(case_score(latency, case.baseline_ms, case.bound_ms))
    gains = [(1 - score) / len(scores) for score in scores]
    return Estimate(statistics.fmean(scores), statistics.geometric_mean(latencies_ms), scores, gains)


def read_trace(line: Json) -> Json | None:
    def part(value: object, name: str) -> Any:
        return (
            next((child for key, child in value.items() if key.lower() == name), None)
            if isinstance(value, dict)
            else None
        )

    workload, evaluation = part(line, "workload"), part(line, "evaluation")
    if not isinstance(workload, dict) or "evaluation" not in map(str.lower, line):
        return line
    if evaluation is None:
        return None
    if (status := str(part(evaluation, "status") or "PASSED")).upper() != "PASSED":
        raise ValueError(f"that case ended as {status[:40]}, and only a correct kernel scores")
    return {"axes": part(workload, "axes"), "latency_ms": part(part(evaluation, "performance"), "latency_ms")}


def summarise(fields: Json) -> str:
    parts = []
    if "sol_score" in fields:
        parts.append(f"SOL {fields['sol_score']:.4f}")
    if "avg_speedup" in fields:
        parts.append(f"{fields['avg_speedup']:.2f}× baseline")
    if "fast_1_count" in fields and "fast_1_total" in fields:
        parts.append(f"{fields['fast_1_count']}/{fields['fast_1_total']} cases faster")
    return " · ".join(parts)


_SCORE = Metric("sol_score", "SOL score", higher_wins=True)

SCORING = Scoring(
    measure=Metric("latency_ns", "Latency", "ns"),
    score=_SCORE,
    columns=(_SCORE, Metric("latency_ms", "Latency", "ms"), Metric("avg_speedup", "Speed-up", "×", 2)),
    explanation="Boards rank by SOL score: 0.5 at the scoring baseline and 1 at the hardware's bound, averaged over "
    "the cases. Latency is the geometric mean over the cases, so its order can differ.",
    summarise=summarise,
    standing=lambda scores, kernels: sum(scores) / kernels,  # a kernel not entered counts 0
    estimate=estimate,
    read_trace=read_trace,
)
