"""Matching names with what a user typed: loosely, or to choose one benchmark or partition."""

import difflib
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Protocol, TypeVar

from ingest.errors import IngestError, ambiguous, suggestion


@lru_cache(4096)
def squashed(text: str) -> str:
    """Drop letter case and punctuation, so that `RMS-Norm` and `rms_norm` are both `rmsnorm`."""
    return re.sub(r"[\W_]+", "", text.casefold())


def as_meant(text: str) -> str:
    """Drop the spaces and the pair of quotes that a pasted name may have around it."""
    text = text.strip()
    return text[1:-1].strip() if re.fullmatch(r"""["'`“‘].+["'`”’]""", text) else text


def in_natural_order(name: str) -> str:
    """Return a sort key that puts n=512 before n=1024."""
    return re.sub("[0-9]+", lambda number: number[0].zfill(20), name)


class Named(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...


Item = TypeVar("Item", bound=Named)


def pick(
    text: str,
    items: Sequence[Item],
    label: Callable[[Item], str],
    missing: type[IngestError],
    remedy: str,
    standing: Callable[[Item], tuple[bool, ...]] = lambda item: (),
    if_several: str = "name one of them",
) -> Item:
    """Return the one item that has `text` as its id, its full name or a part of its name.

    If several match, only those with the highest `standing` count. If none does, raise `missing`.
    """
    if not any(text in (item.name, item.id) for item in items):
        text = as_meant(text)
    if not text:
        raise missing(f"the benchmark's name is empty: {remedy}")
    lowered = text.lower()
    if re.fullmatch(r"[1-9][0-9]*", text):  # only an id: the number in a name like 082_norm may differ from its id
        found = [item for item in items if item.id == text]
    else:
        found = (
            [item for item in items if text in (item.name, item.id)]
            or [item for item in items if lowered == item.name.lower()]
            or [item for item in items if lowered in item.name.lower()]
        )
    best = max(map(standing, found), default=())
    found = [item for item in found if standing(item) == best]
    if len(found) > 1:
        raise ambiguous(text, [label(item) for item in found], if_several)
    if not found:
        names = [item.name for item in items]
        raise missing(f"no benchmark matches {text!r}: {suggestion(text, names, _by_part(lowered, names) or remedy)}")
    return found[0]


def _by_part(text: str, names: Sequence[str]) -> str | None:
    """Suggest a long name, given a misspelt part of it. A short part is like too many names by chance."""

    def likeness(name: str) -> int:
        blocks = difflib.SequenceMatcher(None, text, name.lower(), autojunk=False).get_matching_blocks()
        return sum(block.size for block in blocks if block.size > 1)

    best = max(names, key=likeness, default=None)
    return f"did you mean {best}?" if best and likeness(best) >= max(5, 0.75 * len(text)) else None


@lru_cache
def version_order(stack: str) -> tuple[int, ...]:
    """Return a sort key under which v1.10 follows v1.9, and a stack with no number comes first."""
    return tuple(int(number[:18]) for number in re.findall(r"[0-9]+", stack))
