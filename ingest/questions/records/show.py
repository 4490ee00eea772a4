"""`ingest show`: all that the store knows of one record."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypedDict, cast

import orjson

from adapters.common.scoring import Metric, Scoring
from ingest.errors import NotFound
from ingest.questions.answers import CatalogAge, Provenance, closing_lines, export_in_words, name_of, scoring_in
from ingest.questions.boards.board import disputed, group_heading, group_name
from ingest.questions.changes.record_changes import Life, changed_fields, field_edits, last_rescoring
from ingest.questions.copies import credited, disagreement
from ingest.questions.doubts import Doubt, doubts_in_words
from ingest.questions.exports.export import Exporter, ManifestLine, RecordFields
from ingest.questions.lookup import find_record, record_name
from ingest.questions.records.flags import FlagMeaning, flag_meanings
from ingest.questions.records.standing import (
    Ending,
    First,
    GroupStanding,
    OfficialStanding,
    board_of,
    ending_of,
    group_standing,
    official_standing,
    rank_caveats,
    rivals_of,
)
from ingest.questions.results import Result
from ingest.questions.view import WITHDRAWN, View
from ingest.questions.where import ANYWHERE, Where
from ingest.render import words
from ingest.render.blocks import Block, Bullets, Details, Heading, Paragraph, table
from ingest.render.latex import escaped
from ingest.render.words import amount, count, in_a_sentence, joined, moment
from manifests.canonical import Json
from manifests.facts import Facts
from manifests.record import Record
from store import benchmarks, history, ledger, replies
from store.versions import Version


class ReplyOrigin(TypedDict):
    """The raw reply that a version came from. `url` is None if the version was inferred from an entire read."""

    url: str | None
    hash: str | None
    fetched_at: str
    pruned: bool


class RecordVersion(TypedDict):
    """One version of a record."""

    run: int
    at: str
    kind: str
    origin: str
    actor: str | None
    reason: str | None
    digest: str
    fields: dict[str, list[Any]]
    """The old and new value of each field that changed."""
    reply: ReplyOrigin


class Note(TypedDict):
    """An operator's note on a record."""

    at: str
    actor: str
    text: str


class Twin(TypedDict):
    """The original of a catalog's copy, which is ranked in its place. `why` is set if the two disagree."""

    key: str
    state: str
    reason: str | None
    value: float | None
    unit: str | None
    why: str | None


class Shown(RecordFields, GroupStanding, OfficialStanding, Ending, Provenance):
    """What `show` prints."""

    aliases: list[str]
    summary: str
    """Its metrics in one line."""
    group: str
    """What the results under its comparison key have in common."""
    page: str | None
    """The source's own page for it."""
    twin: Twin | None
    remarks: list[str]
    """What to know before trusting it: a rescoring, a figure that is in dispute, what a flag means."""
    doubts: list[Doubt]
    rescored: bool
    """Whether the figure that it ranks by has changed since it was first read."""
    flag_meanings: dict[str, FlagMeaning]
    unpublished: list[str]
    """The facts about it that its source does not publish."""
    statistic: str | None
    """What its value really is, if its manifest calls it something else."""
    notes: list[Note]
    versions: list[RecordVersion]
    reply: ReplyOrigin
    citation: str
    bibtex: str


def manifests(view: View, name: str, source: str | None) -> dict[str, ManifestLine]:
    return manifests_of(view, find_record(view, name, source).record)


def manifests_of(view: View, record: Record) -> dict[str, ManifestLine]:
    exporter = view.cached(Exporter)()
    return {role: exporter.manifest_line(part, record) for role, part in exporter.parts(record).items()}


def _twin(result: Result) -> Twin | None:
    if (original := result.original()) is None:
        return None
    twin = original.version
    return {
        "key": twin.record.key,
        "state": twin.state,
        "reason": twin.reason,
        "value": twin.record.value,
        "unit": twin.record.unit,
        "why": disagreement(result.view, result.version, twin),
    }


