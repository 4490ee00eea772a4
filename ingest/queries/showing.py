"""Records as they are exported and shown."""

from collections.abc import Iterator
from functools import lru_cache

from ingest.errors import NotFound
from ingest.queries import twins
from ingest.queries.diffs import author_json, changed_fields
from ingest.queries.view import View
from ingest.queries.where import ANYWHERE, Where
from manifests.canonical import Json, Manifest
from manifests.record import Record
from manifests.references import references
from store import boards, history, ledger, manifests, notes, reads, records, replies
from store.versions import Version


def run_metadata(view: View, record: Record) -> Json:
    """The author's name is joined on here, so that a new name reaches all of their records at once."""
    if view.is_second_hand(record.key):
        return record.metadata
    title = record.metadata.get("title") or record.benchmark
    return {"name": record.key, **record.metadata, "title": " · ".join(filter(None, (record.author_name, title)))}


class Exporter:
    def __init__(self, view: View) -> None:
        self.view, self.store = view, view.store
        self._shared = lru_cache(256)(lambda digest: manifests.document(manifests.get(view.store, digest)))
        self._read_at = lru_cache(256)(lambda partition: reads.freshness(view.store, partition, view.upto).read_at)

    def line(self, version: Version) -> Json:
        record, adapter = version.record, self.view.adapter(version.source)
        run = manifests.get(self.store, record.digest)
        parts, measure = references(run.body), adapter.scoring.measure_of(record)
        names = ("protocol", "environment") if "protocol" in parts else ("model", "configuration", "workload")
        line = {
            "key": record.key,
            "source": version.source,
            "benchmark": record.benchmark,
            "benchmark_id": record.benchmark_id,
            "external_id": record.external_id,
            "state": version.state,
            "reason": version.reason,
            "digest": record.digest,
            "comparison_key": record.comparison_key,
            "author": author_json(record),
            "gpu": record.gpu or None,
            "stack": record.stack or None,
            "observed_at": record.observed_at,
            "value": record.value,
            "unit": measure.unit,
            "higher_wins": measure.higher_wins,
            "flags": record.flags,
            "fields": record.fields,
            "details": record.details,
            "credit": adapter.credit_for(record),
            "manifest": {"run": manifests.document(run, run_metadata(self.view, record))}
            | {name: self._shared(parts[name]) for name in names if name in parts},
        }
        footnote = adapter.scoring.footnote
        if text := footnote and footnote([record], (self._read_at(version.partition_id) or "")[:10]):
            line["footnote"] = text
        return line


def export(
    view: View, source: str | None = None, where: Where = ANYWHERE, *, everything: bool = False
) -> Iterator[Json]:
    view.check_source(source)
    versions = records.stream(view.store, view.upto, source, active_only=not everything)
    return map(Exporter(view).line, (v for v in versions if where.admits(v.record.gpu, v.record.stack)))


def export_manifests(view: View, source: str | None = None) -> Iterator[Json]:
    view.check_source(source)

    def line(manifest: Manifest) -> Json:
        user = None if manifest.metadata else history.last_with_digest(view.store, manifest.digest, view.upto)
        return {
            "digest": manifest.digest,
            "manifest": manifests.document(manifest, run_metadata(view, user.record) if user else None),
        }

    return map(line, manifests.stream(view.store, view.upto, source))


def manifests_of(view: View, version: Version) -> Json:
    """The run and every manifest that it rests on, by the part that each plays."""
    found: Json = {}
    waiting = {"run": version.record.digest}
    while waiting:
        name = next(iter(waiting))
        manifest = manifests.get(view.store, waiting.pop(name))
        metadata = run_metadata(view, version.record) if name == "run" else None
        found[name] = {"digest": manifest.digest, "manifest": manifests.document(manifest, metadata)}
        for part, digest in references(manifest.body).items():
            part = "operation" if part in ("operationSpec", "spec") else part
            if part not in found:
                waiting[part] = digest
    return found


