"""Turning an error in one partition into a finding, so that the run can go on with the others."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from adapters.common.contract import SourceError
from manifests.source import Finding
from store.errors import Inconsistent, StoreError
from store.findings import printable

log = logging.getLogger(__name__)


class AdapterFailed(Exception):
    """An adapter raised an error, or returned something that breaks its contract."""


def _first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]


@contextmanager
def blaming_the_adapter() -> Iterator[None]:
    """Mark any unexpected error in the block as the adapter's, so that it is not reported as our own."""
    try:
        yield
    except (SourceError, StoreError):
        raise
    except Exception as error:
        raise AdapterFailed(_first_line(error)) from error


def finding_from_error(error: Exception) -> Finding:
    """Turn a partition's error into a finding. Re-raise a store error that would fail every partition."""
    if isinstance(error, Inconsistent):
        return Finding("store-error", str(error))
    if isinstance(error, StoreError):
        raise error
    if isinstance(error, SourceError):
        return Finding("fetch-failed", error.why, error.path)
    log.debug("a read could not be applied", exc_info=error)
    if isinstance(error, AdapterFailed):
        return Finding("adapter-error", str(error))
    return Finding("internal-error", f"a fault in ingest itself ({_first_line(error)})")


def in_words(finding: Finding) -> str:
    """Describe a finding in one line, starting with its subject if it has one."""
    return printable(f"{finding.subject}: {finding.message}" if finding.subject else finding.message)
