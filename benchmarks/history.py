"""How the time to go through a history grows with its length."""

import json
import random
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import ingest
from adapters.demo.loopback import serving
from adapters.demo.simulator import Simulator
from benchmarks.measure import SOURCE, into_a_new_store, medians, say, tool

KERNELS, NEW_EACH_SYNC = 2, 5


def _record_history(db: Path, syncs: int) -> None:
    """Sync a made-up board again and again, with a few new submissions to each kernel every time."""
    site, chance = Simulator(), random.Random(1)
    for kernel in range(1, KERNELS + 1):
        site.add_kernel(kernel, f"made_up_{kernel}")
    with serving(site) as url:
        for _ in range(syncs):
            for kernel in [*site.kernels] * NEW_EACH_SYNC:
                site.submit(kernel, chance.randint(1, 50), chance.uniform(0.2, 0.9))
            ingest.sync(SOURCE, db=db, base_url=url, rate=0)


def compare_histories(folder: Path, rounds: int, syncs: int = 50) -> None:
    stores, new = [folder / "short.db", folder / "long.db"], folder / "from-history.db"
    for db, length in zip(stores, (syncs, 4 * syncs), strict=True):
        _record_history(db, length)
    commands = {
        "rebuild": [tool(db, "rebuild", "--into", new) for db in stores],
        "import": [tool(new, "import", db) for db in stores],
        "replay --all": [tool(db, "replay", "--source", SOURCE, "--all") for db in stores],
    }
    for name, pair in commands.items():
        short, long = medians(rounds, *(partial(into_a_new_store, new, *command) for command in pair))
        say(f"{name}, of {4 * syncs} syncs", f"{long:.2f} s, {long / short:.2f} times that of {syncs}")


def _save_boards(folder: Path, days: int) -> None:
    """Save one kernel's definition, and its board of 50 rows on each of some days."""
    site, chance = Simulator(), random.Random(1)
    site.add_kernel(1, "made_up")
    folder.mkdir()
    first_day = date(2020, 1, 1)
    (folder / f"{first_day}-definition.json").write_text(json.dumps(site.data("kernels/1")))
    for user in range(1, 51):
        site.submit(1, user, 0.1, submitted_at=f"{first_day}T00:00:00")
    for day in range(days):
        score, at = 0.2 + chance.uniform(0.5, 0.6) * day / days, f"{first_day + timedelta(day)}T00:00:00"
        site.submit(1, day % 50 + 1, score, submitted_at=at)
        board = site.data("leaderboard/kernel/1/B200?evaluation_stack_version=v1.1")
        (folder / f"{first_day + timedelta(day)}.json").write_text(json.dumps(board))


def compare_saved_boards(folder: Path, rounds: int) -> None:
    new, trials = folder / "from-boards.db", []
    for days in (250, 1000):
        _save_boards(folder / f"boards-{days}", days)
        trials.append(partial(into_a_new_store, new, *tool(new, "import", folder / f"boards-{days}")))
    few, many = medians(rounds, *trials)
    say("Importing 1,000 saved boards of one kernel", f"{many:.2f} s, {many / few:.2f} times 250")
