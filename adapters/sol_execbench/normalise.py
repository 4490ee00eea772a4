"""One kernel's replies to records, boards and findings."""

from adapters.common.contract import Known, Normalised, Replies, SourceError
from adapters.common.wire import Required
from adapters.sol_execbench import api, mapping, removals
from adapters.sol_execbench.merge import Merge
from adapters.sol_execbench.rows import Window, read_boards, read_window
from manifests.source import Partition


def normalise(partition: Partition, replies: Replies, known: Known, *, source: str = "sol-execbench") -> Normalised:
    out = Normalised()
    problems, definition = _read_definition(partition, replies, known, out)
    window = read_window(partition, replies, out)
    stacks = {*known.memory.get("stacks", ()), *(stack for stack in window.stacks if stack.isprintable())}
    rankings = read_boards(partition, replies, stacks, _occupied(known, window), out)

    merge = Merge(source, partition.id, known, problems, definition, out)
    merge.take_window(window)
    earlier_ids = set(known.memory.get("window", ()))
    window_ids = window.rows.keys() | window.unread_ids
    if len(window_ids) >= api.WINDOW_SIZE and "window" in known.memory and not window_ids & earlier_ids:
        out.report("window-gap", "the window shares no row with the last one: submissions may have passed unseen")
    whole, boards_only = out.whole and known.may_be_whole, api.is_boards_only(partition)
    remembered_ids = window_ids if whole and not boards_only else window_ids | earlier_ids
    out.boards = [merge.take_board(ranking, remembered_ids, boards_only=boards_only) for ranking in rankings]
    out.records = list(merge.records.values())

    if out.whole and known.may_be_whole:
        present = merge.spoken_for | {row.key for board in out.boards for row in board.rows}
        absent = {key: record for key, record in known.records.items() if key not in present}
        out.gone |= removals.gone_from_boards(absent, known.boards, out.boards)
        if not boards_only:
            out.gone |= removals.gone_from_window(absent.values(), window)

    out.memory = {"definition": definition, "problems": problems, "stacks": sorted(stacks)}
    if remembered_ids or (out.whole and not boards_only) or "window" in known.memory:
        out.memory["window"] = sorted(remembered_ids)
    return out


def _occupied(known: Known, window: Window) -> set[tuple[str, str]]:
    results = (seen.row for seen in window.rows.values() if seen.row.is_result and not seen.row.is_disqualified)
    return (
        {(record.gpu, record.stack) for record in known.records.values()}
        | {(board.id.gpu, board.id.stack) for board in known.boards.values() if board.rows}
        | {(row.gpu_type or "", row.evaluation_stack_version or "") for row in results}
    )


def _read_definition(
    partition: Partition, replies: Replies, known: Known, out: Normalised
) -> tuple[dict[str, mapping.Problem], str]:
    """Every definition that the kernel has had, by id, and the current one's id."""
    problems: dict[str, mapping.Problem] = dict(known.memory.get("problems", {}))
    reply = replies[api.definition_path(partition.id)]
    with Required(reply):
        definition = api.Definition.read(api.data_of(reply, saved=api.is_saved(partition)), out)
        if str(definition.id) != partition.id:
            raise SourceError("the reply is of another kernel")
        problem = mapping.problem_from_definition(definition, out)
        current = mapping.definition_id(definition)
    out.benchmarks.append(mapping.benchmark_from_definition(definition))
    last = known.memory.get("definition", current)
    if last != current:
        what = "bounds or baselines were" if problems[last]["suite"] == problem["suite"] else "definition was"
        if problems[last]["name"] != problem["name"]:
            what = "name was"
        out.report("definition-changed", f"the kernel's {what} revised; a result keeps the old until it is rescored")
    problems[current] = problem
    return problems, current
