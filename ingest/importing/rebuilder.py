"""A new store, written from this one's reads, verdicts and notes, each under its own time."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Literal, NamedTuple

from ingest.answers.about_changes import Summary
from ingest.answers.about_upkeep import Lost, Rebuilt
from ingest.apply.operator_verdicts import Decider, decide, set_retraction
from ingest.apply.replay import Progress
from ingest.collect.other_store import VERDICT_MODES, grouped, load
from ingest.config import Config
from ingest.errors import IngestError
from ingest.importing.comparing import in_effect, records_that_differ
from ingest.importing.playback import Latest, PastClock, Playback
from ingest.known_sources import adapter_or_stand_in
from ingest.opening import opened
from ingest.settings import Thresholds
from manifests.record import Record
from manifests.source import Read
from store import history, holds, ledger, notes, partitions, reads, records, verdicts, verify
from store.database import LATEST, Store
from store.ledger import Run, Span
from store.reads import StoredRead
from store.timeline import Timeline


class _Event(NamedTuple):
    at: str
    commit: int
    play: Callable[[], None]


class _Rebuild:
    def __init__(self, old: Store, new: Store, limits: Thresholds) -> None:
        self.old, self.new, self.limits, self.timeline = old, new, limits, Timeline(old)
        self.clock, self.latest = PastClock(new, "1970-01-01T00:00:00.000Z"), Latest()
        self.lost: list[Lost] = []
        self.verdicts = verdicts.on_holds(self.timeline)
        self._merged_partitions: set[int] = set()
        """The old partitions on which a read that was merged in may have opened a hold."""

    def events(self) -> list[_Event]:
        own: dict[int, list[StoredRead]] = defaultdict(list)
        events = []
        for source in ledger.sources(self.old):
            for group in grouped(reads.of_source(self.timeline, source)):
                if group[0].imported_pass:
                    at, commit = min(read.placed_at for read in group), min(read.commit for read in group)
                    events.append(_Event(at, commit, partial(self._imported, source, group)))
                else:
                    own[group[0].run] = sorted(group, key=lambda read: (read.commit, read.id))
        return sorted([*events, *self._own_events(own)], key=lambda event: event[:2])

    def _own_events(self, own: dict[int, list[StoredRead]]) -> Iterator[_Event]:
        """Yield the old store's own runs, verdicts and notes in the order they were made, even if a clock was wrong."""
        found = [(note.commit, None, note.at, partial(self._note, note)) for note in notes.every(self.old)]
        steps: list[tuple[int, int | None, str, Callable[[], None]]] = list(found)
        for run in ledger.recent_runs(self.old):
            if run.mode != "import" or own[run.id]:
                play = (
                    partial(self._verdict, run) if run.mode in VERDICT_MODES else partial(self._run, run, own[run.id])
                )
                steps.append((ledger.commits_of_run(self.old, run.id)[0].id, run.id, run.started_at, play))
        steps.sort(key=lambda step: step[0])
        times, following = [], self.timeline.now
        for _, run_id, stamp, _ in reversed(steps):
            times.append(min(following, self.timeline.place(run_id, stamp)))
            following = times[-1] if run_id else following
        for at, (commit, _, _, step) in zip(accumulate(reversed(times), max), steps, strict=True):
            yield _Event(at, commit, step)

    def _clock_setter(self, run: Run) -> Callable[[int], None]:
        """Return a function that advances the new store's clock to when `run` last wrote a given partition."""
        refs = {stored.id: ref for ref, stored in partitions.of_source(self.old, run.source).items()}
        times = {refs.get(c.partition_id or 0): c.at for c in ledger.commits_of_run(self.old, run.id)}

        def set_clock(partition: int) -> None:
            if at := times.get(partitions.get(self.new, partition).ref):
                self.clock.advance(self.timeline.place(run.id, at))

        return set_clock

    def _play(self, source: str, mode: str, group: list[StoredRead], time_of: Callable[[StoredRead], str]) -> Playback:
        playback = Playback(self.new, adapter_or_stand_in(self.old, source), self.limits, None, mode)
        theirs = partitions.of_source(self.old, source)
        folders = {ref: stored.folder for ref, stored in theirs.items()}

        def old_records(partition: int) -> dict[str, Record]:
            versions = records.of_partition(self.old, theirs[partitions.get(self.new, partition).ref].id)
            return {key: version.record for key, version in versions.items()}

        playback.intake.later = old_records
        for stored in group:
            if isinstance(read := load(self.old, stored), Read):
                self.clock.advance(time_of(stored))
                playback.apply(read, folders, is_latest=self.latest.admit(read), was_held=stored.held)
        return playback

    def _run(self, run: Run, group: list[StoredRead]) -> None:
        def time_of(read: StoredRead) -> str:
            return self.timeline.place(run.id, ledger.commit_time(self.old, read.commit) or read.fetched_at)

        playback = self._play(run.source, run.mode, group, time_of)
        playback.intake.finish(self._clock_setter(run), infer=False)
        playback.merge_staged()
        tally = playback.run.tally
        tally.requests, tally.partitions["skipped"] = (
            run.tally.get("requests", 0),
            run.tally.get("partitions", {}).get("skipped", 0),
        )
        if run.filtered:
            with self.new.writing():
                ledger.mark_filtered(self.new, playback.run.id)
        self.clock.advance(self.timeline.place(run.id, run.finished_at or run.started_at))
        ended_early = {"failed": "failed", "interrupted": "interrupted", "running": "interrupted"}.get(run.outcome)
        playback.run.finish(ended_early, run.error)
        self._approve_what_needed_no_verdict(run.source)

    def _imported(self, source: str, group: list[StoredRead]) -> None:
        playback = self._play(source, "import", group, lambda read: read.placed_at)
        playback.intake.finish(infer=False)
        playback.merge_staged()
        playback.finish()
        self._merged_partitions.update(read.partition_id for read in group if read.partition_id and read.held is None)
        self._approve_what_needed_no_verdict(source)

    def _approve_what_needed_no_verdict(self, source: str) -> None:
        """Approve the holds that arise only in the rebuild, where the old store had already applied their changes.

        The old store gated a merged read only as part of a net change. The rebuild gates that read alone, so it can be
        held for the first time.
        """
        theirs = partitions.of_source(self.old, source) if self._merged_partitions else {}
        for hold in holds.open_holds(self.new, source) if theirs else ():
            original, items = theirs[partitions.get(self.new, hold.partition_id).ref].id, holds.items(self.new, hold.id)
            decided = any(v.partition_id == original and v.is_about(hold.signature, items) for v in self.verdicts)
            settled = in_effect(self.old, items) if items else not holds.open_hold_of(self.old, original)
            if original in self._merged_partitions and settled and not decided:
                why = "the store that was rebuilt had applied this already"
                self._silence(decide(self.new, "approve", [hold.id], None, Decider("ingest rebuild", why)))

    def _verdict(self, run: Run) -> None:
        by, set_clock = Decider(run.actor or "", run.reason, run.command), self._clock_setter(run)
        if run.mode in ("retract", "reinstate"):
            keys = [version.record.key for version in history.all_but_additions(self.old, Span(run=run.id))]
            found = records.with_keys(self.new, keys, LATEST)
            self.lost += [
                Lost(kind="verdict", subject=key, why=f"run {run.id} ({run.mode}) finds no such record")
                for key in keys
                if key not in found
            ]
            mode: Literal["retract", "reinstate"] = "retract" if run.mode == "retract" else "reinstate"
            self._silence(set_retraction(self.new, mode, lambda: list(found.values()), by, set_clock))
        elif ids := self._holds_decided_by(run):
            self._silence(decide(self.new, "approve" if run.mode == "approve" else "reject", ids, None, by, set_clock))

    def _holds_decided_by(self, run: Run) -> list[int]:
        open_holds = {partitions.get(self.new, h.partition_id).ref: h for h in holds.open_holds(self.new, run.source)}
        ids = []
        for verdict in (verdict for verdict in self.verdicts if verdict.run == run.id):
            partition = partitions.get(self.old, verdict.partition_id)
            hold = open_holds.get(partition.ref)
            if hold and verdict.is_about(hold.signature, holds.items(self.new, hold.id)):
                ids.append(hold.id)
            elif not (verdict.approved and in_effect(self.new, verdict.items)):
                why = f"run {run.id} ({run.mode}) finds no such hold on {partition.name}"
                self.lost.append(Lost(kind="verdict", subject=f"hold {verdict.hold}", why=why))
        return ids

    def _note(self, note: notes.Note) -> None:
        with self.new.writing():
            if records.with_keys(self.new, [note.key], LATEST):
                notes.add(self.new, note.key, note.actor, note.text)
            else:
                self.lost.append(
                    Lost(kind="note", subject=note.key, why="the new store has no such record at that time")
                )

    def _silence(self, done: list[Summary]) -> None:
        with self.new.writing():
            for summary in done:
                ledger.mark_announced(self.new, summary["run"] or 0)


def rebuild(config: Config, into: Path, progress: Progress = lambda done, total: None) -> Rebuilt:
    """The new store appears whole or not at all."""
    exists = IngestError(f"{into} exists, and was left untouched: name a new file with --into")
    if os.path.lexists(into):
        raise exists
    if not into.parent.is_dir():
        raise IngestError(f"there is no folder {into.parent}: make it, or name another file with --into")
    with (
        opened(config.db, untouched=True) as old,
        tempfile.TemporaryDirectory(dir=into.parent, prefix=f".{into.name[:100]}.") as folder,
    ):
        draft = Path(folder, "draft.db")
        with old.reading(), opened(draft, create=True) as new:
            work = _Rebuild(old, new, config.gate)
            events = work.events()
            for done, event in enumerate(events, 1):
                work.clock.advance(event.at)
                event.play()
                progress(done, len(events))
            lost = [*records_that_differ(old, new), *work.lost]
            counts = verify.sizes(new)["records"], len(ledger.recent_runs(new))
        if os.path.lexists(into):
            raise exists
        draft.rename(into)
    return Rebuilt(into=str(into), records=counts[0], runs=counts[1], lost=lost)
