"""Per-case timings, read as people save them. Where a file could mean two things, it is refused, not guessed at."""

import re
from collections.abc import Sequence
from pathlib import Path

from ingest.errors import UsageError
from ingest.files import read_text
from ingest.timings.delimited import sheet_from_table
from ingest.timings.matching import Matched, match
from ingest.timings.sheet import Unreadable
from ingest.timings.structured import ReadTrace, sheet_from_json
from manifests.board import Case

_MOST_MIB = 8

# Comments, and the fences of text pasted from Markdown. A lone # may head a column of numbers.
_NOT_DATA = re.compile(r"(?m)^[ \t]*(#(?![,;\t|])|//|```).*$")


def latencies_from_file(
    file: Path, cases: Sequence[Case], read_trace: ReadTrace, *, unit: str | None, column: str | None
) -> Matched:
    text = _NOT_DATA.sub("", read_text(file, _MOST_MIB))
    try:
        if text.lstrip().startswith(("{", "[")):
            sheet = sheet_from_json(text, read_trace)
        else:
            sheet = sheet_from_table(text, {name for case in cases for name in case.axes}, column)
        return match(sheet, cases, unit, column)
    except Unreadable as error:
        raise UsageError(f"{file}: {error}") from None
