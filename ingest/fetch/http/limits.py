"""The limits on a request, and its errors: which hosts it may reach, and how large its reply may be.

This module doesn't import httpx, so it is quick to import.
"""

import gzip
import io
import ipaddress
import zlib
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


MAX_BYTES = 64 * 2**20
TOO_LARGE = "larger than 64 MiB"


class RequestFailed(Exception):
    """A request failed. Unless it is a TransientError, trying again would not help."""


class TransientError(RequestFailed):
    """A request failed in a way that may pass, so it is worth trying again."""

    def __init__(self, message: str, *, wait: float = 0, unreachable: bool = False) -> None:
        super().__init__(message)
        self.wait, self.unreachable = wait, unreachable


def read_body(chunks: Iterable[bytes], encoding: str) -> bytes:
    """Read and inflate a body under the size cap. httpx inflates with no cap, and accepts a cut-off stream."""
    encoding = encoding.strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise RequestFailed(f"encoded as {encoding!r}, which was not asked for")
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > MAX_BYTES:
            raise RequestFailed(TOO_LARGE)
    return bytes(body) if encoding in ("", "identity") else _inflate(bytes(body))


def _inflate(compressed: bytes) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(compressed)) as file:
            body = file.read(MAX_BYTES + 1)
    except EOFError:
        raise TransientError("the compressed reply was cut short") from None
    except (gzip.BadGzipFile, zlib.error):
        raise TransientError("the compressed reply is corrupt") from None
    if len(body) > MAX_BYTES:
        raise RequestFailed(f"{TOO_LARGE} once inflated")
    return body
