"""Deciding whether a run needs a notification, and wording it."""

import re
from collections.abc import Sequence

from ingest.questions.answers import scoring_in
from ingest.questions.changes.diff import Diff, Summary, changes_in_words, commits_in_words
from ingest.questions.changes.folding import folds, grouped, headline
from ingest.questions.changes.held import closed_lines, group_lines
from ingest.questions.changes.leader_changes import leader_line
from ingest.questions.competitors.moves import is_a_loss, move_line
from ingest.render.blocks import clean
from ingest.render.data import json_line
from ingest.render.words import first_few, joined

_LONGEST_TEXT = 1900  # Discord refuses more than 2,000 characters
_LINES, _ITEMS = 4, 50
_FAILURES = ("failed", "partial")
_FAULTS = {"fetch-failed", "bad-row", "adapter-error", "internal-error", "store-error", "source-down", "stale-reply"}
_LOOK_ALIKES = str.maketrans("@<>[]`*~|&#", "＠‹›［］ˋ∗∼ǀ＆＃")


def defused(text: str) -> str:
    """Make text unable to mention, link or format in Slack or Discord, which link even bare domains."""
    harmless = clean(text).translate(_LOOK_ALIKES).replace("://", ":∕∕").replace("mailto:", "mailto∶")
    return re.sub(r"(?<=\w)[.。．｡](?=[^\W\d_])|(?<=\d)\.(?=\d+\.\d+\.\d)", "․", harmless)


def message(lines: list[str], closing: str = "", **facts: object) -> str:
    """Build a message's JSON body. `closing` is not defused, so it must have no text from a source."""
    text = "\n".join(defused(clean(line)[:300]) for line in lines)[: _LONGEST_TEXT - len(closing[:500])]
    text = f"{text}\n{closing[:500]}".strip()
    body = {"text": text, "content": text, "mrkdwn": False, "allowed_mentions": {"parse": []}, **facts}
    return json_line(body).decode()


def _news_of_failure(run: Summary, last: Summary | None) -> str | None:
    """Describe a failure when it starts, changes in kind or ends. Return None while it merely goes on."""
    if run["outcome"] not in _FAILURES:
        if last and last["outcome"] in _FAILURES:
            return f"It has recovered: run {last['run']} was {last['outcome']}."
        return None
    if last and last["outcome"] == run["outcome"] and _FAULTS & run["findings"].keys() <= last["findings"].keys():
        return None
    return run["error"] or "Some replies or rows could not be used."


def about_run(run: Summary, last: Summary | None, diff: Diff, watch: Sequence[str], command: str) -> str | None:
    """Return the message about a run, or None if it needs none.

    `last` is the backfill or sync before this run, and `command` is the start of any suggested command.
    """
    failure = _news_of_failure(run, last)
    new_holds = {hold["id"]: hold for hold in diff["holds"] if hold["run"] == run["run"]}  # a hold is announced once
    harmed = [
        change
        for change in diff["changes"]
        if change["author"]["id"] in watch
        and (
            change["kind"] in ("disqualified", "removed") or (change["kind"] == "changed" and not change["detail_only"])
        )
    ]
    losses = list(filter(is_a_loss, diff["moves"]))
    if not (failure or new_holds or harmed or losses or diff["leaders"]):
        return None
    leaders = sorted(diff["leaders"], key=lambda lead: lead["cause"] == "first")[:_ITEMS]
    scoring = scoring_in(diff, run["source"])
    groups = [group for group in diff["hold_groups"] if new_holds.keys() & group["holds"]]
    held = [joined(*map(str.strip, group_lines(group, diff["holds"], hints=False))) for group in groups]
    held += closed_lines((hold for hold in new_holds.values() if hold["state"] != "open"), folded=True, hints=False)
    harms = [each for alike in grouped(harmed, lambda c: c["kind"]) for each in folds(alike, {run["source"]: scoring})]
    findings = diff["findings"][:_LINES] if failure and not run["error"] and run["outcome"] == "partial" else []
    sections = [
        held,
        [move_line(move) for move in losses],
        [f"{harm.changes[0]['kind'].capitalize()}: {headline(harm, scoring)}" for harm in harms],
        [leader_line(leader, scoring.ranks_by) for leader in leaders],
        [f"{finding['code']} ×{finding['count']}: {finding['message']}" for finding in findings],
    ]
    title = "ingest run {run} ({source} {mode}) {outcome}: ".format_map(run) + changes_in_words(run)
    lines = [joined(title, commits_in_words([run["revision"]])), failure or ""]
    for section in sections:
        lines += first_few(section, _LINES)
    return message(
        list(filter(None, lines)),
        f"For all of it: `{command} diff {run['run']}`",
        summary=run,
        leaders=leaders,
        moves=sorted(diff["moves"], key=is_a_loss, reverse=True)[:_ITEMS],
        holds=diff["holds"][:_ITEMS],
        findings=diff["findings"][:_ITEMS],
    )
