"""Short hashes that are part of the store's format."""

import hashlib

import orjson


def board_checksum(text: bytes) -> str:
    """Hash a board's JSON. Boards have no digest, so this is how `verify` detects an edit."""
    return hashlib.sha256(text).hexdigest()[:16]


def finding_hash(code: str, message: str, subject: str | None, raw: str | None) -> bytes:
    return hashlib.sha256(orjson.dumps([code, message, subject, raw])).digest()[:16]
