"""Reading a store as someone who may not write it, or beside it."""

import os
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

import ingest
from ingest.opening import opened
from store import ledger, migrations
from store.database import FORMAT
from store.errors import StoreError
from tests.store.test_formats import restored

OWNER, GUEST = 60001, 60002
SCRIPTS = {number: migrations._script(number) for number in range(2, FORMAT + 1)}

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


@contextmanager
def acting_as(user):
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)


@pytest.fixture(params=[0o777, 0o755], ids=["open folder", "closed folder"])
def shared(request, tool):
    """A store that anyone can read. All that the commands import is loaded first, as only root may be able to."""
    tool.backfill()
    for command in ("status", "verify", "export"):
        tool(command)
    restored(1, tool.db.with_name("old.db"))("export")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, OWNER, OWNER)
        Path(folder).chmod(request.param)
        theirs = replace(tool, db=Path(folder, "store.db"))
        tool("backup", theirs.db)
        os.chown(theirs.db, OWNER, OWNER)
        os.chdir(folder)
        with acting_as(OWNER):
            theirs.backfill()
        yield theirs


def test_another_user_reads_and_leaves_nothing_behind(shared):
    before = sorted(shared.db.parent.iterdir())
    with acting_as(GUEST):
        assert shared.json("status")["ok"] and shared.json("verify")["ok"] and len(shared.records()) == 20
    assert sorted(shared.db.parent.iterdir()) == before


def test_another_user_sees_what_a_writer_has_yet_to_move_into_the_file(shared):
    with closing(sqlite3.connect(shared.db)) as writer:
        writer.execute("SELECT * FROM runs").fetchall()
        shared("retract", 1001, "--reason", "a request")
        with acting_as(GUEST):
            assert shared.json("show", 1001)["state"] == "retracted"


def test_another_users_reader_follows_later_runs(shared):
    with acting_as(GUEST):
        reader = ingest.open_store(shared.db)
    with reader:
        shared.backfill()
        assert len(reader.runs()["runs"]) == 3


def test_a_read_that_a_run_cut_across_is_not_trusted(shared):
    refused = pytest.raises(StoreError, match="changed while it was read")
    with opened(shared.db, untouched=True) as store, refused, store.reading():
        ledger.sources(store)
        shared.backfill()


def test_another_user_reads_an_older_format_without_migrating_it(shared):
    old = restored(1, shared.db.with_name("old.db"))
    with acting_as(GUEST), pytest.MonkeyPatch.context() as patch:
        patch.setattr("store.migrations._script", SCRIPTS.get)
        assert old.json("show", 1001)["unit"] == "ns"
    assert old.query("PRAGMA user_version") == [(1,)]


def test_another_user_cannot_write_and_leaves_nothing_behind(shared):
    with acting_as(GUEST):
        assert "as its owner" in shared("note", 1001, "mine", expect=1).err
    assert not Path(f"{shared.db}-wal").exists()


def test_side_files_of_another_program_are_named(shared):
    for suffix in ("wal", "shm"):
        Path(f"{shared.db}-{suffix}").touch(0o644)
        os.chown(f"{shared.db}-{suffix}", GUEST, GUEST)
    with acting_as(OWNER):
        message = shared("sync", *shared.where, expect=1).err
    assert "store.db-wal and" in message and "chown" in message
