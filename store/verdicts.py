"""An operator's verdicts, identified by what they decided and not by row ids, so that they can be applied again."""

from collections.abc import Iterable
from dataclasses import dataclass

from manifests.record import Item
from store import holds, ledger
from store.timeline import Timeline


@dataclass(frozen=True)
class HoldVerdict:
    approved: bool
    source: str
    partition_id: int
    signature: str
    items: frozenset[Item]
    """The changes that were decided. It is empty for a hold that changed only boards."""
    hold: int
    run: int
    commit: int
    placed_at: str

    def is_about(self, signature: str, items: Iterable[Item]) -> bool:
        """Tell whether this verdict applies to the hold that has this signature and these items.

        One shared change is enough. Changes are matched by key and kind alone, because a corrected adapter may have
        given them new digests. A verdict on boards alone applies to any hold on boards alone.
        """
        changes = {item[:2] for item in items}
        if signature == self.signature or not (changes or self.items):
            return True
        return any(item[:2] in changes for item in self.items)


def on_holds(timeline: Timeline, partition: int | None = None) -> list[HoldVerdict]:
    """Return the verdicts on holds, oldest first."""
    store = timeline.store
    return [
        HoldVerdict(
            hold.state == "approved",
            hold.source,
            hold.partition_id,
            hold.signature,
            frozenset(holds.items(store, hold.id)),
            hold.id,
            hold.closed_run or 0,
            hold.closed_commit or 0,
            timeline.place(hold.closed_run, ledger.commit_time(store, hold.closed_commit or 0) or ""),
        )
        for hold in holds.decided(store, partition)
    ]
