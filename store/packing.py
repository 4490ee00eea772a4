"""Compressing replies and boards. A large one that is much like an earlier one is stored as the difference from it.

That earlier one is its base. A base is always stored whole, so unpacking never takes more than two steps.
"""

import zlib

_SIZES = range(64 * 2**10, 16 * 2**20)
"""Of data that may be stored as a difference. Below that there is little to save, and above it the search is slow."""
_MOST_OF_THE_WHOLE = 0.4
"""Once a difference is larger than this share, the data is stored whole, and is the base of what follows."""


def may_use_a_base(data: bytes) -> bool:
    return len(data) in _SIZES


def pack(data: bytes, base: bytes | None = None) -> tuple[bytes, bool]:
    """Return the packed data, and whether unpacking it needs the base."""
    whole = zlib.compress(data, 3)
    if base is None:
        return whole, False
    import zstandard

    dictionary = zstandard.ZstdCompressionDict(base, zstandard.DICT_TYPE_RAWCONTENT)
    settings = zstandard.ZstdCompressionParameters.from_level(12, source_size=len(data), dict_size=len(base))
    difference = zstandard.ZstdCompressor(dict_data=dictionary, compression_params=settings).compress(data)
    return (difference, True) if len(difference) < _MOST_OF_THE_WHOLE * len(whole) else (whole, False)


def unpack(packed: bytes | None, base: bytes | None = None) -> bytes | None:
    """Return None if it is missing or can't be unpacked."""
    if base is None:
        try:
            return zlib.decompress(packed or b"")
        except zlib.error:
            return None
    import zstandard

    dictionary = zstandard.ZstdCompressionDict(base, zstandard.DICT_TYPE_RAWCONTENT)
    try:
        return zstandard.ZstdDecompressor(dict_data=dictionary).stream_reader(packed or b"").read(_SIZES.stop) or None
    except zstandard.ZstdError:
        return None
