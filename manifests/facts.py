"""Facts: what a result is, in words that all sources share, and the rules that take them from its manifests.

Facts are in no digest. A fact that the source does not give is None.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypedDict

import orjson

from manifests.canonical import Json, Manifest, spec_in
from manifests.gpus import Card, recognise
from manifests.record import Record

RULES_VERSION = 2
"""Raise this when a rule here or in `gpus.py` changes. Each store then works out its facts again when it is opened."""


class Facts(TypedDict):
    """What a result is, in the same words for every source."""

    gpu_model: str | None
    """The chip, without vendor, memory or form."""
    gpu_variant: str | None
    """What tells the model's cards apart, such as `PCIe`."""
    gpu_count: int | None
    family: str | None
    """The operation's family."""
    dtypes: list[str] | None
    """The dtypes of the inputs, distinct and sorted."""
    axes: dict[str, int] | None
    """The case's axes and the operation's constants. For a suite, those that are equal in all its cases."""
    shape: list[int] | None
    """The first input's shape, if the workload is one case."""
    cases: int | None
    """How many cases the value covers."""
    metric: str | None
    """What the value measures, such as `latency`, `peak_memory` or `throughput`."""
    mode: str | None
    """What else tells a benchmark's groups apart: a pass, or a scenario."""
    implementation: str | None
    """The name of what ran: a provider, a solution, a PyTorch mode or a system."""
    language: str | None
    licence: str | None
    """The licence of the code, which is not the licence of the source's data."""
    code_url: str | None
    correctness: str | None
    """`checked`, `unchecked` (it only ran) or `failed`."""


NAMES = tuple(Facts.__annotations__)
_UNKNOWN: Json = dict.fromkeys(NAMES)
_PLACEHOLDERS = ("", "unknown", "opaque", "uncategorized")
_DTYPE_WORDS = {"half": "fp16", "double": "fp64", "float8_e4m3fn": "fp8_e4m3"}
_DTYPE_KINDS = {kind: kind for kind in ("fp", "bf", "tf", "int", "uint", "mxfp", "nvfp", "mxint")}
_DTYPE_KINDS |= {"float": "fp", "f": "fp", "bfloat": "bf", "i": "int", "u": "uint"}

# A catalog's manifests are stored as it published them, so any part may be missing or of another type.
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value)


def _is_size(value: object) -> bool:
    return type(value) is int and abs(value) < 2**63


_CHECKS: dict[str, Callable[[Any], bool]] = dict.fromkeys(NAMES, _is_text) | {
    "gpu_count": _is_size,
    "cases": _is_size,
    "dtypes": lambda value: isinstance(value, list | tuple | set) and all(map(_is_text, value)),
    "axes": lambda value: isinstance(value, dict) and all(_is_text(n) and _is_size(v) for n, v in value.items()),
    "shape": lambda value: isinstance(value, list | tuple) and all(map(_is_size, value)),
    "code_url": lambda value: isinstance(value, str) and bool(re.fullmatch(r"https?://[^\x00-\x20]+", value)),
    "correctness": lambda value: value in ("checked", "unchecked", "failed"),
}


def dtype_name(text: str) -> str:
    """Spell a dtype as manifests do: `torch.bfloat16` becomes `bf16`."""
    name = text.lower().removeprefix("torch.")
    name = _DTYPE_WORDS.get(name, name)
    return re.sub(r"^bfloat(?=16$)", "bf", re.sub(r"^float(?=\d+(_e\dm\d)?$)", "fp", name))


def dtypes_in(text: str) -> list[str]:
    """Find the dtypes in free text that a manifest has as one word, such as `fp4_weights_fp8_kv_cache`."""
    found = re.findall(r"(?<![a-z0-9])([a-z]+)(\d+(?:_e\dm\d)?)(?![a-z0-9])", text.lower())
    return [_DTYPE_KINDS[kind] + width for kind, width in found if kind in _DTYPE_KINDS]


def faults_in(given: Mapping[str, Any]) -> list[str]:
    """Return the names that are not facts, or whose values a fact can't have."""
    return [n for n, value in given.items() if n not in _CHECKS or not (value is None or _CHECKS[n](value))]


def usable(given: Mapping[str, Any]) -> Json:
    """Return the valid facts among `given` in their usual spelling. An empty value or a placeholder becomes None."""
    faults = faults_in(given)
    found = {name: value for name, value in given.items() if name not in faults}
    if found.get("dtypes"):  # a plain `float` stands for whichever width the case uses
        found["dtypes"] = sorted({dtype_name(each) for each in found["dtypes"]} - {*_PLACEHOLDERS, "float"})
    if found.get("shape"):
        found["shape"] = list(found["shape"])
    return {name: value if value and value not in _PLACEHOLDERS else None for name, value in found.items()}


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value not in _PLACEHOLDERS else None


def cases_of(workload: Json, operation: Json) -> list[tuple[dict[str, int], list[int] | None]]:
    """Return the axes and the first input's shape of each case in a workload, or no cases if it is malformed."""
    try:
        constants = {name: axis["value"] for name, axis in operation["axes"].items() if axis["role"] == "constant"}
        first: Json = next(iter(operation["inputs"]), {})
        tensor = workload.get("tensors", {}).get(first.get("name")) or first.get("tensor")
        cases = []
        for case in workload.get("cases", [workload]):
            axes = case["axes"] | {name: size for name, size in constants.items() if name not in case["axes"]}
            shape = [axes.get(size, size) for size in tensor["shape"]] if tensor else []
            cases.append((axes, shape if shape and all(map(_is_size, shape)) else None))
    except _MALFORMED:
        return []
    return cases


