"""Numbers as they are typed in any locale."""

import math
import re
import unicodedata
from collections.abc import Iterable

from ingest.questions.competitors.timings.sheet import Unreadable, unit_in

_NUMBER = re.compile(r"([+-]?[0-9.,' ]*[0-9][.,]?(?:e[+-]?[0-9]+)?) *([^\W\d]*)", re.IGNORECASE)
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def split_number(text: str) -> tuple[str, str | None] | None:
    """A cell's digits and its unit, or None if it is not a number."""
    plain = unicodedata.normalize("NFKC", text).replace("’", "'").strip().lstrip("'")
    match = _NUMBER.fullmatch(plain)
    if not match or (match[2] and not unit_in(match[2])):
        return None
    return match[1].strip(), unit_in(match[2])


def could_be_thousands(number: str) -> bool:
    return bool(_COULD_BE_THOUSANDS.fullmatch(number))


def decimal_mark(numbers: Iterable[str]) -> str | None:
    """The mark that a column's numbers prove to be decimal. One like 1,234 proves nothing."""
    marks = set()
    for number in numbers:
        found = re.findall(r"[.,]", number)
        if found and not _COULD_BE_THOUSANDS.fullmatch(number):
            marks.add(found[-1] if found.count(found[-1]) == 1 else {".": ",", ",": "."}[found[-1]])
    return marks.pop() if len(marks) == 1 else None


def to_float(number: str, mark: str | None, place: str) -> float:
    if mark is None:
        if _COULD_BE_THOUSANDS.fullmatch(number) and "," in number:
            raise Unreadable(
                f"{place}: {number} could have a decimal or a thousands comma: write it with a point, or none"
            )
        mark = decimal_mark([number]) or "."
    whole, _, fraction = number.partition(mark)
    grouped = re.fullmatch(r"[+-]?[1-9][0-9]{0,2}([.,' ][0-9]{3})+", whole)
    try:
        value = float((re.sub(r"[.,' ]", "", whole) if grouped else whole) + (f".{fraction}" if fraction else ""))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise Unreadable(f"{place}: {number[:40]} is not a number: write one such as 0.125")
    return value


def to_size(cell: object) -> int | None:
    """An axis's value. A spreadsheet may have saved 4096 as 4,096 or 4096.0."""
    if isinstance(cell, bool) or not isinstance(cell, int | float | str):
        return None
    text = unicodedata.normalize("NFKC", str(cell)).replace("’", "'").strip().lstrip("'")[:40]
    if re.fullmatch(r"-?[1-9][0-9]{0,2}([.,' ][0-9]{3})+", text):
        return int(re.sub(r"[.,' ]", "", text))
    match = re.fullmatch(r"([+-]?[0-9]+)([.,]0*)?", text)
    return int(match[1]) if match else None
