"""Working out when each run really happened, given that a clock can be wrong."""

from bisect import bisect_right
from collections.abc import Sequence

from store.database import LATEST, Store, to_json
from store.ledger import last_commit


def _longest_in_order(stamps: Sequence[str], among: Sequence[int]) -> set[int]:
    """Return the largest subset of the positions in `among` whose stamps never decrease.

    Where either of two positions could be kept, the later one is.
    """
    ends: list[int] = []
    before: dict[int, int | None] = {}
    for position in among:
        length = bisect_right(ends, stamps[position], key=stamps.__getitem__)
        before[position] = ends[length - 1] if length else None
        ends[length : length + 1] = [position]
    kept, last = set(), ends[-1] if ends else None
    while last is not None:
        kept.add(last)
        last = before[last]
    return kept


def corrected_times(stamps: Sequence[str], now: str) -> dict[int, str]:
    """Return a corrected time, by position, for each stamp that came from a wrong clock.

    `stamps` are in the order in which they were made. The largest subset that agrees with that order is trusted. Any
    other stamp takes the time of the next trusted one, or `now`, so that nothing is dated before it happened.
    """
    if list(stamps) == sorted(stamps):
        return {}
    past = [position for position, stamp in enumerate(stamps) if stamp <= now]
    since_the_first = [position for position in past if stamps[position] >= stamps[past[0]]]
    trusted = max(_longest_in_order(stamps, since_the_first), _longest_in_order(stamps, past), key=len)
    corrected, following = {}, now
    for position in reversed(range(len(stamps))):
        if position in trusted:
            following = stamps[position]
        else:
            corrected[position] = following
    return corrected


class Timeline:
    """The times of a store's runs, corrected for wrong clocks."""

    def __init__(self, store: Store) -> None:
        self.store, self.now = store, store.now()
        self._started: dict[int, str] = dict(store.execute("SELECT id, started_at FROM runs ORDER BY id"))
        runs = list(self._started)
        corrected = corrected_times(list(self._started.values()), self.now)
        self.misdated = {runs[position]: time for position, time in corrected.items()}

    def place(self, run: int | None, stamp: str) -> str:
        """Return a timestamp that `run` wrote, corrected for a wrong clock and never later than now."""
        return min(self.now, self.misdated.get(run or 0) or max(stamp, self._started.get(run or 0, stamp)))

    def last_commit_by(self, at: str) -> int:
        """Return the id of the last commit made by the time `at`, or 0 if the store had none yet.

        A note's commit has no run, so its time is trusted only if it is no earlier than the last trusted run's commit.
        """
        if self.misdated and at >= self.now:
            return last_commit(self.store) or LATEST
        found = self.store.value(
            "SELECT id FROM commits m WHERE at <= :at AND iif(run_id IS NULL,"
            " NOT EXISTS (SELECT 1 FROM (SELECT at FROM commits WHERE id < m.id AND run_id NOT NULL AND run_id NOT IN"
            "   (SELECT value FROM json_each(:misdated)) ORDER BY id DESC LIMIT 1) WHERE at > m.at),"
            " run_id NOT IN (SELECT value FROM json_each(:misdated))) ORDER BY id DESC LIMIT 1",
            {"at": at, "misdated": to_json(list(self.misdated))},
        )
        return int(found or 0)

    def ended(self) -> str | None:
        """Return the time of the store's last write, or None if there is none."""
        last = self.store.execute("SELECT run_id, at FROM commits ORDER BY id DESC LIMIT 1").fetchall()
        return max((self.place(run, stamp) for run, stamp in [*last, *self._started.items()]), default=None)

    def began(self) -> str | None:
        """Return the time of the store's first run, or None if there is none."""
        return next((self.place(run, stamp) for run, stamp in self._started.items()), None)
