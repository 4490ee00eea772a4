"""A record's page."""

from collections.abc import Iterator, Mapping
from typing import Any

import orjson

from adapters.scoring import Scoring
from ingest.answers.about_records import ManifestLine, Shown
from ingest.reports import words
from ingest.reports.blocks import Block, Bullets, Facts, Heading, Line, Paragraph, table
from ingest.reports.words import amount, count, joined, moment, name_of
from manifests.canonical import Json


def field_edits(fields: Json) -> str:
    def shown(value: Any) -> str:
        return "none" if value is None else str(value)

    return ", ".join(f"{name} {shown(old)} → {shown(new)}" for name, (old, new) in fields.items())


def _facts(*pairs: tuple[str, Line | None]) -> Facts:
    return Facts([(label, value) for label, value in pairs if value])


def _leaves(value: Any, name: str = "") -> Iterator[str]:
    """A piece of a manifest in a line's worth of words, whatever its kind."""
    if isinstance(value, dict):
        for key, child in value.items():
            if not key.endswith("Digest"):
                yield from _leaves(child, key)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        yield from (" ".join(map(str, item.values())) for item in value)
    else:
        text = value if isinstance(value, str) else orjson.dumps(value).decode()
        yield text if name in ("", "name", "model") else f"{name} {text}"


def _line(*values: Any) -> str:
    return joined(*(leaf for value in values if value is not None for leaf in _leaves(value)))


def _workload(spec: Json) -> str:
    if "cases" not in spec:
        return words.axes(spec["axes"]) if "axes" in spec else _line(spec)
    sizes: dict[str, list[int]] = {}
    for case in spec["cases"]:
        for name, size in case["axes"].items():
            sizes.setdefault(name, []).append(size)
    ranges = [f"{name} {min(values)}–{max(values)}" for name, values in sizes.items() if min(values) != max(values)]
    return joined(count(len(spec["cases"]), "case"), *ranges)


def _correctness(run: Json, workload: Json) -> str:
    rule = run.get("correctness") or workload.get("correctness", {})
    errors = [
        f"largest {kind.lower()} error {rule[name]:g}"
        for kind in ("Absolute", "Relative")
        if (name := f"maximum{kind}Error") in rule
    ]
    return joined(run["status"], rule.get("comparator"), run.get("qualityPolicy"), *errors, rule.get("description"))


def _environment(spec: Json) -> str:
    hardware, software = spec.get("hardware", {}), spec.get("software", {})
    return joined(
        hardware.get("product"),
        hardware.get("architecture") != "unknown" and hardware.get("architecture"),
        "cudaToolkit" in software and f"CUDA {software['cudaToolkit']}",
        " ".join(software.get("framework", {}).values()),
        _line(software.get("libraries")),
    )


def _setting(parts: Mapping[str, ManifestLine]) -> Facts:
    spec = {name: part["manifest"]["spec"] for name, part in parts.items()}
    run, workload, protocol = spec["run"], spec.get("workload", {}), spec.get("protocol", {})
    harness, topology = protocol.get("harness") or run.get("harness", {}), run.get("topology")
    return _facts(
        ("Correctness", _correctness(run, workload)),
        ("Model", _line(spec.get("model"))),
        ("Workload", _workload(workload)),
        (
            "Protocol",
            joined(
                joined(harness.get("name"), harness.get("version"), by=" "), *protocol.get("measurement", {}).values()
            ),
        ),
        ("Environment", _environment(spec.get("environment", {}))),
        ("Machines", topology and "{nodeCount} × {acceleratorsPerNode} {acceleratorModel}".format_map(topology)),
        ("Worker", parts["run"]["manifest"]["metadata"].get("labels", {}).get("worker")),
        ("Caveats", joined(*run.get("caveats", ()))),
    )


