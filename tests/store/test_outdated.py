"""A store of an earlier format, or with outdated facts, is changed only by a command that writes."""

import json
import os
import resource
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

import ingest
from store import read_only
from store.database import FORMAT
from store.locks import lock
from tests.store.test_formats import restored
from tests.support.dump import FORMATS
from tests.support.pages import fetch, served

EARLIER = range(1, FORMAT)


@pytest.fixture
def copies():
    with mock.patch.object(read_only, "temporary_copy", wraps=read_only.temporary_copy) as counted:
        yield counted


def format_of(tool):
    return tool.query("PRAGMA user_version")[0][0]


def answers(tool, number):
    questions = [*json.loads((FORMATS / f"{number}.json").read_text()), "find made"]
    return {question: tool.json(*question.split()) for question in questions}


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
@pytest.mark.parametrize("number", EARLIER)
def test_an_earlier_format_is_read_untouched_and_answers_the_same_once_migrated(number, journal, tmp_path):
    (tmp_path / "home").mkdir()
    tool = restored(number, tmp_path / "home/old.db")
    tool.sql(f"PRAGMA journal_mode = {journal}")
    untouched, before = tool.db.read_bytes(), answers(tool, number)
    for command in ("verify", "feed", "bundle b.zip", "backup copy.db", "prune --older-than 0s --dry-run"):
        tool(*command.split())
    tool("replay", "--source", "gpumode", "--dry-run")
    tool("status", "--stale-after", "36500d", expect=0)
    assert tool.db.read_bytes() == untouched and list(tool.db.parent.iterdir()) == [tool.db]
    assert format_of(tool.other("old.db")) == number

    assert tool.json("prune", "--older-than", "36500d")["replies"] == 0
    assert format_of(tool) == FORMAT and answers(tool, number) == before


@pytest.mark.parametrize("number", EARLIER)
def test_a_backup_has_the_format_of_its_store_and_is_checked(number, tmp_path):
    tool = restored(number, tmp_path / "old.db")
    tool("backup", "copy.db")
    copy = tool.other("copy.db")
    assert format_of(copy) == number and copy.records() == tool.records()
    tool.sql("UPDATE manifests SET body = replace(body, 'latency', 'lateness')")
    assert "no backup was written" in tool("backup", "copy.db", expect=1).err


def test_a_reader_of_a_copy_follows_the_store(tmp_path, copies):
    tool = restored(2, tmp_path / "old.db")
    with ingest.open_store(tool.db) as reader:
        assert reader.runs() == reader.runs() and copies.call_count == 1
        tool.sql("UPDATE runs SET reason = 'by an earlier release'")
        assert reader.runs()["runs"][0]["reason"] == "by an earlier release" and copies.call_count == 2
        tool("note", 1002, "after the migration")
        assert [note["text"] for note in reader.show(1002)["notes"]] == ["after the migration"]
        assert copies.call_count == 2


def test_the_server_copies_again_only_after_a_change(tmp_path, copies):
    tool = restored(2, tmp_path / "old.db")
    tool.sql("PRAGMA journal_mode = WAL")
    with served(tool) as port:
        assert [fetch(port, "/")[0] for _ in range(3)] == [200] * 3 and copies.call_count == 1
        tool.sql("UPDATE runs SET reason = 'by an earlier release'")
        assert fetch(port, "/")[0] == 200 and copies.call_count == 2 and format_of(tool) == 2
        tool("note", 1002, "after the migration")
        assert fetch(port, "/")[0] == 200 and copies.call_count == 2


def test_a_migration_is_refused_while_a_run_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr("store.locks.WAIT_FOR_RUNS", 0.1)
    tool = restored(2, tmp_path / "old.db")
    with lock(tool.db, "a-source-that-is-not-installed"):
        for command in (["note", 1001, "now"], ["replay", "--source", "gpumode"]):
            assert f"pid {os.getpid()}" in tool(*command, expect=5).err
        assert tool.json("verify")["ok"] and format_of(tool) == 2


def test_runs_that_start_together_wait_for_an_earlier_one_and_migrate_once(tmp_path):
    tool = restored(2, tmp_path / "old.db")
    with lock(tool.db, "sol-execbench"):
        runs = [tool.start("replay", "--source", source) for source in ("gpumode", "mlperf-inference")]
        said = [run.stderr.readline() for run in runs]
        assert sum(f"pid {os.getpid()}" in line for line in said) == 1 and format_of(tool) == 2
    for run in runs:
        run.communicate()
    assert [run.returncode for run in runs] == [0, 0] and format_of(tool) == FORMAT


def test_results_that_were_written_without_facts_are_found(tool):
    tool.backfill()
    found, without = tool.json("find", "made"), "SELECT count(*) FROM change_log WHERE fact_set_id IS NULL"
    tool.sql("UPDATE change_log SET fact_set_id = NULL WHERE key LIKE 'sol-execbench/2/%'")
    assert tool.json("find", "made") == found and tool.query(without) == [(10,)]
    tool.sync()
    assert tool.query(without) == [(0,)]


def on_a_full_disk(tool, *arguments):
    """Run a command that can make no file grow."""
    with tool.start(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))) as command:
        out, err = command.communicate()
    assert command.returncode == 0, err
    return out


@pytest.mark.parametrize("number", [1, FORMAT])
@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_a_store_is_read_on_a_full_disk(number, journal, tmp_path):
    tool = restored(number, tmp_path / "old.db")
    tool.sql(f"PRAGMA journal_mode = {journal}")
    assert on_a_full_disk(tool, "export") == tool("export").out
    assert "is sound" in on_a_full_disk(tool, "verify")


def test_a_killed_runs_log_is_read_on_a_full_disk(tool):
    tool.backfill()
    with closing(sqlite3.connect(tool.db)) as keeps_the_log:
        keeps_the_log.execute("SELECT * FROM runs").fetchall()
        tool("retract", 1001, "--reason", "a request")
        for suffix in ("", "-wal", "-shm"):
            Path(f"killed.db{suffix}").write_bytes(Path(f"{tool.db}{suffix}").read_bytes())
    assert json.loads(on_a_full_disk(tool.other("killed.db"), "show", 1001, "--format", "json"))["state"] == "retracted"
