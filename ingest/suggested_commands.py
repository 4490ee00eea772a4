"""A command that the tool suggests names the store, unless that is the default one."""

import os
import re
import shlex
from pathlib import Path

_SUGGESTED = re.compile(r"(?m)(?:^|(?<=`))ingest (?!--db |init\b|sources\b|demo\b|(?:\S+ )*--help)(?=[a-z])")


def start_of_command(db: Path) -> str:
    return f"ingest --db {shlex.quote(str(db))}"


def naming_the_store(text: str, db: Path | None, *, is_command: bool = False) -> str:
    """Of the commands in backticks, or of each line if the text is all commands."""
    if db is None or (db.absolute() == Path("ingest.db").absolute() and not os.environ.get("INGEST_DB")):
        return text
    return _SUGGESTED.sub(lambda m: f"{start_of_command(db)} " if m.start() or is_command else m[0], text)
