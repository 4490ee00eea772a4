"""One result, seen twice: in a second-hand catalog, and at its own source. Our own reading stands for both."""

from ingest.answers.about_records import Audit, AuditRow
from ingest.questions.view import View
from store import ledger, records
from store.versions import Version


def twins_under(view: View, comparison_key: str) -> dict[str, str]:
    """For each second-hand record under this comparison key that has a twin, the twin's key."""
    copies, by_digest, by_id = [], {}, {}
    for seen in records.ever_under(view.store, comparison_key, view.upto):
        if view.is_second_hand(seen.key):
            copies.append(seen)
        else:
            by_digest[seen.digest] = seen.key
            for name in (seen.external_id, *seen.aliases):
                by_id[name] = by_id[name.removeprefix("submission/")] = seen.key
    return {copy.key: twin for copy in copies if (twin := by_digest.get(copy.digest) or by_id.get(copy.external_id))}


def twin_of(view: View, version: Version) -> Version | None:
    record = version.record
    key = view.is_second_hand(record.key) and twins_under(view, record.comparison_key).get(record.key)
    return records.with_keys(view.store, [key], view.upto)[key] if key else None


def ranked_values(view: View, comparison_key: str) -> dict[str, float]:
    """The measurements that rank under a comparison key, by their records' keys."""
    values = records.values_under(view.store, comparison_key, view.upto)
    twins = twins_under(view, comparison_key) if any(map(view.is_second_hand, values)) else {}
    return {key: value for key, value in values.items() if key not in twins}


def disagreement(view: View, copy: Version, twin: Version) -> str | None:
    """The twin's state if it is not active, or `changed` if it has another value or score."""
    if twin.state != "active":
        return twin.state
    score = view.scoring(twin.source).ranks_by.field
    ours, theirs = twin.record.fields.get(score), copy.record.fields.get(score)
    other_score = None not in (ours, theirs) and ours != theirs
    return "changed" if other_score or twin.record.value != copy.record.value else None


def audit(view: View) -> Audit:
    """The runs that a catalog still publishes, though their own source now says otherwise."""
    catalogs = [source for source in ledger.sources(view.store) if view.adapter(source).second_hand]
    rows: list[AuditRow] = []
    compared, partitions = 0, set()
    twins: dict[str, dict[str, str]] = {}
    for source in catalogs:
        for copy in records.stream(view.store, view.upto, source, active_only=False):
            record = copy.record
            partitions.add(copy.partition_id)
            if record.comparison_key not in twins:
                twins[record.comparison_key] = twins_under(view, record.comparison_key)
            if record.state != "active" or not (key := twins[record.comparison_key].get(record.key)):
                continue
            twin, compared = records.with_keys(view.store, [key], view.upto)[key], compared + 1
            if why := disagreement(view, copy, twin):
                rows.append(
                    {
                        "key": record.key,
                        "twin": key,
                        "why": why,
                        "reason": twin.reason,
                        "benchmark": twin.record.benchmark,
                        "value": record.value,
                        "twin_value": twin.record.value,
                        "unit": record.unit,
                    }
                )
    return {"rows": rows, "compared": compared, **view.provenance(catalogs, partitions)}
