"""The pages that an operator reads: the overview, runs and holds."""

import math
import shlex
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from adapters.common.description import general_footnote
from adapters.common.scoring import Scoring
from ingest.config import Config
from ingest.errors import NotFound
from ingest.questions.answers import scoring_in
from ingest.questions.changes import review
from ingest.questions.changes.diff import Diff, additions_of_run, diff_of_run, diffs_of_the_last_day
from ingest.questions.changes.runs import count_runs, list_runs
from ingest.questions.competitors.moves import is_a_loss
from ingest.questions.upkeep.status import (
    BOARDS_ONLY,
    Status,
    failure_line,
    needs_action,
    status,
    webhook_warnings,
    why_kept_back,
)
from ingest.questions.view import View
from ingest.render import words
from ingest.times import format_age
from ingest.web.rendering import Page

ADDITIONS_A_PAGE = 500
_RECENT_RUNS = 8
_RECENT_EVENTS = 10
_BY_CONSEQUENCE = (
    *("disqualified", "removed", "retracted", "lost rank", "restored", "reinstated"),
    *("changed", "hold", "gained rank", "added", "first lead"),
)


class Event(NamedTuple):
    """One line of what happened in a run."""

    kind: str
    item: Any
    diff: Diff


def _credit(view: View, sources: Iterable[str], read_at: str = "") -> dict[str, Any]:
    """Return a page's credit. A page that shows results must give `read_at`, to get their source's footnote too."""
    adapters = [view.adapter(source) for source in sorted(set(sources))]
    footnotes = (general_footnote(adapter, read_at[:10]) or "" for adapter in adapters if read_at)
    return {"credit": "; ".join(adapter.credit for adapter in adapters), "footnote": " ".join(footnotes).strip()}


def _scorings(*answers: Diff) -> dict[str, Scoring]:
    return {source: scoring_in(answer, source) for answer in answers for source in answer["scoring"]}


def _command(view: View, config: Config) -> str | None:
    """Return the start of a suggested command, with absolute paths because a page can be read from anywhere.

    A public page has no commands, since one that named no store could act on the wrong one.
    """
    if view.is_public:
        return None
    settings = ["--config", str(config.path.absolute())] if config.path else []
    return shlex.join(["ingest", "--db", str(config.db.absolute()), *settings])


def _events(diff: Diff) -> Iterator[Event]:
    for change in diff["changes"]:
        if change["kind"] != "added" and not change["detail_only"]:
            yield Event(change["kind"], change, diff)
    yield from (Event("lost rank" if is_a_loss(move) else "gained rank", move, diff) for move in diff["moves"])
    yield from (Event("hold", hold, diff) for hold in diff["closed_holds"])
    if added := sum(each["count"] for each in diff["added"]):
        yield Event("added", added, diff)
    if diff["first_leaders"]:
        yield Event("first lead", diff["first_leaders"], diff)


def _overtakings_in_view(leads: list[Event]) -> list[Event]:
    """Keep changes of leader in order of time, but let no loss push an overtaking out of the overview's first few.

    The loss behind any other change of leader is among the other events as well.
    """
    by_priority = sorted(range(len(leads)), key=lambda at: leads[at].item["cause"] != "overtaken")
    return [leads[at] for part in (by_priority[:_RECENT_EVENTS], by_priority[_RECENT_EVENTS:]) for at in sorted(part)]


def _last_day(view: View, config: Config) -> dict[str, Any]:
    """Gather the last day's changes of leader, and apart from them its other events."""
    found = diffs_of_the_last_day(view, config.watch)
    events = (event for diff in found for event in _events(diff))
    leads = [Event("lead", lead, diff) for diff in found for lead in diff["leaders"] if lead["cause"] != "first"]
    return {
        "leads": _overtakings_in_view(leads),
        "running": [run["run"] for diff in found for run in diff["runs"] if run["outcome"] == "running"],
        "events": sorted(events, key=lambda event: _BY_CONSEQUENCE.index(event.kind)),
        "scorings": _scorings(*found),
    }


