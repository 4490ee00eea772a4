"""Findings about what a commit has stored: results that are too good to be true, and a new stack."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from adapters.common.contract import Adapter
from ingest.questions.doubts import DOUBTFUL_RESULT, NEW_STACK, retracted_people
from ingest.questions.results import results_with_keys
from ingest.questions.view import View
from ingest.questions.where import version_order
from manifests.board import BoardId
from manifests.record import Change, Record
from manifests.source import Finding
from store import boards, findings, ledger
from store.database import Store
from store.ledger import Span


def _is_news(change: Change) -> bool:
    """Tell whether a change can bring a doubt. A new alias or note can't, nor can an operator's verdict."""
    if change.kind == "annotated":
        return change.old is not None and change.old.flags != change.new.flags
    return change.origin != "operator"


def _worth_a_look(view: View, adapter: Adapter, changed: list[Record], accepted: Mapping[str, Record]) -> set[str]:
    """Return the keys of the results that may now have a doubt. Few do, and a backfill must not load the rest again."""
    doubts = {name for name, flag in adapter.flags.items() if flag.doubt}
    is_open = bool(retracted_people(view))
    keys = {record.key for record in changed if is_open or not doubts.isdisjoint(record.flags)}
    if series := adapter.series:  # a failure casts a doubt on the runs before it
        failing = {series(record) for record in accepted.values() if record.value is None}
        if touched := failing and failing.intersection(map(series, changed)):
            keys |= {key for key, record in accepted.items() if series(record) in touched}
    return keys


def doubtful_results(
    store: Store, adapter: Adapter, applied: Sequence[Change], accepted: Mapping[str, Record]
) -> Iterator[Finding]:
    """Yield a finding for each result that these changes leave with a doubt, unless it has had one before."""
    changed = [change.new for change in applied if _is_news(change)]
    view = View(store)
    keys = _worth_a_look(view, adapter, changed, accepted) if changed else set()
    results = results_with_keys(view, sorted(keys)).values() if keys else ()
    doubtful = [result for result in results if result.is_active and not result.copy_of and result.doubts]
    known = findings.ever_about(store, DOUBTFUL_RESULT) if doubtful else set()
    for result in (result for result in doubtful if result.key not in known):
        yield Finding(DOUBTFUL_RESULT, "; ".join(doubt["text"] for doubt in result.doubts), result.key)


def new_stack(store: Store, adapter: Adapter, run: int, commit: int, new_boards: Iterable[BoardId]) -> list[Finding]:
    """Return a finding if one of a commit's new boards is on a newer stack than any that the source has had.

    The stacks of a source's first run with boards are no news.
    """
    stack = max((board.stack for board in new_boards), key=version_order, default="")
    had = boards.stacks_before(store, adapter.name, commit) if stack else {}
    if not had or min(had.values()) > ledger.bounds(store, Span(run=run))[0]:
        return []
    newest = max(had, key=version_order)
    if version_order(stack) <= version_order(newest):
        return []
    text = f"{stack} has its first board, and is now the default {adapter.scoring.versions} in answers"
    return [Finding(NEW_STACK, f"{text}. For the one before, add --stack {newest}" if newest else text)]
