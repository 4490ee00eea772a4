"""GPU MODE's boards and results as manifests.

A case's `externalId` is its index and then its other values in key order, separated by spaces.
"""

from dataclasses import dataclass
from typing import TypedDict

from adapters.common.contract import Normalised
from adapters.common.kernels import kebab
from adapters.common.results import kernel_result
from adapters.common.scoring import present
from adapters.gpumode import SOURCE
from manifests import kernel
from manifests.canonical import Json, canonical
from manifests.record import Record
from manifests.spec import SourceNative

_CORRECTNESS = kernel.Correctness(comparator="kernelbot_eval")
_STATISTICS = {"geom": "geomean", "mean": "mean", "last": "mean", None: "unspecified"}
_B200 = ("nvidia", "NVIDIA B200", "sm_100")
_RUNNERS = {
    "B200": _B200,
    "B200_Nebius": _B200,
    "NVIDIA": _B200,
    "H100": ("nvidia", "NVIDIA H100", "sm_90"),
    "A100": ("nvidia", "NVIDIA A100", "sm_80"),
    "L4": ("nvidia", "NVIDIA L4", "sm_89"),
    "T4": ("nvidia", "NVIDIA T4", "sm_75"),
    "MI300": ("amd", "AMD Instinct MI300X", "gfx942"),
    "MI355X": ("amd", "AMD Instinct MI355X", "gfx950"),
}
_OTHER_VENDORS = {"MI300x8": "amd", "MI250": "amd", "L4x4": "nvidia"}
"""The real vendors of the runners whose manifests say `unknown`."""


class Problem(TypedDict):
    """The digests and the statistic that all results on one set of cases share."""

    operation: str
    suite: str
    protocol: str
    statistic: str


@dataclass
class Result:
    runner: str
    submission_id: int
    score: float
    observed_at: str
    name: str | None
    user_id: str | None
    reply: str
    rank: int | None = None
    file_name: str | None = None
    in_trend: bool = False


def key_of(board: str, runner: str, submission_id: int) -> str:
    return f"{SOURCE}/{board}/{runner}/{submission_id}"


def integers_of(case: Json) -> dict[str, int]:
    return {name.lower(): value for name, value in case.items() if type(value) is int}


def timed_cases(cases: list[Json], ranking_by: str | None) -> list[tuple[int, Json]]:
    """Return the cases that count towards the score, each with its index among all the board's cases."""
    numbered = list(enumerate(cases))
    return numbered[-1:] if ranking_by == "last" else numbered


def _case_id(index: int, case: Json) -> str:
    others = (case[name] for name in sorted(case) if type(case[name]) is not int)
    return " ".join([str(index), *(value if isinstance(value, str) else canonical(value).decode() for value in others)])


def problem_from_cases(board: str, cases: list[Json], ranking_by: str | None, out: Normalised) -> Problem:
    slug, statistic, opaque = kebab(f"gpumode-{board}"), _STATISTICS[ranking_by], kernel.Scalar(dtype="opaque")
    operation = kernel.OperationSpec(
        family="uncategorized",
        axes={name: kernel.Axis(role="variable") for case in cases for name in integers_of(case)},
        inputs=[kernel.Argument(name="data", scalar=opaque)],
        outputs=[kernel.Argument(name="out", scalar=opaque)],
        semantics=kernel.Semantics(expression=f"gpumode:{board}"),
    ).seal(name=slug, title=board)
    suite = kernel.WorkloadSuite(
        operation_spec_digest=out.keep(operation),
        cases=[
            kernel.SuiteCase(external_id=_case_id(index, case), axes=integers_of(case))
            for index, case in timed_cases(cases, ranking_by)
        ],
        correctness=_CORRECTNESS,
        aggregation=kernel.Aggregation(metric="score", statistic=statistic),
    ).seal(name=f"{slug}-suite", title=f"{board} cases")
    protocol = kernel.BenchmarkProtocol(
        harness=kernel.Harness(name="kernelbot"), measurement=kernel.Method(primary_statistic=statistic)
    ).seal(name=f"kernelbot-{statistic}", title=f"KernelBot, {statistic}")
    return Problem(operation=operation.digest, suite=out.keep(suite), protocol=out.keep(protocol), statistic=statistic)


def record_from_result(result: Result, board: str, board_id: str, problem: Problem, out: Normalised) -> Record:
    runner, number, statistic = result.runner, result.submission_id, problem["statistic"]
    vendor, product, architecture = _RUNNERS.get(runner, ("unknown", runner, "unknown"))
    environment = kernel.ExecutionEnvironment(
        hardware=kernel.Hardware(
            vendor=vendor, product=product, architecture=architecture, form_factor=f"runner:{runner}"
        ),
        software=kernel.Software(),
    ).seal(name=kebab(f"gpumode-{runner}"), title=f"GPU MODE runner {runner}")
    implementation = kernel.ImplementationRevision(
        project_revision=kernel.ProjectRevision(version=f"submission-{number}"),
        operation=kernel.OperationLink(spec_digest=problem["operation"]),
        callable=kernel.EntryPoint(language="python"),
        support=kernel.Support(hardware_architectures=[architecture], products_tested=[product], dtypes=["opaque"]),
        licensing=kernel.Licensing(),
    ).seal(name=f"gpumode-submission-{number}")
    external_id, metrics = f"submission/{number}", {"leaderboard_score_s": result.score}
    return kernel_result(
        out,
        key_of(board, runner, number),
        benchmark=board,
        value=result.score,
        observed_at=result.observed_at,
        unit="s",
        metric="score",
        statistic=statistic,
        gpu=runner,
        operation=problem["operation"],
        workload=problem["suite"],
        implementation=implementation,
        protocol=problem["protocol"],
        environment=environment,
        correctness=_CORRECTNESS,
        native=SourceNative(source="gpumode-kernelbot", benchmark=board, external_id=external_id, metrics={**metrics}),
        external_id=external_id,
        benchmark_id=board_id,
        author_id=result.user_id,
        author_name=result.name,
        fields={"score": result.score, "submission_time": result.observed_at},
        metadata={"name": kebab(f"gpumode-{board}-{runner}-{number}"), "title": f"{board} · {runner}"},
        details=present(file_name=result.file_name, vendor=_OTHER_VENDORS.get(runner)),
        reply=result.reply,
    )
