"""What really ran in a row, and at what sizes, according to implementations.json. None of this is hashed."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from adapters.common.contract import Evidence
from adapters.liger_kernel.binding import Binding, Case, Misfit, bind, size_of
from manifests.canonical import SAFE_INTEGER, Json, canonical
from manifests.record import Record

_TABLE: Json = json.loads(Path(__file__).with_name("implementations.json").read_bytes())
_RAN = {
    (kernel, provider): {
        "language": item["language"],
        "licence": item["licence"],
        "code_url": path and _TABLE["url"] + path,
    }
    for item in _TABLE["implementations"]
    for kernel, path in item["code"].items()
    for provider in item["providers"]
}
_NOT_KNOWN: Json = dict.fromkeys(("language", "licence", "code_url"))
_OF_THE_MODEL = ("bsz", "seq_len", "intermediate_size")
"""Sizes that the newer scripts write into a config whether or not the kernel has them."""


def code_facts(table: str, kernel: str, provider: str) -> Json:
    """Return the language, licence and address of the code that ran."""
    if table != "main" and provider == "liger":  # there, the name has stood for more than one backend
        return _NOT_KNOWN
    return _RAN.get((kernel, provider)) or _NOT_KNOWN | _TABLE["otherwise"].get(provider, {})


def true_mode(table: str, kernel: str, metric: str, timed_pass: str) -> str:
    """Return the pass that was measured. Some scripts label forward and backward together as one of the two."""
    mislabelled = (
        (item["table"], item["metric"]) == (table, metric)
        and kernel in item["kernels"]
        and timed_pass in item["passes"]
        for item in _TABLE["really_full"]
    )
    return "full" if any(mislabelled) else timed_pass


def _table_of(record: Record) -> str:
    return record.key.split("/")[1]


def mode_of(record: Record) -> str:
    metric = "memory" if record.unit == "bytes" else "speed"
    return true_mode(_table_of(record), record.benchmark, metric, record.fields["pass"])


class _Sized(NamedTuple):
    """What is known of a case's sizes."""

    facts: Json
    named: Json
    """The axes and scalars, under the names that people are shown."""
    covered: set[str]
    """The config's keys that say nothing more than `named` and the facts do."""


def _from_binding(case: Case, binding: Binding) -> _Sized:
    entry, inputs = binding.entry, binding.inputs()
    covered = {*entry["sweeps"][case.sweep].values(), *entry.get("scalars", {}).values(), *entry.get("require", ())}
    dtypes = [dtype for _, _, dtype in inputs]
    facts = {"family": entry["family"], "axes": binding.axes, "shape": inputs[0][1], "dtypes": dtypes}
    return _Sized(facts, binding.axes | binding.scalars, covered | ({"dtype"} if entry["dtype"] == "config" else set()))


def _dtypes(case: Case, default: str | None = None) -> list[str] | None:
    dtype = case.config.get("dtype") or default
    return [dtype] if isinstance(dtype, str) else None


def _from_sweep(case: Case, item: Json) -> _Sized:
    values = case.values() | {"model_vocab": _TABLE["model_vocab"].get(case.point)}
    axes = {name: size_of(origin, values) for name, origin in item["axes"].items()}
    shape = [size_of(size, axes) if isinstance(size, str) else size for size in item["shape"]]
    facts = {"axes": axes, "shape": shape, "dtypes": _dtypes(case, item.get("dtype"))}
    model = {case.sweep: case.point} if values["x_value"] is None else {}
    return _Sized(facts, model | axes, {*item["axes"].values(), *_OF_THE_MODEL, "dtype"})


def _from_usual_names(case: Case) -> _Sized:
    """Name the sizes of a script that the table doesn't describe, by what its keys mean in the other scripts."""
    names, values = _TABLE["any_sweep"], case.values()
    axes, covered = {}, {"dtype"}
    for key, axis in {"x_value": names["x_name"].get(case.sweep, "x"), **names["config"]}.items():
        with suppress(Misfit):
            axes[axis] = size_of(key, values)
            covered.add(key)
    named: Json = {case.sweep if axis == "x" else axis: size for axis, size in axes.items()}
    point = {} if "x_value" in covered else {case.sweep: case.point}
    return _Sized({"axes": axes, "dtypes": _dtypes(case)}, point | named, covered)


def _with_defaults(case: Case) -> Case:
    return case._replace(config=_TABLE["config_defaults"].get(case.kernel, {}) | case.config)


def _sized(table: str, case: Case) -> _Sized:
    if table == "main" and (binding := bind(case)):
        return _from_binding(case, binding)
    for item in _TABLE["sweeps"]:
        if case.kernel in item["kernels"] and case.sweep == item["x_name"]:
            with suppress(Misfit):
                return _from_sweep(case, item)
    return _from_usual_names(case)


def _unbound_case(evidence: Evidence) -> Case | None:
    """Return the case that a placeholder operation spells out, or None if the manifests have its shapes."""
    if not (expression := evidence.operation()["semantics"].get("expression")):
        return None
    described = json.loads(expression)
    point = described["point"] if "point" in described else str(evidence.workload()["axes"]["x"])
    return Case(described["kernel"], described["sweep"], point, described["config"])


def facts_of(record: Record, evidence: Evidence) -> Json:
    table, provider = _table_of(record), record.fields["provider"]
    facts = {"implementation": provider, "mode": mode_of(record)} | code_facts(table, record.benchmark, provider)
    case = _unbound_case(evidence)
    return facts | _sized(table, _with_defaults(case)).facts if case else facts


def _plain(value: Any) -> str | float:
    """Turn a JSON value into a string or a number, in the same way however it was written."""
    if type(value) in (int, float) and abs(value) <= SAFE_INTEGER:
        return value if value % 1 else int(value)
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value, sort_keys=True)


@lru_cache(1024)
def settings_of_case(table: str, kernel: str, sweep: str, point: str, config: str) -> Json:
    """Return a case's axes and scalars, and the rest of its config, which is given as JSON."""
    case = _with_defaults(Case(kernel, sweep, point, json.loads(config)))
    sized = _sized(table, case)
    settings = {name: _plain(value) for name, value in sized.named.items()}
    # These describe the script, not the case: a config says `forward` whatever the pass.
    of_the_script = [("mode", "forward"), ("sweep_dim", sweep), (sweep, None)]
    for name, value in sorted(case.config.items()):
        if name not in sized.covered and (name, value) not in of_the_script:
            settings[f"config_{name}" if name in (*sized.named, "dtype") else name] = _plain(value)
    return settings


def settings_of(record: Record) -> Json:
    """Return a stored record's settings. A version that an older release stored has none."""
    return settings_of_case(_table_of(record), record.benchmark, **record.memory) if record.memory else {}


def case_of(record: Record, evidence: Evidence) -> tuple[object, ...] | None:
    """Return what stays the same when a script reorders its config, or starts to write a key that had a default."""
    if row := record.memory:
        written = Case(record.benchmark, row["sweep"], row["point"], json.loads(row["config"]))
    elif unbound := _unbound_case(evidence):  # a row that an older release saw leave
        written = unbound
    else:
        return None
    case = _with_defaults(written)
    ran = record.fields["provider"], record.fields["pass"], record.unit, record.gpu
    return *ran, case.kernel, case.sweep, case.point, canonical(case.config)
