"""What every format is read into: tables of rows with named fields, and the limits on their size."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from adapters.common.contract import SourceError

MOST_ROWS = 250_000
"""The limit on a file's rows, and on the results that they make."""
MOST_COLUMNS = 1_000
MOST_CELLS = 5_000_000
MOST_ROWS_SPANNED = 10_000
MOST_NESTED = 500


def refuse_over(most: int, what: str, count: int) -> None:
    if count > most:
        raise SourceError(f"it is over the limit of {most:,} {what}, and was not read")


class Row(Protocol):
    """One row. Its methods raise ValueError if it is broken."""

    @property
    def place(self) -> str:
        """Say where it is in its file, such as `line 7`."""

    @property
    def raw(self) -> object:
        """Return what a finding keeps of it: bytes, or a JSON value."""

    def get(self, name: str) -> str | None:
        """Return a field's text, or None if the row lacks it."""

    def names(self) -> Iterable[str]:
        """List its own fields."""


class Table(NamedTuple):
    """Rows that belong together, such as a CSV file's or those under one heading."""

    label: str
    """Its headings, or its path in a JSON file. It is empty if it is the whole file."""
    rows: Sequence[Row]
    has: Callable[[str], bool]
    names: Callable[[], list[str]]
    """Lists the fields that a declaration could use."""
    columns: Callable[[], Iterable[str]]
    """Lists those of them that are the rows' own."""
    fields: Mapping[str, str] = {}
    """The fields that its headings give."""
    comma_may_be_a_point: bool = False


class GridRow(NamedTuple):
    """A row of cells under a header."""

    place: str
    raw: object
    header: Mapping[str, list[int]]
    cells: Sequence[str] | str
    """One for each column, or else what is wrong with the row."""

    def get(self, name: str) -> str | None:
        if isinstance(self.cells, str):
            raise ValueError(self.cells)
        places = self.header.get(name)
        if places and len(places) > 1 and len({self.cells[at] for at in places}) > 1:
            raise ValueError(f"two columns are named {name!r}, and their cells differ")
        return self.cells[places[0]] if places else None

    def names(self) -> Iterable[str]:
        return self.header


Line = tuple[str, object, Sequence[str] | str]
"""A row's place, what a finding keeps of it, and its cells or what is wrong with it."""


def grid(label: str, lines: Iterator[Line]) -> Table:
    """Make a table whose first line names its columns. A line that repeats the names is no row."""
    _, _, names = next(lines, ("", b"", []))
    if isinstance(names, str):
        raise SourceError(f"its first line is unusable: {names}")
    refuse_over(MOST_COLUMNS, "columns", len(names))
    header: dict[str, list[int]] = {name: [] for name in names}
    for at, name in enumerate(names):
        header[name].append(at)

    def fitted(cells: Sequence[str] | str) -> Sequence[str] | str:
        if isinstance(cells, str) or (len(cells) >= len(names) and not any(cells[len(names) :])):
            return cells
        return "it has another number of cells than the header"

    rows = [GridRow(place, raw, header, fitted(cells)) for place, raw, cells in lines if cells != names]
    return Table(label, rows, header.__contains__, lambda: list(header), lambda: header)