def _versions(view: View, life: Life) -> list[RecordVersion]:
    versions: list[RecordVersion] = []
    before = None
    for version, run_id, at in life:
        if version.kind != "annotated":
            actor, reason = ledger.verdict_of(view.store, run_id)
            versions.append(
                {
                    "run": run_id,
                    "at": at,
                    "kind": version.kind,
                    "origin": version.origin,
                    "actor": actor,
                    "reason": version.reason_for(version.kind) or reason,
                    "digest": version.record.digest,
                    "fields": changed_fields(before, version.record) if before else {},
                    "reply": cast(
                        ReplyOrigin, replies.describe(view.store, version.reply_set_id, version.record.reply)
                    ),
                }
            )
        before = version.record
    return versions


def _is_withdrawn(view: View, source: str, benchmark_id: str) -> bool:
    parts = benchmarks.with_id(view.store, source, benchmark_id, view.upto)
    return bool(parts) and all(part.withdrawn for part in parts)


def _remarks(view: View, version: Version, life: Life) -> Iterator[str]:
    """Yield what a reader should know before trusting a result's figures."""
    record, scoring = version.record, view.scoring(version.source)
    metric = scoring.for_records([record]).score or scoring.measure_of(record)
    if rescoring := last_rescoring(scoring, life):
        old, new = amount(metric, rescoring["old"]), amount(metric, rescoring["new"])
        yield f"It was rescored on {rescoring['at'][:10]}: its {in_a_sentence(metric.label)} went from {old} to {new}."
    if row := board_of(view, version)[2]:
        for column in disputed(scoring, row, record):
            here, there = amount(column, record.fields[column.field]), amount(column, row.metrics[column.field])
            yield (
                f"The source's replies disagree on its {in_a_sentence(column.label)}: "
                f"{here} for the result itself, and {there} on the board."
            )
    adapter = view.adapter(version.source)
    yield from (flag.meaning for name in record.flags if (flag := adapter.flags.get(name)) and flag.is_warning)
    yield from adapter.remarks(record)


def _unflagged_doubts(result: Result) -> list[str]:
    """Remark on the doubts that none of a result's own flags explains."""
    text = doubts_in_words(doubt for doubt in result.doubts if doubt["code"] not in result.record.flags)
    return [f"This result is {text}."] if text else []


def _sentences(*parts: str | None) -> str:
    return ". ".join(part.removesuffix(".") for part in parts if part)


def _citations(view: View, version: Version, provenance: Provenance) -> tuple[str, str]:
    """Return a citation that tells this result from every other, as text and as a BibTeX entry."""
    record, original = version.record, credited(view, version)
    adapter = view.adapter(original.source)
    author = (record.author_name or "").strip() or "Unnamed author"
    if adapter.scoring.people is None or author == version.facts["implementation"]:
        author = adapter.credit
    title = f"{joined(record.benchmark, group_name(Result(view, version)), by=', ')}: {record.external_id}"
    credit, link = adapter.credit_for(record), view.page_of(original) or adapter.homepage
    identity = (
        f"Record {record.key}",
        f"Manifest {record.digest}",
        *(f"From {export_in_words(age)}" for age in provenance["catalogs"]),
        f"Accessed {(provenance['read_at'] or '')[:10]}",
        f"This result is {version.state}" if version.state != "active" else None,
        provenance["footnote"],
    )
    text = _sentences(f"{author} ({record.observed_at[:10]})", title, joined(credit, link, by=", "), *identity)
    fields = {
        "author": f"{{{escaped(author)}}}",  # the inner braces stop BibTeX from splitting a team's name
        "title": f"{{{escaped(title)}}}",
        "year": record.observed_at[:4],
        "howpublished": escaped(credit),
        "url": re.sub(r"[^!-~]|[{}\\]", "", link or ""),
        "note": escaped(_sentences(*identity)),
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"{text}.", f"@misc{{{version.source}-{record.digest[7:19]},\n{lines}}}"


def show(view: View, name: str, source: str | None, where: Where = ANYWHERE) -> Shown:
    """Describe the record with this key, id or digest. An earlier version's digest finds it too, with a warning."""
    name = record_name(name)
    shown = describe_record(view, find_record(view, name, source, where))
    if name.startswith("sha256:") and not shown["digest"].startswith(name):
        run = [each["run"] for each in shown["versions"] if each["digest"].startswith(name)][-1]
        shown["warnings"].append(f"That digest is of an earlier version of this record: see it with --as-of {run}.")
    return shown


def _ages(view: View, copies: tuple[str, ...]) -> list[CatalogAge]:
    return view.catalog_ages((key.partition("/")[0] for key in copies), (), copies)


def _summary(scoring: Scoring, record: Record) -> str:
    """Sum up a record's fields as its adapter does. Failing that, list those that are not its value over again."""
    if scoring.summarise:
        return scoring.summarise(record.fields)
    known = {metric.field: metric for metric in (*scoring.columns, scoring.ranks_by, scoring.measure_of(record))}

    def described(name: str, value: Any) -> str:
        if name in known:
            return f"{known[name].label} {amount(known[name], value)}"
        return f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}"

    return joined(*(described(name, value) for name, value in record.fields.items() if value != record.value))


