"""Keeping what is the operator's out of anything that gets published.

Inside `publishing`, the store's queries return no notes, no reasons for verdicts and no operator's name, and they take
local paths and configured addresses out of messages. A page therefore can't show these by mistake.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from urllib.parse import urlsplit

_STORE_FLAG = r" --(?:db|config) (?:'[^']*'|\S+)"
_ADDRESS = r"\b[a-z][a-z0-9+.-]*://\S*[^\s:,.)'\"`]"
# A path may have spaces, so one that the store doesn't know is taken to run to the end of its clause.
_PATH = r"(?<![^\s('\"`])(?:~|\.\.?)?/[^\s/].*?(?=: |['\"`]|$)|[^\s('\"`]+\.(?:db|sqlite3?|toml)\b"

_redact: ContextVar[Callable[[str], str] | None] = ContextVar("redact", default=None)


@contextmanager
def publishing(places: Iterable[str], public_addresses: Iterable[str]) -> Iterator[None]:
    """Hide what is private for the length of the block.

    `places` are the folders, files and addresses that the operator has used. `public_addresses` are the sources' own.
    """
    public = tuple(f"{address.rstrip('/')}/" for address in public_addresses if address)
    private = {place for place in places if place and not f"{place}/".startswith(public)}
    hosts = {urlsplit(place).hostname or "" for place in private if "://" in place} - {""}
    folders = sorted((place for place in private if "://" not in place), key=len, reverse=True)

    def address(match: re.Match[str]) -> str:
        return match[0] if f"{match[0]}/".startswith(public) else "[address]"

    @lru_cache(1024)
    def redact(text: str) -> str:
        text = re.sub(_ADDRESS, address, re.sub(_STORE_FLAG, "", text))
        for folder in folders:
            text = re.sub(rf"(?<![\w/]){re.escape(folder)}(?=$|[,.:;)'\"`]| \(| and | to )", "[path]", text)
        for host in hosts:
            text = text.replace(f"'{host}'", "[address]")  # as a certificate's error quotes it
        return re.sub(_PATH, "[path]", text)

    token = _redact.set(redact)
    try:
        yield
    finally:
        _redact.reset(token)


def is_publishing() -> bool:
    return _redact.get() is not None


def operators_own(text: str | None) -> str | None:
    """Return an operator's name or words, unless they would be published."""
    return None if is_publishing() else text


def message(text: str) -> str:
    """Return a message, without its paths and addresses if it would be published."""
    redact = _redact.get()
    return redact(text) if redact else text
