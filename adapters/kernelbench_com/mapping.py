"""Building the record and manifests of one run, whichever kind of file it came from."""

import re
from dataclasses import dataclass

from adapters.common.contract import Normalised
from adapters.common.results import kernel_result
from adapters.kernelbench_com import MEGA
from adapters.kernelbench_com.scores import PEAK_FRACTION, SOURCE, SPEEDUP
from manifests import kernel
from manifests.canonical import Json
from manifests.instants import instant


@dataclass(frozen=True)
class Setting:
    """The bench and GPU on which a run was timed."""

    bench: str
    gpu: str
    stack: str
    product: str
    architecture: str = "unknown"


@dataclass(frozen=True, kw_only=True)
class Run:
    """An agent's session whose kernel passed the checks and was scored."""

    id: str
    problem: str
    model: str
    score: float
    fields: Json
    """The rest of what the file says. It stays out of the manifests, since much of it is filled in afterwards."""
    rejected_for: str | None = None


def entrant_of(model: str) -> str:
    """Return the name under which the site ranks a model: `vendor/Model-1[1m]` becomes `model-1-1m`."""
    name = re.sub(r"\[([^\[\]]*)\]$", lambda tag: "-" + re.sub("[^a-z0-9]", "", tag[1]), model.lower())
    if not (entrant := name.rpartition("/")[2]).strip():
        raise ValueError("model: it has no name")
    return entrant


def _start_of(run_id: str) -> str:
    """Return the time at which a session began. It is by the worker's clock, which is assumed to be on UTC."""
    match = re.match(r"([0-9]{8})_([0-9]{6})(?![0-9])", run_id)
    try:
        return instant(f"{match[1]}T{match[2]}" if match else "")
    except ValueError:
        raise ValueError("run_id: it doesn't start with a valid time") from None


def add_result(out: Normalised, setting: Setting, run: Run, added: set[str]) -> None:
    """Add a run's record, unless its key is among those already `added`."""
    key, entrant = f"{SOURCE}/{setting.bench}/{setting.gpu}/{run.id}", entrant_of(run.model)
    if key in added:
        out.report("duplicate-row", "two cells have the same run id, and the first was kept", key)
        return
    measure, benchmark = SPEEDUP if setting.bench == MEGA else PEAK_FRACTION, f"{setting.bench}/{run.problem}"
    harness = kernel.Harness(name=f"kernelbench.com {setting.bench}", version=setting.stack or None)
    hardware = kernel.Hardware(vendor="nvidia", product=setting.product, architecture=setting.architecture)
    protocol = kernel.BenchmarkProtocol(harness=harness, measurement=kernel.Method(primary_statistic="geomean"))
    environment = kernel.ExecutionEnvironment(hardware=hardware, software=kernel.Software())
    kernel_result(
        out,
        key,
        benchmark=benchmark,
        value=run.score,
        metric=measure.field,
        unit=measure.unit,
        statistic="geomean",
        observed_at=_start_of(run.id),
        gpu=setting.gpu,
        stack=setting.stack,
        protocol=protocol.seal(name=f"{SOURCE}-{setting.bench}"),
        environment=environment.seal(name=f"{SOURCE}-{setting.gpu}"),
        correctness=kernel.Correctness(comparator="source_checked"),
        facts={"cases": None, "family": None},  # the score covers shapes that the files don't list
        higher_wins=True,
        author_id=entrant,
        author_name=entrant,
        state="disqualified" if run.rejected_for else "active",
        reason=run.rejected_for,
        fields={"score": run.score, "model": run.model, **run.fields},
    )
    added.add(key)
