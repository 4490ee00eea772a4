"""All that the store knows of one record."""

from typing import cast

from ingest.answers.about_records import (
    GroupStanding,
    ManifestLine,
    Note,
    OfficialStanding,
    RecordVersion,
    ReplyOrigin,
    Shown,
    Twin,
)
from ingest.errors import NotFound
from ingest.queries import twins
from ingest.queries.citations import citation_of
from ingest.queries.exporting import Exporter
from ingest.queries.record_changes import changed_fields
from ingest.queries.view import View
from store import boards, history, ledger, notes, replies
from store.versions import Version


def manifests_of(view: View, version: Version, exporter: Exporter | None = None) -> dict[str, ManifestLine]:
    exporter = exporter or Exporter(view)
    return {name: exporter.manifest_line(part, version.record) for name, part in exporter.parts(version.record).items()}


def _group_standing(view: View, version: Version) -> GroupStanding:
    value = version.record.value
    values = twins.ranked_values(view, version.record.comparison_key)
    if value is None or version.record.key not in values:
        return {"group_rank": None, "group_size": len(values), "gap_to_first": None}
    measure = view.scoring(version.source).measure_of(version.record)
    better = {other for other in values.values() if measure.beats(other, value)}
    first = (max if measure.higher_wins else min)(better, default=value)
    return {
        "group_rank": len(better) + 1,
        "group_size": len(values),
        "gap_to_first": {"value": value - first, "share": (value - first) / first if first else None},
    }


def _official_standing(view: View, version: Version) -> OfficialStanding:
    for board in boards.of_partition(view.store, version.partition_id, view.upto).values():
        for row in board.rows:
            if row.key == version.record.key:
                gap = row.score - board.rows[0].score
                return {"official_rank": row.rank, "board_size": len(board.rows), "score_gap": gap}
    return {"official_rank": None, "board_size": None, "score_gap": None}


def _twin(view: View, version: Version) -> Twin | None:
    twin = twins.twin_of(view, version)
    if twin is None:
        return None
    why = twins.disagreement(view, version, twin)
    return {"key": twin.record.key, "state": twin.state, "reason": twin.reason, "value": twin.record.value, "why": why}


def _versions(view: View, key: str) -> list[RecordVersion]:
    versions: list[RecordVersion] = []
    before = None
    for version, run_id, at in history.of_record(view.store, key, view.upto):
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


def show(view: View, version: Version, asked: str = "", exporter: Exporter | None = None) -> Shown:
    """`asked` is what found it. A cited digest finds its record for ever, but the record may have moved on."""
    record, adapter = version.record, view.adapter(version.source)
    provenance = view.provenance([version.source], [version.partition_id], [record])
    versions = _versions(view, record.key)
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
        "page": adapter.page(record),
        "twin": _twin(view, version),
        **_group_standing(view, version),
        **_official_standing(view, version),
        "notes": cast(list[Note], notes.of_record(view.store, record.key, view.upto)),
        "versions": versions,
        "reply": from_source[-1]["reply"],
        "citation": citation.as_text(),
        "bibtex": citation.as_bibtex(),
        **provenance,
    }


def raw_reply(view: View, shown: Shown) -> bytes:
    if body := replies.body(view.store, shown["reply"]["hash"] or ""):
        return body
    raise NotFound(f"the raw reply of {shown['key']} is no longer in the store: look in a backup")
