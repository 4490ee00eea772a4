"""Canonical JSON (RFC 8785) and the digests made from it."""

import hashlib
from dataclasses import dataclass
from typing import Any

import orjson
import rfc8785

Json = dict[str, Any]

API_VERSION = "kernelindex.dev/v1alpha1"
SAFE_INTEGER = 2**53 - 1


@dataclass(slots=True)
class Manifest:
    """A sealed manifest: the bytes that were hashed, and beside them the metadata that was not."""

    kind: str
    digest: str
    body: bytes
    metadata: Json


def canonical(value: Any) -> bytes:
    """The RFC 8785 form of a JSON value. Raises ValueError where there is none, as for NaN."""
    if _orjson_agrees((value,)):
        try:
            return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
        except orjson.JSONEncodeError:
            pass  # a lone surrogate: the reference raises the proper error
    return rfc8785.dumps(value)


def _orjson_agrees(values: Any) -> bool:
    """Whether orjson, which is far faster, writes these values exactly as RFC 8785 does.

    The two differ on whole floats, on exponents and on the order of keys outside ASCII.
    """
    for value in values:
        kind = type(value)
        if kind is str:
            continue
        if kind is dict:
            agrees = _ascii_keys(value) and _orjson_agrees(value.values())
        elif kind is list:
            agrees = _orjson_agrees(value)
        elif kind is int:
            agrees = -SAFE_INTEGER <= value <= SAFE_INTEGER
        elif kind is float:
            agrees = 1e-4 <= abs(value) < 1e15 and not value.is_integer()
        else:
            agrees = value is None or kind is bool
        if not agrees:
            return False
    return True


def _ascii_keys(mapping: Json) -> bool:
    try:
        return "".join(mapping).isascii()
    except TypeError:
        return False


def sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def digest_of(value: Any) -> str:
    return sha256(canonical(value))
