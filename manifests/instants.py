"""Times as text. Everything is UTC."""

from datetime import UTC, datetime


def parse_instant(text: str) -> datetime:
    """An ISO 8601 time, where no zone means UTC."""
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)


def format_instant(moment: datetime, precision: str = "milliseconds") -> str:
    """Cut, never rounded, to the precision: `2026-04-14T21:45:24.029Z`."""
    return moment.astimezone(UTC).isoformat(timespec=precision)[:-6] + "Z"


def instant(text: str) -> str:
    """A source's time as manifests spell it."""
    moment = datetime.fromisoformat(text)
    return format_instant(moment) if moment.tzinfo else f"{moment.isoformat(timespec='milliseconds')}Z"
