"""The tables and licences that are shipped with the adapters."""

from functools import cache
from pathlib import Path

import orjson

from manifests.canonical import Json


def text_file(path: str) -> str:
    return Path(__file__).parents[1].joinpath(path).read_text(encoding="utf-8")


@cache
def json_file(path: str) -> Json:
    """It must not be altered."""
    return dict(orjson.loads(text_file(path)))
