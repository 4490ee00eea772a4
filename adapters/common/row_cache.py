"""Sparing a table's adapter the rows that are the same as in the partition's last read.

An adapter marks its pure functions of one row with `cached_by_row` or `adds_by_row`. A command that goes through a
history runs inside `keeping_rows`, and such a function then runs only for arguments that the last read didn't give it.
Anywhere else it always runs. Either way `normalise` returns the same. Nothing is stored, so no later version of an
adapter is given an earlier one's work.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from adapters.common.contract import Normalised
from manifests.canonical import Manifest
from manifests.record import Record
from manifests.source import Finding

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Calls = dict[Hashable, Any]
"""What the calls of one read returned, by function and arguments."""

MOST_CALLS = 40_000
"""How many calls are kept of partitions other than the one that was read last."""

_kept: ContextVar[dict[Hashable, _Calls] | None] = ContextVar("kept", default=None)
_reads: ContextVar[tuple[_Calls, _Calls] | None] = ContextVar("reads", default=None)


@contextmanager
def _set(variable: ContextVar[_T], value: _T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def keeping_rows() -> Iterator[None]:
    """Keep what was made of each partition's rows from one read to the next, until the block ends."""
    with _set(_kept, {}):
        yield


@contextmanager
def reading(partition: Hashable) -> Iterator[None]:
    """Mark the block as one read of a partition. Rows that it no longer has are forgotten."""
    if (kept := _kept.get()) is None:
        yield
        return
    last = kept.pop(partition, {})
    if sum(map(len, kept.values())) > MOST_CALLS:
        kept.popitem()  # dropping the oldest would lose each partition just before its turn comes round again
    this: _Calls = {}
    with _set(_reads, (last, this)):
        yield
    if this:
        kept[partition] = this


def cached_by_row(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Mark a pure function of one row, whose result nobody alters. An error is not cached.

    Its positional arguments must be hashable, and be all that it depends on. Keyword arguments are not compared, so
    they are only for what is the same in every read, such as the source's settings.
    """

    @wraps(function)
    def cached(*row: _P.args, **constants: _P.kwargs) -> _T:
        if (reads := _reads.get()) is None:
            return function(*row, **constants)
        (last, this), call = reads, (function, row)
        found: _T = last.get(call) or this.get(call) or function(*row, **constants)
        this[call] = found
        return found

    return cached


class _Added(NamedTuple):
    """What one row adds to a read."""

    records: list[Record]
    manifests: dict[str, Manifest]
    findings: list[Finding]
    ignored: Counter[str] | None
    whole: bool
    understood: bool

    def add_to(self, out: Normalised) -> None:
        out.records += self.records
        out.manifests |= self.manifests
        for finding in self.findings:
            out.add(finding)
        if self.ignored:
            out.ignored.update(self.ignored)
        out.whole &= self.whole
        out.understood &= self.understood


def adds_by_row(add: Callable[Concatenate[Normalised, _P], None]) -> Callable[Concatenate[Normalised, _P], None]:
    """Mark a function that adds one row's records, manifests, findings or ignored counts to its first argument.

    It must not read from that argument, and nobody may alter its records. Its other arguments are as in
    `cached_by_row`.
    """

    @wraps(add)
    def cached(out: Normalised, /, *row: _P.args, **constants: _P.kwargs) -> None:
        if (reads := _reads.get()) is None:
            add(out, *row, **constants)
            return
        (last, this), call = reads, (add, row)
        if (added := last.get(call)) is None:
            own = Normalised()
            try:
                add(own, *row, **constants)
            except Exception:  # a row that fails half way must leave what it would have left without the cache
                _added_to(own, out).add_to(out)
                raise
            added = _added_to(own, out)
        this[call] = added
        added.add_to(out)

    return cached


def _added_to(own: Normalised, out: Normalised) -> _Added:
    """Pack up one row's output. To save memory, it shares the manifests that are equal to those in `out`."""
    shared = {digest: same for digest, kept in own.manifests.items() if (same := out.manifests.get(digest)) == kept}
    return _Added(own.records, own.manifests | shared, own.findings, own.ignored or None, own.whole, own.understood)
