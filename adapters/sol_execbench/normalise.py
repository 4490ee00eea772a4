"""Turning one kernel's replies into records, boards, removals and findings."""

from collections.abc import Iterable, Mapping

from adapters.common.contract import Known, Normalised, Replies, SourceError
from adapters.common.wire import Required
from adapters.sol_execbench import api, mapping
from adapters.sol_execbench.merge import Merge
from adapters.sol_execbench.rows import BoardReply, Window, read_boards, read_window
from manifests.board import Board, BoardId
from manifests.canonical import Json
from manifests.instants import parse_instant
from manifests.record import Record
from manifests.source import Partition


def normalise(partition: Partition, replies: Replies, known: Known, *, source: str = "sol-execbench") -> Normalised:
    out = Normalised()
    problems, definition = _read_definition(partition, replies, known, out)
    window = read_window(partition, replies, out)
    stacks, rankings = _read_rankings(partition, replies, window, known, out)
    boards_only = api.is_boards_only(partition) or _is_wrongly_empty(window, rankings, out)

    merge = Merge(source, partition.id, known, problems, definition, out)
    merge.recall(window, rankings)
    merge.take_window(window)
    window_ids = _ids_in_window(window, known, out, boards_only=boards_only)
    out.boards = [merge.take_board(ranking, window_ids, boards_only=boards_only) for ranking in rankings]
    out.records = list(merge.records.values())

    if out.whole and known.may_be_whole:
        skipped = api.skipped_stacks(partition)
        out.gone = _gone(known, None if boards_only else window, rankings, merge.in_window, out.boards, skipped)
        _report_results_without_a_board(out, skipped)

    out.memory = {"definition": definition, "problems": problems, **_boards_to_remember(known, stacks, rankings)}
    out.memory |= _window_to_remember(known, window_ids, is_whole=out.whole and not boards_only)
    return out


def _read_rankings(
    partition: Partition, replies: Replies, window: Window, known: Known, out: Normalised
) -> tuple[set[str], list[BoardReply]]:
    """Return the stacks that the kernel's submissions have ever named, and its boards."""
    stacks = {*known.memory.get("stacks", ()), *(stack for stack in window.stacks if stack.isprintable())}
    rankings = read_boards(partition, replies, stacks | api.stacks_asked_for(replies), _occupied(known), out)
    # A stack that only the site or a setting named must not make an empty board the kernel's newest.
    return stacks, [ranking for ranking in rankings if ranking.size or ranking.stack in {*api.STACKS, *stacks}]


def _is_wrongly_empty(window: Window, rankings: list[BoardReply], out: Normalised) -> bool:
    """Check for an empty window beside a board that has rows, and report it. Such a window proves nothing."""
    is_wrong = window.claims_none and any(ranking.size for ranking in rankings)
    if is_wrong:
        out.report("window-empty", "the list of latest submissions is empty though a board has rows, so it was ignored")
    return is_wrong


def _ids_in_window(window: Window, known: Known, out: Normalised, *, boards_only: bool) -> set[int]:
    """Return the ids of the submissions that may still be in the window, and report a gap since the last one."""
    earlier, ids = set(known.memory.get("window", ())), window.rows.keys() | window.unread_ids
    if len(ids) >= api.WINDOW_SIZE and "window" in known.memory and not ids & earlier:
        out.report("window-gap", "all of the latest submissions are new, so some earlier ones may be missing")
    return ids if out.whole and known.may_be_whole and not boards_only else ids | earlier


def _window_to_remember(known: Known, ids: set[int], *, is_whole: bool) -> Json:
    """Return the window's ids, unless no window has been seen yet. An empty one is remembered, to find a later gap."""
    return {"window": sorted(ids)} if ids or is_whole or "window" in known.memory else {}


def _boards_to_remember(known: Known, named_stacks: set[str], rankings: list[BoardReply]) -> Json:
    """Return the stacks that later reads must ask for, and the boards that have ever had a row."""
    with_rows = {(ranking.gpu, ranking.stack) for ranking in rankings if ranking.size}
    stacks = named_stacks | {stack for _, stack in with_rows if stack not in api.STACKS}
    return {"stacks": sorted(stacks), "occupied": sorted(map(list, _occupied(known) | with_rows))}


