"""One partition's failure, which costs only that partition."""

import logging

from adapters.contract import SourceError
from manifests.source import Finding
from store.errors import Inconsistent, StoreError

log = logging.getLogger(__name__)


def finding_from_error(error: Exception) -> Finding:
    """Turn a partition's error into a finding. Re-raise a store error that would fail every partition."""
    if isinstance(error, StoreError) and not isinstance(error, Inconsistent):
        raise error
    if isinstance(error, SourceError):
        return Finding("fetch-failed", error.why, error.path)
    log.debug("the adapter failed", exc_info=error)
    return Finding("adapter-error", f"{type(error).__name__}: {error}".splitlines()[0])


def in_words(finding: Finding) -> str:
    return printable(f"{finding.subject}: {finding.message}" if finding.subject else finding.message)


def printable(text: str) -> str:
    """Cut text to 500 characters and escape what UTF-8 can't encode, since a finding may quote bad input."""
    return text[:500].encode(errors="backslashreplace").decode()
