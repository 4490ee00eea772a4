"""All that the store knows of one record."""

from typing import cast

from ingest.answers.about_records import (
    ManifestLine,
    Note,
    RecordVersion,
    ReplyOrigin,
    Shown,
    Twin,
)
from ingest.errors import NotFound
from ingest.questions import catalogs
from ingest.questions.changes.record_changes import changed_fields
from ingest.questions.exports.export import Exporter
from ingest.questions.records.citation import citation_of
from ingest.questions.records.doubts import Life, remarks_on
from ingest.questions.records.standing import group_standing, official_standing
from ingest.questions.view import WITHDRAWN, View
from store import benchmarks, history, ledger, notes, replies, reply_bodies
from store.versions import Version


def manifests_of(view: View, version: Version, exporter: Exporter | None = None) -> dict[str, ManifestLine]:
    exporter = exporter or Exporter(view)
    return {name: exporter.manifest_line(part, version.record) for name, part in exporter.parts(version.record).items()}


def _twin(view: View, version: Version) -> Twin | None:
    twin = catalogs.twin_of(view, version)
    if twin is None:
        return None
    why = catalogs.disagreement(view, version, twin)
    return {"key": twin.record.key, "state": twin.state, "reason": twin.reason, "value": twin.record.value, "why": why}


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
                    "reason": version.reason or reason,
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


def show(view: View, version: Version, asked: str = "", exporter: Exporter | None = None) -> Shown:
    """`asked` is what found it. A cited digest finds its record for ever, but the record may have moved on."""
    record, adapter = version.record, view.adapter(version.source)
    provenance = view.provenance([version.source], [version.partition_id], [record])
    life = history.of_record(view.store, record.key, view.upto)
    versions = _versions(view, life)
    if view.remembered(_is_withdrawn)(version.source, record.benchmark_id):
        provenance["warnings"].append(WITHDRAWN)
    if asked.startswith("sha256:") and not record.digest.startswith(asked.lower()):
        run = [each["run"] for each in versions if each["digest"].startswith(asked.lower())][-1]
        provenance["warnings"].append(
            f"That digest is of an earlier version of this record: see it with --as-of {run}."
        )
    from_source = [entry for entry in versions if entry["reply"]["url"]] or versions
    citation = citation_of(view, version, provenance["read_at"], provenance["footnote"])
    summarise = adapter.scoring.summarise
    return {
        **(exporter or Exporter(view)).line(version),
        "aliases": record.aliases,
        "summary": summarise(record.fields) if summarise else " ".join(f"{n}={v}" for n, v in record.fields.items()),
        "page": view.page_of(version),
        "twin": _twin(view, version),
        "remarks": list(remarks_on(view, version, life)),
        "unpublished": list(adapter.unpublished),
        "statistic": adapter.scoring.statistic,
        **group_standing(view, version),
        **official_standing(view, version),
        "notes": cast(list[Note], notes.of_record(view.store, record.key, view.upto)),
        "versions": versions,
        "reply": from_source[-1]["reply"],
        "citation": citation.as_text(),
        "bibtex": citation.as_bibtex(),
        **provenance,
    }


def raw_reply(view: View, shown: Shown) -> bytes:
    if body := reply_bodies.load(view.store, shown["reply"]["hash"] or ""):
        return body
    raise NotFound(f"the raw reply of {shown['key']} is no longer in the store: look in a backup")
