"""Judging runs by the site's audits: those that a file shows, and those that have left it."""

from dataclasses import replace

from adapters.common.contract import Known, Normalised
from adapters.common.scoring import present
from adapters.kernelbench_com import FLAGGED_VERDICTS
from adapters.kernelbench_com.files import INDEX
from adapters.kernelbench_com.index import REJECTING, Audit, Index, RunName
from manifests.record import Record

_VERDICT = "annotation_verdict"
_KNOWN = (*REJECTING, *FLAGGED_VERDICTS, "clean", "interesting", "fail", "harness_limited", "timeout_unverified")


def _name_of(record: Record) -> RunName:
    return RunName(*record.key.split("/", 3)[1:])


def _stated(verdict: str | None) -> str | None:
    return None if verdict in ("", "unaudited") else verdict


def _flags(record: Record, verdict: str | None, audit: Audit | None, index: Index) -> list[str]:
    if record.state == "disqualified":
        return []
    flags = [verdict] if verdict in FLAGGED_VERDICTS else []
    if record.state == "active" and not verdict and index.audits:
        flags.append("unaudited")
    if audit and audit.board_eligible is False:
        flags.append("ineligible")
    return flags


def _judged(record: Record, index: Index, out: Normalised, *, has_left: bool) -> Record:
    """Return a record with the state, verdict, flags and links that follow from the index."""
    run = _name_of(record)
    audit = index.audit_of(run)
    audited = _stated(audit.verdict) if audit else None
    if audited in REJECTING:
        record = replace(record, state="disqualified", reason=audited)
    elif has_left and (audited or record.state == "active"):  # with no audit, a cheat stays a cheat
        record = replace(record, state="removed", reason=None)
    verdict = audited or _stated(record.fields.get(_VERDICT))
    if verdict and verdict not in _KNOWN:
        out.report("unknown-verdict", f"the audit's verdict {verdict!r} is new, and changes nothing", run.id)
    memory = present(
        has_page=run in index.listed or None,
        has_left=has_left or None,
        code=index.listed.get(run) if has_left else None,
        is_sxm=(run.gpu == "h100" and audit and audit.mentions_sxm) or None,
    )
    fields = {name: value for name, value in (record.fields | {_VERDICT: verdict}).items() if value is not None}
    return replace(record, fields=fields, flags=_flags(record, verdict, audit, index), memory=memory)


def apply_audits(index: Index, known: Known, out: Normalised) -> None:
    """Judge the records in `out` and, after a whole read, add each known record that has left and is judged anew."""
    out.records = [_judged(record, index, out, has_left=False) for record in out.records]
    if not (out.whole and known.may_be_whole):
        return
    for key in sorted(known.records.keys() - {record.key for record in out.records}):
        if (record := _judged(known.records[key], index, out, has_left=True)) != known.records[key]:
            out.records.append(replace(record, reply=INDEX if index.audit_of(_name_of(record)) else None))
