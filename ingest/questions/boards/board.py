"""`ingest board`: a benchmark's official boards, or our own ranking where it has none."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NotRequired, TypedDict

from adapters.common.scoring import Metric, Scoring
from ingest.errors import UsageError
from ingest.questions.answers import Author, BenchmarkName, Place, Provenance, closing_lines, name_of, scoring_in, title
from ingest.questions.catalogs import contenders
from ingest.questions.lookup import FoundBenchmark
from ingest.questions.records.doubts import disputed
from ingest.questions.view import WITHDRAWN, View, author_of
from ingest.questions.where import Where
from ingest.render import words
from ingest.render.blocks import Block, Heading, Paragraph, table
from ingest.render.words import amount, count, joined
from manifests.board import Board, BoardId, BoardRow
from manifests.canonical import Json
from manifests.record import Record
from store import boards, records
from store.hints import hint
from store.versions import Version


class RankedRow(Place):
    """A result on a board."""

    rank: int
    key: str
    source: str
    author: Author
    metrics: dict[str, Any]
    score: float | None
    """What the row is ranked by."""
    value: float | None
    unit: str | None
    higher_wins: bool | None
    state: str
    reason: str | None
    flags: list[str]
    observed_at: str
    comparison_key: str
    group: NotRequired[str]
    """What its comparison key stands for, where the ranking is ours."""
    active_rank: int | None
    """Its rank, less the rows above it that are not active. None if it is not active itself."""
    disputed: list[str]
    """The metrics for which the result's own reply has another figure than the board."""


class ReferenceRow(TypedDict):
    """A line on a board that is no result, such as the baseline."""

    name: str
    score: float | None
    metrics: dict[str, Any]
    gpu: str


class Ranking(BenchmarkName, Place, Provenance):
    """What `board` prints. If it is not `official`, rows rank by their values, within each comparison key."""

    official: bool
    collections: list[str]
    tags: list[str]
    rows: list[RankedRow]
    references: list[ReferenceRow]
    unranked: int
    other_stacks: list[str]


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
    found = view.cached(_board_ids)(tuple(part for target in targets for part in target.listed_partitions))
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
            f"try {hint('board')}, or first read a source that has boards"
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


def _headers(metrics: tuple[Metric, ...], rows: list[RankedRow]) -> list[str]:
    is_text = [any(isinstance(row["metrics"].get(metric.field), str) for row in rows) for metric in metrics]
    return [metric.label if text else f">{metric.label}" for metric, text in zip(metrics, is_text, strict=True)]


def _board_table(rows: list[RankedRow], references: list[ReferenceRow], scoring: Scoring, official: bool) -> Block:
    figures = (row["metrics"].get(metric.field) for row in rows for metric in scoring.columns)
    # The value has a column of its own unless the source's columns have figures.
    measures = [] if any(isinstance(each, int | float) for each in figures) else [scoring.measure_in(rows[0]["unit"])]

    def cells(row: RankedRow | ReferenceRow) -> list[str]:
        own = [amount(measure, row.get("value", row["score"])) for measure in measures]
        return [*own, *(amount(metric, row["metrics"].get(metric.field)) for metric in scoring.columns)]

    def result(row: RankedRow) -> list[str]:
        notes = joined(row["state"] != "active" and row["state"], *row["flags"], by=", ")
        who = [str(row["rank"]), name_of(row["author"]), row["author"]["id"] or ""]
        return [*who, *cells(row), row["observed_at"][:10], row["key"], notes]

    lines = [result(row) for row in rows]
    metric = scoring.ranks_by
    for reference in references if official else ():  # each goes where its score would rank
        ahead = [
            at
            for at, row in enumerate(rows)
            if metric.beats(reference["score"] or 0, row["metrics"].get(metric.field, 0))
        ]
        place = lines.index(result(rows[ahead[0]])) if ahead else len(lines)
        lines.insert(place, ["", f"({reference['name']})", "", *cells(reference), "", "", "reference"])
    headers = _headers((*measures, *scoring.columns), rows)
    return table([">Rank", "Author", ">Id", *headers, "Date", "Record", "Notes"], lines)


def board_tables(answer: Ranking, level: int = 2) -> list[Block]:
    scoring = scoring_in(answer, answer["source"])
    blocks: list[Block] = []
    official = answer["official"]
    groups = [
        list(rows) for _, rows in groupby(answer["rows"], lambda r: r["gpu"] if official else r["comparison_key"])
    ]
    for rows in groups:
        if not official:
            blocks.append(Heading(joined(rows[0]["group"], f"key {rows[0]['comparison_key'][:19]}"), level))
        elif answer["gpu"] is None and rows[0]["gpu"]:
            blocks.append(Heading(rows[0]["gpu"], level))
        references = [line for line in answer["references"] if line["gpu"] == rows[0]["gpu"]]
        blocks.append(_board_table(rows, references, scoring, official))
    if not groups:
        blocks.append(Paragraph("No ranked results."))
    if answer["unranked"]:
        blocks.append(
            Paragraph(f"{count(answer['unranked'], 'run')} failed or gave no measurement, and can't be ranked.")
        )
    return blocks


def board_report(answer: Ranking) -> list[Block]:
    scoring = scoring_in(answer, answer["source"])
    own = dict.fromkeys(scoring.measure_in(row["unit"], row["higher_wins"]) for row in answer["rows"])
    orders = [scoring.ranks_by] if answer["official"] else own or [scoring.measure]
    direction = "; ".join(f"by {order.label}, {'higher' if order.higher_wins else 'lower'} wins" for order in orders)
    blocks = [title(answer, answer["benchmark"]), *board_tables(answer)]
    how = (
        f"The official board, {direction}."
        if answer["official"]
        else f"Active records {direction}, within each comparison key."
    )
    blocks.append(Paragraph(how, "quiet"))
    if answer["other_stacks"]:
        blocks.append(Paragraph(f"There are also results for --stack {' and '.join(answer['other_stacks'])}.", "hint"))
    return [*blocks, *closing_lines(answer)]
