"""Strict decoding of a source's replies into text and JSON values."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from adapters.common.contract import SourceError
from manifests.source import Reply

MAX_DEPTH = 100
_TOO_DEEP = f"nested more than {MAX_DEPTH} deep"
_LFS_POINTER = b"version https://git-lfs"
_WEB_PAGE = re.compile(rb"\s*<(!doctype|!--|\?xml|html|head|body|title|meta|script|div|form|h1|p)", re.IGNORECASE)


@dataclass
class RepeatedKeys:
    """A JSON object that has the same key twice. No model accepts it, so only the row that holds it is lost."""

    pairs: list[tuple[str, Any]]


_CONTAINERS = frozenset({dict, list, RepeatedKeys})


def _object(pairs: list[tuple[str, Any]]) -> object:
    mapping = dict(pairs)
    return mapping if len(mapping) == len(pairs) else RepeatedKeys(pairs)


def body_of(reply: Reply) -> bytes:
    """Return a reply's body without a UTF-8 byte order mark. Raise SourceError if the fetch failed."""
    if not reply.ok:
        raise SourceError(reply.error or f"HTTP {reply.status}")
    body = reply.body.removeprefix(codecs.BOM_UTF8)
    if body.startswith(_LFS_POINTER):
        raise SourceError("a Git LFS pointer, not the file itself (run `git lfs pull`)")
    return body


def content_of(reply: Reply) -> bytes:
    """Return a reply's body as `body_of` does, but raise SourceError if it is a web page."""
    body = body_of(reply)
    if _WEB_PAGE.match(body):
        raise SourceError("a web page came in its place, such as a challenge, a sign-in form or a proxy's notice")
    return body


def not_utf_16(body: bytes) -> bytes:
    """Return a body that is to be read as UTF-8. Raise SourceError if it has UTF-16's byte order mark."""
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SourceError("it is UTF-16, not UTF-8 text: save it as UTF-8")
    return body


def parse_json(body: bytes, first_line: int = 1) -> Any:
    try:
        # The standard decoder keeps 21-digit ids exact, and lets NaN and lone surrogates through to the row they spoil.
        value = json.loads(body, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        raise SourceError(f"not JSON at line {first_line + error.lineno - 1} ({error.msg})") from None
    except UnicodeDecodeError as error:
        line = first_line + body.count(b"\n", 0, error.start)
        raise SourceError(f"not UTF-8 text at line {line}") from None
    except ValueError:
        raise SourceError("holds a number that is too long") from None
    except RecursionError:
        raise SourceError(_TOO_DEEP) from None
    check_depth(value, body)
    return value


def check_depth(value: Any, body: bytes) -> None:
    """Raise SourceError if a value, which was parsed from `body`, is nested more than MAX_DEPTH deep."""
    if body.count(b"{") + body.count(b"[") <= MAX_DEPTH:
        return
    level = [value] if type(value) in _CONTAINERS else []
    for _ in range(MAX_DEPTH):
        level = [child for parent in level for child in _children(parent) if type(child) in _CONTAINERS]
        if not level:
            return
    raise SourceError(_TOO_DEEP)


def _children(parent: Any) -> Iterable[Any]:
    if type(parent) is RepeatedKeys:
        return [child for _, child in parent.pairs]
    children: Iterable[Any] = parent.values() if type(parent) is dict else parent
    return children


def json_of(reply: Reply) -> Any:
    return parse_json(content_of(reply))


def lines_of(reply: Reply) -> Iterator[tuple[int, bytes]]:
    """Yield each non-blank line with its number, counting from 1."""
    for number, line in enumerate(not_utf_16(content_of(reply)).splitlines(), 1):
        if line.strip():
            yield number, line


def as_bytes(row: Any) -> bytes:
    """Serialise a parsed row as JSON again, even if it holds NaN or repeated keys."""
    return row if isinstance(row, bytes) else json.dumps(row, separators=(",", ":"), default=vars).encode()
