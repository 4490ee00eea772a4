"""The commands that messages suggest. Each names its store, unless that is the default one or they are published."""

import os
import shlex
from contextvars import ContextVar
from pathlib import Path

from store.privacy import is_publishing

store_in_use: ContextVar[Path | None] = ContextVar("store_in_use", default=None)
"""The store that the running command was given."""


def program(db: Path) -> str:
    """Return the start of a command that works on this store from any shell."""
    return f"ingest --db {shlex.quote(str(db))}"


def command_line(arguments: str, db: Path | None = None) -> str:
    """Return the command with these arguments, for `db` or else for the store in use."""
    db = db or store_in_use.get()
    is_default = db and db.absolute() == Path("ingest.db").absolute() and not os.environ.get("INGEST_DB")
    if db is None or is_default or is_publishing():
        return f"ingest {arguments}".strip()
    return f"{program(db)} {arguments}".strip()


def hint(arguments: str) -> str:
    """Return a command in backticks, for use in a sentence."""
    return f"`{command_line(arguments)}`"
