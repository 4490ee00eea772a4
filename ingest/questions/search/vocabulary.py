"""The table in `vocabulary.txt`, which says what the words of a question mean."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from ingest.names import squashed


class Entry(NamedTuple):
    """One line of the table."""

    kind: str
    spellings: tuple[str, ...]
    covers: tuple[str, ...] = ()

    @property
    def meaning(self) -> str:
        return self.spellings[0]


@cache
def entries() -> list[Entry]:
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    rows = (line.split(" | ") for line in lines if line and not line.startswith("#"))
    return [Entry(kind, *(tuple(cell.split(", ")) for cell in cells)) for kind, *cells in rows]


@cache
def meanings() -> dict[str, Entry]:
    """Map each spelling, squashed, to its entry. Axes and their fillers count only beside a number, so are left out."""
    usable = (entry for entry in entries() if entry.kind not in ("axis", "filler"))
    return {squashed(text): entry for entry in usable for text in entry.spellings if not text.isdigit()}


@cache
def of_kind(kind: str) -> dict[str, Entry]:
    """Map each spelling of one kind, squashed, to its entry."""
    return {squashed(text): entry for entry in entries() if entry.kind == kind for text in entry.spellings}


def broader(entry: Entry) -> Entry | None:
    """Return the word that covers this one, or its last part: `gemm` covers any kind of projection."""
    names = (entry.meaning, entry.meaning.rpartition(" ")[2])
    others = (other for other in entries() if other.kind == "word" and other is not entry)
    return next((other for other in others if other.meaning in names or not set(names).isdisjoint(other.covers)), None)
