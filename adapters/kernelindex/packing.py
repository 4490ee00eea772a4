"""The export's packed bytes as lines, checked against the pointer and never unpacked beyond the limits."""

import hashlib
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from adapters.common.contract import SourceError
from adapters.common.wire import Count, Wire

MOST_INFLATED = 2**30
LONGEST_LINE = 16 * 2**20
_CHUNK = 2**20


class Pointer(Wire):
    file: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    lines: Count
    ignored = frozenset({"url", "sizeBytes", "generatedAt"})


def _chunks(packed: bytes) -> Iterator[bytes]:
    import zstandard

    size = 0
    try:
        with zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True) as reader:
            while chunk := reader.read(_CHUNK):
                size += len(chunk)
                if size > MOST_INFLATED:
                    raise SourceError("larger than 1 GiB once inflated")
                yield chunk
    except zstandard.ZstdError:
        raise SourceError("not sound Zstandard data") from None


def lines_in(packed: bytes, pointer: Pointer) -> Iterator[bytes]:
    """Those that are not blank. Raises SourceError, at the latest after the last one, for a file that is refused."""
    if hashlib.sha256(packed).hexdigest() != pointer.sha256:
        raise SourceError("its hash is not the one in latest.json, so it is damaged or cut off: fetch it again")
    count, unfinished = 0, b""
    for chunk in _chunks(packed):
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        if max(map(len, (unfinished, *lines[:1]))) > LONGEST_LINE:
            raise SourceError("it has a line of more than 16 MiB")
        for line in lines:
            if line and not line.isspace():
                count += 1
                yield line
    if unfinished.strip():
        count += 1
        yield unfinished
    if count != pointer.lines:
        raise SourceError(f"it has {count:,} lines, and latest.json says {pointer.lines:,}")