def _problems(status: Status) -> Iterator[tuple[str, str]]:
    """Yield the tone and the text of each problem that the overview reports."""
    for row in status["sources"]:
        name, condition, last = row["source"], row["state"], row["last_finished"]
        if condition == "stale":
            yield "bad", f"{name} is stale. Its last success: {words.moment(row['last_success'])}."
        if row["enabled"] and last and last["outcome"] in ("failed", "interrupted"):
            ended = "failed" if last["outcome"] == "failed" else "was interrupted"
            yield "bad", words.joined(f"The last run of {name} {ended}", last["error"], by=": ")
        elif condition == "partial":
            doubt = f"Some of {name} could not be read, so results may be missing or out of date."
            failures = words.some([failure_line(partition) for partition in row["failing_partitions"]], 1)
            yield "warning", words.joined(doubt, failures, by=" ")
        if row["dated_in_the_future"]:
            yield "warning", f"The last run of {name} is dated in the future: check the clock."
    yield from (("warning", text.replace("`", "")) for text in webhook_warnings(status))


def overview(view: View, config: Config) -> Page:
    health, runs = status(view, config), list_runs(view, limit=_RECENT_RUNS)["runs"]
    troubled_first = sorted(health["sources"], key=lambda row: row["state"] in ("fresh", "disabled"))
    kept_back = [(row["source"], board) for row in health["sources"] for board in row["kept_back"]]
    values = {
        "sources": [(row, row["state"], view.adapter(row["source"]).title) for row in troubled_first],
        "problems": sorted(_problems(health), key=lambda problem: problem[0] != "bad"),
        "holds": review.open_holds(view)["holds"],
        "runs": runs,
        "more_runs": count_runs(view) - len(runs),
        "most_events": _RECENT_EVENTS,
        "now": view.store.now(),
        "format_age": format_age,
        "kept_back": sorted(kept_back, key=lambda pair: not needs_action(pair[1])),
        "needs_action": needs_action,
        "why_kept_back": why_kept_back,
        "boards_only": BOARDS_ONLY,
    }
    sources = (row["source"] for row in health["sources"])
    return Page("overview.html", values | _last_day(view, config) | _credit(view, sources, view.store.now()))


def last_day(view: View, config: Config) -> Page:
    values = _last_day(view, config)
    return Page(
        "last_day.html", values | {"now": view.store.now()} | _credit(view, values["scorings"], view.store.now())
    )


def run_list(view: View, config: Config) -> Page:
    runs = list_runs(view)["runs"]
    return Page("runs.html", {"runs": runs} | _credit(view, (run["source"] for run in runs)))


def pages_of_additions(added: int) -> int:
    """Return how many more pages a run's additions need, after the run's own page."""
    return max(0, math.ceil(added / ADDITIONS_A_PAGE) - 1)


def run_page(view: View, config: Config, number: str, page: str = "1") -> Page:
    """Build a run's page. Pages after the first only continue its list of additions."""
    run, at = int(number), int(page)
    diff = view.cached(_diff_of_run)(run, *config.watch)
    total = sum(each["count"] for each in diff["added"])
    if at > pages_of_additions(total) + 1:
        raise NotFound(f"run {run} has no such page")
    skip = (at - 1) * ADDITIONS_A_PAGE
    added = additions_of_run(view, run, skip, ADDITIONS_A_PAGE)
    values = {"diff": diff, "scorings": _scorings(diff), "added": added, "total": total, "skip": skip, "at": at}
    values |= {"pages": pages_of_additions(total) + 1, "command": _command(view, config)}
    values |= _credit(view, diff["scoring"], diff["runs"][0]["started_at"])
    return Page("run.html" if at == 1 else "additions.html", values)


def _diff_of_run(view: View, run: int, *watch: str) -> Diff:
    return diff_of_run(view.store, run, brief=True, every_leader=True, watch=watch)


def hold_list(view: View, config: Config) -> Page:
    holds = review.every_hold(view.store)
    return Page("holds.html", {"holds": holds} | _credit(view, (hold["source"] for hold in holds)))


def hold_page(view: View, config: Config, number: str) -> Page:
    diff = review.diff_of_hold(view, int(number))
    values = {"diff": diff, "hold": diff["hold"], "scorings": _scorings(diff), "command": _command(view, config)}
    return Page("hold.html", values | _credit(view, diff["scoring"], diff["hold"]["opened_at"]))
