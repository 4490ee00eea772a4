"""Per-case timings, read as people save them. Where a file could mean two things, it is refused, not guessed at."""

import re
from collections.abc import Sequence
from pathlib import Path

from ingest.errors import UsageError
from ingest.files import read_text
from ingest.questions.competitors.timings.delimited import sheet_from_table
from ingest.questions.competitors.timings.labels import Subject, of_subject, with_axes_spread
from ingest.questions.competitors.timings.matching import Matched, match
from ingest.questions.competitors.timings.sheet import MILLISECONDS_IN, Row, Sheet, Unreadable
from ingest.questions.competitors.timings.structured import ReadTrace, sheet_from_json
from manifests.board import Case

_MOST_MIB = 8

# Comments, and the fences of text pasted from Markdown. A lone # may head a column of numbers.
_NOT_DATA = re.compile(r"(?m)^[ \t]*(#(?![,;\t|])|//|```).*$")


def _sheet_from_file(file: Path, cases: Sequence[Case], read_trace: ReadTrace, column: str | None) -> Sheet:
    text = _NOT_DATA.sub("", read_text(file, _MOST_MIB))
    if text.lstrip().startswith(("{", "[")):
        return sheet_from_json(text, read_trace)
    return sheet_from_table(text, {name for case in cases for name in case.axes}, column)


def latencies_from(
    timings: Path | Sequence[float],
    cases: Sequence[Case],
    read_trace: ReadTrace,
    *,
    unit: str | None,
    column: str | None,
    subject: Subject = Subject(),  # noqa: B008 (it is frozen)
) -> Matched:
    """Of a file, or of numbers in the order of the cases, which are milliseconds unless `unit` says otherwise."""
    if unit is not None and unit not in MILLISECONDS_IN:
        raise UsageError(f"{unit!r} is not a unit: choose from {', '.join(MILLISECONDS_IN)}")
    try:
        if isinstance(timings, Path):
            sheet = with_axes_spread(_sheet_from_file(timings, cases, read_trace, column))
            return match(of_subject(sheet, subject), cases, unit, column)
        rows = [Row(f"item {number}", {"latency": value}) for number, value in enumerate(timings, 1)]
        return match(Sheet(rows), cases, unit or "ms", None)
    except Unreadable as error:
        raise UsageError(f"{timings if isinstance(timings, Path) else 'the list of timings'}: {error}") from None