def _group_standing(view: View, version: Version) -> Json:
    value = version.record.value
    values = twins.ranked_values(view, version.record.comparison_key)
    if value is None or version.record.key not in values:
        return {"group_rank": None, "group_size": len(values), "gap_to_first": None}
    measure = view.scoring(version.source).measure_of(version.record)
    better = {other for other in values.values() if measure.beats(other, value)}
    first = (max if measure.higher_wins else min)(better, default=value)
    gap = {"value": value - first, "share": (value - first) / first if first else None}
    return {"group_rank": len(better) + 1, "group_size": len(values), "gap_to_first": gap}


def _official_standing(view: View, version: Version) -> Json:
    for board in boards.of_partition(view.store, version.partition_id, view.upto).values():
        for row in board.rows:
            if row.key == version.record.key:
                return {
                    "official_rank": row.rank,
                    "board_size": len(board.rows),
                    "score_gap": row.score - board.rows[0].score,
                }
    return {"official_rank": None, "board_size": None, "score_gap": None}


def _twin(view: View, version: Version) -> Json | None:
    twin = twins.twin_of(view, version)
    if twin is None:
        return None
    return {
        "key": twin.record.key,
        "state": twin.state,
        "reason": twin.reason,
        "value": twin.record.value,
        "why": twins.disagreement(view, version, twin),
    }


def _versions(view: View, key: str) -> list[Json]:
    versions: list[Json] = []
    before = None
    for version, run_id, at in history.of_record(view.store, key, view.upto):
        if version.kind != "annotated":
            run = ledger.get_run(view.store, run_id)
            versions.append(
                {
                    "run": run_id,
                    "at": at,
                    "kind": version.kind,
                    "origin": version.origin,
                    "actor": run and run.actor,
                    "reason": version.reason or (run and run.reason),
                    "digest": version.record.digest,
                    "fields": changed_fields(before, version.record) if before else {},
                    "reply": replies.describe(view.store, version.reply_set_id, version.record.reply),
                }
            )
        before = version.record
    return versions


def _citation(view: View, version: Version, read_at: str | None) -> str:
    record, adapter = version.record, view.adapter(version.source)
    where = ", ".join(filter(None, (record.benchmark, record.gpu, record.stack)))
    parts = [
        f"{record.author_name or 'Unnamed author'} ({record.observed_at[:10]})",
        f"{where}: {record.external_id}",
        adapter.credit_for(record) + (f", {adapter.homepage}" if adapter.homepage else ""),
        f"Manifest {record.digest}",
        f"Accessed {(read_at or '')[:10]}",
    ]
    if version.state != "active":
        parts.append(f"This result is {version.state}")
    return ". ".join(parts) + "."


def show(view: View, version: Version, exporter: Exporter | None = None) -> Json:
    record = version.record
    provenance = view.provenance([version.source], [version.partition_id], [record])
    versions = _versions(view, record.key)
    from_source = [entry for entry in versions if entry["reply"]["url"]] or versions
    return {
        **(exporter or Exporter(view)).line(version),
        "aliases": record.aliases,
        "page": view.adapter(version.source).page(record),
        "twin": _twin(view, version),
        **_group_standing(view, version),
        **_official_standing(view, version),
        "notes": notes.of_record(view.store, record.key, view.upto),
        "versions": versions,
        "reply": from_source[-1]["reply"],
        "citation": _citation(view, version, provenance["read_at"]),
        **provenance,
    }


def warn_if_superseded(shown: Json, asked: str) -> None:
    """A cited digest finds its record for ever, but the record may have moved on."""
    if asked.startswith("sha256:") and not shown["digest"].startswith(asked.lower()):
        run = [version["run"] for version in shown["versions"] if version["digest"].startswith(asked.lower())][-1]
        shown["warnings"].append(f"That digest is of an earlier version of this record: see it with --as-of {run}.")


def raw_reply(view: View, shown: Json) -> bytes:
    if body := replies.body(view.store, shown["reply"]["hash"] or ""):
        return body
    raise NotFound(f"the raw reply of {shown['key']} is no longer in the store: look in a backup")
