"""Wording a notification."""

import re
from typing import NamedTuple

from ingest.grouping import grouped
from ingest.questions.answers import scoring_in
from ingest.questions.changes.diff import Diff, Summary, changes_in_words, commits_in_words
from ingest.questions.changes.folding import folds, headline
from ingest.questions.changes.held import closed_lines, group_lines
from ingest.questions.changes.leader_changes import LeaderChange, leader_line
from ingest.questions.changes.record_changes import RecordChange
from ingest.questions.competitors.moves import Move, is_a_loss, move_line
from ingest.render.blocks import clean
from ingest.render.data import json_line
from ingest.render.words import first_few, joined

_LONGEST_TEXT = 1900  # Discord refuses more than 2,000 characters
_LINES, _ITEMS = 4, 50
_LOOK_ALIKES = str.maketrans("@<>[]`*~|&#", "＠‹›［］ˋ∗∼ǀ＆＃")


class News(NamedTuple):
    """What a person should hear about a run."""

    failure: str | None
    """The words for a failure that has started, changed in kind or ended."""
    holds: set[int]
    harms: list[RecordChange]
    """The changes that harm a watched user's results."""
    losses: list[Move]
    leaders: list[LeaderChange]
    doubtful: list[RecordChange]
    new_stacks: list[str]
    """The message of each `new-stack` finding."""


def defused(text: str) -> str:
    """Make text unable to mention, link or format in Slack or Discord, which link even bare domains."""
    harmless = clean(text).translate(_LOOK_ALIKES).replace("://", ":∕∕").replace("mailto:", "mailto∶")
    return re.sub(r"(?<=\w)[.。．｡](?=[^\W\d_])|(?<=\d)\.(?=\d+\.\d+\.\d)", "․", harmless)


def message(lines: list[str], closing: str = "", **facts: object) -> str:
    """Build a message's JSON body. `closing` is not defused, so it must have no text from a source."""
    text = "\n".join(defused(clean(line)[:300]) for line in lines)[: _LONGEST_TEXT - len(closing[:500])]
    text = f"{text}\n{closing[:500]}".strip()
    body = {"text": text, "content": text, "mrkdwn": False, "allowed_mentions": {"parse": []}}
    return json_line(body | {"leaders": [], "doubtful": [], "moves": [], "holds": [], "findings": []} | facts).decode()


def _hold_lines(new: set[int], diff: Diff) -> list[str]:
    groups = [group for group in diff["hold_groups"] if new.intersection(group["holds"])]
    lines = [joined(*map(str.strip, group_lines(group, diff["holds"], hints=False))) for group in groups]
    closed = (hold for hold in diff["holds"] if hold["id"] in new and hold["state"] != "open")
    return lines + closed_lines(closed, folded=True, hints=False)


def _sections(run: Summary, news: News, diff: Diff) -> list[list[str]]:
    """Return the lines for each kind of news, the most urgent kind first."""
    scoring = scoring_in(diff, run["source"])
    by_kind = grouped(news.harms, lambda change: change["kind"])
    harms = [each for alike in by_kind for each in folds(alike, {run["source"]: scoring})]
    findings = diff["findings"][:_LINES] if news.failure and not run["error"] and run["outcome"] == "partial" else []
    return [
        [f"Doubtful: {headline(each, scoring)}" for each in folds(news.doubtful, {run["source"]: scoring})],
        _hold_lines(news.holds, diff),
        [f"New {scoring.versions}: {text}" for text in news.new_stacks],
        [move_line(move) for move in news.losses],
        [f"{harm.changes[0]['kind'].capitalize()}: {headline(harm, scoring)}" for harm in harms],
        [leader_line(leader, scoring.ranks_by) for leader in news.leaders],
        [f"{finding['code']} ×{finding['count']}: {finding['message']}" for finding in findings],
    ]


def about_run(run: Summary, news: News, diff: Diff, command: str) -> str | None:
    """Return the message about a run, or None if there is no news. `command` is the one that shows all of the diff."""
    if not any(news):
        return None
    news = news._replace(leaders=sorted(news.leaders, key=lambda lead: lead["cause"] == "first"))
    title = "ingest run {run} ({source} {mode}) {outcome}: ".format_map(run) + changes_in_words(run)
    lines = [joined(title, commits_in_words([run["revision"]])), news.failure or ""]
    for section in _sections(run, news, diff):
        lines += first_few(section, _LINES)
    return message(
        list(filter(None, lines)),
        f"For all of it: `{command}`",
        summary=run,
        leaders=news.leaders[:_ITEMS],
        doubtful=news.doubtful[:_ITEMS],
        moves=sorted(diff["moves"], key=is_a_loss, reverse=True)[:_ITEMS],
        holds=diff["holds"][:_ITEMS],
        findings=diff["findings"][:_ITEMS],
    )
