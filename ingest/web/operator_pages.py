"""The pages that an operator reads: the overview, runs and holds."""

import math
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from adapters.common.description import general_footnote
from ingest.config import Config
from ingest.errors import NotFound
from ingest.questions.changes import review
from ingest.questions.changes.diff import Diff, additions_of_run, diff_of_run, scorings_of
from ingest.questions.changes.last_day import last_day
from ingest.questions.changes.runs import count_runs, list_runs, runs_beside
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
_RECENT_RUNS = 6


def _credit(view: View, sources: Iterable[str], read_at: str = "") -> dict[str, Any]:
    """Return a page's credit. A page that shows results must give `read_at`, to get their source's footnote too."""
    adapters = [view.adapter(source) for source in sorted(set(sources))]
    footnotes = (general_footnote(adapter, read_at[:10]) or "" for adapter in adapters if read_at)
    return {"credit": "; ".join(adapter.credit for adapter in adapters), "footnote": " ".join(footnotes).strip()}


def _command(view: View, config: Config) -> str | None:
    """Return the start of a suggested command, with absolute paths because a page can be read from anywhere.

    A public page has no commands, since one that named no store could act on the wrong one.
    """
    if view.is_public:
        return None
    settings = ["--config", str(config.path.absolute())] if config.path else []
    return shlex.join(["ingest", "--db", str(config.db.absolute()), *settings])


def _last_day(view: View, config: Config) -> dict[str, Any]:
    day = view.cached(last_day)(tuple(config.watch))
    return {"day": day, "scorings": scorings_of(day["diff"]), "now": view.store.now()}


def _problems(status: Status) -> Iterator[tuple[str, str, int | None]]:
    """Yield the tone and the text of each problem that the overview reports, and the run that tells more, if any."""
    for row in status["sources"]:
        name, condition, last = row["source"], row["state"], row["last_finished"]
        if condition == "stale":
            since = row["last_success"] and f"since {words.moment(row['last_success'])}"
            yield "bad", f"{name} is stale: it has had no successful read {since or 'yet'}.", None
        if row["enabled"] and last and last["outcome"] in ("failed", "interrupted"):
            ended = "failed" if last["outcome"] == "failed" else "was interrupted"
            yield "bad", words.joined(f"The last run of {name} {ended}", last["error"], by=": "), last["run"]
        elif condition == "partial":
            doubt = f"Some of {name} could not be read, so results may be missing or out of date."
            failures = words.some([failure_line(partition) for partition in row["failing_partitions"]], 1)
            run = last["run"] if last and last["outcome"] == "partial" else None
            yield "warning", words.joined(doubt, failures, by=" "), run
        if row["dated_in_the_future"]:
            yield "warning", f"The last run of {name} is dated in the future: check the clock.", None
    yield from (("warning", text.replace("`", ""), None) for text in webhook_warnings(status))


def overview(view: View, config: Config) -> Page:
    health, runs = status(view, config), list_runs(view, limit=_RECENT_RUNS)["runs"]
    troubled_first = sorted(health["sources"], key=lambda row: row["state"] in ("fresh", "disabled"))
    # A board that waits for a hold's verdict needs no alarm of its own: the hold is one.
    kept_back = [(row, board) for row in health["sources"] for board in row["kept_back"] if board["why"] != "held"]
    values = {
        "sources": [(row, view.adapter(row["source"]).title) for row in troubled_first],
        "problems": sorted(_problems(health), key=lambda problem: problem[0] != "bad"),
        "waiting": view.cached(review.open_holds)(),
        "runs": runs,
        "more_runs": count_runs(view) - len(runs),
        "format_age": format_age,
        "kept_back": sorted(kept_back, key=lambda pair: not needs_action(pair[1])),
        "needs_action": needs_action,
        "why_kept_back": why_kept_back,
        "boards_only": BOARDS_ONLY,
        "is_public": view.is_public,
    }
    sources = (row["source"] for row in health["sources"])
    return Page("overview.html", values | _last_day(view, config) | _credit(view, sources, view.store.now()))


def last_day_page(view: View, config: Config) -> Page:
    values = _last_day(view, config)
    return Page("last_day.html", values | _credit(view, values["scorings"], view.store.now()))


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
    values = {"diff": diff, "scorings": scorings_of(diff), "added": added, "total": total, "skip": skip, "at": at}
    values |= {
        "pages": pages_of_additions(total) + 1,
        "command": _command(view, config),
        "beside": runs_beside(view, run),
    }
    values |= _credit(view, diff["scoring"], diff["runs"][0]["started_at"])
    return Page("run.html" if at == 1 else "additions.html", values)


def _diff_of_run(view: View, run: int, *watch: str) -> Diff:
    return diff_of_run(view.store, run, brief=True, every_leader=True, watch=watch)


def hold_list(view: View, config: Config) -> Page:
    waiting, closed = view.cached(review.open_holds)(), review.closed_holds(view.store)
    sources = [*(hold["source"] for hold in waiting["holds"]), *(alike[0]["source"] for alike in closed)]
    values = {"waiting": waiting, "closed": closed, "is_public": view.is_public}
    return Page("holds.html", values | _credit(view, sources))


def hold_page(view: View, config: Config, number: str) -> Page:
    diff = review.diff_of_hold(view, int(number))
    values = {"diff": diff, "hold": diff["hold"], "scorings": scorings_of(diff), "command": _command(view, config)}
    return Page("hold.html", values | _credit(view, diff["scoring"], diff["hold"]["opened_at"]))
