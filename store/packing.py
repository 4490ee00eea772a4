"""Compressing and checksumming what is stored. All of this is part of the store's format.

A large reply or board that is much like an earlier one, its base, is stored as the difference from it. A base is
always stored whole, so unpacking never takes more than two steps.
"""

import hashlib
import zlib

import orjson
import zstandard

_SIZES = range(64 * 2**10, 16 * 2**20)
"""The sizes of data that may be stored as a difference. Smaller data saves little, and larger data is slow."""
_MAX_DIFFERENCE = 0.4
"""The largest share of the full packed size that a difference may take. Beyond it, data becomes a new base."""


def may_use_a_base(data: bytes) -> bool:
    return len(data) in _SIZES


def pack(data: bytes, base: bytes | None = None) -> tuple[bytes, bool]:
    """Return the packed data, and whether unpacking it needs the base."""
    whole = zlib.compress(data, 3)
    if base is None:
        return whole, False
    dictionary = zstandard.ZstdCompressionDict(base, zstandard.DICT_TYPE_RAWCONTENT)
    settings = zstandard.ZstdCompressionParameters.from_level(12, source_size=len(data), dict_size=len(base))
    difference = zstandard.ZstdCompressor(dict_data=dictionary, compression_params=settings).compress(data)
    return (difference, True) if len(difference) < _MAX_DIFFERENCE * len(whole) else (whole, False)


def unpack(packed: bytes | None, base: bytes | None = None) -> bytes | None:
    """Unpack data, or return None if it is missing or damaged."""
    if base is None:
        try:
            return zlib.decompress(packed or b"")
        except zlib.error:
            return None
    dictionary = zstandard.ZstdCompressionDict(base, zstandard.DICT_TYPE_RAWCONTENT)
    try:
        return zstandard.ZstdDecompressor(dict_data=dictionary).stream_reader(packed or b"").read(_SIZES.stop) or None
    except zstandard.ZstdError:
        return None


def board_checksum(text: bytes) -> str:
    """Hash a board's JSON. Boards have no digest, so this is how `verify` detects an edit."""
    return hashlib.sha256(text).hexdigest()[:16]


def finding_hash(code: str, message: str, subject: str | None, raw: str | None) -> bytes:
    return hashlib.sha256(orjson.dumps([code, message, subject, raw])).digest()[:16]
