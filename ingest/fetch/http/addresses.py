"""Checking which hosts a URL may reach."""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _origin(url: str) -> tuple[str, str, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


def is_within(url: str, origins: Iterable[str]) -> bool:
    """Tell whether a URL has the scheme, host and port of one of the origins. A host may start with `*.`."""
    scheme, host, port = _origin(url)
    return any(
        (scheme, port) == (their_scheme, their_port)
        and (host.endswith(theirs[1:]) if theirs.startswith("*.") else host == theirs)
        for their_scheme, theirs, their_port in map(_origin, origins)
    )