def _life(view: View, key: str) -> Life:
    return history.of_record(view.store, key, view.upto)


def describe_record(view: View, version: Version) -> Shown:
    record, adapter, result = version.record, view.adapter(version.source), Result(view, version)
    original = credited(view, version)
    provenance = view.provenance([original.source], [version.partition_id], [original.record])
    provenance["scoring"] |= view.meanings([version.source], [record])
    life = view.cached(_life, 1)(record.key)
    versions = _versions(view, life)
    if view.cached(_is_withdrawn)(version.source, record.benchmark_id):
        provenance["warnings"].append(WITHDRAWN)
    provenance["warnings"] += rank_caveats(result)
    from_source = [entry for entry in versions if entry["reply"]["url"]] or versions
    citation, bibtex = _citations(view, version, provenance)
    if view.repeaters and not provenance["catalogs"]:  # its rank may rest on a catalog
        copies = tuple(key for key in rivals_of(result).values if view.is_catalog(key.partition("/")[0]))
        provenance["catalogs"] = view.cached(_ages)(copies)
    return {
        **view.cached(Exporter)().line(version),
        "aliases": record.aliases,
        "summary": _summary(adapter.scoring, record),
        "group": group_heading(result),
        "page": view.page_of(original),
        "twin": _twin(result),
        "remarks": [*_unflagged_doubts(result), *_remarks(view, version, life)],
        "doubts": result.doubts,
        "rescored": last_rescoring(adapter.scoring, life) is not None,
        "flag_meanings": flag_meanings(view, ((version.source, flag) for flag in record.flags)),
        "unpublished": list(adapter.unpublished),
        "statistic": adapter.scoring.statistic,
        **group_standing(result),
        **official_standing(view, version),
        **ending_of(view, life),
        "notes": cast(list[Note], history.notes_on(view.store, record.key, view.upto)),
        "versions": versions,
        "reply": from_source[-1]["reply"],
        "citation": citation,
        "bibtex": bibtex,
        **provenance,
    }


def with_key(view: View, key: str) -> tuple[Shown, dict[str, ManifestLine]]:
    """Describe the record that has exactly this key, and return all of its manifests too."""
    for version, _, _ in view.cached(_life, 1)(key)[-1:]:
        return describe_record(view, version), manifests_of(view, version.record)
    raise NotFound(f"there is no record {key!r}")


def raw_reply(view: View, name: str, source: str | None) -> bytes:
    shown = show(view, name, source)
    if body := replies.load_body(view.store, shown["reply"]["hash"] or ""):
        return body
    raise NotFound(f"the raw reply of {shown['key']} is no longer in the store: look in a backup")


def _details(*pairs: tuple[str, str | None]) -> Details:
    return Details([(label, value) for label, value in pairs if value])


def _leaves(value: Any, name: str = "") -> Iterator[str]:
    """Flatten any part of a manifest into short phrases, leaving out digests."""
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


