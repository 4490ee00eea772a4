"""Merging a kernel's window, its boards and its stored records into one record for each result.

A window row is a result if it is completed, correct and has a latency. Every board row is one, except the three
reference lines. A board row and a window row are the same result if they are on the same stack, and the board row's id
is that of the window row or of its collection upload. A record keeps its first key. Where one id stands for results on
two boards, the second key ends in `@<gpu>-<stack>`.

The window's row makes the manifest, and its disqualification stands even if a lagging board lists the result. Once a
result has left the window, the board replaces its metrics, `avg_speedup` included, only if the score or latency
differs. A record keeps the definition that it was measured on until its own metrics change. A user is a `user_id`, and
the name that was fetched last wins.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from adapters.common.contract import Known, Normalised
from adapters.common.parsing import as_bytes
from adapters.common.wire import RowGuard
from adapters.sol_execbench.api import METRICS, BoardEntry, Entry, WindowRow, window_prefix
from adapters.sol_execbench.mapping import UNKNOWN_STACK, Problem, Result, Setting
from adapters.sol_execbench.rows import BoardReply, Seen, Window
from manifests.board import Board, BoardId, BoardRow
from manifests.canonical import Json
from manifests.record import Record, State
from manifests.source import Finding

FAILED = "its submission is now marked as failed or wrong"


def _rescored(old: Json, new: Json, metrics: tuple[str, ...] = ("sol_score", "latency_ms")) -> bool:
    """Tell whether the metrics differ. The default omits `avg_speedup`, on which the window and boards disagree."""
    return any(old.get(name) != new.get(name) for name in metrics)


def _fields(row: Entry, texts: tuple[str, ...] = ("submitted_at",)) -> Json:
    values = vars(row)
    return row.metrics() | {name: values[name] for name in texts if values[name]}


def _is_on(record: Record, gpu: str, stack: str) -> bool:
    """Tell whether a record can belong to a board. One with an unknown stack can be on any of its GPU's boards."""
    return record.gpu == gpu and (record.stack == stack or UNKNOWN_STACK in (record.stack, stack))


def _with_ids(records: Mapping[str, Record], ids: set[int | None]) -> list[Record]:
    return [r for r in records.values() if r.memory["id"] in ids or r.memory["parent"] in ids]


