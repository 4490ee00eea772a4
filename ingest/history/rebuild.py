"""Writing a new store from this one's reads, verdicts and notes, each under its own time."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from typing import Literal, NamedTuple, TypedDict

from ingest.config import Config
from ingest.errors import IngestError
from ingest.fetch.other_store import VERDICT_MODES, grouped
from ingest.gate.decision import Gate, Ruling
from ingest.history.playback import Latest, PastClock, Playback
from ingest.history.refold import Refolder
from ingest.opening import adapter_or_stand_in, opened
from ingest.pipeline.partition_writer import load_state
from ingest.pipeline.precedents import Precedent
from ingest.pipeline.run import OnProgress, no_progress
from ingest.pipeline.verdicts import Decider, User, decide_holds, set_retraction
from ingest.render.blocks import Block, Bullets, Heading, Paragraph
from ingest.render.words import count
from ingest.settings import Thresholds
from manifests.record import Item
from manifests.source import Read
from store import history, holds, ledger, partitions, places, reads, records, replies, retracted_users, verify
from store.database import LATEST, Store
from store.errors import Inconsistent
from store.ledger import Run, Span
from store.reads import StoredRead
from store.record_cache import RecordCache
from store.timeline import Timeline


class Lost(TypedDict):
    """A `record`, `verdict` or `note` that did not carry over into a rebuilt store."""

    kind: str
    subject: str
    why: str


class Rebuilt(TypedDict):
    """What `rebuild` prints."""

    into: str
    records: int
    runs: int
    lost: list[Lost]


def in_effect(store: Store, items: Collection[Item]) -> bool:
    """Return whether the store's records are as these changes would leave them."""
    found = records.with_keys(store, (key for key, _, _ in items), LATEST)
    return all(
        key in found
        and found[key].record.digest == digest
        and (kind == "changed" or found[key].record.state == ("active" if kind == "restored" else kind))
        for key, kind, digest in items
    )


def records_that_differ(old: Store, new: Store) -> Iterator[Lost]:
    versions = records.stream(old, LATEST, None, active_only=False)
    while batch := list(islice(versions, 500)):
        rebuilt = records.with_keys(new, (version.record.key for version in batch), LATEST)
        for version in batch:
            key = version.record.key
            if key not in rebuilt:
                yield Lost(kind="record", subject=key, why="none of the stored replies has it")
            elif rebuilt[key].state != version.state:
                yield Lost(kind="record", subject=key, why=f"it was {version.state}, and is {rebuilt[key].state}")
            elif rebuilt[key].record.digest != version.record.digest:
                yield Lost(kind="record", subject=key, why=f"its digest is now {rebuilt[key].record.digest}")


class _Event(NamedTuple):
    at: str
    commit: int
    play: Callable[[], None]


class _PassInTurn(NamedTuple):
    """An imported pass that was applied on top of all that came before it, though its run may be dated later."""

    at: str
    commit: int
    command: str | None


def _time_among(passes: list[_PassInTurn], run: Run, commit: int, at: str) -> str:
    """Return the time of a run, moved back to keep its place among its source's passes if it opened or decided holds.

    An import's own approvals go with the pass that they follow.
    """
    if run.mode not in ("approve", "reject", "import"):
        return at
    before = [each for each in passes if each.commit < commit and each.command and each.command == run.command]
    after = (each.at for each in passes if each.commit > commit)
    return min([at, *after, *(each.at for each in before[-1:])])


