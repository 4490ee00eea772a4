"""Following each measured case through a store's history, to find where it got a new timing or lost its value.

A case is usually one record. It is several if its source keeps every timing (the adapter's `series`), or if it has
moved to a new key (the adapter's `same_case`).
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ingest.facts import FactFinder
from ingest.grouping import grouped
from ingest.questions.results import Result
from ingest.questions.view import View
from manifests.record import Record
from store import history, holds, origins, remeasurements
from store.origins import Origin
from store.versions import Version

Identify = Callable[[Record], Hashable]


class When(NamedTuple):
    """When the store came to have a change, and where the change came from."""

    run: int
    at: str
    """The time of its read if that was imported, and otherwise of its run."""
    origin: Origin
    first: Origin
    """The earliest read whose change it includes. It differs from `origin` if that read's change was held."""
    is_held: bool


@dataclass(frozen=True)
class Step:
    """A case got a new timing, or lost its value."""

    old: Version
    new: Version
    when: When
    is_comparable: bool = True
    """False if the two timings are of different problems, or either is not positive."""
    repeat: int = 0
    """How many earlier steps of the same case the same run brought."""

    @property
    def is_loss(self) -> bool:
        """Tell whether it has no value now, or has fallen to 0 where higher is better, as a failed run's rate does."""
        fell_to_zero = self.new.record.higher_wins and self.new.record.value == 0 and _are_positive(self.old)
        return bool(fell_to_zero) or not _has_value(self.new)

    @property
    def subject(self) -> Version:
        """Return the version whose facts describe the case."""
        return self.old if self.is_loss else self.new

    @property
    def ratio(self) -> float:
        return (self.new.record.value or 0) / (self.old.record.value or 1)


class Steps(NamedTuple):
    steps: list[Step]
    held: list[Version]
    """Every change that awaits review, whether or not it is among the steps."""


def _has_value(version: Version) -> bool:
    return version.record.state == "active" and version.record.value is not None


def _are_positive(*versions: Version) -> bool:
    return all((version.record.value or 0) > 0 for version in versions)


def _is_the_sources(version: Version) -> bool:
    """Tell whether a version is news from the source, and not an adapter's correction or an operator's verdict."""
    return version.origin == "source" and not version.detail_only and version.retraction is None


def _is_new_timing(old: Record, new: Record) -> bool:
    """Tell a new timing from a new digest for an old one, as when its problem is edited and it is not run again."""
    return old.value != new.value or (old.observed_at < new.observed_at and old.comparison_key == new.comparison_key)


