"""The rules for doubting a result that need only its source's own records. Runs and questions both apply them."""

from collections.abc import Hashable, Iterable
from typing import TypedDict

from adapters.common.contract import Adapter
from manifests.record import Record


class Doubt(TypedDict):
    """A reason not to believe a result: a stable code, and the few words that go in a line with the result."""

    code: str
    text: str


FAILED_SINCE = Doubt(code="failed-since", text="has since failed on this workload")
RETRACTED_USER = Doubt(code="retracted-user", text="by a user whose earlier results were retracted")

DOUBTFUL_RESULT, NEW_STACK = "doubtful-result", "new-stack"
"""The codes of the findings that are always announced."""


def flagged(adapter: Adapter, record: Record) -> list[Doubt]:
    """Return a doubt for each of a record's flags that its adapter declares to be one."""
    flags = ((name, adapter.flags[name].doubt) for name in record.flags if name in adapter.flags)
    return [{"code": name, "text": text} for name, text in flags if text]


def attempt_of(adapter: Adapter, record: Record) -> Hashable | None:
    """Return what the runs of one solution on one case and GPU share, if their source keeps every run."""
    return adapter.series and (adapter.series(record), record.gpu)


def failed_since(adapter: Adapter, active: Iterable[Record]) -> set[str]:
    """Return the keys of those among a partition's active runs that passed, but whose latest repeat has failed."""
    if adapter.series is None:
        return set()
    runs = [(attempt_of(adapter, record), record) for record in sorted(active, key=lambda each: each.observed_at)]
    latest = dict(runs)
    return {run.key for attempt, run in runs if run.value is not None and latest[attempt].value is None}
