"""Times as text. Everything is UTC."""

from datetime import UTC, datetime

UNDATED = "1970-01-01T00:00:00.000Z"
"""The `observedAt` of a run that its source gives no date for. Its record has the time when it was first seen."""


def parse_instant(text: str) -> datetime:
    """Parse an ISO 8601 time. One without a zone is taken to be UTC."""
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)


def format_instant(moment: datetime, precision: str = "milliseconds") -> str:
    """Format a time like `2026-04-14T21:45:24.029Z`, truncating it to the precision."""
    return moment.astimezone(UTC).isoformat(timespec=precision)[:-6] + "Z"


def instant(text: str) -> str:
    """Rewrite an ISO 8601 time as manifests spell it: in UTC, to the millisecond."""
    moment = datetime.fromisoformat(text)
    return format_instant(moment) if moment.tzinfo else f"{moment.isoformat(timespec='milliseconds')}Z"
