"""`ingest board`: a benchmark's official boards, or our own ranking where it has none."""

import shlex
from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from adapters.common.scoring import Metric, Scoring
from ingest.grouping import grouped
from ingest.names import in_natural_order
from ingest.questions.answers import Author, BenchmarkName, ChosenPlace, Place, Provenance, name_of
from ingest.questions.caveats import ranking_caveats
from ingest.questions.doubts import Doubt
from ingest.questions.lookup import FoundBenchmark, find_benchmark
from ingest.questions.ranks import Placed, dense_ranks, placed_rows
from ingest.questions.results import Result, best_first, results_of
from ingest.questions.view import WITHDRAWN, View, author_of
from ingest.questions.where import Chosen, Spot, Where
from ingest.render import words
from ingest.render.words import amount, joined
from manifests.board import Board, BoardId, BoardRow
from manifests.canonical import Json
from manifests.facts import Facts
from manifests.record import Record
from store import boards
from store.hints import hint


class Maker(TypedDict):
    """Who made a result. A catalog's copy is by the person whom its original source knows, where that can be told."""

    identity: str
    """An opaque string, which is the same for all of one person's results."""
    name: str


class RankedRow(Place):
    """A result on a board."""

    rank: int
    """The source's rank on an official board, and otherwise ours."""
    key: str
    source: str
    second_hand: bool
    """Whether it was read from a catalog, and not at its own source."""
    author: Author
    person: Maker
    metrics: dict[str, Any]
    score: float | None
    """What the row is ranked by."""
    value: float | None
    unit: str | None
    higher_wins: bool | None
    state: str
    reason: str | None
    flags: list[str]
    doubts: list[Doubt]
    observed_at: str
    comparison_key: str
    settings: NotRequired[dict[str, Any]]
    """The sizes and options of its case. Like `group`, it is present only where the ranking is ours."""
    group: NotRequired[str]
    """A description of the results that it ranks with."""
    group_id: NotRequired[int]
    """A number that it shares with those results, in this answer."""
    active_rank: int | None
    """Its rank among the active rows, or None if it is not active."""
    disputed: list[str]
    """The metrics for which the result's own reply has another figure than the board."""
    facts: Facts


class ReferenceRow(TypedDict):
    """A line on a board that is not a result, such as the baseline."""

    name: str
    score: float | None
    metrics: dict[str, Any]
    gpu: str


class Ranking(BenchmarkName, ChosenPlace, Provenance):
    """What `board` prints. If it is not `official`, rows rank by their values, within each group."""

    official: bool
    collections: list[str]
    tags: list[str]
    rows: list[RankedRow]
    references: list[ReferenceRow]
    unranked: int
    entrants: int
    """How many people have an active row, before `top` is applied. It is 0 for a source that has no people."""
    doubtful_results: int
    """How many active rows have a doubt, before `top` is applied."""


def boards_of(view: View, target: FoundBenchmark) -> list[Board]:
    every = (
        board
        for part in target.listed_partitions
        for board in boards.of_partition(view.store, part, view.upto).values()
    )
    return [board for board in every if board.id.benchmark_id == target.id]


def _board_ids(view: View, partitions: tuple[int, ...]) -> set[BoardId]:
    return boards.ids_in(view.store, partitions, view.upto)


def spots_with_boards(view: View, targets: Sequence[FoundBenchmark]) -> set[Spot]:
    """Return where one source's benchmarks have boards, without loading the boards."""
    ids = {target.id for target in targets}
    found = view.cached(_board_ids)(tuple(part for target in targets for part in target.listed_partitions))
    return {Spot(targets[0].source, *board) for board in found if board.benchmark_id in ids}


def group_name(result: Result) -> str:
    """Describe what the results in a result's group have in common."""
    record = result.record
    if in_words := result.view.scoring(result.source).group:
        return in_words(record)
    facts = result.version.facts
    return joined(record.gpu, record.stack, facts["cases"] == 1 and words.axes(facts["axes"] or {}), by=" ")


def group_heading(result: Result) -> str:
    """Describe a result's group in full. A catalog's own description lacks the card, the dtypes and the pass."""
    name, facts = group_name(result), result.version.facts
    if not result.view.is_catalog(result.source):
        return name
    more = (facts["gpu_variant"], ",".join(facts["dtypes"] or ()), facts["mode"])
    return joined(name, *(fact for fact in more if fact and fact.lower() not in name.lower()))


def ranked_row(rank: int, result: Result, score: float | None, metrics: Json) -> RankedRow:
    record, version = result.record, result.version
    return {
        "rank": rank,
        "key": record.key,
        "author": author_of(record),
        "person": {"identity": result.person.identity, "name": result.person.name},
        "metrics": metrics,
        "value": record.value,
        "unit": record.unit,
        "higher_wins": record.higher_wins,
        "state": version.state,
        "flags": record.flags,
        "doubts": result.doubts,
        "gpu": record.gpu or None,
        "stack": record.stack or None,
        "observed_at": record.observed_at,
        "comparison_key": record.comparison_key,
        "source": version.source,
        "second_hand": result.view.is_catalog(version.source),
        "score": score,
        "reason": version.reason,
        "active_rank": rank,
        "disputed": [],
        "facts": version.facts,
    }


