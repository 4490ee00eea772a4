"""What SOL-ExecBench's scores mean."""

import math
import statistics
from collections.abc import Sequence
from typing import Any

from adapters.common.scoring import Estimate, Formulas, Metric, Scoring
from manifests.board import Case
from manifests.canonical import Json


def case_score(latency: float, baseline: float, bound: float) -> float:
    """Score one case: 0.5 at the baseline, and 1 at the bound or faster."""
    if latency <= bound:
        return 1.0
    room = max(baseline - bound, 0)
    return room / ((latency - bound) + room)


def estimate(cases: Sequence[Case], latencies_ms: Sequence[float]) -> Estimate:
    scores = []
    for case, taken in zip(cases, latencies_ms, strict=True):
        if case.baseline_ms is None or case.bound_ms is None:
            raise ValueError("the source publishes no baseline and bound for it")
        scores.append(case_score(taken, case.baseline_ms, case.bound_ms))
    gains = [(1 - score) / len(scores) for score in scores]
    passed = [(case.baseline_ms or 0, t) for case, t in zip(cases, latencies_ms, strict=True) if t != math.inf]
    latency = speedup = None
    if passed:
        latency = statistics.geometric_mean(t for _, t in passed)
        speedup = statistics.geometric_mean(b / t for b, t in passed) if min(passed)[0] > 0 else None
    return Estimate(statistics.fmean(scores), latency, scores, gains, speedup, sum(t < b for b, t in passed))


def latency_to_score(cases: Sequence[Case], latency_ms: float, score: float, wanted: float) -> float | None:
    """Estimate the latency that would raise a result's score from `score` to `wanted`, or return None.

    The source shows no timings by case, so this assumes that the result has the same score in every case.
    """
    anchors = [(case.bound_ms or 0, case.baseline_ms or 0) for case in cases]
    if not anchors or not 0 < score <= wanted <= 1 or min(anchors)[0] <= 0:
        return None
    own, needed = 1 / score - 1, 1 / wanted - 1
    logs = [math.log((s + (b - s) * needed) / (s + (b - s) * own)) for s, b in anchors if b > s]
    return latency_ms * math.exp(sum(logs) / len(anchors))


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
    return {
        "axes": part(workload, "axes"),
        "latency_ms": part(part(evaluation, "performance"), "latency_ms"),
        "status": part(evaluation, "status"),
        "definition": part(line, "definition"),
        "hardware": part(part(evaluation, "environment"), "hardware"),
    }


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
    statistic="geometric mean over the cases",
    summarise=summarise,
    formulas=Formulas(
        standing=lambda scores, kernels: sum(scores) / kernels,  # a kernel not entered counts 0
        estimate=estimate,
        latency_to_score=latency_to_score,
        latency_field="latency_ms",
        submitted_field="submitted_at",
        read_trace=read_trace,
    ),
)
