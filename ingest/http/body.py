"""Reading a reply's body under a size cap. httpx would inflate without one, and accept a cut-off stream."""

import zlib
from collections.abc import Iterable

MAX_BYTES = 64 * 2**20
TOO_LARGE = "larger than 64 MiB"


class RequestFailed(Exception):
    """Trying again would not help."""


class TransientError(RequestFailed):
    """Trying again might help."""

    def __init__(self, message: str, *, wait: float = 0, unreachable: bool = False) -> None:
        super().__init__(message)
        self.wait, self.unreachable = wait, unreachable


def read_body(chunks: Iterable[bytes], encoding: str) -> bytes:
    encoding = encoding.strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip", "deflate"):
        raise RequestFailed(f"encoded as {encoding!r}, which was not asked for")
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > MAX_BYTES:
            raise RequestFailed(TOO_LARGE)
    return bytes(body) if encoding in ("", "identity") else _inflate(bytes(body))


def _inflate(compressed: bytes) -> bytes:
    members, size = [], 0
    while compressed:
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # gzip or zlib, by its header
        try:
            members.append(inflater.decompress(compressed, MAX_BYTES + 1 - size))
        except zlib.error:
            raise TransientError("the compressed reply is corrupt") from None
        size += len(members[-1])
        if size > MAX_BYTES:
            raise RequestFailed(f"{TOO_LARGE} once inflated")
        if not inflater.eof:
            raise TransientError("the compressed reply was cut short")
        compressed = inflater.unused_data
    return b"".join(members)
