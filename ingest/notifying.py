"""The webhook. It speaks only when a person is needed, and its failure never fails a run."""

import logging
import re
from contextlib import closing, suppress

from ingest.answers.about_changes import Diff, Summary
from ingest.http.body import RequestFailed
from ingest.http.connections import Connections
from ingest.queries.diffs import diff_of_run
from ingest.reports.blocks import plain
from ingest.reports.data import json_line
from ingest.reports.diff_layout import changes_in_words, leader_line
from ingest.reports.words import scoring_in
from ingest.summary import summary_of
from manifests.canonical import Json
from store import ledger, outbox
from store.database import Store
from store.errors import StoreError
from store.locks import lock

log = logging.getLogger(__name__)

_SECONDS = 10
_LONGEST_TEXT = 1900  # Discord refuses more than 2,000 characters
_LINES, _ITEMS = 4, 50
_LOOK_ALIKES = str.maketrans("@<>[]`*~|&#", "＠‹›［］ˋ∗∼ǀ＆＃")


def defused(text: str) -> str:
    """Text that can't mention, link or format in Slack or Discord. They link bare domains too."""
    harmless = plain(text).translate(_LOOK_ALIKES).replace("://", ":∕∕").replace("mailto:", "mailto∶")
    return re.sub(r"(?<=\w)[.。．｡](?=[^\W\d_])|(?<=\d)\.(?=\d+\.\d+\.\d)", "․", harmless)


def _message(lines: list[str], **facts: object) -> str:
    text = "\n".join(defused(line[:300]) for line in lines)[:_LONGEST_TEXT]
    body = {"text": text, "content": text, "mrkdwn": False, "allowed_mentions": {"parse": []}, **facts}
    return json_line(body).decode()


def _about_run(summary: Summary, diff: Diff) -> str | None:
    new_holds = [hold for hold in diff["holds"] if hold["run"] == summary["run"]]  # a hold is announced once
    if (
        summary["outcome"] not in ("failed", "partial")
        and not new_holds
        and not (diff["leaders"] or diff["first_leaders"])
    ):
        return None
    leaders = sorted(diff["leaders"], key=lambda lead: lead["cause"] == "first")[:_ITEMS]
    metric = scoring_in(diff, summary["source"]).ranks_by
    lines = ["ingest run {run} ({source} {mode}) {outcome}: ".format_map(summary) + changes_in_words(summary)]
    lines += [summary["error"]] if summary["error"] else []
    lines += [f"Hold {hold['id']} on {hold['partition']}: {hold['reason']}" for hold in new_holds[:_LINES]]
    lines += [plain(leader_line(leader, metric)) for leader in leaders[:_LINES]]
    if not summary["error"] and summary["outcome"] == "partial":
        lines += [
            f"{finding['code']} ×{finding['count']}: {finding['message']}" for finding in diff["findings"][:_LINES]
        ]
    lines.append(f"For all of it: ingest diff {summary['run']}")
    details: Json = {"leaders": leaders, "holds": diff["holds"][:_ITEMS], "findings": diff["findings"][:_ITEMS]}
    return _message(lines, summary=summary, **details)


def _post(webhook: str, message: str) -> int | None:
    """The reply's status, or None if there was no reply."""
    try:
        with closing(Connections(webhook, _SECONDS)) as connections:
            status = connections.exchange(
                "POST", webhook, {"Content-Type": "application/json"}, message.encode()
            ).status
    except RequestFailed:
        status = None
    if status is None or status >= 300:
        why = f"HTTP {status}" if status else "no reply"
        log.warning(
            "the webhook failed (%s); it is tried again after the next run", why, extra={"event": "webhook-failed"}
        )
    return status


def after_run(store: Store, webhook: str | None, source: str) -> None:
    """Queue what the source's last run has to say, and any killed run before it. Then send all that waits."""
    with suppress(StoreError):  # among them SourceBusy: another process is sending
        with store.writing():
            for ended in ledger.unannounced_runs(store, source):
                if message := webhook and _about_run(summary_of(ended), diff_of_run(store, ended.id)):
                    outbox.add(store, ended.id, message)
                ledger.mark_announced(store, ended.id)
        if not webhook:
            return
        with lock(store.path, "_webhook"):
            for run, waiting in outbox.waiting(store):
                status = _post(webhook, waiting)
                if status and status < 300:
                    with store.writing():
                        outbox.remove(store, run)
                elif status not in (400, 413):  # one that is refused for its content must not block the rest
                    break


def about_crash(webhook: str | None, source: str, error: Exception) -> None:
    """A store that can't be written can't queue anything either, so this is sent just once."""
    if webhook:
        _post(
            webhook, _message([f"ingest ({source}) failed: {error}"], summary={"source": source, "outcome": "failed"})
        )
