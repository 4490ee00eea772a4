"""Benchmarks, their cases and their rankings."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict

from ingest.errors import NotFound, UsageError
from ingest.queries.diffs import author_json
from ingest.queries.groups import contenders
from ingest.queries.lookup import FoundBenchmark, every_benchmark
from ingest.queries.view import View
from ingest.queries.where import Where
from manifests.board import Board, BoardRow, Case
from manifests.canonical import Json
from store import benchmarks, boards, records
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


def rows_with_records(view: View, board: Board) -> list[tuple[BoardRow, Version]]:
    versions = records.with_keys(view.store, (row.key for row in board.rows), view.upto)
    return [(row, versions[row.key]) for row in board.rows]


def active_rows(view: View, board: Board) -> list[tuple[BoardRow, Version]]:
    return [(row, version) for row, version in rows_with_records(view, board) if version.state == "active"]


def require_boards(view: View, source: str, command: str) -> None:
    if view.scoring(source).score is None:
        raise UsageError(f"{command} needs an official ranking, and {source} publishes none: try `ingest board`")


def _row(rank: int, version: Version, metrics: Json) -> Json:
    record = version.record
    return {
        "rank": rank,
        "key": record.key,
        "source": version.source,
        "author": author_json(record),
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
    }


def board(view: View, target: FoundBenchmark, where: Where, *, everything: bool = False) -> Json:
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
        pairs = [(board, row, version) for board in chosen for row, version in rows_with_records(view, board)]
        versions = [version for _, _, version in pairs]
        rows = [
            _row(row.rank, version, row.metrics) | {"stack": board.id.stack or None} for board, row, version in pairs
        ]
    else:
        versions = [version for version in versions if where.has(version.record.gpu, version.record.stack)]
        rows = _ranked_by_measurement(view, versions)
    return {
        **target.as_json(),
        **where.as_json(),
        "official": official,
        "rows": rows,
        "references": [{**asdict(line), "gpu": board.id.gpu} for board in chosen for line in board.references],
        "unranked": len(versions) - len(rows),
        "other_stacks": sorted({stack for gpu, stack in occupied if stack != where.stack and where.gpu in (None, gpu)}),
        **view.provenance(
            [target.source, *(v.source for v in versions)], target.partitions, (version.record for version in versions)
        ),
    }


def _ranked_by_measurement(view: View, versions: list[Version]) -> list[Json]:
    """Dense ranks, each within one comparison key. The largest groups come first."""
    groups = defaultdict(list)
    for version in versions:
        if version.record.value is not None:
            groups[version.record.comparison_key].append(version)
    rows = []
    for group in sorted(groups.values(), key=len, reverse=True):
        first, scoring = group[0].record, view.scoring(group[0].source)
        group.sort(key=lambda version: version.record.value or 0, reverse=scoring.measure_of(first).higher_wins)
        ranks = {value: rank for rank, value in enumerate(dict.fromkeys(v.record.value for v in group), 1)}
        name = scoring.group(first) if scoring.group else " ".join(filter(None, (first.gpu, first.stack)))
        rows += [_row(ranks[v.record.value], v, v.record.fields) | {"group": name} for v in group]
    return rows


def cases_of(view: View, target: FoundBenchmark) -> list[Case]:
    return benchmarks.cases(view.store, target.parts[-1])


def workloads(view: View, target: FoundBenchmark) -> Json:
    cases = cases_of(view, target)
    provenance = view.provenance([target.source], target.partitions)
    if not cases and provenance["read_at"]:
        raise UsageError(f"{target.source} gives no cases for {target.name}: try `ingest board`")
    return {**target.as_json(), "rows": [{"case": n, **asdict(case)} for n, case in enumerate(cases, 1)], **provenance}


def _overview(view: View, target: FoundBenchmark, asked: Where) -> list[Json]:
    """One row for each of the benchmark's boards, or a single row where it has none."""
    every = boards_of(view, target)
    counts = [c for part in target.partitions for c in records.active_counts(view.store, part, target.id, view.upto)]
    try:
        where = asked.with_defaults(places_of(every) or {(count.gpu, count.stack) for count in counts}, target.name)
    except NotFound:
        return []
    counts = [count for count in counts if where.has(count.gpu, count.stack)]
    blank = {
        **target.as_json(),
        "collections": target.parts[-1].collections,
        **where.as_json(),
        "results": sum(count.records for count in counts),
        "entrants": len({author for count in counts for author in count.authors}),
        **dict.fromkeys(("leader", "author", "score")),
    }
    rows = []
    for chosen in (board for board in every if where.has(board.id.gpu, board.id.stack)):
        active = active_rows(view, chosen)
        results = sum(count.records for count in counts if count.gpu == chosen.id.gpu)
        rows.append(blank | {"gpu": chosen.id.gpu or None, "results": results, "entrants": len(active)})
        for row, version in active[:1]:
            rows[-1] |= {"leader": row.key, "author": author_json(version.record), "score": row.score}
    return rows or [blank]


def benchmark_list(view: View, where: Where, source: str | None = None) -> Json:
    targets = [target for target in every_benchmark(view, source) if not target.withdrawn]
    targets.sort(key=lambda target: (target.source, len(target.id) if target.id.isdigit() else 0, target.id))
    rows = [row for target in targets for row in _overview(view, target, where)]
    if targets and not rows:
        raise NotFound("no benchmark has that GPU and stack: leave out --gpu and --stack to see what there is")
    sources = (target.source for target in targets)
    return {"rows": rows, **view.provenance(sources, (part for target in targets for part in target.partitions))}