def _gone(
    known: Known,
    window: Window | None,
    rankings: list[BoardReply],
    in_window: set[str],
    boards: list[Board],
    skipped_stacks: set[str],
) -> dict[str, str]:
    """Return the results that a whole read proves gone, with reasons. None is on a stack whose board was skipped."""
    present = in_window | {row.key for board in boards for row in board.rows}
    unclear = {user for ranking in rankings for user in ranking.users_without_a_result}
    left = {row.key for board in known.boards.values() for row in board.rows} - present
    absent = (known.records[key] for key in left if key in known.records)
    may_be_struck = {record.key: record for record in absent if record.author_id not in unclear}
    gone = _gone_from_boards(may_be_struck, known.boards, boards)
    if window:
        looked_for = (record for record in known.records.values() if record.stack not in skipped_stacks)
        gone |= _gone_from_window(looked_for, present, window)
    return gone


def _occupied(known: Known) -> set[tuple[str, str]]:
    """Return the GPU and stack of each board that has ever had a row. Earlier releases kept no list of them."""
    if "occupied" in known.memory:
        return {(gpu, stack) for gpu, stack in known.memory["occupied"]}
    on_boards = {(board.id.gpu, board.id.stack) for board in known.boards.values() if board.rows}
    return on_boards | {
        (record.gpu, record.stack) for record in known.records.values() if not record.memory["windowed"]
    }


def _report_results_without_a_board(out: Normalised, skipped_stacks: set[str]) -> None:
    not_asked_for = {*skipped_stacks, mapping.UNKNOWN_STACK}
    places = {(r.gpu, r.stack) for r in out.records if r.state == "active" and r.stack not in not_asked_for}
    for gpu, stack in sorted(places - {(board.id.gpu, board.id.stack) for board in out.boards}):
        out.report("board-missing", "there are results on a GPU and stack that has no board", f"{gpu} {stack}")


def _read_definition(
    partition: Partition, replies: Replies, known: Known, out: Normalised
) -> tuple[dict[str, mapping.Problem], str]:
    """Return every definition that the kernel has had, by id, and the current one's id."""
    problems: dict[str, mapping.Problem] = dict(known.memory.get("problems", {}))
    reply = replies[api.definition_path(partition.id)]
    with Required(reply):
        definition = api.Definition.read(api.data_of(reply, saved=api.is_saved(partition)), out)
        if str(definition.id) != partition.id:
            raise SourceError("the reply is for another kernel")
        problem = mapping.problem_from_definition(definition, out)
        current = mapping.definition_id(definition)
    out.benchmarks.append(mapping.benchmark_from_definition(definition))
    last = known.memory.get("definition", current)
    if last != current:
        what = "bounds or baselines were" if problems[last]["suite"] == problem["suite"] else "definition was"
        if problems[last]["name"] != problem["name"]:
            what = "name was"
        out.report("definition-changed", f"the kernel's {what} revised; results keep the old until they are rescored")
    problems[current] = problem
    return problems, current


def _gone_from_window(known: Iterable[Record], present: set[str], window: Window) -> dict[str, str]:
    """Return the results that are not present, though the window would still show them, with reasons.

    It would if it is not full, or if it reaches back past both the result's id and its time.
    """
    short = len(window.rows) < api.WINDOW_SIZE
    oldest_id = min(window.rows, default=0)
    times = [seen.row.submitted_at for seen in window.rows.values() if seen.row.submitted_at]

    def is_within_reach(record: Record) -> bool:
        submitted = record.fields.get("submitted_at") or ""
        return bool(submitted) and any(parse_instant(time) < parse_instant(submitted) for time in times)

    # Results appear late under old ids, so neither the id nor the time is proof alone.
    absent = [record for record in known if (short or record.memory["id"] >= oldest_id) and record.key not in present]
    return {
        record.key: "no longer among the source's submissions"
        for record in absent
        if record.memory["windowed"] and (short or is_within_reach(record))
    }


def _gone_from_boards(
    absent: Mapping[str, Record], before: Mapping[BoardId, Board], boards: Iterable[Board]
) -> dict[str, str]:
    """Return the absent results that were their user's best and that nothing better replaced, with reasons."""
    gone = {}
    for board in boards:
        if board.id not in before:
            continue
        scores = {row.entrant: row.score for row in reversed(board.rows)}
        for row in before[board.id].rows:
            if row.key not in absent or absent[row.key].state != "active":
                continue
            # While a rescoring or a new owner is held, the stored board is behind what the source has said.
            record = absent[row.key]
            if record.author_id not in scores:
                gone[row.key] = "struck from the board, with its user"
            elif board.basis == before[board.id].basis and scores[record.author_id] < min(
                row.score, record.fields.get("sol_score", row.score)
            ):
                gone[row.key] = "struck from the board, which now shows a lower score for its user"
    return gone
