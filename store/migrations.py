"""The store's formats, in order. A released migration is never edited: add another.

Each runs in one transaction, so a process that is killed in the middle leaves the earlier format as it was.
"""

import sqlite3
from importlib.resources import files

from sqlite_utils import Database, Migrations

from store import upgrade_to_2
from store.database import APPLICATION_ID

migrations = Migrations("ingest")


def _script(number: int) -> str:
    return files("store").joinpath("formats", f"{number}.sql").read_text(encoding="utf-8")


def _run_script(db: Database, number: int) -> None:
    """Run a format's SQL one statement at a time, to stay in one transaction. sqlite-utils is far slower."""
    statement = ""
    for line in _script(number).splitlines(keepends=True):
        statement += line
        if ";" in line and sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""


@migrations()
def m001_first_format(db: Database) -> None:
    _run_script(db, 1)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute("PRAGMA user_version = 1")


@migrations()
def m002_dated_reads(db: Database) -> None:
    db.execute("PRAGMA user_version = 2")  # a write first, so that the rest waits for any other writer
    _run_script(db, 2)
    upgrade_to_2.fill(db.conn)


@migrations()
def m003_lasting_history(db: Database) -> None:
    db.execute("PRAGMA user_version = 3")
    _run_script(db, 3)


@migrations()
def m004_places_and_settings(db: Database) -> None:
    db.execute("PRAGMA user_version = 4")
    _run_script(db, 4)


def migrate(connection: sqlite3.Connection) -> None:
    migrations.apply(Database(connection, execute_plugins=False))
