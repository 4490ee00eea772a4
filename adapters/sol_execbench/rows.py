"""One kernel's window and boards, validated row by row.

An unreadable row may be a result, so it is a fault. A board row with a latency of zero or less is not: it makes no
record, and its user's earlier result stays.
"""

from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from adapters.common.contract import Normalised, Replies, SourceError
from adapters.common.parsing import as_bytes
from adapters.common.wire import ReplyGuard, RowGuard, explain
from adapters.sol_execbench import api
from manifests.board import ReferenceLine
from manifests.instants import parse_instant
from manifests.source import Finding, Partition, Reply

Row = TypeVar("Row", api.WindowRow, api.BoardEntry)

_LOGIN = "the window asks for a login: to read the boards alone, set `window = false` for this source in ingest.toml"
_RETIRED = 'HTTP 404: if the site has retired {stack}, set `skip_stacks = ["{stack}"]` for this source in ingest.toml'


class Seen(NamedTuple, Generic[Row]):
    """A validated row, with its raw JSON and the path of its reply."""

    row: Row
    raw: Any
    path: str


@dataclass
class Window:
    rows: dict[int, Seen[api.WindowRow]] = field(default_factory=dict)
    unread_ids: set[int] = field(default_factory=set)
    """The ids of rows that are in the window but are invalid."""
    stacks: set[str] = field(default_factory=set)
    claims_none: bool = False
    """Whether the source said, in a reply that could be read, that the kernel has no submissions."""


@dataclass
class BoardReply:
    gpu: str
    stack: str
    entries: list[Seen[api.BoardEntry]] = field(default_factory=list)
    references: list[ReferenceLine] = field(default_factory=list)
    size: int = 0
    """The number of rows that may be results, valid or not."""
    users_without_a_result: set[str] = field(default_factory=set)
    """The ids of the users who are on the board with a latency that no run can have."""


def read_window(partition: Partition, replies: Replies, out: Normalised) -> Window:
    window = Window()
    if api.is_boards_only(partition):
        return window
    prefix, saved = api.window_prefix(partition.id), api.is_saved(partition)
    totals = set()
    faults = len(out.findings)
    pages = [reply for path, reply in replies.items() if path.startswith(prefix)]
    for reply in pages:
        with ReplyGuard(out, reply):
            page = api.WindowPage.read(api.data_of(reply, saved=saved), out)
            totals.add(page.total)
            for raw in page.submissions:
                _read_window_row(partition, reply, raw, window, out)
    explained = any(finding.code not in ("unknown-field", "duplicate-row") for finding in out.findings[faults:])
    if saved:
        out.whole = False
    elif not pages or any(reply.status in api.LOGIN_STATUSES for reply in pages):
        out.whole = False  # no page is asked for once other kernels' windows have been refused
        out.report("window-refused", _LOGIN)
    elif totals != {len(window.rows)}:  # a repeat doesn't count, since it may have taken another row's place
        out.whole = False
        if not explained and all(reply.ok for reply in pages):
            out.fault("window-incomplete", "the list of latest submissions doesn't have as many rows as it says")
    else:
        window.claims_none = totals == {0} and not window.unread_ids
    return window


def _read_window_row(partition: Partition, reply: Reply, raw: Any, window: Window, out: Normalised) -> None:
    with RowGuard(out, reply.path, raw):
        row = api.WindowRow.read(raw, out)
        if str(row.kernel_id) != partition.id:
            if api.is_saved(partition):  # a saved page may be of all kernels
                return
            raise ValueError("kernel_id: the row is another kernel's")
        if row.submitted_at:
            parse_instant(row.submitted_at)
        if row.evaluation_stack_version:
            window.stacks.add(row.evaluation_stack_version)
        seen = Seen(row, raw, reply.path)
        if window.rows.get(row.id) == seen:  # on the same page; across pages, it only means that the window moved
            out.report("duplicate-row", "the list of latest submissions has one of them twice", reply.path)
        window.rows[row.id] = seen
        return
    if isinstance(raw, dict) and type(raw.get("id")) is int and 0 <= raw["id"] < 2**53:
        window.unread_ids.add(raw["id"])


def read_boards(
    partition: Partition, replies: Replies, stacks: set[str], occupied: set[tuple[str, str]], out: Normalised
) -> list[BoardReply]:
    """Read a kernel's boards. A 404 is a fault only for an `occupied` board, or if no board arrived."""
    rankings, paths = [], api.board_paths(partition, stacks)
    some_arrived = any(path in replies and replies[path].ok for path in paths.values())
    for (gpu, stack), path in paths.items():
        if path not in replies:
            out.fault("fetch-failed", "this board was not fetched", path)
            continue
        if replies[path].status == 404:  # a stack that nobody entered may have been retired
            if (gpu, stack) in occupied:
                out.whole = False
                out.report("fetch-failed", _RETIRED.format(stack=stack), path)
            elif not some_arrived:
                out.missing(replies[path])
            continue
        with ReplyGuard(out, replies[path]):
            board = api.Leaderboard.read(api.data_of(replies[path], saved=api.is_saved(partition)), out)
            if (str(board.kernel_id), board.gpu_type, board.evaluation_stack_version) != (partition.id, gpu, stack):
                raise SourceError("the reply is for another kernel, GPU or stack than was asked for")
            rankings.append(_read_board(BoardReply(gpu, stack), board, path, out))
    _check_default_board(partition, replies, out)
    return rankings


def _check_default_board(partition: Partition, replies: Replies, out: Normalised) -> None:
    """Report a board with no stack that can't be read, since a new stack would then go unnoticed."""
    for gpu in partition.data.get("gpu_types", ()):
        reply = replies.get(api.default_board_path(partition.id, gpu))
        if reply and reply.ok:
            with ReplyGuard(out, reply):
                api.Leaderboard.read(api.data_of(reply), out)


def _read_board(ranking: BoardReply, board: api.Leaderboard, path: str, out: Normalised) -> BoardReply:
    for raw in board.rankings:
        if isinstance(raw, dict) and raw.get("is_reference") is True:
            _read_reference_line(ranking, raw, path, out)
            continue
        ranking.size += 1
        with RowGuard(out, path, raw):
            entry = api.BoardEntry.read(raw, out)
            if entry.latency_ms > 0:
                ranking.entries.append(Seen(entry, raw, path))
            else:
                ranking.size -= 1
                ranking.users_without_a_result.add(str(entry.user_id))
                message = "a board's row has a latency of zero or less, so it makes no record"
                out.add(Finding("impossible-score", message, path, as_bytes(raw)))
    ranking.entries.sort(key=lambda seen: seen.row.rank)
    return ranking


def _read_reference_line(ranking: BoardReply, raw: Any, path: str, out: Normalised) -> None:
    """Add a reference line to a board. It is never a result, so an unreadable one leaves the read whole."""
    try:
        line = api.ReferenceEntry.read(raw, out)
    except ValueError as error:
        out.add(Finding("unreadable-value", f"a reference line was left out: {explain(error)}", path, as_bytes(raw)))
    else:
        ranking.references.append(ReferenceLine(line.username, line.sol_score, line.metrics()))