class _Rebuild:
    def __init__(self, old: Store, new: Store, limits: Thresholds, clock: PastClock) -> None:
        self.old, self.new, self.limits, self.timeline = old, new, limits, Timeline(old)
        self.clock, self.latest = clock, Latest()
        self.lost: list[Lost] = []
        self._old_records, self._new_records = RecordCache(old), RecordCache(new)
        self.verdicts = holds.verdicts(self.timeline)
        self._merged_by = reads.merged_under_a_hold(old)
        self._late: dict[int, list[StoredRead]] = defaultdict(list)
        """By run, the reads that it merged in and that can't be moved to their own times."""
        self._held: dict[int, dict[int, bool | None]] = {}
        self._in_turn: dict[str, list[_PassInTurn]] = defaultdict(list)

    def events(self) -> list[_Event]:
        """List all that happened to the old store, in the order in which to play it into the new one."""
        own: dict[int, list[StoredRead]] = defaultdict(list)
        events = []
        for source in ledger.sources(self.old):
            movable: list[StoredRead] = []
            for read in reads.of_source(self.timeline, source):
                if read.id in self._merged_by:
                    self._late[self._merged_by[read.id]].append(read)
                else:
                    movable.append(read)
            for group in grouped(movable):
                if group[0].imported_pass:
                    at, commit = min(read.placed_at for read in group), min(read.commit for read in group)
                    events.append(_Event(at, commit, partial(self._play_import, source, group)))
                    if any(read.held is not None and not read.merged_in for read in group):
                        run = ledger.get_run(self.old, group[0].run)
                        self._in_turn[source].append(_PassInTurn(at, commit, run.command if run else None))
                else:
                    own[group[0].run] = sorted(group, key=lambda read: (read.commit, read.id))
        return sorted([*events, *self._own_events(own)], key=lambda event: event[:2])

    def _own_events(self, own: dict[int, list[StoredRead]]) -> Iterator[_Event]:
        """Yield the old store's own runs, verdicts and notes in the order they were made, even if a clock was wrong."""
        steps: list[tuple[int, int | None, str, Callable[[], None]]] = []
        for note in history.all_notes(self.old):
            steps.append((note.commit, None, note.at, partial(self._play_note, note)))
        runs = {run.id: run for run in ledger.recent_runs(self.old)}
        for run in runs.values():
            if run.mode != "import" or own[run.id] or self._late[run.id]:
                if run.mode in VERDICT_MODES:
                    play = partial(self._play_verdict, run)
                else:
                    play = partial(self._play_run, run, own[run.id])
                steps.append((ledger.commits_of_run(self.old, run.id)[0].id, run.id, run.started_at, play))
        steps.sort(key=lambda step: step[0])
        times, following = [], self.timeline.now
        for _, run_id, stamp, _ in reversed(steps):
            times.append(min(following, self.timeline.place(run_id, stamp)))
            following = times[-1] if run_id else following
        for at, (commit, run_id, _, step) in zip(accumulate(reversed(times), max), steps, strict=True):
            moved = _time_among(self._in_turn[runs[run_id].source], runs[run_id], commit, at) if run_id else at
            yield _Event(moved, commit, step if moved == at else partial(self.clock.without_advancing, step))

    def _clock_setter(self, run: Run) -> Callable[[int], None]:
        """Return a function that advances the new store's clock to when `run` last wrote a given partition."""
        refs = {stored.id: ref for ref, stored in partitions.of_source(self.old, run.source).items()}
        times = {refs.get(c.partition_id or 0): c.at for c in ledger.commits_of_run(self.old, run.id)}

        def set_clock(partition: int) -> None:
            if at := times.get(partitions.get(self.new, partition).ref):
                self.clock.advance(self.timeline.place(run.id, at))

        return set_clock

    def _precedent(self, source: str, stored: StoredRead, read: Read) -> Precedent:
        """Find what the old store made of a read.

        Before format 3, no ruling was kept for a read that was merged in with others. It is worked out as `replay
        --all` would.
        """
        arrived = stored.understood and all(reply.error is None for reply in read.replies.values())
        may_have_been_merged = stored.merged_in or (stored.result == "failed" and arrived)
        if stored.partition_id and stored.held is None and may_have_been_merged:
            if stored.partition_id not in self._held:
                adapter, partition = adapter_or_stand_in(self.old, source), stored.partition_id
                gate, state = (
                    Gate(self.limits, adapter.scoring.ranks_by, adapter.hold_edits),
                    load_state(self.old, partition),
                )
                outcomes = Refolder(self.timeline, adapter, gate, partition, state).refold().outcomes
                self._held[partition] = {outcome.read.id: outcome.held for outcome in outcomes}
            stored = replace(stored, held=self._held[stored.partition_id].get(stored.id))
        return Precedent(self.old, stored, self._old_records)

    def _usable_reads(self, source: str, group: list[StoredRead]) -> Iterator[tuple[Read, Precedent]]:
        """Yield each read that can be used: from its replies or, if they were pruned, from what was made of it."""
        for stored in group:
            with suppress(Inconsistent):
                read = replies.load(self.old, stored)
                if not read.is_pruned or stored.result in ("whole", "partial") or stored.held is not None:
                    yield read, self._precedent(source, stored, read)

    def _play_reads(self, playback: Playback, group: list[StoredRead], time_of: Callable[[StoredRead], str]) -> None:
        folders = partitions.folders(self.old, playback.source)
        for read, earlier in self._usable_reads(playback.source, group):
            self.clock.advance(time_of(earlier.read))
            playback.apply(read, folders, is_latest=self.latest.admit(read), earlier=earlier)

    def _start(self, source: str, mode: str, run: Run | None) -> Playback:
        adapter = adapter_or_stand_in(self.old, source)
        return Playback(self._new_records, adapter, self.limits, run.command if run else None, mode)

    def _merge_as_it_was_merged(self, playback: Playback, run: Run) -> None:
        """Merge in the reads that had to wait for this run, and hold the net change wherever the run held it."""
        theirs, folders = partitions.of_source(self.old, run.source), partitions.folders(self.old, run.source)
        for read, earlier in self._usable_reads(run.source, self._late[run.id]):
            playback.stage(replace(read, imported_pass=read.imported_pass or f"run {run.id}"), folders, earlier)

        def ruling(partition: int) -> Ruling:
            hold = holds.proposed_by_run(self.old, run.id, theirs[partitions.get(self.new, partition).ref].id)
            return Ruling(hold.reason if hold else None)

        playback.merge_staged(ruling=ruling)

    def _play_run(self, run: Run, group: list[StoredRead]) -> None:
        def time_of(read: StoredRead) -> str:
            return self.timeline.place(run.id, ledger.commit_time(self.old, read.commit) or read.fetched_at)

        playback = self._start(run.source, run.mode, run)
        self._play_reads(playback, group, time_of)
        playback.intake.finish(self._clock_setter(run), infer=False)
        self._merge_as_it_was_merged(playback, run)
        tally = playback.run.tally
        tally.requests = run.tally.get("requests", 0)
        tally.partitions["skipped"] = run.tally.get("partitions", {}).get("skipped", 0)
        with self.new.writing():
            if run.filtered:
                ledger.mark_filtered(self.new, playback.run.id)
            if place := places.of_run(self.old, run.id):
                places.record(self.new, playback.run.id, place)
        self.clock.advance(self.timeline.place(run.id, run.finished_at or run.started_at))
        ended_early = {"failed": "failed", "interrupted": "interrupted", "running": "interrupted"}.get(run.outcome)
        playback.run.finish(ended_early, run.error)

    def _play_import(self, source: str, group: list[StoredRead]) -> None:
        playback = self._start(source, "import", ledger.get_run(self.old, group[0].run))
        self._play_reads(playback, group, lambda read: read.placed_at)
        playback.intake.finish(infer=False)
        playback.merge_staged(ruling=lambda partition: Ruling(None))
        playback.finish()

    def _play_verdict(self, run: Run) -> None:
        by, set_clock = Decider(run.actor or "", run.reason, run.command, silent=True), self._clock_setter(run)
        if run.mode in ("retract", "reinstate"):
            keys = [version.record.key for version in history.all_but_additions(self.old, Span(run=run.id))]
            found = records.with_keys(self.new, keys, LATEST)
            self.lost += [
                Lost(kind="verdict", subject=key, why=f"run {run.id} ({run.mode}) finds no such record")
                for key in keys
                if key not in found
            ]
            mode: Literal["retract", "reinstate"] = "retract" if run.mode == "retract" else "reinstate"
            author = retracted_users.author_of_run(self.old, run.id)
            user = User(run.source, *author) if author else None
            set_retraction(self.new, mode, lambda: (list(found.values()), user), by, set_clock)
        elif decided := self._holds_decided_by(run):
            decide_holds(self.new, "approve" if run.mode == "approve" else "reject", lambda: decided, by, set_clock)

    def _holds_decided_by(self, run: Run) -> list[holds.Hold]:
        """Find the new store's holds that match those that `run` decided, and record any verdict that has none."""
        open_holds = {partitions.get(self.new, h.partition_id).ref: h for h in holds.open_holds(self.new, run.source)}
        decided = []
        for verdict in (verdict for verdict in self.verdicts if verdict.run == run.id):
            partition = partitions.get(self.old, verdict.partition_id)
            hold = open_holds.get(partition.ref)
            if hold and verdict.is_about(hold.signature, holds.items(self.new, hold.id)):
                decided.append(hold)
            elif not (verdict.approved and in_effect(self.new, verdict.items)):
                why = f"run {run.id} ({run.mode}) finds no such hold on {partition.name}"
                self.lost.append(Lost(kind="verdict", subject=f"hold {verdict.hold}", why=why))
        return decided

    def _play_note(self, note: history.Note) -> None:
        with self.new.writing():
            if records.with_keys(self.new, [note.key], LATEST):
                history.add_note(self.new, note.key, note.actor, note.text)
            else:
                self.lost.append(
                    Lost(kind="note", subject=note.key, why="the new store has no such record at that time")
                )


