"""`ingest board`: a benchmark's official boards, or our own ranking where it has none."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any, NotRequired, TypedDict

from adapters.common.mlperf_notice import SUBMITTER
from adapters.common.scoring import Metric, Scoring
from ingest.names import in_natural_order
from ingest.questions.answers import Author, BenchmarkName, Place, Provenance
from ingest.questions.catalogs import is_catalog, with_copies
from ingest.questions.lookup import FoundBenchmark, find_benchmark, records_of, related_records
from ingest.questions.ranks import Placed, dense_ranks, placed_rows
from ingest.questions.view import WITHDRAWN, View, author_of
from ingest.questions.where import Where
from ingest.render import words
from ingest.render.words import amount, joined
from manifests.board import Board, BoardId, BoardRow
from manifests.canonical import Json
from manifests.facts import Facts
from manifests.record import Record
from store import boards
from store.hints import hint
from store.versions import Version


class RankedRow(Place):
    """A result on a board."""

    rank: int
    """The source's rank on an official board, and otherwise ours."""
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
    """A description of its comparison key. It is present only where the ranking is ours."""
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


class Ranking(BenchmarkName, Place, Provenance):
    """What `board` prints. If it is not `official`, rows rank by their values, within each comparison key."""

    official: bool
    collections: list[str]
    tags: list[str]
    rows: list[RankedRow]
    references: list[ReferenceRow]
    unranked: int
    entrants: int
    """How many people have an active row, before `top` is applied. It is 0 for a source that has no people."""
    other_stacks: list[str]


def boards_of(view: View, target: FoundBenchmark) -> list[Board]:
    every = (
        board
        for part in target.listed_partitions
        for board in boards.of_partition(view.store, part, view.upto).values()
    )
    return [board for board in every if board.id.benchmark_id == target.id]


def _board_ids(view: View, partitions: tuple[int, ...]) -> set[BoardId]:
    return boards.ids_in(view.store, partitions, view.upto)


def places_with_boards(view: View, targets: Sequence[FoundBenchmark]) -> set[tuple[str, str]]:
    """Return each GPU and stack for which these benchmarks have boards, without loading the boards."""
    ids = {target.id for target in targets}
    found = view.cached(_board_ids)(tuple(part for target in targets for part in target.listed_partitions))
    return {(board.gpu, board.stack) for board in found if board.benchmark_id in ids}


def group_name(view: View, source: str, record: Record) -> str:
    """Describe what the records under a record's comparison key have in common."""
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
        "facts": version.facts,
    }


def disputed(scoring: Scoring, row: BoardRow, record: Record) -> list[Metric]:
    """Return the columns in which a board's row visibly differs from the result's own reply."""
    pairs = ((metric, row.metrics.get(metric.field), record.fields.get(metric.field)) for metric in scoring.columns)
    return [m for m, a, b in pairs if a != b and None not in (a, b) and amount(m, a) != amount(m, b)]


def _official_row(view: View, board: Board, placed: Placed) -> RankedRow:
    row, version = placed.row, placed.version
    return {
        **ranked_row(row.rank, version, row.score, row.metrics),
        "stack": board.id.stack or None,
        "active_rank": placed.active_rank,
        "disputed": [metric.field for metric in disputed(view.scoring(version.source), row, version.record)],
    }


def _entrants(view: View, rows: list[RankedRow]) -> int:
    """Count the people who have an active row.

    A catalog may name a person otherwise than their source does, so a copy is also recognised by its implementation.
    That doesn't hold for MLPerf, where several submitters enter the same system.
    """
    active = [row for row in rows if row["state"] == "active"]
    ids = {row["author"]["name"]: row["author"]["id"] for row in active if row["author"]["id"]}

    def person(row: RankedRow) -> str:
        name = row["author"]["name"] or ""
        return row["author"]["id"] or ids.get(name) or name.removesuffix(SUBMITTER)

    originals = [row for row in active if not is_catalog(view, row["source"])]
    known = {row["facts"]["implementation"] for row in originals} - {None}
    kernels = (row for row in active if not (row["author"]["name"] or "").endswith(SUBMITTER))
    renamed = {person(row) for row in kernels if row["facts"]["implementation"] in known}
    return len((set(map(person, active)) - renamed | set(map(person, originals))) - {""})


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
    """Return the official boards. With `everything`, or if there are none, rank every active record by its value."""
    every = boards_of(view, target)
    places = {(board.id.gpu, board.id.stack) for board in every}
    official = view.scoring(target.source).score is not None and not everything
    if official:
        occupied = {(board.id.gpu, board.id.stack) for board in every if board.rows}
    else:
        gpus, related = {gpu for gpu, _ in places}, partial(related_records, view, target)
        versions = with_copies(view, target.source, records_of(view, target), gpus, related)
        versions = [version for version in versions if version.state == "active"]
        occupied = {(version.record.gpu, version.record.stack) for version in versions}
    where = where.among([(target.source, target.id)]).with_defaults(places | occupied, target.name)
    chosen = [board for board in every if where.has(board.id.gpu, board.id.stack)]
    if official:
        loaded = [(board, placed) for board in chosen for placed in placed_rows(view, board)]
        versions = [placed.version for _, placed in loaded]
        rows = [_official_row(view, board, placed) for board, placed in loaded]
    else:
        versions = [version for version in versions if where.has(version.record.gpu, version.record.stack)]
        rows = _ranked_by_measurement(view, versions)
    sources = [target.source, *(version.source for version in versions)]
    provenance = view.provenance(sources, target.partitions, (version.record for version in versions))
    if target.withdrawn:
        provenance["warnings"].append(WITHDRAWN)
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
        "entrants": _entrants(view, rows) if view.scoring(target.source).people else 0,
        "other_stacks": sorted({stack for gpu, stack in occupied if stack != where.stack and where.has_gpu(gpu)}),
        **provenance,
    }


def group_heading(view: View, first: Version) -> str:
    """Describe a group by its first record. A catalog's own description lacks the card, the dtypes and the pass."""
    name, facts = group_name(view, first.source, first.record), first.facts
    if not is_catalog(view, first.source):
        return name
    more = (facts["gpu_variant"], ",".join(facts["dtypes"] or ()), facts["mode"])
    return joined(name, *(fact for fact in more if fact and fact.lower() not in name.lower()))


def _ranked_by_measurement(view: View, versions: list[Version]) -> list[RankedRow]:
    """Rank records by value within each comparison key. The largest groups come first."""
    groups = defaultdict(list)
    for version in versions:
        if version.record.value is not None:
            groups[version.record.comparison_key].append(version)
    rows: list[RankedRow] = []
    named = [(group_heading(view, group[0]), group) for group in groups.values()]
    for name, group in sorted(named, key=lambda pair: (-len(pair[1]), in_natural_order(pair[0]))):
        measure = view.scoring(group[0].source).measure_of(group[0].record)
        ranks = dense_ranks((version.record.value or 0 for version in group), measure)
        ranked = (ranked_row(ranks[v.record.value or 0], v, v.record.value, v.record.fields) for v in group)
        rows += [{**row, "group": name} for row in sorted(ranked, key=lambda row: row["rank"])]
    return rows
