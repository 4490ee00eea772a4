"""SOL-ExecBench's definitions and results as KernelIndex's manifests."""

import hashlib
import statistics
from dataclasses import dataclass
from typing import TypedDict

import orjson

from adapters.common.contract import Normalised
from adapters.common.kernels import hardware, kebab, nanoseconds
from adapters.sol_execbench.api import COLLECTIONS, METRICS, Definition, collections_of
from manifests import kernel
from manifests.board import Benchmark, Case
from manifests.canonical import Json
from manifests.instants import instant
from manifests.record import Record
from manifests.spec import SourceNative

UNKNOWN_STACK = "unknown"

_CORRECTNESS = kernel.Correctness(
    comparator="sol_execbench_eval",
    description="Correctness must pass on every case in the SOL evaluation stack.",
)
_COMPARABILITY = kernel.Comparability(
    family="sol_execbench_leaderboard",
    notes="Suite-mean latency and SOL-Score as published by the SOL-ExecBench leaderboard. "
    "Comparable only within one definition, GPU type, and evaluation stack version.",
)
_UNKNOWN_LANGUAGE = kernel.EntryPoint(language="unknown")
_NO_LICENCE = kernel.Licensing()
_DIGITS_BEFORE_LETTERS = str.maketrans("_", "\0")


class Problem(TypedDict):
    """The digests and facts of one version of a definition, which its results refer to."""

    name: str
    operation: str
    suite: str
    dtypes: list[str]
    bounds: str
    bound_ms: float | None


@dataclass(slots=True)
class Result:
    """The facts of one result, from the window or from a board."""

    key: str
    submission_id: int
    parent_id: int | None
    """The id of the collection upload that it was part of."""
    user_id: str
    gpu: str
    stack: str
    fields: Json
    definition: str
    windowed: bool
    """True if the window has ever shown it, and false if only a board has."""
    reply: str | None

    @classmethod
    def of(cls, record: Record) -> "Result":
        memory = record.memory
        return cls(
            record.key,
            memory["id"],
            memory["parent"],
            record.author_id or "",
            record.gpu,
            record.stack,
            record.fields,
            memory["definition"],
            memory["windowed"],
            record.reply,
        )


def _short_hash(value: object) -> str:
    return hashlib.sha256(orjson.dumps(value)).hexdigest()[:12]


def definition_id(definition: Definition) -> str:
    """Hash a definition as the source gave it, so that the id survives a fix to our mapping."""
    operands = [
        [(name, operand.shape, operand.dtype) for name, operand in side.items()]
        for side in (definition.inputs, definition.outputs)
    ]
    axes = sorted((name, axis.type, axis.value, axis.expression) for name, axis in definition.axes.items())
    cases = [sorted(case.axes.items()) for case in definition.workloads]
    return _short_hash([definition.name, _family(definition), axes, operands, cases, _bounds(definition)])


def _bounds(definition: Definition) -> str:
    anchors = [(case.baseline_latency_ms, case.sol_ms) for case in definition.workloads]
    return _short_hash([anchors, bool(definition.sol_is_dummy)])


def _family(definition: Definition) -> str:
    tags = (tag for tag in definition.tags or [] if tag.lower() not in COLLECTIONS and not tag.startswith("model:"))
    return kebab(definition.op_type or next(tags, "")) or "uncategorized"


def case_id(axes: dict[str, int]) -> str:
    """Hash a case's axes as KernelIndex does, in localeCompare's order: `_`, digits, then letters of any case."""
    order = sorted(axes, key=lambda name: (name.lower().translate(_DIGITS_BEFORE_LETTERS), name.swapcase()))
    return _short_hash({name: axes[name] for name in order})


def problem_from_definition(definition: Definition, out: Normalised) -> Problem:
    slug = kebab(definition.name)
    operation = definition.operation(_family(definition)).seal(name=slug, title=definition.name)
    suite = kernel.WorkloadSuite(
        operation_spec_digest=out.keep(operation),
        cases=[
            kernel.SuiteCase(external_id=case_id(case.axes), axes={k.lower(): v for k, v in case.axes.items()})
            for case in definition.workloads
        ],
        correctness=_CORRECTNESS,
        aggregation=kernel.Aggregation(metric="latency", statistic="mean"),
    ).seal(name=f"{slug}-suite", title=f"{definition.name} workloads")
    bounds = [case.sol_ms or 0 for case in definition.workloads]
    has_bound = bool(bounds) and min(bounds) > 0 and not definition.sol_is_dummy
    return Problem(
        name=definition.name,
        operation=operation.digest,
        suite=out.keep(suite),
        dtypes=definition.input_dtypes(),
        bounds=_bounds(definition),
        bound_ms=statistics.geometric_mean(bounds) if has_bound else None,
    )