def _metric(run: Json) -> str | None:
    if "timing" in run:
        return "latency"
    first: Json = next(iter(run.get("measurements", ())), {})
    name = _text(first.get("metric"))
    if name == "score" and first["unit"] in ("s", "ms", "ns"):
        return "latency"
    return "throughput" if name and "throughput" in name else name


class Derived(NamedTuple):
    """What the rules take from a run's manifests."""

    workload: str
    """The digest of the workload."""
    facts: Json


DerivedByRun = dict[tuple[str, str], Derived]
"""Derived facts by a record's digest and GPU, which are all that the rules take from it."""


class Rules:
    """Works out facts from manifests. What many results share is worked out once, so use one for many records."""

    def __init__(self, spec_of: Callable[[str], Json]) -> None:
        """`spec_of` returns the spec of the manifest that has a digest, or {} if there is none."""
        self._spec = spec_of
        self._shared: dict[tuple[str, ...], Json] = {}

    def derive(self, record: Record, run: Json) -> Derived:
        """Work out a record's facts. `run` is its run's spec."""
        facts = _UNKNOWN.copy()
        rules = (self._serving, self._system) if "topology" in run else (self._setting, self._code)
        for rule in (*rules, self._outcome):
            try:
                facts |= rule(record, run)
            except _MALFORMED:
                continue
        return Derived(str(run.get("workloadDigest", "")), facts)

    def _setting(self, record: Record, run: Json) -> Json:
        key = (run["workloadDigest"], run["environmentDigest"], record.gpu)
        if key not in self._shared:
            if len(self._shared) > 1000:
                self._shared.clear()
            self._shared[key] = usable(self._gpu(key[1], record.gpu) | self._workload(key[0]))
        return self._shared[key]

    def _gpu(self, environment: str, label: str) -> Json:
        hardware = self._spec(environment).get("hardware", {})
        product, form = _text(hardware.get("product")) or "", _text(hardware.get("formFactor")) or ""
        labelled = recognise(label)
        card = recognise(product) or labelled or Card(product or label)
        variant = card.variant
        if not form.startswith("runner:"):  # a runner is a pool of machines, and not a kind of card
            variant = form or variant or (labelled.variant if labelled and labelled.model == card.model else None)
        return {"gpu_model": card.model, "gpu_variant": variant, "gpu_count": card.number or (card.model and 1) or None}

    def _workload(self, digest: str) -> Json:
        workload = self._spec(digest)
        operation = self._spec(workload.get("operationSpecDigest", ""))
        cases, tensors = cases_of(workload, operation), workload.get("tensors", {})
        inputs = [
            tensors.get(each["name"]) or each.get("tensor") or each["scalar"] for each in operation.get("inputs", ())
        ]
        facts: Json = {
            "family": operation.get("family"),
            "dtypes": [each["dtype"] for each in inputs or tensors.values()],
        }
        if comparator := workload.get("correctness", {}).get("comparator"):
            facts["correctness"] = "unchecked" if comparator == "not_asserted" else "checked"
        if cases:
            axes, shape = cases[0]
            facts["axes"] = {n: size for n, size in axes.items() if all(other.get(n) == size for other, _ in cases)}
            facts |= {"shape": shape if len(cases) == 1 else None, "cases": len(cases)}
        return facts

    def _code(self, record: Record, run: Json) -> Json:
        code = self._spec(run["implementationDigest"])
        licensing, project = code["licensing"], code["projectRevision"]
        facts = {
            "language": _text(code["callable"]["language"]),
            "licence": _text(licensing.get("concluded") or licensing.get("declared")),
        }
        if "repository" in project:
            facts |= usable({"code_url": project["repository"]})
        return facts

    def _serving(self, record: Record, run: Json) -> Json:
        topology = run["topology"]
        name = topology["acceleratorModel"]
        card, nodes, per_node = (
            recognise(name) or Card(name),
            topology.get("nodeCount"),
            topology.get("acceleratorsPerNode"),
        )
        # The nodes of a system with several models need not be alike.
        count = nodes * per_node if _is_size(nodes) and _is_size(per_node) and " + " not in card.model else None
        checked = "checked" if run.get("qualityPolicy") else None
        facts = {"gpu_model": card.model, "gpu_variant": card.variant, "gpu_count": count}
        return usable(facts | {"cases": 1, "correctness": checked})

    def _system(self, record: Record, run: Json) -> Json:
        configuration = self._spec(run["configurationDigest"])
        dtypes = dtypes_in(configuration.get("dtype", ""))
        return usable({"dtypes": dtypes, "implementation": configuration.get("options", {}).get("system")})

    def _outcome(self, record: Record, run: Json) -> Json:
        facts = {"metric": _metric(run)}
        if run["status"] not in ("passed", "valid"):
            facts["correctness"] = "failed"
        elif "correctness" in run and run["correctness"]["comparator"] != "not_asserted":
            facts["correctness"] = "checked"
        if scenario := _text(run.get("sourceNative", {}).get("scenario")):
            facts["mode"] = scenario.capitalize() if "topology" in run else scenario
        return facts


def derive_all(records: Iterable[Record], manifests: Mapping[str, Manifest]) -> DerivedByRun:
    """Work out records' facts from these manifests alone. Return none if the rules need any other manifest."""
    lacking = set()

    def spec_of(digest: str) -> Json:
        if manifest := manifests.get(digest):
            return spec_in(manifest.body)
        lacking.add(digest)
        return {}

    rules, found = Rules(spec_of), {}
    distinct: dict[bytes, Derived] = {}  # equal facts become one object, which is pickled once
    for record in records:
        derived = rules.derive(record, spec_of(record.digest))
        found[record.digest, record.gpu] = distinct.setdefault(orjson.dumps(tuple(derived)), derived)
    return {} if any(lacking) else found
