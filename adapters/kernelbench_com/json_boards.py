"""Reading the JSON board of one bench and GPU."""

from typing import Any

from adapters.common.contract import Normalised
from adapters.common.parsing import json_of
from adapters.common.scoring import present
from adapters.common.wire import Label, Required, RowGuard, Wire
from adapters.kernelbench_com.index import REJECTING
from adapters.kernelbench_com.mapping import Run, Setting, add_result
from manifests.board import BoardId
from manifests.canonical import SAFE_INTEGER, Json
from manifests.source import Reply

_SUMMARIES = frozenset(
    {"schema_version", "per_problem", "pass_count", "total_runs", "generated_from_summary", "benchmark_backfill"}
)
_SESSION_DETAILS = frozenset({
    "has_solution", "session_complete", "failure_reason", "retryable_infra_failure", "minimum_useful_output_tokens",
    "total_elapsed_seconds", "check_elapsed_seconds", "benchmark_elapsed_seconds", "benchmark_timeout_seconds",
    "check_exit_code", "benchmark_exit_code", "harness_exit_code", "output_tokens_per_second", "usage",
    "agent_cuda_disabled", "gpu_queue_mode", "gpu_lock_calls", "gpu_lock_wait_seconds_total",
    "gpu_lock_active_seconds_total",
})  # fmt: skip


class Hardware(Wire):
    name: Label
    sm: str | None = None
    ignored = frozenset({"vram_gb", "peak_bandwidth_gb_s"})


class BoardFile(Wire):
    hardware: Hardware
    environment: str | None = None
    problems: list[Label]
    models: list[Any]
    ignored = _SUMMARIES | {"bench"}


class ModelRow(Wire):
    """One model, by one route and at one effort, with its best run on each problem."""

    model: Label
    harness: str | None = None
    effort: str | None = None
    results: dict[Label, Any]
    ignored = _SUMMARIES | {"label"}


class Attempt(Wire):
    """Any cell. Only whether it passed is validated, so that a flaw in a failed run spoils no read."""

    correct: bool | None
    run_id: Any = None
    peak_fraction: Any = None
    annotation_verdict: Any = None
    invalid_reason: Any = None
    elapsed_seconds: Any = None
    output_tokens: Any = None
    ignored = _SUMMARIES | _SESSION_DETAILS


class Cell(Attempt):
    """A cell that passed and has a score."""

    run_id: Label
    peak_fraction: float
    annotation_verdict: str | None = None
    invalid_reason: str | None = None


def _costs(cell: Cell, out: Normalised) -> Json:
    """Return what the agent's session cost. A figure that can't be read is reported, and the result is kept."""
    costs = {}
    for name, value in present(elapsed_seconds=cell.elapsed_seconds, output_tokens=cell.output_tokens).items():
        if type(value) in (int, float) and 0 <= value <= SAFE_INTEGER:
            costs[name] = value
        else:
            out.report("unreadable-value", f"{name} is no usable number, so it was left out", cell.run_id)
    return costs


def _run(row: ModelRow, problem: str, raw: Any, out: Normalised) -> Run | None:
    """Read a cell. Return None, and count it, if it is no result."""
    attempt = Attempt.read(raw, out)
    if not attempt.correct:
        out.ignored["failed"] += 1
        return None
    if attempt.peak_fraction in (None, 0) and attempt.peak_fraction is not False:
        out.ignored["unscored"] += 1
        return None
    cell = Cell.model_validate(raw)
    verdict = cell.annotation_verdict or None
    fields = present(harness=row.harness or None, effort=row.effort or None, annotation_verdict=verdict)
    return Run(
        id=cell.run_id,
        problem=problem,
        model=row.model,
        score=cell.peak_fraction,
        fields=fields | _costs(cell, out),
        rejected_for=cell.invalid_reason or (verdict if verdict in REJECTING else None),
    )


def _is_placeholder(value: Any) -> bool:
    """Tell whether a file is that of a bench which has no runs yet. It need not describe any hardware."""
    return isinstance(value, dict) and value.get("models", value.get("runs")) == [] and not value.get("runs")


def read_board(reply: Reply, bench: str, gpu: str, out: Normalised) -> list[BoardId]:
    """Add a file's results to `out`, and return a board id for each problem that it lists."""
    with Required(reply):
        value = json_of(reply)
        if _is_placeholder(value):
            return []
        file = BoardFile.read(value, out)
    setting = Setting(bench, gpu, file.environment or "v1", file.hardware.name, file.hardware.sm or "unknown")
    added: set[str] = set()
    for number, raw_row in enumerate(file.models, 1):
        with RowGuard(out, f"{reply.path}, model {number}", raw_row):
            row = ModelRow.read(raw_row, out)
            for problem, raw in row.results.items():
                with RowGuard(out, f"{reply.path}, {row.model}, {problem}", raw):
                    if run := _run(row, problem, raw, out):
                        add_result(out, setting, run, added)
    return [BoardId(f"{bench}/{problem}", gpu, setting.stack) for problem in file.problems]