class Merge:
    """One read's merge. Call `recall`, `take_window`, then `take_board` for each board, and read `records`."""

    def __init__(
        self, source: str, kernel_id: str, known: Known, problems: dict[str, Problem], definition: str, out: Normalised
    ) -> None:
        self.prefix, self.kernel_id = f"{source}/{kernel_id}/", kernel_id
        self.known, self.problems, self.definition, self.out = known, problems, definition, out
        self.records: dict[str, Record] = {}
        """Every result that these replies show, by key."""
        self.in_window: set[str] = set()
        """The keys of the records that have a row in the window, even a failed one."""
        self._failed: dict[int, WindowRow] = {}
        self._settings: dict[tuple[str, str, str], Setting] = {}
        self._by_id: dict[int, dict[str, Record]] = defaultdict(dict)
        self._later: dict[int | None, list[Record]] = defaultdict(list)

    def recall(self, window: Window, rankings: list[BoardReply]) -> None:
        """Index the stored records that these replies may refer to. Most of a long history is not among them."""
        ids = {seen.row.collection_submission_id for seen in window.rows.values()} - {None}
        ids.update(window.rows, (seen.row.submission_id for ranking in rankings for seen in ranking.entries))
        for record in _with_ids(self.known.records, ids):
            self._index(record)
        for record in _with_ids(self.known.later, ids):
            for number in {record.memory["id"], record.memory["parent"]} - {None}:
                self._later[number].append(record)

    def _index(self, record: Record) -> None:
        for number in (record.memory["id"], record.memory["parent"]):
            if number is not None:
                self._by_id[number][record.key] = record

    def _candidates(self, number: int | None, gpu: str, stack: str) -> list[Record]:
        """Return the records on this GPU and stack whose submission or upload has this id."""
        if number not in self._by_id:
            return []
        return [record for record in self._by_id[number].values() if _is_on(record, gpu, stack)]

    def _new_key(self, number: int, parent: int | None, gpu: str, stack: str) -> str:
        """Choose the key of a new result. `parent` is the id of its collection upload, if the window gave one."""

        def is_free(key: str) -> bool:
            return key not in self.known.records and key not in self.records

        same = [*self._later.get(number, ()), *(r for r in self._later.get(parent, ()) if not r.memory["windowed"])]
        for record in sorted(same, key=lambda record: record.memory["id"] != number):
            same_submission = record.memory["windowed"] and record.memory["id"] == number
            if is_free(record.key) and (same_submission or _is_on(record, gpu, stack)):
                return record.key
        key = f"{self.prefix}{number}"
        # One upload's id can stand on two boards of a kernel, for two different results.
        return key if is_free(key) and key not in self.known.later else f"{key}@{gpu}-{stack}"

    def _add(self, result: Result, state: State, reason: str | None) -> None:
        setting = (result.definition, result.gpu, result.stack)
        if setting not in self._settings:
            self._settings[setting] = Setting(self.problems[result.definition], result.gpu, result.stack, self.out)
        record = self._settings[setting].record_from_result(result, self.kernel_id)
        record.state, record.reason = state, reason
        self.records[record.key] = record
        self._index(record)

    def take_window(self, window: Window) -> None:
        # Results go first, so that a failed attempt can't claim the record of its upload's good one.
        for row, raw, path in sorted(window.rows.values(), key=lambda seen: not seen.row.is_result):
            self._note_author(row)
            old = self._record_of_window_row(row)
            if old:
                self.in_window.add(old.key)
            if row.is_result:
                with RowGuard(self.out, path, raw):
                    self._take_window_result(row, old, path)
            else:
                self._take_other_row(row, old, path)

    def _record_of_window_row(self, row: WindowRow) -> Record | None:
        for record in self._by_id.get(row.id, {}).values():
            if record.memory["windowed"] and record.memory["id"] == row.id:
                return record
        for number in (row.id, row.collection_submission_id):
            for record in self._candidates(number, row.gpu_type or "", row.evaluation_stack_version or UNKNOWN_STACK):
                if not record.memory["windowed"] and record.key not in self.in_window:
                    return record
        return None

    def _take_window_result(self, row: WindowRow, old: Record | None, path: str) -> None:
        if not row.gpu_type:
            raise ValueError("gpu_type: a result must name its GPU")
        stack = row.evaluation_stack_version or UNKNOWN_STACK
        fields = _fields(row, ("submitted_at", "finished_at", "worker_id"))
        definition = self.definition
        if old:
            from_board = not old.memory["windowed"]
            if not (_rescored(old.fields, fields) if from_board else _rescored(old.fields, fields, METRICS)):
                definition = old.memory["definition"]
            # The window's `avg_speedup` also differs a little from one that a board gave in its absence.
            if (from_board or not self._last_read_from_window(old)) and not _rescored(old.fields, fields):
                self.out.detail_only.add(old.key)
        key = old.key if old else self._new_key(row.id, row.collection_submission_id, row.gpu_type, stack)
        self.in_window.add(key)
        result = Result(
            key,
            row.id,
            row.collection_submission_id,
            str(row.user_id),
            row.gpu_type,
            stack,
            fields,
            definition,
            True,
            path,
        )
        if row.is_disqualified:
            self._add(result, "disqualified", row.disqualification_reason)
        else:
            self._add(result, "active", None)

    def _last_read_from_window(self, record: Record) -> bool:
        return (record.reply or "").startswith(window_prefix(self.kernel_id))

    def _take_other_row(self, row: WindowRow, old: Record | None, path: str) -> None:
        self.out.ignored["in flight" if row.in_flight else "failed or wrong" if row.failed else "no latency"] += 1
        if row.in_flight:
            self.out.in_flight = True
        elif old and row.is_disqualified:
            self.records[old.key] = replace(old, state="disqualified", reason=row.disqualification_reason, reply=path)
        elif old and row.failed:
            reason = old.reason if old.state == "removed" else FAILED
            self.records[old.key] = replace(old, state="removed", reason=reason, reply=path)
        elif row.failed or row.is_disqualified:
            self._failed[row.id] = self._failed[row.collection_submission_id or row.id] = row

    def take_board(self, ranking: BoardReply, window_ids: set[int], *, boards_only: bool = False) -> Board:
        """Merge a board's rows. `window_ids` are the submissions that may still be in the window."""
        rows: dict[str, BoardRow] = {}
        repeats = 0
        for seen in ranking.entries:
            entry = seen.row
            self._note_author(entry)
            with RowGuard(self.out, seen.path, seen.raw):
                key = self._take_board_entry(seen, ranking, window_ids, rows, boards_only)
                if key in rows:
                    repeats += 1
                    message = "a board lists one submission twice, and its first row was kept"
                    self.out.add(Finding("duplicate-row", message, seen.path, as_bytes(seen.raw)))
                else:
                    rows[key] = BoardRow(entry.rank, key, str(entry.user_id), entry.sol_score, entry.metrics())
        return Board(
            BoardId(self.kernel_id, ranking.gpu, ranking.stack),
            list(rows.values()),
            ranking.references,
            basis=self.problems[self.definition]["bounds"],
            complete=len(rows) + repeats == ranking.size,
        )

    def _take_board_entry(
        self,
        seen: Seen[BoardEntry],
        ranking: BoardReply,
        window_ids: set[int],
        taken: dict[str, BoardRow],
        boards_only: bool,
    ) -> str:
        entry, gpu, stack = seen.row, ranking.gpu, ranking.stack
        number, fields = entry.submission_id, _fields(entry)
        candidates = self._candidates(number, gpu, stack)
        if not candidates:
            key = self._new_key(number, None, gpu, stack)
            result = Result(
                key, number, None, str(entry.user_id), gpu, stack, fields, self.definition, False, seen.path
            )
            self._add(result, *self._first_state(number, stack))
            return key
        old = min(candidates, key=lambda r: (_rescored(r.fields, fields), r.memory["id"] != number, -r.memory["id"]))
        if old.key in taken:
            if taken[old.key].entrant != str(entry.user_id):
                raise ValueError("submission_id: the board lists it for two users")
            return old.key
        known_from_window = old.memory["windowed"] or old.state != "active"
        may_lag = known_from_window and old.memory["id"] in window_ids
        if old.key in self.in_window or (may_lag and not (boards_only and self._overrides_window(old, entry, ranking))):
            return old.key  # a board can lag, so the window takes precedence
        result = replace(Result.of(old), user_id=str(entry.user_id), reply=seen.path)
        rescored = _rescored(old.fields, fields)
        metrics = {name: value for name, value in (fields if rescored else old.fields).items() if name in METRICS}
        rest = {
            name: value for name, value in (old.fields if result.windowed else fields).items() if name not in METRICS
        }
        result.fields = metrics | rest
        if rescored:
            result.definition = self.definition
        self._add(result, "active", None)
        return old.key

    def _overrides_window(self, old: Record, entry: BoardEntry, ranking: BoardReply) -> bool:
        """Tell whether a board's row overrides what the window said of a result before it was switched off.

        A row that hasn't moved since the last whole read may still be lagging, and no board lifts a ban or a failure.
        """
        if old.state != "active":
            return old.state == "removed" and old.reason != FAILED
        before = self.known.boards.get(BoardId(self.kernel_id, ranking.gpu, ranking.stack))
        if before is None or not self._last_read_from_window(old):
            return True
        return not any(
            row.key == old.key and row.entrant == str(entry.user_id) and not _rescored(row.metrics, entry.metrics())
            for row in before.rows
        )

    def _first_state(self, number: int, stack: str) -> tuple[State, str | None]:
        """A lagging board can show a submission that the window already calls failed."""
        row = self._failed.get(number)
        if row is None or (row.evaluation_stack_version or stack) != stack:
            return "active", None
        return ("disqualified", row.disqualification_reason) if row.is_disqualified else ("removed", FAILED)

    def _note_author(self, row: Entry) -> None:
        if row.username is not None:
            self.out.authors[str(row.user_id)] = row.username