def disputed(scoring: Scoring, row: BoardRow, record: Record) -> list[Metric]:
    """Return the columns in which a board's row visibly differs from the result's own reply."""
    pairs = ((metric, row.metrics.get(metric.field), record.fields.get(metric.field)) for metric in scoring.columns)
    return [m for m, a, b in pairs if a != b and None not in (a, b) and amount(m, a) != amount(m, b)]


def _official_row(view: View, board: Board, placed: Placed) -> RankedRow:
    row, version = placed.row, placed.version
    return {
        **ranked_row(row.rank, Result(view, version), row.score, row.metrics),
        "stack": board.id.stack or None,
        "active_rank": placed.active_rank,
        "disputed": [metric.field for metric in disputed(view.scoring(version.source), row, version.record)],
    }


def maker_of(row: RankedRow) -> str:
    return name_of({"id": row["author"]["id"], "name": row["person"]["name"]})


def command_for(command: str, answer: BenchmarkName, *more: str) -> str:
    """Suggest a command about a benchmark."""
    return hint(shlex.join([command, answer["benchmark_id"], "--source", answer["source"], *more]))


def board(view: View, name: str, source: str | None, where: Where, *, everything: bool, top: int | None) -> Ranking:
    """Rank the results of the benchmark with this name. `top` keeps only the active rows of that rank or better."""
    answer = ranking_of(view, find_benchmark(view, name, source), where, everything=everything)
    if top is not None:
        answer["rows"] = [row for row in answer["rows"] if row["active_rank"] and row["active_rank"] <= top]
    return answer


def ranking_of(view: View, target: FoundBenchmark, where: Where, *, everything: bool = False) -> Ranking:
    """Return the official boards. With `everything`, or if there are none, rank every active result by its value."""
    every = {Spot(target.source, *board.id): board for board in boards_of(view, target)}
    official = view.scoring(target.source).has_boards and not everything
    if official:
        chosen = where.choose(view, every, target.name)
        occupied = {spot for spot, board in every.items() if board.rows}
        placed = [(board, row) for spot, board in every.items() if spot in chosen for row in placed_rows(view, board)]
        versions = [row.version for _, row in placed]
        rows = [_official_row(view, board, row) for board, row in placed]
    else:
        active = [result for result in results_of(view, target) if result.is_active]
        occupied = {result.spot_in(target) for result in active}
        chosen = where.choose(view, {*every, *occupied}, target.name)
        active = [result for result in active if result.spot_in(target) in chosen]
        versions, rows = [result.version for result in active], _ranked_by_value(active)
    sources = [target.source, *(version.source for version in versions)]
    provenance = view.provenance(sources, target.partitions, (version.record for version in versions))
    provenance["warnings"] += ranking_caveats(view, versions)
    if target.withdrawn:
        provenance["warnings"].append(WITHDRAWN)
    people = {row["person"]["identity"] for row in rows if row["active_rank"]}
    return {
        **target.as_json(),
        **chosen.as_json(),
        "official": official,
        "collections": target.collections,
        "tags": target.tags,
        "rows": rows,
        "references": _references(every, chosen),
        "unranked": len(versions) - len(rows),
        "entrants": len(people) if view.scoring(target.source).people else 0,
        "other_stacks": chosen.with_results_at(occupied).other_stacks,
        "doubtful_results": sum(bool(row["doubts"]) for row in rows if row["active_rank"]),
        **provenance,
    }


def _references(every: dict[Spot, Board], chosen: Chosen) -> list[ReferenceRow]:
    return [
        {"name": line.name, "score": line.score, "metrics": line.metrics, "gpu": spot.gpu}
        for spot, board in every.items()
        if spot in chosen
        for line in board.references
    ]


def _ranked_by_value(results: list[Result]) -> list[RankedRow]:
    """Rank results by value within each group. The largest groups come first."""
    groups = []
    for own in grouped((result for result in results if result.record.value is not None), lambda result: result.group):
        described = next((result for result in own if result.source == result.group.source), own[0])
        groups.append((group_heading(described), described.settings, best_first(own)))
    groups.sort(key=lambda group: (-len(group[2]), in_natural_order(group[0])))
    rows: list[RankedRow] = []
    for number, (name, settings, ranked) in enumerate(groups, 1):
        ranks = dense_ranks((result.record.value or 0 for result in ranked), ranked[0].measure)
        for result in ranked:
            row = ranked_row(ranks[result.record.value or 0], result, result.record.value, result.record.fields)
            rows.append({**row, "settings": settings, "group": name, "group_id": number})
    return rows
