"""The answer behind a benchmark's page: each board, who led it, and which results are inactive or were rescored."""

from collections.abc import Iterator

from ingest.questions.answers import Author, BenchmarkName, Place, Provenance
from ingest.questions.boards.board import RankedRow, Ranking, boards_of, ranked_row, ranking_of
from ingest.questions.boards.history import benchmark_history
from ingest.questions.boards.workloads import CaseRow, case_rows, cases_of
from ingest.questions.changes.leader_changes import LeaderChange
from ingest.questions.changes.record_changes import Life, Rescoring, last_rescoring
from ingest.questions.competitors.progress import Progress, progress_of
from ingest.questions.lookup import FoundBenchmark, records_of
from ingest.questions.ranks import placed_at
from ingest.questions.view import WITHDRAWN, View, author_of
from ingest.questions.where import Where, version_order
from store import history, holds
from store.versions import Version


class InactiveRow(Place):
    """A result that is no longer active, with the active rank that it last had."""

    key: str
    author: Author
    state: str
    reason: str | None
    score: float | None
    unit: str | None
    former_rank: int | None
    at: str


class BoardDetail(Place):
    """One official board, or our own ranking on one stack. Only the first kind has leaders and progress."""

    ranking: Ranking
    leads: list[LeaderChange]
    progress: Progress | None
    others: list[RankedRow]
    """Active results with no rank here, because their authors have better ones or they have no value."""


class BenchmarkDetail(BenchmarkName, Provenance):
    """All that a benchmark's page shows. The newest stack comes first."""

    collections: list[str]
    tags: list[str]
    page: str | None
    holds: list[int]
    boards: list[BoardDetail]
    inactive: list[InactiveRow]
    rescored: dict[str, Rescoring]
    cases: list[CaseRow]


def _official_boards(view: View, target: FoundBenchmark) -> Iterator[BoardDetail]:
    """Yield each official board that has ever had a row, with the newest stack first."""
    for each in sorted(boards_of(view, target), key=lambda board: version_order(board.id.stack), reverse=True):
        where = Where(each.id.gpu, each.id.stack)
        leads = benchmark_history(view, target, where)["rows"]
        if each.rows or leads:
            ranking, rising = ranking_of(view, target, where), progress_of(view, target, where)
            yield {**where.as_json(), "ranking": ranking, "leads": leads, "progress": rising, "others": []}


def _own_rankings(view: View, target: FoundBenchmark) -> Iterator[BoardDetail]:
    newest = ranking_of(view, target, Where())
    stacks = sorted(newest["other_stacks"], key=version_order, reverse=True)
    for ranking in [newest, *(ranking_of(view, target, Where(stack=stack)) for stack in stacks)]:
        place: Place = {"gpu": ranking["gpu"], "stack": ranking["stack"]}
        yield {**place, "ranking": ranking, "leads": [], "progress": None, "others": []}


def _add_others(view: View, found: list[BoardDetail], versions: list[Version]) -> None:
    """Add each unranked active result to the board of its GPU and stack, or else to the last board."""
    ranked = {row["key"] for each in found for row in each["ranking"]["rows"]}
    for version in (version for version in versions if version.state == "active" and version.record.key not in ranked):
        record = version.record
        places = [(record.gpu, record.stack or None), (None, record.stack or None)]
        home = next((each for each in found if (each["gpu"], each["stack"]) in places), found[-1])
        home["others"].append(ranked_row(0, version, view.scoring(version.source).score_of(record), record.fields))


def _inactive_row(view: View, version: Version, life: Life) -> InactiveRow:
    record, scoring = version.record, view.scoring(version.source)
    last_active = max((at for at, (each, _, _) in enumerate(life) if each.state == "active"), default=-1)
    ending, _, at = life[last_active + 1]
    placed = view.cached(placed_at)(version.partition_id, (ending.commit_id or 0) - 1).get(record.key)
    return {
        "key": record.key,
        "author": author_of(record),
        "gpu": record.gpu or None,
        "stack": record.stack or None,
        "state": version.state,
        "reason": version.reason,
        "score": scoring.score_of(record),
        "unit": record.unit,
        "former_rank": placed.active_rank if placed else None,
        "at": at,
    }


def benchmark_detail(view: View, target: FoundBenchmark) -> BenchmarkDetail:
    scoring, versions = view.scoring(target.source), records_of(view, target)
    found = list(_official_boards(view, target)) if scoring.score else []
    found = found or list(_own_rankings(view, target))
    _add_others(view, found, versions)
    inactive: list[InactiveRow] = []
    rescored: dict[str, Rescoring] = {}
    for version in (version for version in versions if version.previous_id or version.state != "active"):
        life = history.of_record(view.store, version.record.key, view.upto)
        if version.state != "active":
            inactive.append(_inactive_row(view, version, life))
        elif rescoring := last_rescoring(scoring, life):
            rescored[version.record.key] = rescoring
    sources = {target.source, *(source for each in found for source in each["ranking"]["scoring"])}
    provenance = view.provenance(sources, target.partitions, (version.record for version in versions))
    if target.withdrawn:
        provenance["warnings"].append(WITHDRAWN)
    if len(sources) > 1:  # a catalog's results bring their own credit and footnote
        provenance["credit"] = "; ".join(dict.fromkeys(c for b in found for c in b["ranking"]["credit"].split("; ")))
        provenance["footnote"] = (
            " ".join(dict.fromkeys(filter(None, (b["ranking"]["footnote"] for b in found)))) or None
        )
    pages = {view.page_of(version) for version in versions}
    return {
        **target.as_json(),
        "collections": target.collections,
        "tags": target.tags,
        "page": pages.pop() if len(pages) == 1 else None,
        "holds": [hold.id for hold in holds.open_at(view.store, view.upto) if hold.partition_id in target.partitions],
        "boards": found,
        "inactive": sorted(inactive, key=lambda row: (row["former_rank"] is None, row["former_rank"])),
        "rescored": rescored,
        "cases": case_rows(cases_of(view, target)),
        **provenance,
    }
