"""The errors that a user can fix. Each message is one line, with the cause and the remedy."""

import difflib
from collections.abc import Iterable, Sequence


class IngestError(Exception):
    """Something could not be done."""


class UsageError(IngestError):
    """Wrong usage or configuration."""


class NotFound(IngestError):
    """The store has no such thing."""


def suggestion(name: str, known: Iterable[str], otherwise: str) -> str:
    """Suggest the known name that is closest to a misspelt one, or return `otherwise` if none is close."""
    spellings = {other.lower(): other for other in known}
    close = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.6)
    return f"did you mean {spellings[close[0]]}?" if close else otherwise


def ambiguous(name: str, candidates: Sequence[str], remedy: str = "name one of them") -> UsageError:
    """Build the error for a name that fits several things."""
    more = ", …" if len(candidates) > 20 else ""
    return UsageError(f"{name!r} could be {', '.join(candidates[:20])}{more}: {remedy}")
