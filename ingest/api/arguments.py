"""The forms in which the API takes its arguments."""

import getpass
import os
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

from ingest.errors import UsageError
from ingest.times import parse_age

When = str | int | None
Location = str | Path | None
"""The path of the store or of the settings. None means the one that the commands would use."""


def as_list(values: str | int | Sequence[str | int]) -> list[str]:
    return [str(values)] if isinstance(values, str | int) else list(map(str, values))


def age(value: str | timedelta) -> timedelta:
    try:
        return value if isinstance(value, timedelta) else parse_age(value)
    except ValueError as error:
        raise UsageError(str(error)) from None


def actor(given: str | None) -> str:
    """Return the name to record a verdict or a note under, which by default is the login name."""
    try:
        return given or os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
