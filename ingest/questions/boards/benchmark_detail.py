"""All that is known of one benchmark: each board, who led it, and what was struck or rescored."""

from collections.abc import Iterator
from itertools import product

from ingest.questions.answers import Author, BenchmarkName, Place, Provenance
from ingest.questions.boards.board import RankedRow, Ranking, board, boards_of, ranked_row
from ingest.questions.boards.history import benchmark_history
from ingest.questions.boards.workloads import CaseRow, case_rows, cases_of
from ingest.questions.catalogs import records_of
from ingest.questions.changes.diff import ranks_at
from ingest.questions.changes.leader_changes import LeaderChange
from ingest.questions.competitors.progress import Progress, progress
from ingest.questions.lookup import FoundBenchmark
from ingest.questions.records.doubts import Life, Rescoring, last_rescoring, score_of
from ingest.questions.view import WITHDRAWN, View, author_of
from ingest.questions.where import Where, version_order
from store import history, holds
from store.versions import Version


class StruckRow(Place):
    """A result that is not active, with its place on the board when it last was."""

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
    """Active results that have no rank here: their authors did better, or they have no value."""


class BenchmarkDetail(BenchmarkName, Provenance):
    """All that a benchmark's page shows. The newest stack comes first."""

    collections: list[str]
    tags: list[str]
    page: str | None
    holds: list[int]
    boards: list[BoardDetail]
    struck: list[StruckRow]
    rescored: dict[str, Rescoring]
    cases: list[CaseRow]


def _official_boards(view: View, target: FoundBenchmark) -> Iterator[BoardDetail]:
    """Less those that have never had a row."""
    for each in sorted(boards_of(view, target), key=lambda board: version_order(board.id.stack), reverse=True):
        where = Where(each.id.gpu, each.id.stack)
        leads = benchmark_history(view, target, where)["rows"]
        if each.rows or leads:
            ranking, rising = board(view, target, where), progress(view, target, where)
            yield {**where.as_json(), "ranking": ranking, "leads": leads, "progress": rising, "others": []}


def _own_rankings(view: View, target: FoundBenchmark) -> Iterator[BoardDetail]:
    newest = board(view, target, Where())
    stacks = sorted(newest["other_stacks"], key=version_order, reverse=True)
    rankings: list[Ranking] = [newest, *(board(view, target, Where(stack=stack)) for stack in stacks)]
    for ranking in rankings:
        yield {
            "gpu": ranking["gpu"],
            "stack": ranking["stack"],
            "ranking": ranking,
            "leads": [],
            "progress": None,
            "others": [],
        }


def _add_others(view: View, found: list[BoardDetail], versions: list[Version]) -> None:
    """Each goes with the board of its GPU and stack, or else with the last."""
    ranked = {row["key"] for each in found for row in each["ranking"]["rows"]}
    for version in (version for version in versions if version.state == "active" and version.record.key not in ranked):
        record = version.record
        places = list(product((record.gpu, None), [record.stack or None]))
        home = next((each for each in found if (each["gpu"], each["stack"]) in places), found[-1])
        home["others"].append(ranked_row(0, version, score_of(view.scoring(version.source), record), record.fields))


def _struck(view: View, version: Version, life: Life) -> StruckRow:
    record, scoring = version.record, view.scoring(version.source)
    last_active = max((at for at, (each, _, _) in enumerate(life) if each.state == "active"), default=-1)
    striking, _, at = life[last_active + 1]
    return {
        "key": record.key,
        "author": author_of(record),
        "gpu": record.gpu or None,
        "stack": record.stack or None,
        "state": version.state,
        "reason": version.reason,
        "score": score_of(scoring, record),
        "unit": record.unit,
        "former_rank": view.cached(ranks_at)(version.partition_id, (striking.commit_id or 0) - 1).get(record.key),
        "at": at,
    }


def benchmark_detail(view: View, target: FoundBenchmark) -> BenchmarkDetail:
    scoring, versions = view.scoring(target.source), records_of(view, target)
    found = list(_official_boards(view, target)) if scoring.score else []
    found = found or list(_own_rankings(view, target))
    _add_others(view, found, versions)
    struck: list[StruckRow] = []
    rescored: dict[str, Rescoring] = {}
    for version in (version for version in versions if version.previous_id or version.state != "active"):
        life = history.of_record(view.store, version.record.key, view.upto)
        if version.state != "active":
            struck.append(_struck(view, version, life))
        elif rescoring := last_rescoring(scoring, life):
            rescored[version.record.key] = rescoring
    sources = {target.source, *(source for each in found for source in each["ranking"]["scoring"])}
    provenance = view.provenance(sources, target.partitions, (version.record for version in versions))
    provenance["warnings"] += [WITHDRAWN] * target.withdrawn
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
        "struck": sorted(struck, key=lambda row: (row["former_rank"] is None, row["former_rank"])),
        "rescored": rescored,
        "cases": case_rows(cases_of(view, target)),
        **provenance,
    }
