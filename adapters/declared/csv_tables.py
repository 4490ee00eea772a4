"""Reading a CSV file as a table."""

import re

from adapters.common.csv_files import raw_rows
from adapters.common.parsing import content_of
from adapters.declared.tables import MOST_CELLS, MOST_ROWS, Table, grid, refuse_over
from manifests.source import Reply


def _separator(body: bytes) -> str:
    """Return the separator that the header has most of, outside quotes. A comma wins a tie."""
    header = re.sub(rb'"[^"]*"', b"", re.split(rb"[\r\n]", body.lstrip(b" \r\n"), maxsplit=1)[0])
    return max(",;\t", key=lambda separator: header.count(separator.encode()))


def csv_table(reply: Reply) -> Table:
    body = content_of(reply)
    separator = _separator(body)
    refuse_over(MOST_ROWS, "rows", max(body.count(b"\n"), body.count(b"\r")) - 1)
    refuse_over(MOST_CELLS, "cells", body.count(separator.encode()))
    lines = (
        (f"line {number}", raw, cells if isinstance(cells, str) else [" ".join(cell.split()) for cell in cells])
        for number, raw, cells in raw_rows(body, separator, padded=True)
    )
    return grid("", lines)._replace(comma_may_be_a_point=separator != ",")