class _Finder:
    """Finds the steps of some partitions of one source. Held changes are followed as if they had been approved."""

    def __init__(self, view: View, source: str, partitions: frozenset[int]) -> None:
        self.view, self.store, self.adapter = view, view.store, view.adapter(source)
        self._facts = FactFinder(view.store, source, self.adapter)
        every = bool(
            self.adapter.series or (self.adapter.same_case and remeasurements.has_removals(self.store, partitions))
        )
        self.lives = remeasurements.lives(self.store, partitions, view.upto, every=every)
        self.held = [
            replace(version, commit_id=opened)
            for hold in holds.open_at(self.store, view.upto)
            if hold.partition_id in partitions and (opened := remeasurements.opening_commit(self.store, hold.id))
            for version in history.proposed(self.store, hold.id, view.upto)
        ]
        for version in self.held:
            self.lives.setdefault(version.record.key, []).append(version)
        self._held_ids = {version.id for version in self.held}
        self._held_edits = remeasurements.held_edits(self.store, partitions)
        commits = {version.commit_id or 0 for life in self.lives.values() for version in life}
        self._runs = remeasurements.runs_of(self.store, commits)

    def _when(self, version: Version) -> When:
        commit, origin_of = version.commit_id or 0, self.view.cached(_origin, 4096)
        origin = first = origin_of(version.partition_id, version.reply_set_id, commit)
        run, at = self._runs[commit]
        while edit := self._held_edits.get((version.record.key, commit)):
            commit = edit.opened
            first = origin_of(version.partition_id, edit.reply_set, commit)
        return When(run, origin.at or at, origin, first, version.id in self._held_ids)

    def _step(self, old: Version, new: Version, when: When, *, same_problem: bool) -> Step:
        if (step := Step(old, new, when)).is_loss:
            return step
        if same_problem and old.fact_set_id != new.fact_set_id:  # a version from an older release may have no settings
            same_problem = len({Result(self.view, each).group.settings_json for each in (old, new)} - {None}) < 2
        return Step(old, new, when, same_problem and _are_positive(old, new))

    def _of_one_record(self, life: list[Version]) -> Iterator[Step]:
        last: Version | None = None  # the last version that had a value
        timed_under, had_value = "", False  # the comparison key that the value was measured under
        for version in life:
            record = version.record
            if not _has_value(version):
                if last and had_value and _is_the_sources(version):
                    yield Step(last, version, self._when(version))
            elif last and _is_new_timing(last.record, record):
                if _is_the_sources(version):
                    same = timed_under == record.comparison_key
                    yield self._step(last, version, self._when(version), same_problem=same)
                timed_under = record.comparison_key
            elif not last or (version.origin == "adapter" and timed_under == last.record.comparison_key):
                timed_under = record.comparison_key
            had_value = _has_value(version)
            last = version if had_value else last

    def _of_one_series(self, timings: list[list[Version]]) -> Iterator[Step]:
        """Pair each record with the last one before it that has a value, under the same comparison key if any does."""
        earlier: dict[str | None, list[Version]] = {}
        repeats: Counter[int] = Counter()
        had_value = False
        for life in timings:
            new, key = life[-1], life[-1].record.comparison_key
            before = earlier.get(key) or earlier.get(None)
            if before and (had_value or _has_value(new)):
                when, old = self._when(max(before[0], life[0], key=lambda version: version.id)), before[-1]
                step = self._step(old, new, when, same_problem=old.record.comparison_key == key)
                yield replace(step, repeat=repeats[when.run])
                repeats[when.run] += not step.is_loss
            if had_value := _has_value(new):
                earlier[key] = earlier[None] = life

    def _side_by_side(self, series: Identify) -> Iterator[Step]:
        applied = ([v for v in life if v.id not in self._held_ids] for life in self.lives.values())
        current = sorted(
            (life for life in applied if life[-1].state == "active"), key=lambda v: v[-1].record.observed_at
        )
        for timings in grouped(current, lambda life: (series(life[-1].record), life[-1].record.gpu)):
            yield from self._of_one_series(timings)

    def _case_of(self, key: str) -> Hashable:
        """Ask the adapter about a record's newest version, since one from an older release may say less."""
        newest, same_case = self.lives[key][-1], self.adapter.same_case
        return same_case and same_case(newest.record, self._facts.evidence(newest.record, newest.reply_set_id))

    def _moves(self, losses: Iterable[Step]) -> Iterator[tuple[Step, Version]]:
        """Match removals with the records that took their place, where neither has another such partner."""
        removals = [step for step in losses if step.new.kind == "removed"]
        subjects = {(step.new.partition_id, step.new.record.benchmark_id) for step in removals}
        arrivals: dict[Hashable, list[Version]] = {}
        for version in (version for life in self.lives.values() for version in life):
            is_arrival = version.kind in ("added", "restored") and _has_value(version) and _is_the_sources(version)
            if is_arrival and (version.partition_id, version.record.benchmark_id) in subjects:
                arrivals.setdefault((version.partition_id, self._case_of(version.record.key)), []).append(version)
        partners = [
            (step, [new for new in arrivals.get((step.new.partition_id, case), ()) if self._came_with(step, new)])
            for step in removals
            if (case := self._case_of(step.old.record.key)) is not None
        ]
        suitors = Counter(new.id for _, found in partners for new in found)
        yield from ((step, found[0]) for step, found in partners if len(found) == 1 == suitors[found[0].id])

    def _came_with(self, removal: Step, arrival: Version) -> bool:
        """Tell whether one run or read brought both. An addition is applied at once, but a removal may be held."""
        when = self._when(arrival)
        is_same_read = when.origin.read and when.origin.read == removal.when.origin.read
        return bool(is_same_read) or when.run == removal.when.run

    def _with_moves(self, steps: list[Step]) -> Iterator[Step]:
        """Replace each loss of a case that only moved to a new key with its new timing, if it has one."""
        settled = set()
        for removal, new in self._moves(step for step in steps if step.is_loss):
            old = removal.old
            settled |= {removal.new.id, new.id}
            if (old.record.value, old.record.observed_at) != (new.record.value, new.record.observed_at):
                yield Step(old, new, removal.when, _are_positive(old, new))
        yield from (step for step in steps if step.new.id not in settled)

    def find(self) -> Steps:
        steps = [step for life in self.lives.values() for step in self._of_one_record(life)]
        if self.adapter.same_case:
            steps = list(self._with_moves(steps))
        if self.adapter.series:
            steps += self._side_by_side(self.adapter.series)
        return Steps(steps, self.held)


def _origin(view: View, partition: int, reply_set: int, commit: int) -> Origin:
    return origins.of_replies(view.store, partition, reply_set, commit)


def steps_in(view: View, source: str, partitions: frozenset[int]) -> Steps:
    """Return what has happened to the cases of some of a source's partitions, and what would if holds were approved."""
    return _Finder(view, source, partitions).find()
