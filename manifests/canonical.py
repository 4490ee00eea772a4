"""Canonical JSON (RFC 8785) and the digests made from it."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

import orjson
import rfc8785

Json = dict[str, Any]

API_VERSION = "kernelindex.dev/v1alpha1"
SAFE_INTEGER = 2**53 - 1

_WHOLE_FLOAT = re.compile(rb"\.0(?:[],}]|$)")
_EXPONENT = re.compile(rb"e[-+][0-9]+(?:[],}]|$)")


@dataclass(slots=True)
class Manifest:
    """A sealed manifest: its digest, the bytes that were hashed, and the metadata, which is not hashed."""

    kind: str
    digest: str
    body: bytes
    metadata: Json


def spec_in(body: bytes) -> Json:
    """Return the spec in a manifest's bytes, or {} if they are damaged."""
    try:
        return dict(orjson.loads(body)["spec"])
    except (ValueError, KeyError, TypeError):
        return {}


def canonical(value: Any) -> bytes:
    """Serialise a JSON value as RFC 8785 says. Raise ValueError if that is impossible, as for NaN.

    orjson is far faster than the reference library, and agrees with it except in ways that show in its output.
    """
    try:
        text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER)
    except orjson.JSONEncodeError:
        return rfc8785.dumps(value)
    whole_float = _WHOLE_FLOAT.search(text)
    exponent = (b"e-" in text or b"+" in text) and _EXPONENT.search(text)
    maybe_nan = b"null" in text
    other_key_order = not text.isascii()  # RFC 8785 sorts by UTF-16
    return rfc8785.dumps(value) if whole_float or exponent or maybe_nan or other_key_order else text


def sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def digest_of(value: Any) -> str:
    return sha256(canonical(value))
