"""Boards and standings for a source that publishes its results and a rule for ranking them, but no ranking."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from adapters.common.contract import Known, Normalised
from adapters.common.scoring import Scoring
from manifests.board import Board, BoardId, BoardRow
from manifests.record import Record


@dataclass(frozen=True)
class RelativeStanding:
    """A `Formulas.standing` in which what a score is worth depends on the best score of its board."""

    label: str
    """What the source calls the standing, such as `Share of best`."""
    points: Callable[[float, float], float]
    """Computes what a user's score on a board is worth, from that score and the leader's."""
    total: Callable[[Sequence[float], int], float]
    """Computes the standing from the user's points on each board that they entered, and the collection's size."""

    def __call__(self, points: Sequence[float], size: int) -> float:
        return self.total(points, size)


def _board_of(record: Record) -> BoardId:
    return BoardId(record.benchmark_id, record.gpu, record.stack)


def _rows(records: list[Record], scoring: Scoring, on_a_tie: Callable[[Record], Any]) -> list[BoardRow]:
    sign = -1 if scoring.for_records(records).ranks_by.higher_wins else 1
    scored = [(score, record) for record in records if (score := scoring.score_of(record)) is not None]
    rows: dict[str, BoardRow] = {}
    scored.sort(key=lambda pair: (sign * pair[0], on_a_tie(pair[1]), pair[1].author_id or "", pair[1].key))
    for score, record in scored:
        metrics = {
            column.field: record.fields[column.field] for column in scoring.columns if column.field in record.fields
        }
        row = BoardRow(len(rows) + 1, record.key, record.author_id, score, metrics)
        rows.setdefault(record.author_id or record.key, row)
    return list(rows.values())


def rank_best_results(
    out: Normalised,
    known: Known,
    scoring: Scoring,
    also: Iterable[BoardId] = (),
    may_rank: Callable[[Record], bool] = lambda record: True,
    on_a_tie: Callable[[Record], Any] = lambda record: 0,
) -> None:
    """Add a board to `out` for each benchmark, GPU and stack, with each user's best active result that `may_rank`.

    Call it once `out` has all of the partition's records. Ties go to the lowest `on_a_tie`, and then by author id.
    The boards in `also` are added even if they have no rows, and so are the known boards that have lost all of theirs.
    """
    whole = out.whole and known.may_be_whole
    records = {record.key: record for record in out.records}
    if not whole:  # a result whose row could not be read keeps its place
        records = {**known.records, **records}
    active: dict[BoardId, list[Record]] = defaultdict(list)
    for record in records.values():
        if record.state == "active" and may_rank(record):
            active[_board_of(record)].append(record)
    ids = {*also, *known.boards, *map(_board_of, [*known.records.values(), *out.records])}
    out.boards += [Board(id_, _rows(active[id_], scoring, on_a_tie), complete=whole) for id_ in sorted(ids)]
