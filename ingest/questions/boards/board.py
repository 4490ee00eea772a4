"""A benchmark's boards, and our own ranking where it has none."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ingest.answers.about_rankings import RankedRow, Ranking
from ingest.errors import UsageError
from ingest.queries.groups import contenders
from ingest.questions.lookup import FoundBenchmark
from ingest.questions.records.doubts import disputed
from ingest.questions.view import WITHDRAWN, View, author_of
from ingest.questions.where import Where
from ingest.render import words
from manifests.board import Board, BoardId, BoardRow
from manifests.canonical import Json
from manifests.record import Record
from store import boards, records
from store.versions import Version


def boards_of(view: View, target: FoundBenchmark) -> list[Board]:
    every = (
        board
        for part in target.listed_partitions
        for board in boards.of_partition(view.store, part, view.upto).values()
    )
    return [board for board in every if board.id.benchmark_id == target.id]


def places_of(found: Iterable[Board]) -> set[tuple[str, str]]:
    return {(board.id.gpu, board.id.stack) for board in found}


def _board_ids(view: View, partitions: tuple[int, ...]) -> set[BoardId]:
    return boards.ids_in(view.store, partitions, view.upto)


def places_with_boards(view: View, targets: Sequence[FoundBenchmark]) -> set[tuple[str, str]]:
    """Each GPU and stack, without loading the boards."""
    ids = {target.id for target in targets}
    found = view.remembered(_board_ids)(tuple(part for target in targets for part in target.listed_partitions))
    return {(board.gpu, board.stack) for board in found if board.benchmark_id in ids}


def chosen_boards(
    view: View, targets: list[FoundBenchmark], where: Where, subject: str
) -> tuple[Where, list[tuple[FoundBenchmark, Board]]]:
    """One stack for all, since scores from two stacks must never be mixed."""
    every = [(target, board) for target in targets for board in boards_of(view, target)]
    where = where.with_defaults(places_of(board for _, board in every), subject)
    return where, [(target, board) for target, board in every if where.has(board.id.gpu, board.id.stack)]


def rows_with_records(view: View, board: Board) -> list[tuple[BoardRow, Version]]:
    versions = records.with_keys(view.store, (row.key for row in board.rows), view.upto)
    return [(row, versions[row.key]) for row in board.rows]


def active_rows(view: View, board: Board) -> list[tuple[BoardRow, Version]]:
    return [(row, version) for row, version in rows_with_records(view, board) if version.state == "active"]


def require_boards(view: View, source: str, command: str) -> None:
    if view.scoring(source).score is None:
        raise UsageError(
            f"{command} needs an official ranking, and {source} publishes none: "
            "try `ingest board`, or first read a source that has boards"
        )


def group_name(view: View, source: str, record: Record) -> str:
    """What a record's comparison key stands for."""
    in_words = view.scoring(source).group
    if in_words:
        return in_words(record)
    axes = record.details.get("axes")
    return words.joined(record.gpu, record.stack, isinstance(axes, dict) and words.axes(axes), by=" ")


def ranked_row(rank: int, version: Version, score: float | None, metrics: Json) -> RankedRow:
    record = version.record
    return {
        "rank": rank,
        "key": record.key,
        "author": author_of(record),
        "metrics": metrics,
        "value": record.value,
        "unit": record.unit,
        "higher_wins": record.higher_wins,
        "state": version.state,
        "flags": record.flags,
        "gpu": record.gpu or None,
        "stack": record.stack or None,
        "observed_at": record.observed_at,
        "comparison_key": record.comparison_key,
        "source": version.source,
        "score": score,
        "reason": version.reason,
        "active_rank": rank,
        "disputed": [],
    }


def _official_rows(view: View, board: Board, pairs: list[tuple[BoardRow, Version]]) -> Iterator[RankedRow]:
    active = sorted(row.rank for row, version in pairs if version.state == "active")
    for row, version in pairs:
        yield {
            **ranked_row(row.rank, version, row.score, row.metrics),
            "stack": board.id.stack or None,
            "active_rank": 1 + bisect_left(active, row.rank) if version.state == "active" else None,
            "disputed": [metric.field for metric in disputed(view.scoring(version.source), row, version.record)],
        }


def board(view: View, target: FoundBenchmark, where: Where, *, everything: bool = False) -> Ranking:
    """The official boards. With `everything`, or where there are none, every active record by its measurement."""
    every = boards_of(view, target)
    official = view.scoring(target.source).score is not None and not everything
    if official:
        places = places_of(every)
        occupied = places_of(board for board in every if board.rows)
    else:
        versions = contenders(view, target, {board.id.gpu for board in every})
        occupied = {(version.record.gpu, version.record.stack) for version in versions}
        places = places_of(every) | occupied
    where = where.with_defaults(places, target.name)
    chosen = [board for board in every if where.has(board.id.gpu, board.id.stack)]
    if official:
        loaded = [(board, rows_with_records(view, board)) for board in chosen]
        versions = [version for _, pairs in loaded for _, version in pairs]
        rows = [row for board, pairs in loaded for row in _official_rows(view, board, pairs)]
    else:
        versions = [version for version in versions if where.has(version.record.gpu, version.record.stack)]
        rows = _ranked_by_measurement(view, versions)
    sources = [target.source, *(version.source for version in versions)]
    provenance = view.provenance(sources, target.partitions, (version.record for version in versions))
    provenance["warnings"] += [WITHDRAWN] * target.withdrawn
    return {
        **target.as_json(),
        **where.as_json(),
        "official": official,
        "collections": target.collections,
        "tags": target.tags,
        "rows": rows,
        "references": [
            {"name": line.name, "score": line.score, "metrics": line.metrics, "gpu": board.id.gpu}
            for board in chosen
            for line in board.references
        ],
        "unranked": len(versions) - len(rows),
        "other_stacks": sorted({stack for gpu, stack in occupied if stack != where.stack and where.gpu in (None, gpu)}),
        **provenance,
    }


def _numbers_in_order(name: str) -> str:
    """A sort key that puts n=512 before n=1024."""
    return re.sub("[0-9]+", lambda number: number[0].zfill(20), name)


def _ranked_by_measurement(view: View, versions: list[Version]) -> list[RankedRow]:
    """Dense ranks, each within one comparison key. The largest groups come first."""
    groups = defaultdict(list)
    for version in versions:
        if version.record.value is not None:
            groups[version.record.comparison_key].append(version)
    rows: list[RankedRow] = []
    named = [(group_name(view, group[0].source, group[0].record), group) for group in groups.values()]
    for name, group in sorted(named, key=lambda pair: (-len(pair[1]), _numbers_in_order(pair[0]))):
        source, first = group[0].source, group[0].record
        group.sort(key=lambda v: v.record.value or 0, reverse=view.scoring(source).measure_of(first).higher_wins)
        ranks = {value: rank for rank, value in enumerate(dict.fromkeys(v.record.value for v in group), 1)}
        rows += [
            {**ranked_row(ranks[v.record.value], v, v.record.value, v.record.fields), "group": name} for v in group
        ]
    return rows