def setting_of(shown: Shown, parts: Mapping[str, ManifestLine]) -> list[tuple[str, str]]:
    """Describe how a result was measured, as labelled facts. `parts` are all of its manifests."""
    spec = {name: part["manifest"]["spec"] for name, part in parts.items()}
    run, workload, protocol = spec["run"], spec.get("workload", {}), spec.get("protocol", {})
    harness, topology = protocol.get("harness") or run.get("harness", {}), run.get("topology")
    method = protocol.get("measurement", {})
    statistic, shape = method.get("primaryStatistic"), shown["facts"]["shape"]
    if shown["statistic"]:
        statistic = f"{shown['statistic']}, which the manifest calls “{statistic}”"
    facts = [
        ("Correctness", _correctness(run, workload)),
        ("Model", _line(spec.get("model"))),
        ("Workload", _workload(workload)),
        ("Inputs", joined(", ".join(shown["facts"]["dtypes"] or ()), shape and f"the first is {words.shape(shape)}")),
        ("Protocol", joined(joined(harness.get("name"), harness.get("version"), by=" "), method.get("timer"))),
        ("Statistic", statistic),
        ("Environment", _environment(spec.get("environment", {}))),
        ("Machines", topology and "{nodeCount} × {acceleratorsPerNode} {acceleratorModel}".format_map(topology)),
        ("Worker", parts["run"]["manifest"]["metadata"].get("labels", {}).get("worker")),
        ("Caveats", joined(*run.get("caveats", ()))),
    ]
    return [(label, value) for label, value in facts if value]


def details_of(shown: Shown) -> list[tuple[str, str]]:
    facts = ((name, words.axes(v) if isinstance(v, dict) else _line(v)) for name, v in shown["details"].items())
    labels = {"licence": "licence of the data"}  # or it could be taken for the code's
    return [(labels.get(name, name), value) for name, value in facts if value and value != shown["page"]]


def not_published(shown: Shown) -> str:
    *most, last = shown["unpublished"] or [""]
    return last and f"The source does not publish {joined(', '.join(most), last, by=' or ')}."


def _first(first: First | None, metric: Metric, shown: Shown) -> str:
    if first is None or first["key"] == shown["key"]:
        return ""
    about = joined(first["key"], doubts_in_words(first["doubts"]), by=", ")
    return f"{name_of(first['author'])} with {amount(metric, first['score'])} ({about})"


def direction(metric: Metric) -> str:
    return f"{'higher' if metric.higher_wins else 'lower'} is better"


def gap_in_words(shown: Shown, measure: Metric) -> str:
    """Describe a result's gap to the best one under its comparison key."""
    gap = shown["gap_to_first"]
    if not gap or not gap["value"]:
        return ""
    share = f" ({gap['share']:+.1%})" if gap["share"] else ""
    return f"{'+' if gap['value'] > 0 else ''}{words.difference(measure, gap['value'])}{share}"


def _standing(shown: Shown, scoring: Scoring) -> Details:
    measure, metric = scoring.measure_in(shown["unit"], shown["higher_wins"]), scoring.ranks_by
    official = group = ""
    if shown["official_rank"] is not None:
        official = "not ranked"
        if shown["active_rank"]:
            official = f"{shown['active_rank']} of {shown['active_size']} by {metric.label}, where {direction(metric)}"
        if shown["active_rank"] != shown["official_rank"]:
            official += f"; {shown['official_rank']} of {shown['board_size']} at the source, counting inactive results"
    elif scoring.has_boards:
        official = "not on the board"
    if shown["group_rank"]:
        group = f"{shown['group_rank']} of {shown['group_size']} by {measure.label.lower()}, under its comparison key"
        group += " (our rank, not the source's)"
    behind = gap_in_words(shown, measure)
    if shown["score_gap"] and scoring.score != measure:
        behind = joined(behind, f"{words.difference(metric, abs(shown['score_gap']))} behind in {metric.label}")
    value = amount(measure, shown["value"])
    return _details(
        (measure.label, f"{value} ({joined(shown['statistic'], direction(measure), by='; ')})" if value else "none"),
        ("Metrics", shown["summary"]),
        ("Official rank", official),
        ("Leader", _first(shown["leader"], metric, shown)),
        ("Group rank", group or "not ranked"),
        ("First in group", _first(shown["group_first"], measure, shown)),
        ("Gap to first", behind or ("none" if shown["group_rank"] else "")),
        ("Flags", ", ".join(shown["flags"])),
    )


