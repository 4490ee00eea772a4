"""The answer behind a benchmark's page: each board, who led it, and which results are inactive or were rescored."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from adapters.common.scoring import Metric
from ingest.questions.answers import BenchmarkName, Place, Provenance
from ingest.questions.boards.board import RankedRow, Ranking, boards_of, group_heading, ranked_row, ranking_of
from ingest.questions.boards.history import PastLead, benchmark_history
from ingest.questions.boards.measured_again import MeasurementHistory, measurement_history
from ingest.questions.boards.workloads import CaseRow, case_rows, cases_of
from ingest.questions.caveats import ranking_caveats
from ingest.questions.changes.record_changes import Rescoring, last_rescoring
from ingest.questions.competitors.progress import Progress, progress_of
from ingest.questions.lookup import FoundBenchmark, records_of
from ingest.questions.records.flags import FlagMeaning, flag_meanings
from ingest.questions.records.standing import Ending, ending_of
from ingest.questions.results import Result, results_of
from ingest.questions.view import WITHDRAWN, View
from ingest.questions.where import Where, version_order
from store import history, holds
from store.versions import Version


class InactiveRow(RankedRow, Ending):
    """A result that is no longer active, with the rank that it last had."""


class BoardDetail(Place):
    """One official board, or our own ranking on one stack. Only the first kind has leaders and progress."""

    ranking: Ranking
    leads: list[PastLead]
    progress: Progress | None
    others: list[RankedRow]
    """The other active results of an official board's GPU and stack, such as those whose authors have better ones."""


class NamedPlace(Place):
    """A GPU and a stack as some result spells them, with the GPU's model."""

    model: str | None


class BenchmarkDetail(BenchmarkName, Provenance):
    """All that a benchmark's page shows. The newest stack comes first."""

    collections: list[str]
    tags: list[str]
    page: str | None
    holds: list[int]
    boards: list[BoardDetail]
    places: list[NamedPlace]
    """Where it has results. A catalog's copy may spell a place differently from the original that stands for it."""
    is_catalog: bool
    originals: list[BenchmarkName]
    """For a catalog's or a fork's benchmark, those of other sources whose results rank here too."""
    unranked: list[RankedRow]
    """Active results that belong to no board, or that have no value."""
    inactive: list[InactiveRow]
    rescored: dict[str, Rescoring]
    measured_again: MeasurementHistory | None
    """It is None for a source that has official boards."""
    flag_meanings: dict[str, FlagMeaning]
    cases: list[CaseRow]


class Margin(NamedTuple):
    """The best of some rows, and how far it is ahead of the best by anyone else."""

    first: RankedRow
    rival: RankedRow | None
    margin: float | None
    """How far apart their scores are. It is 0 for a tie."""


def lead_among(rows: Sequence[RankedRow]) -> Margin | None:
    """Find the lead among rows that rank together, best first. Return None if none is active."""
    active = [row for row in rows if row["active_rank"]]
    if not active:
        return None
    first = active[0]
    rival = next((row for row in active[1:] if row["person"]["identity"] != first["person"]["identity"]), None)
    return Margin(first, rival, abs((first["score"] or 0) - (rival["score"] or 0)) if rival else None)


def best_without_a_doubt(rows: Iterable[RankedRow], metric: Metric) -> RankedRow | None:
    sound = [row for row in rows if row["state"] == "active" and row["score"] is not None and not row["doubts"]]
    return (max if metric.higher_wins else min)(sound, key=lambda row: row["score"] or 0, default=None)


def _official_boards(view: View, target: FoundBenchmark) -> Iterator[BoardDetail]:
    """Yield each official board, with the newest stack first."""
    for each in sorted(boards_of(view, target), key=lambda board: version_order(board.id.stack), reverse=True):
        where = Where(each.id.gpu, each.id.stack)
        ranking, leads = ranking_of(view, target, where), benchmark_history(view, target, where)["rows"]
        rising = progress_of(view, target, where) if each.rows or leads else None
        place: Place = {"gpu": ranking["gpu"], "stack": ranking["stack"]}
        yield {**place, "ranking": ranking, "leads": leads, "progress": rising, "others": []}


