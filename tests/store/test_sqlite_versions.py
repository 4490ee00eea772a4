"""Old versions of SQLite: one that can't read a store, and ones with a race between a write and a checkpoint."""

import sqlite3
import threading

import pytest

from ingest.opening import opened
from store.errors import StoreError
from store.locks import is_locked
from tests.support.tool import wait_for


def test_a_sqlite_that_is_too_old_is_named_and_no_store_is_called_damaged(tool, monkeypatch):
    tool.backfill()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 36, 0))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.36.0")
    new = tool.other("new.db")
    for done in (tool("runs", expect=1), tool("verify", expect=1), new("backfill", *tool.where, expect=1)):
        assert "needs SQLite 3.37 or newer, and this Python has 3.36.0" in done.err and "damaged" not in done.err
    assert not new.db.exists()


def test_the_write_lock_outlasts_the_commit_and_its_checkpoint(tmp_path):
    path, locked = tmp_path / "store.db", []
    with opened(path, create=True) as store:
        real = store.connection

        class Watched:
            def __getattr__(self, name):
                return getattr(real, name)

            def commit(self):
                real.commit()
                locked.append(is_locked(path, "_write"))

        store.connection = Watched()
        with store.writing():
            store.execute("CREATE TABLE made_up (n)")
        assert locked == [True] and not is_locked(path, "_write")


def test_no_write_starts_while_another_connection_has_the_lock(tmp_path, monkeypatch):
    monkeypatch.setattr("store.database.WAIT_FOR_WRITER", 0.05)
    with opened(tmp_path / "store.db", create=True) as first, opened(first.path, write=True) as second:
        with first.write_lock(), pytest.raises(StoreError, match="has kept a write open"), second.writing():
            pytest.fail("both were writing")
        with second.writing():
            assert second.in_transaction


def test_a_waiting_writer_goes_before_one_that_has_just_written(tmp_path):
    order = []

    def write(store, name):
        with store.writing():
            order.append(name)

    with opened(tmp_path / "store.db", create=True) as run, opened(run.path, write=True) as verdict:
        waiting = threading.Thread(target=write, args=(verdict, "verdict"))
        with run.writing():
            waiting.start()
            wait_for(lambda: is_locked(run.path, "_next"))
        write(run, "run")
        waiting.join()
    assert order == ["verdict", "run"]