def what_happened(shown: Shown) -> str:
    """Say why a result is not active, since when, and which rank it had. Return nothing for an active one."""
    if shown["state"] == "active":
        return ""
    rank = shown["former_rank"] and f"was {words.ordinal(shown['former_rank'])}"
    until = shown["struck_at"] and f"It {rank or 'was active'} until {moment(shown['struck_at'])}"
    return _sentences(joined(f"This result is {shown['state']}", shown["reason"], by=": "), until) + "."


def twin_in_words(twin: Twin, scoring: Scoring) -> str:
    """Say what has become of the original of a catalog's copy."""
    state = joined(twin["state"], twin["reason"], by=": ")
    value = amount(scoring.measure_in(twin["unit"]), twin["value"]) or "no value"
    return f"At its own source it is now {state}, at {value}."


def what_changed(version: RecordVersion) -> str:
    by = f"by {version['actor']}" if version["actor"] else version["origin"] == "adapter" and "by the adapter"
    return joined(field_edits(version["fields"]), version["reason"], by)


def _versions_table(shown: Shown) -> Block:
    rows = [[str(v["run"]), moment(v["at"]), v["kind"], v["digest"][:19], what_changed(v)] for v in shown["versions"]]
    return table([">Run", "When", "Change", "Digest", "Detail"], rows)


def code_of(facts: Facts) -> list[tuple[str, str]]:
    """Describe the code that ran, as labelled facts."""
    known = _details(
        ("Implementation", facts["implementation"]),
        ("Language", facts["language"]),
        ("Licence", facts["licence"] or ((facts["language"] or facts["code_url"]) and "none is stated")),
        ("Link", facts["code_url"]),
    )
    return list(known.pairs)


def record_report(shown: Shown, parts: Mapping[str, ManifestLine]) -> list[Block]:
    """Lay out a record. `parts` are all of its manifests."""
    author, reply, scoring = shown["author"], shown["reply"], scoring_in(shown, shown["source"])
    user_id = author["id"] not in (None, author["name"]) and f"(id {author['id']})"
    blocks: list[Block] = [Heading(joined(name_of(author), shown["benchmark"], shown["gpu"], shown["stack"]), 1)]
    if happened := what_happened(shown):
        blocks.append(Paragraph(happened, "bad"))
    if twin := shown["twin"]:
        text = f"This is a copy of {twin['key']}, which is ranked in its place. {twin_in_words(twin, scoring)}"
        blocks.append(Paragraph(text, "warning" if twin["why"] else "plain"))
    blocks += [
        *(Paragraph(remark, "warning") for remark in shown["remarks"]),
        _standing(shown, scoring),
        *(
            Paragraph(f"{flag}: {meaning['text']}", "quiet")
            for flag, meaning in shown["flag_meanings"].items()
            if not meaning["is_warning"]
        ),
        Heading("Identity"),
        _details(
            ("Key", shown["key"]),
            ("State", shown["state"]),
            ("External id", joined(shown["external_id"], *shown["aliases"], by=", also ")),
            (scoring.author_label, scoring.people and joined(name_of(author), user_id, by=" ")),
            ("Observed", shown["observed_at"]),
            ("At the source", shown["page"]),
            ("Digest", shown["digest"]),
            ("Comparison key", shown["comparison_key"]),
        ),
    ]
    if code := code_of(shown["facts"]):
        blocks += [Heading("Code"), Details(code)]
    blocks += [Heading("Measurement"), Details(setting_of(shown, parts))]
    if shown["unpublished"]:
        blocks.append(Paragraph(not_published(shown), "quiet"))
    if details := details_of(shown):
        blocks += [Heading("Details"), Details(details)]
    if shown["notes"]:
        lines = [f"{note['text']} ({note['actor']}, {moment(note['at'])})" for note in shown["notes"]]
        blocks += [Heading("Notes"), Bullets(lines)]
    return [
        *blocks,
        Heading("Versions"),
        _versions_table(shown),
        Heading("Raw reply"),
        _details(
            ("From", reply["url"]),
            ("Fetched", moment(reply["fetched_at"])),
            ("Hash", joined(reply["hash"], reply["pruned"] and "pruned")),
        ),
        *closing_lines(shown),
    ]
