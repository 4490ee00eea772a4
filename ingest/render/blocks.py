"""The pieces that a report is made of. All text in them is plain: each renderer escapes it."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["plain", "good", "warning", "bad", "quiet", "hint"]
"""How a paragraph is styled. A hint is advice for whoever typed the command, so LaTeX makes it a comment."""

# Control characters, the line and paragraph separators, the marks that reorder text, and lone surrogates.
_CONTROLS = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def clean(text: str) -> str:
    """Remove control characters from text, turning tabs and line breaks into spaces."""
    return text if text.isprintable() else re.sub(_CONTROLS, lambda match: " " if match[0] in "\t\n\r" else "", text)


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"
    on_a_terminal: str | None = None
    """A shorter text for a terminal to show in its place. With an empty one, a terminal leaves the paragraph out."""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Details:
    pairs: Sequence[tuple[str, str]]
    """Labels with their values. An empty label continues the entry above it."""


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: frozenset[int] = frozenset()
    """The positions of the columns that are aligned to the right."""
    for_screens: frozenset[int] = frozenset()
    """The positions of the columns that print leaves out, because they would make the table wider than a page."""


@dataclass(frozen=True)
class Code:
    text: str


Block = Heading | Paragraph | Bullets | Details | Table | Code


def table(headers: Sequence[str], rows: Sequence[Sequence[str]], for_screens: Container[str] = ()) -> Table:
    """Build a table without its empty columns. A header that starts with `>` marks a numeric column.

    `for_screens` are the headers of the columns that print leaves out.
    """
    kept = [at for at in range(len(headers)) if not rows or any(row[at] for row in rows)]
    return Table(
        [headers[at].removeprefix(">") for at in kept],
        [[row[at] for at in kept] for row in rows],
        frozenset(new for new, at in enumerate(kept) if headers[at].startswith(">")),
        frozenset(new for new, at in enumerate(kept) if headers[at].removeprefix(">") in for_screens),
    )
