"""A few simulated days, through the real pipeline."""

import shlex
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from adapters.demo import ADAPTER
from adapters.demo.loopback import serving
from adapters.demo.simulator import Simulator
from adapters.demo.story import DAYS, WEEKS_BEFORE, story, things_to_try
from ingest.config import Config
from ingest.errors import IngestError
from ingest.opening import opened
from ingest.queries.diffs import diff_of_run
from ingest.reports.blocks import Block, Code, Facts, Heading
from ingest.reports.diff_layout import changes_in_words, diff_report
from ingest.running import Request, run_source
from ingest.summary import Summary
from store import connecting, ledger
from store.database import Store, system_clock


@dataclass(frozen=True)
class Played:
    days: list[tuple[str, Summary]]
    things_to_try: list[tuple[str, str]]


def _clear(path: Path) -> None:
    if connecting.exists(path):
        with opened(path) as store:
            if set(ledger.sources(store)) - {ADAPTER.name}:
                raise IngestError(f"{path} holds real results, and was left untouched: name another file with --db")
        path.unlink()


def play(path: Path) -> Played:
    _clear(path)
    config = Config(None, path)
    site = Simulator(system_clock() - WEEKS_BEFORE - timedelta(days=DAYS - 1))
    days = []
    with serving(site) as url:
        for what in story(site):
            request = Request("backfill", ADAPTER.name, overrides={"base_url": url, "rate": 0})
            site.now += timedelta(seconds=30)
            with run_source(config, request, clock=lambda: site.now) as (_, summary):
                if summary["outcome"] == "failed":
                    raise IngestError(f"the demo failed: {summary['error']}")
                days.append((what, summary))
    return Played(days, things_to_try(site))


def demo_report(store: Store, played: Played) -> list[Block]:
    days = [(f"Day {n}", f"{what} ({changes_in_words(run)})") for n, (what, run) in enumerate(played.days, 1)]
    commands = [(f"ingest --db {shlex.quote(str(store.path))} {command}", why) for command, why in played.things_to_try]
    width = max(len(command) for command, _ in commands)
    return [
        Heading(f"{len(days)} days of a made-up leaderboard, now in {store.path}", 1),
        Facts(days),
        *diff_report(diff_of_run(store, played.days[-1][1]["run"] or 0)),
        Heading("Try next"),
        Code("\n".join(f"{command:<{width}}  # {why}" for command, why in commands)),
    ]
