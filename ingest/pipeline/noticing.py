"""Findings about what a commit has stored: results that are too good to be true, and a new stack."""

from collections.abc import Iterable, Iterator, Sequence

from adapters.common.contract import Adapter
from ingest.doubting import (
    DOUBTFUL_RESULT,
    FAILED_SINCE,
    NEW_STACK,
    RETRACTED_USER,
    Doubt,
    attempt_of,
    failed_since,
    flagged,
)
from ingest.gate.state import PartitionState
from ingest.names import version_order
from manifests.board import BoardId
from manifests.record import Change, Record
from manifests.source import Finding
from store import boards, findings, ledger, retracted_users, twins
from store.database import LATEST, Store
from store.ledger import Span
from store.retracted_users import UserVerdict


def _is_news(change: Change) -> bool:
    """Tell whether a change can bring a doubt. A new alias or note can't, nor can an operator's verdict."""
    if change.kind == "annotated":
        return change.old is not None and change.old.flags != change.new.flags
    return change.origin != "operator"


def _is_by_a_retracted_user(store: Store, record: Record, verdicts: Sequence[UserVerdict]) -> bool:
    def names_its_author(verdict: UserVerdict) -> bool:
        if verdict.author_id and record.author_id:
            return verdict.author_id == record.author_id
        return verdict.author_name == record.author_name

    last = next(filter(names_its_author, reversed(verdicts)), None)
    if last is None or not last.is_retraction:
        return False
    return not retracted_users.was_reinstated(store, record.key, last.commit, LATEST)


def _is_a_copy(store: Store, adapter: Adapter, record: Record) -> bool:
    """Tell whether another source in the store has the same measurement, which is then announced there."""
    others = twins.ever_under(store, record.comparison_key, LATEST) if adapter.repeats else ()
    same = (other for other in others if (other.observed_at, other.value) == (record.observed_at, record.value))
    return any(not other.key.startswith(f"{adapter.name}/") for other in same)


def _doubts(store: Store, adapter: Adapter, state: PartitionState) -> dict[str, list[Doubt]]:
    """Return, by key, the doubts on the results that a commit's changes bear on."""
    changed = [change.new for change in state.journal.applied if _is_news(change)]
    if not changed:
        return {}
    verdicts = [verdict for verdict in retracted_users.verdicts(store, LATEST) if verdict.source == adapter.name]
    found = {}
    for record in changed:
        is_distrusted = verdicts and _is_by_a_retracted_user(store, record, verdicts)
        found[record.key] = flagged(adapter, record) + ([RETRACTED_USER] if is_distrusted else [])
    if failed := failed_since(adapter, (record for key, record in state.accepted.items() if state.is_active(key))):
        touched = {attempt_of(adapter, record) for record in changed}
        for key in (key for key in sorted(failed) if attempt_of(adapter, state.accepted[key]) in touched):
            found.setdefault(key, []).append(FAILED_SINCE)
    return {key: doubts for key, doubts in found.items() if doubts and state.is_active(key)}


def doubtful_results(store: Store, adapter: Adapter, state: PartitionState) -> Iterator[Finding]:
    """Yield a finding for each result that a commit leaves with a doubt, unless it has had one before."""
    doubtful = _doubts(store, adapter, state)
    known = findings.ever_about(store, DOUBTFUL_RESULT) if doubtful else set()
    for key, doubts in doubtful.items():
        if key not in known and not _is_a_copy(store, adapter, state.accepted[key]):
            yield Finding(DOUBTFUL_RESULT, "; ".join(doubt["text"] for doubt in doubts), key)


def new_stack(store: Store, adapter: Adapter, run: int, commit: int, new_boards: Iterable[BoardId]) -> list[Finding]:
    """Return a finding if one of a commit's new boards is on a newer stack than any that the source has had.

    The stacks of a source's first run with boards are no news.
    """
    stack = max((board.stack for board in new_boards), key=version_order, default="")
    if not stack or boards.had_stack(store, adapter.name, stack, commit):
        return []
    had = boards.stacks_before(store, adapter.name, commit)
    if not had or min(had.values()) > ledger.bounds(store, Span(run=run))[0]:
        return []
    newest = max(had, key=version_order)
    if version_order(stack) <= version_order(newest):
        return []
    before = f"; add --stack {newest} for the one before" if newest else ""
    return [Finding(NEW_STACK, f"{stack} has its first board, so answers now use it by default{before}")]
