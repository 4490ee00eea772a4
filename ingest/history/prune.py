"""Choosing the old replies that can go without changing what `replay --all` or `rebuild` would conclude."""

from collections.abc import Callable
from typing import TypedDict

from ingest.gate.decision import Gate
from ingest.history.refold import Refolded, Refolder
from ingest.opening import adapter_or_stand_in
from ingest.pipeline.partition_writer import load_state
from ingest.settings import Thresholds
from store import pruning
from store.database import Store
from store.timeline import Timeline


class Pruned(TypedDict):
    """What `prune` prints."""

    replies: int
    bytes: int
    kept_not_understood: int
    dry_run: bool


def _conclusions(folded: Refolded, without: set[int]) -> tuple[object, ...]:
    """Return all that must come out the same whether or not the reply sets in `without` are pruned."""
    state = folded.state
    results = [(each.read.id, each.result) for each in folded.outcomes if each.read.reply_set not in without]
    decided = state.hold and state.hold.signature, state.rejections.keys(), folded.verdicts
    return state.accepted, state.as_last_shown(), state.boards, state.baselines, decided, results


def _dispensable(candidates: list[int], dropped: set[int], is_harmless: Callable[[set[int]], bool]) -> set[int]:
    """Add to `dropped` as many of the candidates as can go. Usually all can, and that takes one try."""
    if is_harmless(dropped | set(candidates)):
        return dropped | set(candidates)
    if len(candidates) == 1:
        return dropped
    middle = len(candidates) // 2
    return _dispensable(candidates[middle:], _dispensable(candidates[:middle], dropped, is_harmless), is_harmless)


def _indispensable(timeline: Timeline, limits: Thresholds, source: str, partition: int, sets: list[int]) -> set[int]:
    """Return those of a partition's reply sets without which its history would come out differently."""
    adapter, stored = adapter_or_stand_in(timeline.store, source), load_state(timeline.store, partition)

    def refolded(without: set[int]) -> Refolded:
        gate = Gate(limits, adapter.scoring.ranks_by, adapter.hold_edits)
        return Refolder(timeline, adapter, gate, partition, stored, as_if_pruned=without).refold()

    with_all = refolded(set())

    def is_harmless(without: set[int]) -> bool:
        return _conclusions(refolded(without), without) == _conclusions(with_all, without)

    return set(sets) - _dispensable(sets, set(), is_harmless)


def prune_replies(store: Store, limits: Thresholds, fetched_before: str, *, dry_run: bool) -> Pruned:
    """Drop the old replies that no record or hold depends on, and that the partition's history can do without.

    The changes that a read made stand in for its pruned replies. Those don't always tell all that mattered, such as a
    rejection that lapsed, so each partition is first worked out with and without them.
    """
    with store.reading():
        timeline, (kept, not_understood) = Timeline(store), pruning.sets_to_keep(store, fetched_before)
        for (source, partition), sets in pruning.sets_that_would_lose_replies(store, kept).items():
            kept |= _indispensable(timeline, limits, source, partition, sets)
    replies, size = pruning.drop_replies(store, fetched_before, kept, dry_run=dry_run)
    return {"replies": replies, "bytes": size, "kept_not_understood": not_understood, "dry_run": dry_run}