def _own_rankings(view: View, target: FoundBenchmark) -> Iterator[BoardDetail]:
    newest = ranking_of(view, target, Where())
    stacks = sorted(newest["other_stacks"], key=version_order, reverse=True)
    for ranking in [newest, *(ranking_of(view, target, Where(stack=stack)) for stack in stacks)]:
        place: Place = {"gpu": ranking["gpu"], "stack": ranking["stack"]}
        yield {**place, "ranking": ranking, "leads": [], "progress": None, "others": []}


def _unranked_row(view: View, target: FoundBenchmark, result: Result) -> RankedRow:
    record = result.record
    row = ranked_row(0, result, view.scoring(target.source).score_of(record), record.fields)
    return {**row, "active_rank": None, "settings": result.settings, "group": group_heading(result)}


def _originals(view: View, target: FoundBenchmark, versions: Iterable[Version]) -> list[BenchmarkName]:
    first_hand = (v for v in versions if v.source != target.source and v.source not in view.repeaters)
    names = {(v.source, v.record.benchmark_id): v.record.benchmark for v in first_hand}
    return [{"source": source, "benchmark": name, "benchmark_id": id_} for (source, id_), name in sorted(names.items())]


def benchmark_detail(view: View, target: FoundBenchmark) -> BenchmarkDetail:
    results, has_boards = results_of(view, target), view.scoring(target.source).has_boards
    boards = list(_official_boards(view, target) if has_boards else _own_rankings(view, target))
    versions = [result.version for result in results]
    ranked = {row["key"] for board in boards for row in board["ranking"]["rows"]}
    homes = {(board["gpu"], board["stack"]): board["others"] for board in boards if has_boards}
    unranked: list[RankedRow] = []
    inactive: list[InactiveRow] = []
    rescored: dict[str, Rescoring] = {}
    for result in results:
        version, key = result.version, result.key
        if version.state != "active":
            ending = ending_of(view, history.of_record(view.store, key, view.upto))
            inactive.append({**_unranked_row(view, target, result), **ending})
            continue
        if key not in ranked:
            row = _unranked_row(view, target, result)
            homes.get((row["gpu"], row["stack"]), unranked).append(row)
        if version.previous_id:
            life = history.of_record(view.store, key, view.upto)
            if rescoring := last_rescoring(view.scoring(version.source), life):
                rescored[key] = rescoring
    sources = [target.source, *(version.source for version in versions)]
    provenance = view.provenance(sources, target.partitions, (version.record for version in versions))
    provenance["warnings"] += ranking_caveats(view, versions)
    if target.withdrawn:
        provenance["warnings"].append(WITHDRAWN)
    again = None if has_boards else measurement_history(view, target.source, [target], target.name, Where())
    own = records_of(view, target)
    pages = {view.page_of(version) for version in own}
    places = dict.fromkeys((v.record.gpu, v.record.stack, v.facts["gpu_model"]) for v in (*versions, *own))
    return {
        **target.as_json(),
        "collections": target.collections,
        "tags": target.tags,
        "page": pages.pop() if len(pages) == 1 else None,
        "holds": [hold.id for hold in holds.open_at(view.store, view.upto) if hold.partition_id in target.partitions],
        "boards": boards,
        "places": [{"gpu": gpu or None, "stack": stack or None, "model": model} for gpu, stack, model in places],
        "originals": _originals(view, target, versions),
        "is_catalog": view.is_catalog(target.source),
        "unranked": unranked,
        "inactive": sorted(inactive, key=lambda row: (row["former_rank"] is None, row["former_rank"])),
        "rescored": rescored,
        "measured_again": again,
        "flag_meanings": flag_meanings(view, ((v.source, flag) for v in versions for flag in v.record.flags)),
        "cases": case_rows(cases_of(view, target)),
        **provenance,
    }
