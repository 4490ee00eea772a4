"""Reading the date on which a file was saved from its path."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from manifests.instants import format_instant


def _pattern(before_time: str) -> re.Pattern[str]:
    # Colons are awkward in file names, so people also write the time with dashes, dots or nothing.
    return re.compile(
        rf"(?<![0-9])(?P<date>20[0-9]{{2}}(-?)[01][0-9]\2[0-3][0-9])(?:{before_time}"
        r"(?P<time>(?:[01][0-9]|2[0-3])([-:._]?)[0-5][0-9](?:\4[0-5][0-9])?)(?:\.[0-9]+)?"
        r"(?P<zone>Z|\+[01][0-9]:?[0-5][0-9]|-[01][0-9]:?[03]0)?)?(?![0-9])"
    )


# The lookahead keeps the year of a second date, as in 2026-09-06/2026-09-07, from being read as 20:26.
_DATE = _pattern(r"[-T_ ./]?(?!20[0-9]{2}-[01][0-9]-[0-3][0-9])")
_FORMER_DATE = _pattern("[T_ ]")


def _moments(pattern: re.Pattern[str], path: str) -> Iterator[tuple[re.Match[str], str]]:
    """Yield each valid date or time in a path with its UTC timestamp, from right to left."""
    for match in reversed(list(pattern.finditer(path))):
        time = re.sub(r"[^0-9]", "", match["time"] or "0000")
        with suppress(ValueError):
            moment = datetime.fromisoformat(f"{_day(match)}T{time}{match['zone'] or 'Z'}")
            yield match, format_instant(moment.astimezone(UTC))


def _day(match: re.Match[str]) -> str:
    return match["date"].replace("-", "")


def date_in(path: str) -> str | None:
    """Return the last date in a path, with the last time given for that day, or else its midnight.

    It is in UTC unless the path names a zone.
    """
    found = list(_moments(_DATE, path))
    if not found:
        return None
    last, at = found[0]
    return next((timed for match, timed in found if match["time"] and _day(match) == _day(last)), at)


def former_date_in(path: str) -> str | None:
    """Return the time under which the release with store format 2 imported this path. It knew fewer forms."""
    return next((at for _, at in _moments(_FORMER_DATE, path)), None)
