"""Commands that meet another's lock: they say so, can be stopped, and block nobody else."""

import os
import re
import signal
import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest

import ingest
from ingest.opening import opened
from store import records
from store.database import LATEST
from store.locks import is_locked


@pytest.fixture
def restored(tool):
    tool.backfill()
    tool("backup", "restored.db")
    return tool.other("restored.db")


@contextmanager
def another_program(db, *statements):
    with closing(sqlite3.connect(db, isolation_level=None, check_same_thread=False)) as connection:
        for statement in statements:
            connection.execute(statement).fetchall()
        yield connection


@contextmanager
def waiting_command(tool, *arguments):
    """Start a command, and yield it once it has said that it waits for this process."""
    with tool.start(*arguments) as command:
        try:
            assert re.match(rf"ingest: waiting for pid {os.getpid()}\b", command.stderr.readline())
            yield command
        finally:
            command.kill()


@pytest.mark.parametrize("within", ["reading", "writing", None])
def test_a_half_read_cursor_keeps_no_old_snapshot(tool, within, monkeypatch):
    tool.backfill()
    monkeypatch.setattr("store.database.WAIT_FOR_WRITER", 1)
    with opened(tool.db, write=True) as store:
        with getattr(store, within)() if within else another_program(tool.db):
            kept_alive = records.stream(store, LATEST, None, active_only=False)
            next(kept_alive)
        tool("retract", 1001, "--reason", "a request")
        with store.writing():
            assert store.value("SELECT count(*) FROM records WHERE state = 'retracted'") == 1


def test_an_old_snapshot_is_not_waited_out(tool, monkeypatch):
    tool.backfill()
    with opened(tool.db, write=True) as store:
        store.execute("BEGIN")
        store.value("SELECT count(*) FROM runs")
        tool("note", 1001, "meanwhile")
        monkeypatch.setattr("store.database.wait_until", lambda *_: pytest.fail("it waited"))
        with pytest.raises(sqlite3.OperationalError) as raised:
            store.execute("DELETE FROM runs")
    assert raised.value.sqlite_errorcode == sqlite3.SQLITE_BUSY_SNAPSHOT


@pytest.mark.parametrize("stream", ["export", "feed"])
def test_an_unfinished_stream_of_a_restored_store_blocks_no_run(restored, site, stream, monkeypatch):
    monkeypatch.setattr("store.database.WAIT_FOR_WRITER", 1)
    with ingest.open_store(restored.db) as reader:
        before, lines = list(getattr(reader, stream)()), getattr(reader, stream)()
        first = next(lines)
        site.submit(1, 11, 0.9)
        assert restored.backfill()["changes"]["added"] == 1
        assert [first, *lines] == before and len(list(reader.export())) == 21


def test_a_run_that_waits_for_a_reader_of_a_restored_store_blocks_nobody(restored):
    with (
        another_program(restored.db, "BEGIN", "SELECT * FROM runs") as reader,
        waiting_command(restored, "backfill", *restored.where) as run,
    ):
        assert restored.json("status")["ok"]
        reader.rollback()
        assert run.wait(60) == 0


def test_a_command_that_waits_for_one_of_ours_names_it_and_can_be_stopped(tool):
    tool.backfill()
    with opened(tool.db, write=True) as store, store.writing(), waiting_command(tool, "note", 1001, "late") as note:
        note.terminate()
        assert note.wait(60) == 128 + signal.SIGTERM


def test_a_stopped_run_does_not_wait_to_write_that_it_was_stopped(tool, site):
    tool.backfill()
    with another_program(tool.db) as other:
        data, once = site.data, threading.Lock()

        def begin_writing(path):
            if once.acquire(blocking=False):
                other.execute("BEGIN IMMEDIATE")
            return data(path)

        site.data = begin_writing
        with waiting_command(tool, "backfill", *tool.where) as run:
            run.terminate()
            assert run.wait(60) == 128 + signal.SIGTERM
    assert not is_locked(tool.db, "_write") and tool.json("runs")["runs"][0]["outcome"] == "interrupted"
