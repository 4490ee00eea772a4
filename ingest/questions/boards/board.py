"""`ingest board`: a benchmark's official boards, or our own ranking where it has none."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, NotRequired, TypedDict

from adapters.common.scoring import Metric, Scoring
from ingest.names import in_natural_order
from ingest.questions.answers import Author, BenchmarkName, Place, Provenance, closing_lines, name_of, scoring_in, title
from ingest.questions.catalogs import is_catalog, with_copies
from ingest.questions.lookup import FoundBenchmark, find_benchmark, records_of, related_records
from ingest.questions.ranks import Placed, dense_ranks, placed_rows
from ingest.questions.view import WITHDRAWN, View, author_of
from ingest.questions.where import Where
from ingest.render import words
from ingest.render.blocks import Block, Heading, Paragraph, table
from ingest.render.words import amount, count, joined
from manifests.board import Board, BoardId, BoardRow
from manifests.canonical import Json
from manifests.facts import Facts
from manifests.record import Record
from store import boards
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
    where = where.with_defaults(places | occupied, target.name)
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
        "other_stacks": sorted({stack for gpu, stack in occupied if stack != where.stack and where.has_gpu(gpu)}),
        **provenance,
    }


def _heading(view: View, first: Version) -> str:
    """Describe a group by its first record. A catalog's own description lacks the card, the dtypes and the pass."""
    name, facts = group_name(view, first.source, first.record), first.facts
    if not is_catalog(view, first.source):
        return name
    more = (facts["gpu_variant"], ",".join(facts["dtypes"] or ()), facts["mode"])
    return joined(name, *(fact for fact in more if fact and fact.lower() not in name.lower()))


def _who(row: RankedRow) -> str:
    """Name a row's author. A catalog's author is a project, which can have several implementations."""
    author, implementation = name_of(row["author"]), row["facts"]["implementation"]
    is_copy = "from-kernelindex" in row["flags"]
    return f"{author} ({implementation})" if is_copy and implementation not in (None, author) else author


def _ranked_by_measurement(view: View, versions: list[Version]) -> list[RankedRow]:
    """Rank records by value within each comparison key. The largest groups come first."""
    groups = defaultdict(list)
    for version in versions:
        if version.record.value is not None:
            groups[version.record.comparison_key].append(version)
    rows: list[RankedRow] = []
    named = [(_heading(view, group[0]), group) for group in groups.values()]
    for name, group in sorted(named, key=lambda pair: (-len(pair[1]), in_natural_order(pair[0]))):
        measure = view.scoring(group[0].source).measure_of(group[0].record)
        ranks = dense_ranks((version.record.value or 0 for version in group), measure)
        ranked = (ranked_row(ranks[v.record.value or 0], v, v.record.value, v.record.fields) for v in group)
        rows += [{**row, "group": name} for row in sorted(ranked, key=lambda row: row["rank"])]
    return rows


def _headers(metrics: tuple[Metric, ...], rows: list[RankedRow]) -> list[str]:
    is_text = [any(isinstance(row["metrics"].get(metric.field), str) for row in rows) for metric in metrics]
    return [metric.label if text else f">{metric.label}" for metric, text in zip(metrics, is_text, strict=True)]


def _board_table(rows: list[RankedRow], references: list[ReferenceRow], scoring: Scoring) -> Block:
    figures = (row["metrics"].get(metric.field) for row in rows for metric in scoring.columns)
    # The value has a column of its own unless the source's columns have figures.
    measures = [] if any(isinstance(each, int | float) for each in figures) else [scoring.measure_in(rows[0]["unit"])]

    def cells(row: RankedRow | ReferenceRow) -> list[str]:
        own = [amount(measure, row.get("value", row["score"])) for measure in measures]
        return [*own, *(amount(metric, row["metrics"].get(metric.field)) for metric in scoring.columns)]

    def result(row: RankedRow) -> list[str]:
        inactive = row["state"] != "active" and f"{row['state']} ({words.ordinal(row['rank'])} at the source)"
        who = [str(row["active_rank"] or "–"), _who(row), row["author"]["id"] or ""]
        return [*who, *cells(row), row["observed_at"][:10], row["key"], joined(inactive, *row["flags"], by=", ")]

    lines = [result(row) for row in rows]
    for reference in references:  # each goes above the first row that it beats
        beaten = (row for row in rows if scoring.ranks_by.beats(reference["score"] or 0, row["score"] or 0))
        place = next((lines.index(result(row)) for row in beaten), len(lines))
        lines.insert(place, ["", f"({reference['name']})", "", *cells(reference), "", "", "reference"])
    headers = _headers((*measures, *scoring.columns), rows)
    return table([">Rank", scoring.author_label, ">Id", *headers, "Date", "Record", "Notes"], lines)


def _board_tables(answer: Ranking) -> list[Block]:
    scoring, official = scoring_in(answer, answer["source"]), answer["official"]
    blocks: list[Block] = []
    groups = [list(rows) for _, rows in groupby(answer["rows"], itemgetter("gpu" if official else "comparison_key"))]
    for rows in groups:
        if not official:
            blocks.append(Heading(joined(rows[0]["group"], f"key {rows[0]['comparison_key'][:19]}")))
        elif answer["gpu"] is None and rows[0]["gpu"]:
            blocks.append(Heading(rows[0]["gpu"]))
        references = [line for line in answer["references"] if official and line["gpu"] == rows[0]["gpu"]]
        blocks.append(_board_table(rows, references, scoring))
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
    blocks = [title(answer, answer["benchmark"]), *_board_tables(answer)]
    how = (
        f"The official board, {direction}."
        if answer["official"]
        else f"Active results {direction}, within each comparison key."
    )
    blocks.append(Paragraph(how, "quiet"))
    if answer["other_stacks"]:
        blocks.append(Paragraph(f"There are also results for --stack {' and '.join(answer['other_stacks'])}.", "hint"))
    return [*blocks, *closing_lines(answer)]
