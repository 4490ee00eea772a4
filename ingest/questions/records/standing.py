"""Where one record stands: on its source's board, and among the records under its comparison key."""

from typing import NamedTuple, TypedDict

from adapters.common.scoring import Metric
from ingest.questions.answers import Author
from ingest.questions.caveats import ranking_caveats
from ingest.questions.changes.record_changes import Life
from ingest.questions.copies import original_of
from ingest.questions.doubts import Doubt
from ingest.questions.groups import groups_under
from ingest.questions.ranks import active_rank, dense_ranks, placed_at
from ingest.questions.results import Result, best_first, results_with_keys
from ingest.questions.view import View, author_of
from manifests.board import Board, BoardRow
from store import boards, facts
from store.boards import Placing
from store.versions import Version


class Gap(TypedDict):
    """The difference between a value and the best in its group, also as a fraction of the best."""

    value: float
    share: float | None


class First(TypedDict):
    """The best result of a board or a group, with the figure that it is ranked by."""

    key: str
    author: Author
    score: float
    doubts: list[Doubt]


class GroupStanding(TypedDict):
    """A record's place by its value, among the active ones under its comparison key. This rank is ours."""

    group_rank: int | None
    group_size: int
    gap_to_first: Gap | None
    group_first: First | None


class OfficialStanding(TypedDict):
    """A record's place on the source's own board, if it is on one."""

    official_rank: int | None
    board_size: int | None
    score_gap: float | None
    """Its score minus the leader's."""
    active_rank: int | None
    """Its rank among the board's active rows, or None if it is not active."""
    active_size: int | None
    leader: First | None


class Ending(TypedDict):
    """How a record stopped being active. Both are None if it is active, or was never seen active."""

    struck_at: str | None
    former_rank: int | None
    """Its rank just before: on its board or, at a source that has no boards, under its comparison key."""


def _first(view: View, key: str, score: float) -> First:
    result = results_with_keys(view, [key])[key]
    return {"key": key, "author": author_of(result.record), "score": score, "doubts": result.doubts}


class _Rivals(NamedTuple):
    """The ranked results under one comparison key that have the same settings."""

    values: dict[str, float]
    ranks: dict[float, int]
    first: First | None


def _rivals(view: View, comparison_key: str, settings: str | None, measure: Metric) -> _Rivals:
    groups = [group for group in groups_under(view, comparison_key) if group.settings_json == settings]
    every = facts.values_in(view.store, [each.id for group in groups for each in group.sets], view.upto)
    values = {key: value for key, value in every.items() if not original_of(view, key, comparison_key)}
    ranks = dense_ranks(values.values(), measure)
    tied = results_with_keys(view, (key for key, value in values.items() if ranks[value] == 1))
    for best in best_first(list(tied.values())):
        return _Rivals(values, ranks, _first(view, best.key, values[best.key]))
    return _Rivals(values, ranks, None)


def rivals_of(result: Result) -> _Rivals:
    return result.view.cached(_rivals)(result.record.comparison_key, result.group.settings_json, result.measure)


def _caveats(view: View, keys: tuple[str, ...]) -> list[str]:
    return ranking_caveats(view, (result.version for result in results_with_keys(view, keys).values()))


def rank_caveats(result: Result) -> list[str]:
    """Return what a result's source warns of in the group that it is ranked in."""
    view = result.view
    if not view.scoring(result.source).caveat or result.key not in (values := rivals_of(result).values):
        return []
    return view.cached(_caveats)(tuple(values))


def group_standing(result: Result) -> GroupStanding:
    values, ranks, first = rivals_of(result)
    standing: GroupStanding = {
        "group_rank": None,
        "group_size": len(values),
        "gap_to_first": None,
        "group_first": first,
    }
    if first and result.key in values:
        gap = values[result.key] - first["score"]
        standing["group_rank"] = ranks[values[result.key]]
        standing["gap_to_first"] = {"value": gap, "share": gap / first["score"] if first["score"] else None}
    return standing


def _boards_with_active_rows(view: View, partition: int) -> list[tuple[Board, list[Placing]]]:
    active = boards.placings(view.store, [partition], view.upto)
    return [(b, active[partition, b.id]) for b in boards.of_partition(view.store, partition, view.upto).values()]


def board_of(view: View, version: Version) -> tuple[Board | None, list[Placing], BoardRow | None]:
    """Return the board that a record is on or would be on, that board's active rows, and the record's own row."""
    record, every = version.record, view.cached(_boards_with_active_rows)(version.partition_id)
    for board, active in every:
        if row := next((row for row in board.rows if row.key == record.key), None):
            return board, active, row
    own = (record.benchmark_id, record.gpu, record.stack)
    return next(((board, active, None) for board, active in every if board.id == own), (None, [], None))


def official_standing(view: View, version: Version) -> OfficialStanding:
    board, active, row = board_of(view, version)
    is_ranked = version.state == "active"
    return {
        "official_rank": row.rank if row else None,
        "board_size": len(board.rows) if board and row else None,
        "score_gap": row.score - active[0].score if row and is_ranked else None,
        "active_rank": active_rank(row.rank, active) if row and is_ranked else None,
        "active_size": len(active) if board else None,
        "leader": view.cached(_first)(active[0].key, active[0].score) if active else None,
    }


def ending_of(view: View, life: Life) -> Ending:
    """Find when a record stopped being active, and the rank that it had until then."""
    active = [position for position, (version, _, _) in enumerate(life) if version.state == "active"]
    if not active or active[-1] == len(life) - 1:
        return {"struck_at": None, "former_rank": None}
    (last, _, _), (struck, _, at) = life[active[-1]], life[active[-1] + 1]
    before = (struck.commit_id or 0) - 1
    if not view.scoring(last.source).has_boards:
        then = Result(view.cached(View.at)(before), last)
        return {"struck_at": at, "former_rank": group_standing(then)["group_rank"]}
    placed = view.cached(placed_at)(last.partition_id, before).get(last.record.key)
    return {"struck_at": at, "former_rank": placed.active_rank if placed else None}
