"""Mapping a reading to its key, its manifests and its record."""

from functools import lru_cache

from adapters.common.contract import Normalised
from adapters.common.kernels import kebab
from adapters.common.results import NOT_ASSERTED, plain_environment, plain_implementation, plain_operation
from adapters.common.row_cache import adds_by_row
from adapters.declared.readings import Case, Reading
from manifests import kernel
from manifests.canonical import Manifest, digest_of
from manifests.facts import usable
from manifests.instants import UNDATED
from manifests.record import Record
from manifests.spec import Measurement, SourceNative

_STATISTIC = "reported"
"""A table doesn't say whether its figure is a mean, a median or a single run."""
_UNIT_DIGITS = 4


def case_key(source: str, case: Case) -> str:
    """Return the start of a key, which is all of it but for the unit: a cell such as `OOM` has none."""
    return f"{source}/{kebab(case.benchmark) or 'benchmark'}/{digest_of(list(case))[7:23]}"


def without_unit(key: str) -> str:
    return key[:-_UNIT_DIGITS]


@lru_cache(256)
def _unit_mark(unit: str) -> str:
    return digest_of(unit)[-_UNIT_DIGITS:]


@lru_cache(1024)
def _operation(source: str, benchmark: str, axes: tuple[str, ...]) -> Manifest:
    return plain_operation(source, benchmark, axes).seal(name=kebab(f"{source}-{benchmark}"))


@lru_cache(1024)
def _implementation(source: str, who: str, operation: str) -> Manifest:
    return plain_implementation(who, operation).seal(name=kebab(f"{source}-{who}"))


@lru_cache(256)
def _protocol(source: str, mode: str) -> Manifest:
    return kernel.BenchmarkProtocol(
        harness=kernel.Harness(name=source),
        measurement=kernel.Method(primary_statistic=_STATISTIC),
        comparability=kernel.Comparability(family=source, notes=f"Mode: {mode}") if mode else None,
    ).seal(name=kebab(f"{source}-{mode}"))


@lru_cache(256)
def _environment(gpu: str) -> Manifest:
    return plain_environment(gpu).seal(name=kebab(gpu) or "unknown")


@lru_cache(1024)
def _setting(source: str, case: Case, metric: str) -> tuple[Manifest, Manifest, Manifest, Manifest, str]:
    """Return the operation, workload, protocol, environment and comparison key that all who measure a case share."""
    operation = _operation(source, case.benchmark, tuple(name for name, _ in case.sizes))
    workload = kernel.WorkloadCase(
        operation_spec_digest=operation.digest,
        axes=dict(case.sizes),
        tensors={"in": kernel.Tensor(shape=[], dtype=case.dtype)} if case.dtype else {},
        correctness=NOT_ASSERTED,
    ).seal(name=operation.metadata["name"])
    protocol, environment = _protocol(source, case.mode), _environment(case.gpu)
    key = kernel.comparison_key(
        operation=operation.digest,
        workload=workload.digest,
        protocol=protocol.digest,
        environment=environment.digest,
        correctness=NOT_ASSERTED,
        metric=metric,
    )
    return operation, workload, protocol, environment, key


@adds_by_row
def add_result(out: Normalised, source: str, reading: Reading, path: str, *, is_entrant: bool) -> None:
    case, unit = reading.case, reading.unit
    key = case_key(source, case) + _unit_mark(unit.stored)
    external_id = key.partition("/")[2]
    *shared, comparison_key = _setting(source, case._replace(who=""), f"{unit.metric}:{_STATISTIC}:{unit.stored}")
    operation, workload, protocol, environment = map(out.keep, shared)
    run = kernel.BenchmarkRun(
        implementation_digest=out.keep(_implementation(source, case.who, operation)),
        workload_digest=workload,
        protocol_digest=protocol,
        environment_digest=environment,
        status="passed",
        measurements=[
            Measurement(metric=unit.metric, unit=unit.stored or "1", statistic=_STATISTIC, value=reading.value)
        ],
        source_native=SourceNative(source=source, benchmark=case.benchmark, external_id=external_id),
        observed_at=reading.date or UNDATED,
    )
    facts = {"implementation": None if is_entrant else case.who, "mode": case.mode, **dict(reading.facts)}
    record = Record(
        key=key,
        external_id=external_id,
        benchmark=case.benchmark,
        benchmark_id=case.benchmark,
        digest=out.keep(run.seal()),
        comparison_key=comparison_key,
        observed_at=run.observed_at,
        value=reading.value,
        unit=unit.stored,
        higher_wins=reading.higher_wins,
        author_id=case.who if is_entrant else None,
        author_name=case.who,
        gpu=case.gpu,
        fields={"value": reading.value},
        flags=["zero-time"] if unit.metric == "latency" and not reading.value else [],
        details={"axes": dict(case.sizes)} if case.sizes else {},
        facts=usable({name: fact for name, fact in facts.items() if fact}),
        reply=path,
    )
    out.records.append(record)
