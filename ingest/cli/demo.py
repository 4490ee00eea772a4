"""The `demo` command."""

from pathlib import Path

from ingest.api.demo import demo as play_demo
from ingest.api.demo import demo_report
from ingest.api.reader import Reader
from ingest.cli.base import command, common, format_option
from ingest.cli.output import emit
from ingest.config import Config
from store.hints import store_in_use


@command()
@format_option()
def demo(form: str) -> None:
    """Play a few days of a made-up leaderboard into demo.db.

    It runs the real pipeline against a simulator on loopback. An earlier demo's store is replaced.
    """
    path = Path(common("db") or "demo.db")
    played = play_demo(path)
    store_in_use.set(path)
    with Reader(Config(None, path)) as store:
        last, found = store.diff(brief=True), store.find(*played["terms"])
        brief = store.user(played["passed_user"], since=played["runs"][-2]["run"])
    emit(played, form, lambda _: demo_report(played, last, brief, found))