def rebuild_store(config: Config, into: Path, progress: OnProgress = no_progress) -> Rebuilt:
    """Write the new store and compare it with the old one. Its file appears only once it is complete."""
    exists = IngestError(f"{into} exists, and was left untouched: name a new file with --into")
    if os.path.lexists(into):
        raise exists
    if not into.parent.is_dir():
        raise IngestError(f"there is no folder {into.parent}: make it, or name another file with --into")
    with (
        opened(config.db, untouched=True) as old,
        tempfile.TemporaryDirectory(dir=into.parent, prefix=f".{into.name[:100]}.") as folder,
    ):
        draft, clock = Path(folder, "draft.db"), PastClock()
        with old.reading(), opened(draft, create=True, clock=clock) as new:
            work = _Rebuild(old, new, config.gate, clock)
            events = work.events()
            for done, event in enumerate(events, 1):
                clock.advance(event.at)
                event.play()
                progress(done, len(events))
            lost = [*records_that_differ(old, new), *work.lost]
            record_count, run_count = verify.sizes(new)["records"], ledger.count_runs(new)
        if os.path.lexists(into):
            raise exists
        draft.rename(into)
    return Rebuilt(into=str(into), records=record_count, runs=run_count, lost=lost)


def rebuilt_report(rebuilt: Rebuilt) -> list[Block]:
    wrote = f"Wrote {rebuilt['into']}: {count(rebuilt['records'], 'record')}, from {count(rebuilt['runs'], 'run')}."
    if not rebuilt["lost"]:
        return [Paragraph(f"{wrote} Every record, verdict and note carried over.", "good")]
    lost = [f"{each['kind']} {each['subject']}: {each['why']}" for each in rebuilt["lost"]]
    return [Paragraph(wrote), Heading(f"{len(lost):,} did not carry over"), Bullets(lost)]
