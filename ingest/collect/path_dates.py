"""When a file was saved, as its path says."""

import re
from datetime import UTC, datetime

from manifests.instants import format_instant

# Colons are awkward in file names, so people also write the time with dashes, dots or nothing.
_DATE = re.compile(
    r"(?<![0-9])(?P<date>20[0-9]{2}(-?)[01][0-9]\2[0-3][0-9])"
    r"(?:[T_ ](?P<time>[0-2][0-9]([-:._]?)[0-5][0-9](?:\4[0-5][0-9])?)(?:\.[0-9]+)?"
    r"(?P<zone>Z|\+[01][0-9]:?[0-5][0-9]|-[01][0-9]:?[03]0)?)?(?![0-9])"
)


def date_in(path: str) -> str | None:
    """The last ISO date or time in it, in UTC unless it names a zone. A date alone is its midnight."""
    for match in reversed(list(_DATE.finditer(path))):
        time = re.sub(r"[^0-9]", "", match["time"] or "0000")
        try:
            moment = datetime.fromisoformat(f"{match['date'].replace('-', '')}T{time}{match['zone'] or 'Z'}")
        except ValueError:
            continue
        return format_instant(moment.astimezone(UTC))
    return None