def _standing(shown: Shown, scoring: Scoring) -> Facts:
    measure, gap = scoring.measure_in(shown["unit"], shown["higher_wins"]), shown["gap_to_first"]
    official = group = behind = ""
    if shown["official_rank"] is not None:
        official = f"{shown['official_rank']} of {shown['board_size']} by {scoring.ranks_by.label}"
    elif scoring.score:
        official = "not on the board"
    if gap:
        group = f"{shown['group_rank']} of {shown['group_size']} by {measure.label.lower()}, under its comparison key"
        share = f" ({gap['share']:+.1%})" if gap["share"] else ""
        behind = f"{'+' if gap['value'] > 0 else ''}{amount(measure, gap['value'])}{share}" if gap["value"] else ""
    if shown["score_gap"] and scoring.score != measure:
        behind = joined(
            behind, f"{amount(scoring.ranks_by, abs(shown['score_gap']))} behind in {scoring.ranks_by.label}"
        )
    return _facts(
        (measure.label, amount(measure, shown["value"]) or "none"),
        ("Metrics", shown["summary"]),
        ("Official rank", official),
        ("Group rank", group or "not ranked"),
        ("Gap to first", behind or ("none" if gap else "")),
        ("Flags", ", ".join(shown["flags"])),
    )


def _versions(shown: Shown) -> Block:
    rows: list[list[Line]] = []
    for version in shown["versions"]:
        by = (
            f"by {version['actor']}" if version["actor"] else "by the adapter" if version["origin"] == "adapter" else ""
        )
        what = joined(field_edits(version["fields"]), version["reason"], by)
        rows.append(
            [words.run_link(version["run"]), moment(version["at"]), version["kind"], version["digest"][:19], what]
        )
    return table([">Run", "When", "Change", "Digest", "Detail"], rows)


def record_report(shown: Shown, parts: Mapping[str, ManifestLine]) -> list[Block]:
    """`parts` are all of the record's manifests."""
    author, reply, scoring = shown["author"], shown["reply"], words.scoring_in(shown, shown["source"])
    where = joined("", shown["gpu"], shown["stack"])
    blocks: list[Block] = [Heading([f"{name_of(author)} · ", words.benchmark_link(shown), where and f" · {where}"], 1)]
    if shown["state"] != "active":
        blocks.append(Paragraph(joined(f"This result is {shown['state']}", shown["reason"], by=": "), "bad"))
    if twin := shown["twin"]:
        now = joined(twin["state"], twin["reason"], by=": ")
        now += f", at {amount(scoring.measure_in(shown['unit']), twin['value']) or 'no value'}"
        said = f", which stands for it in rankings. At its own source it is now {now}."
        blocks.append(
            Paragraph(
                ["This is a copy of ", words.record_link(twin["key"]), said], "warning" if twin["why"] else "plain"
            )
        )
    blocks += [
        _standing(shown, scoring),
        Heading("Identity"),
        _facts(
            ("Key", shown["key"]),
            ("State", shown["state"]),
            ("External id", joined(shown["external_id"], *shown["aliases"], by=", also ")),
            ("Author", joined(name_of(author), author["id"] and f"(id {author['id']})", by=" ")),
            ("Observed", shown["observed_at"]),
            ("Digest", shown["digest"]),
            ("Comparison key", shown["comparison_key"]),
        ),
        Heading("Measurement"),
        _setting(parts),
    ]
    if shown["details"]:
        details = ((name, words.axes(v) if isinstance(v, dict) else _line(v)) for name, v in shown["details"].items())
        blocks += [Heading("Details"), _facts(*details)]
    if shown["notes"]:
        blocks += [
            Heading("Notes"),
            Bullets([f"{n['text']} ({n['actor']}, {moment(n['at'])})" for n in shown["notes"]]),
        ]
    return [
        *blocks,
        Heading("Versions"),
        _versions(shown),
        Heading("Raw reply"),
        _facts(
            ("From", reply["url"]),
            ("Fetched", moment(reply["fetched_at"])),
            ("Hash", joined(reply["hash"], reply["pruned"] and "pruned")),
        ),
        *words.provenance(shown),
    ]
