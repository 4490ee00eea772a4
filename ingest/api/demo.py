"""The demo, which plays a few days of a made-up leaderboard through the real pipeline."""

from datetime import timedelta
from pathlib import Path
from typing import TypedDict

from adapters.demo import ADAPTER
from adapters.demo.loopback import serving
from adapters.demo.simulator import Simulator
from adapters.demo.story import DAYS, PASSED_USER, TERMS, WEEKS_BEFORE, story, things_to_try
from ingest.config import Config
from ingest.errors import IngestError
from ingest.opening import opened
from ingest.pipeline.live import live_work
from ingest.pipeline.run import Request, opened_for_run, perform
from ingest.questions.changes.diff import Diff, Summary, changes_in_words, diff_report, summary_of
from ingest.questions.competitors.user import Brief
from ingest.questions.competitors.user_layout import brief_report
from ingest.questions.search.find import Found
from ingest.questions.search.layout import find_report
from ingest.render.blocks import Block, Code, Details, Heading
from store import connecting, ledger
from store.database import system_clock
from store.hints import program


class Demonstrated(TypedDict):
    """What `demo` prints: each day's run, what happened on it, and commands to try with what each shows."""

    db: str
    runs: list[Summary]
    days: list[str]
    passed_user: str
    """The id of a user who lost a rank on the last day."""
    terms: list[str]
    """The terms of the `find` that it ends with."""
    things_to_try: dict[str, str]


def _remove_earlier_demo(path: Path) -> None:
    if connecting.exists(path):
        with opened(path) as store:
            if set(ledger.sources(store)) - {ADAPTER.name}:
                raise IngestError(f"{path} holds real results, and was left untouched: name another file with --db")
        path.unlink()


def demo(db: str | Path = "demo.db") -> Demonstrated:
    """Play a few days of a made-up leaderboard into a store. An earlier demo's store is replaced."""
    path = Path(db)
    _remove_earlier_demo(path)
    config = Config(None, path)
    site = Simulator(system_clock() - WEEKS_BEFORE - timedelta(days=DAYS - 1))
    days = []
    with serving(site) as url:
        for what in story(site):
            request = Request("backfill", ADAPTER.name, overrides={"base_url": url, "rate": 0})
            site.now += timedelta(seconds=30)
            with opened_for_run(path, [ADAPTER.name], dry_run=False, clock=lambda: site.now) as store:
                run = perform(store, request, live_work(config, request))
            if run.outcome == "failed":
                raise IngestError(f"the demo failed: {run.error}")
            days.append((what, summary_of(run)))
    return {
        "db": str(path),
        "runs": [summary for _, summary in days],
        "days": [what for what, _ in days],
        "passed_user": str(PASSED_USER),
        "terms": TERMS.split(),
        "things_to_try": {f"{program(path)} {command}": why for command, why in things_to_try(site)},
    }


def demo_report(played: Demonstrated, last: Diff, brief: Brief, found: Found) -> list[Block]:
    days = zip(played["days"], played["runs"], strict=True)
    width = max(map(len, played["things_to_try"]))
    return [
        Heading(f"{len(played['days'])} days of a made-up leaderboard, now in {played['db']}", 1),
        Details([(f"Day {n}", f"{what} ({changes_in_words(run)})") for n, (what, run) in enumerate(days, 1)]),
        *diff_report(last),
        *brief_report(brief),
        *find_report(found),
        Heading("Try next"),
        Code("\n".join(f"{command:<{width}}  # {why}" for command, why in played["things_to_try"].items())),
    ]
