"""Dated copies, and backups that meet each other or a run."""

import json
import os
from pathlib import Path

import pytest

from ingest.opening import opened
from store import ledger


@pytest.mark.parametrize("share_kept", [0, 0.5])
def test_a_file_that_is_no_copy_pushes_out_none_that_is(tool, share_kept):
    tool.backfill()
    good, bad = (Path(tool.json("backup", "copies", "--keep", 2)["file"]) for _ in range(2))
    os.truncate(bad, int(bad.stat().st_size * share_kept))
    assert tool.json("backup", "copies", "--keep", 2)["removed"] == []
    assert tool.json("backup", "copies", "--keep", 2)["removed"] == [str(good)] and bad.exists()


@pytest.mark.parametrize(
    "arguments, name", [(["copies", "--keep", 1], "store-20260101T000000000Z.db"), (["copies/one.db"], "one.db")]
)
def test_a_killed_backups_draft_is_cleared(tool, arguments, name):
    tool.backfill()
    Path("copies").mkdir()
    for draft in (f".{name}.77.part", f".{name}.77.part-journal", ".results.csv.78.part"):
        Path("copies", draft).write_text("half")
    written = Path(tool.json("backup", *arguments)["file"])
    assert sorted(file.name for file in Path("copies").iterdir()) == [".results.csv.78.part", written.name]


@pytest.mark.parametrize("arguments", [["copies", "--keep", 1], ["copies/one.db"]])
def test_backups_at_the_same_time_all_succeed(tool, arguments):
    tool.backfill()
    Path("copies").mkdir()
    backups = [tool.start("backup", *arguments, "--format", "json") for _ in range(3)]
    sizes = {json.loads(backup.communicate()[0])["bytes"] for backup in backups}
    (kept,) = Path("copies").iterdir()
    assert [backup.returncode for backup in backups] == [0, 0, 0] and sizes == {kept.stat().st_size}


def test_a_backup_of_a_run_that_was_then_discarded_can_be_replaced(tool):
    tool.backfill()
    with opened(tool.db, write=True) as store:
        with store.writing():
            mistyped = ledger.start_run(store, tool.source, "sync", None)
        tool("backup", "copy.db")
        dated = tool.json("backup", "copies", "--keep", 1)["file"]
        with store.writing():
            ledger.discard_run(store, mistyped)
    tool.sync()
    tool("backup", "copy.db")
    assert tool.other("copy.db").json("runs") == tool.json("runs")
    assert tool.json("backup", "copies", "--keep", 1)["removed"] == [dated]