def benchmark_from_definition(definition: Definition) -> Benchmark:
    cases = [
        Case(case.axes, case.baseline_latency_ms, None if definition.sol_is_dummy else case.sol_ms)
        for case in definition.workloads
    ]
    tags = definition.tags or []
    return Benchmark(str(definition.id), definition.name, collections_of(tags), cases, tags)


class Setting:
    """The manifests that all results on one definition, GPU and stack share."""

    def __init__(self, problem: Problem, gpu: str, stack: str, out: Normalised) -> None:
        machine = hardware(gpu)
        protocol = kernel.BenchmarkProtocol(
            harness=kernel.Harness(name="SOL-ExecBench evaluation stack", version=stack),
            measurement=kernel.Method(primary_statistic="mean"),
            correctness=kernel.Correctness(
                reference="definition reference implementation", comparator="sol_execbench_eval"
            ),
            comparability=_COMPARABILITY,
        ).seal(name=kebab(f"sol-execbench-leaderboard-{stack}"), title=f"SOL-ExecBench evaluation stack {stack}")
        environment = kernel.ExecutionEnvironment(
            hardware=machine, software=kernel.Software(libraries={"evaluation_stack": stack})
        ).seal(name=kebab(f"sol-execbench-{gpu}-{stack}"), title=f"SOL-ExecBench {machine.product}, stack {stack}")
        self.problem, self.out = problem, out
        self.protocol, self.environment = out.keep(protocol), out.keep(environment)
        self.operation = kernel.OperationLink(spec_digest=problem["operation"])
        self.support = kernel.Support(
            hardware_architectures=[machine.architecture], products_tested=[machine.product], dtypes=problem["dtypes"]
        )
        self.comparison_key = kernel.comparison_key(
            operation=problem["operation"],
            workload=problem["suite"],
            protocol=self.protocol,
            environment=self.environment,
            correctness=_CORRECTNESS,
        )

    def record_from_result(self, result: Result, kernel_id: str) -> Record:
        """Build a result's record and manifests. Raise ValueError if its values don't fit a manifest."""
        fields, problem, number = result.fields, self.problem, result.submission_id
        observed = fields.get("finished_at") or fields.get("submitted_at")
        if not observed:
            raise ValueError("neither finished_at nor submitted_at is given")
        observed_at, latency = instant(observed), nanoseconds(fields["latency_ms"])
        name = f"sol-submission-{number}"
        implementation = kernel.ImplementationRevision(
            project_revision=kernel.ProjectRevision(version=f"submission-{number}"),
            operation=self.operation,
            callable=_UNKNOWN_LANGUAGE,
            support=self.support,
            licensing=_NO_LICENCE,
        ).seal(name=name)
        run = kernel.BenchmarkRun(
            implementation_digest=implementation.digest,
            workload_digest=problem["suite"],
            protocol_digest=self.protocol,
            environment_digest=self.environment,
            status="passed",
            timing=kernel.Timing(latency_ns=kernel.Latency(mean=latency)),
            source_native=SourceNative(
                source="sol-execbench",
                benchmark=problem["name"],
                external_id=str(number),
                metrics={metric: fields[metric] for metric in METRICS if metric in fields},
            ),
            observed_at=observed_at,
        ).seal()
        self.out.keep(implementation)
        metadata: Json = {"name": name, "title": f"{problem['name']} · {result.gpu}"}
        if "worker_id" in fields:
            metadata["labels"] = {"worker": fields["worker_id"]}
        first_id = int(result.key.split("/")[2].partition("@")[0])
        return Record(
            key=result.key,
            external_id=f"submission/{first_id}",
            benchmark=problem["name"],
            benchmark_id=kernel_id,
            digest=self.out.keep(run),
            comparison_key=self.comparison_key,
            observed_at=observed_at,
            value=latency,
            author_id=result.user_id,
            gpu=result.gpu,
            stack=result.stack,
            fields=fields,
            metadata=metadata,
            flags=["below-sol-bound"] if fields["latency_ms"] < (problem["bound_ms"] or 0) else [],
            aliases=[f"submission/{other}" for other in (number, result.parent_id) if other not in (None, first_id)],
            memory={
                "id": number,
                "parent": result.parent_id,
                "definition": result.definition,
                "windowed": result.windowed,
            },
            reply=result.reply,
        )
