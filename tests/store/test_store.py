import os
import resource
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from ingest.opening import opened
from store import partitions, reads
from store.timeline import Timeline
from tests.support.tool import age_out, applied


@pytest.mark.parametrize("kind", ["text", "another database"])
def test_a_file_that_is_not_a_store_is_refused_and_left_untouched(tool, tmp_path, kind):
    if kind == "text":
        tool.db.write_text("somebody's notes")
    else:
        tool.sql("PRAGMA journal_mode = WAL; CREATE TABLE runs (theirs)")
    before = tool.db.read_bytes()
    for command in (["backfill", *tool.where], ["runs"], ["demo"], ["approve", "--all"]):
        assert "not an ingest store" in tool(*command, expect=1).err
    assert tool.db.read_bytes() == before and list(tmp_path.iterdir()) == [tool.db]


def test_reading_never_creates_a_store(tool, tmp_path):
    for command in (
        ["show", 1],
        ["export"],
        ["status"],
        ["verify"],
        ["serve"],
        ["report", "site"],
        ["replay", "--source", "gpumode"],
    ):
        assert "no store" in tool(*command, expect=1).err
    assert list(tmp_path.iterdir()) == []


def test_a_newer_store_is_refused(tool):
    tool.backfill()
    tool.sql("PRAGMA user_version = 99")
    assert "upgrade ingest" in tool("runs", expect=1).err


def test_the_demo_replaces_only_a_demo(tool):
    tool.backfill()
    assert "real results" in tool("demo", expect=1).err
    demo = replace(tool, db=tool.db.with_name("demo.db"))
    assert demo("demo").out.count("cached outputs") == demo("demo").out.count("cached outputs") == 2
    assert applied(demo.json("runs")["runs"][0]) == {"added": 1, "changed": 1, "disqualified": 1} and demo.holds() == [
        1
    ]


