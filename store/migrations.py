"""The store's formats, in order. A released migration is never edited: add another."""

from importlib.resources import files

from sqlite_utils import Database, Migrations

APPLICATION_ID = 0x494E4753  # "INGS"
FORMAT = 1

migrations = Migrations("ingest")


@migrations()
def m001_first_format(db: Database) -> None:
    db.executescript(files("store").joinpath("formats", "1.sql").read_text(encoding="utf-8"))
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute("PRAGMA user_version = 1")