def test_history_cannot_be_rewritten(tool):
    tool.backfill()
    for statement in ("DELETE FROM change_log", "UPDATE change_log SET state = 'removed'"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            tool.sql(statement)


def test_a_run_that_changes_nothing_stores_no_reply_again(tool):
    tool.backfill()
    tables = (
        "SELECT (SELECT count(*) FROM replies), (SELECT count(*) FROM reply_sets), (SELECT count(*) FROM board_log)"
    )
    before = tool.query(tables)
    tool.backfill()
    assert tool.query(tables) == before


@pytest.mark.parametrize(
    "damage, code, named",
    [
        (
            "UPDATE manifests SET body = replace(body, 'passed', 'failed') WHERE record LIKE '%/1001'",
            "edited-manifest",
            "sha256:",
        ),
        (
            "UPDATE replies SET body = (SELECT body FROM replies WHERE rowid = 2) WHERE rowid = 3",
            "edited-reply",
            "sha256:",
        ),
        ("UPDATE replies SET body = x'00' WHERE rowid = 3", "edited-reply", "sha256:"),
        ("UPDATE replies SET body = NULL", "dangling-reference", "came from it"),
        ("DELETE FROM manifests WHERE kind = 'BenchmarkProtocol'", "dangling-reference", "missing protocol"),
        ("DELETE FROM manifests WHERE record LIKE '%/1001'", "dangling-reference", "change_log"),
        ("UPDATE records SET state = 'removed' WHERE key LIKE '%/1001'", "state-disagrees", "sol-execbench/1/1001"),
        ("DELETE FROM records WHERE key LIKE '%/1001'", "state-disagrees", "sol-execbench/1/1001"),
        (
            "DROP TRIGGER history_is_not_edited; UPDATE change_log SET fields = '{\"sol_score\":1}'",
            "state-disagrees",
            "metrics",
        ),
        ("UPDATE board_log SET packed = (SELECT packed FROM board_log WHERE id = 1)", "edited-board", "B200 v1.1"),
        ("UPDATE board_rows SET score = 0.95", "edited-board", "current board"),
        ("UPDATE active_counts SET records = 9", "state-disagrees", "count of active records"),
        ("DELETE FROM leader_log", "state-disagrees", "led by another record"),
        ("DELETE FROM current_boards", "state-disagrees", "board"),
    ],
)
def test_verify_names_each_kind_of_damage(tool, damage, code, named):
    tool.backfill()
    tool.sql(damage)
    assert any(fault["code"] == code and named in fault["message"] for fault in tool.json("verify", expect=1)["faults"])


@pytest.mark.parametrize("start", [0.02, 0.5, 0.9])
def test_verify_survives_a_damaged_file(tool, start):
    tool.backfill()
    body = tool.db.read_bytes()
    tool.db.write_bytes(body[: int(len(body) * start)].ljust(len(body), b"\xff"))
    done = tool("verify", expect=1)
    assert "damaged" in done.out + done.err


def test_a_backup_is_whole_and_can_be_made_again(tool, tmp_path):
    tool.backfill()
    for _ in range(2):
        tool("backup", "copy.db")
    copy = replace(tool, db=tmp_path / "copy.db")
    assert copy.json("verify")["ok"] and copy.records() == tool.records() and applied(copy.sync()) == {}


def test_a_backup_replaces_neither_a_foreign_file_nor_the_store(tool, tmp_path):
    tool.backfill()
    (tmp_path / "thesis.tex").write_text("precious")
    assert "left untouched" in tool("backup", "thesis.tex", expect=1).err
    assert "store itself" in tool("backup", tool.db, expect=2).err


def test_a_backup_does_not_replace_a_copy_that_is_in_use(tool):
    tool.backfill()
    tool("backup", "copy.db")
    copy = tool.other("copy.db")
    copy.sync()
    with closing(sqlite3.connect(copy.db)) as writer:
        writer.executescript("CREATE TABLE mine (a)")
        assert "in use" in tool("backup", "copy.db", expect=1).err


def test_a_backup_does_not_replace_another_store(tool):
    other = tool.other("other.db")
    tool.backfill()
    other.backfill()
    assert "another store" in tool("backup", other.db, expect=1).err


def test_a_backup_does_not_replace_a_copy_that_has_gone_its_own_way(tool):
    tool.backfill()
    tool("backup", "copy.db")
    tool.other("copy.db").backfill()
    for _ in range(2):
        assert "has history that" in tool("backup", "copy.db", expect=1).err
        tool.backfill()


def test_a_backup_is_one_plain_file(tool, tmp_path):
    tool.backfill()
    tool("backup", "backups.db")
    tool.other("backups.db")("verify")
    assert tool.other("backups.db").query("PRAGMA journal_mode") == [("delete",)]
    assert [path.name for path in tmp_path.glob("*backups*")] == ["backups.db"]


def test_prune_drops_only_what_nothing_rests_on(tool, site):
    tool.backfill()
    row = site.submissions[1][0]
    for score in (0.4, 0.3):
        row["sol_score"] = score
        tool.backfill()
    age_out(site, 1)
    site.submissions[2].clear()
    tool.backfill(expect=4)
    assert tool.json("prune", "--older-than", "1d")["replies"] == 0
    would = tool.json("prune", "--older-than", "0s", "--dry-run")["replies"]
    assert tool.json("prune", "--older-than", "0s")["replies"] == would == 3  # run 2's window and board, and a listing
    assert [version["reply"]["pruned"] for version in tool.json("show", row["id"])["versions"]] == [False, True, False]
    assert tool.json("verify")["ok"] and applied(tool.replay(expect=4)) == {}
    assert applied(tool.json("approve", "--all")) == {"removed": 10}


def test_only_a_regular_file_is_ever_replaced(tool, tmp_path):
    tool.backfill()
    os.mkfifo(tmp_path / "pipe")
    for command in (["export", "--output", "pipe"], ["backup", "pipe"], ["backfill", *tool.where, "--db", "pipe"]):
        assert "pipe" in tool(*command, expect=1).err
    assert (tmp_path / "pipe").is_fifo()
    (tmp_path / "link").symlink_to("real.jsonl")
    tool("export", "--output", "link")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real.jsonl").read_text() == tool("export").out


def test_a_backup_to_a_folder_points_to_keep(tool, tmp_path):
    tool.backfill()
    assert "--keep" in tool("backup", tmp_path, expect=1).err


def test_a_damaged_store_replaces_and_pushes_out_no_backup(tool, tmp_path):
    tool.backfill()
    tool("backup", "copy.db")
    tool("backup", "copies", "--keep", 1)
    before = {file: file.read_bytes() for file in (tmp_path / "copy.db", *(tmp_path / "copies").iterdir())}
    tool.sql("UPDATE manifests SET body = replace(body, 'latency', 'lateness')")
    for arguments in (["copy.db"], ["copies", "--keep", 1]):
        assert "no backup was written or deleted" in tool("backup", *arguments, expect=1).err
    assert {file: file.read_bytes() for file in (tmp_path / "copy.db", *(tmp_path / "copies").iterdir())} == before


def test_a_full_destination_is_not_blamed_on_the_store(tool, tmp_path):
    tool.backfill()

    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with tool.start("backup", "copy.db", preexec_fn=limited) as run:
        _, message = run.communicate()
    assert run.returncode == 1 and "can't write copy.db" in message and tool.db.name not in message
    assert not list(tmp_path.glob("*copy*"))


def test_flags_are_loaded_as_booleans(tool):
    tool.backfill()
    with opened(tool.db) as store:
        (read,) = reads.of_partition(Timeline(store), 1)
        assert read.held is False and read.understood is True and partitions.get(store, 1).listed is True
    assert tool.json("status")["sources"][0]["last_run"]["filtered"] is False
