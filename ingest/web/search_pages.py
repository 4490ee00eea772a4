"""The list of benchmarks, which its script searches and filters."""

from typing import NamedTuple

from adapters.common.scoring import Scoring
from ingest.config import Config
from ingest.grouping import grouped
from ingest.names import in_natural_order
from ingest.questions.answers import explained_warnings, scoring_in
from ingest.questions.boards.benchmarks import BenchmarkRow, list_of_rows, rows_of
from ingest.questions.lookup import every_benchmark, listed_benchmarks
from ingest.questions.search.index import dtype_spellings, known_dtypes
from ingest.questions.view import View
from ingest.questions.where import ANYWHERE, known_gpus
from ingest.web.paths import benchmark_path
from ingest.web.rendering import Page


class Section(NamedTuple):
    """One source's benchmarks."""

    source: str
    title: str
    is_catalog: bool
    age: str
    """How old a catalog's export is, as a sentence."""
    scoring: Scoring
    rows: list[BenchmarkRow]
    empty: list[BenchmarkRow]
    """Those that have no results, which are folded away."""

    @property
    def benchmarks(self) -> int:
        """Count the benchmarks. One that has several boards has a row for each."""
        return len({row["benchmark_id"] for row in (*self.rows, *self.empty)})


RowsByPage = dict[str, list[BenchmarkRow]]
"""Benchmarks' rows in the list, by the path of the benchmark's own page."""


def rows_by_page(view: View, known: RowsByPage) -> RowsByPage:
    """Return the rows of every listed benchmark. Those that are `known` are not worked out again."""
    targets = {benchmark_path(target.source, target.id): target for target in listed_benchmarks(view, None)}
    unknown = {path: target for path, target in targets.items() if path not in known}
    found = known | dict(zip(unknown, rows_of(view, list(unknown.values()), ANYWHERE), strict=True))
    return {path: found[path] for path in targets}


def list_page(view: View, config: Config, known: RowsByPage | None = None) -> Page:
    every = [row for rows in rows_by_page(view, known or {}).values() for row in rows]
    answer = list_of_rows(view, listed_benchmarks(view, None), every)
    sections = []
    for rows in grouped(answer["rows"], lambda row: row["source"]):
        source = rows[0]["source"]
        filled = [row for row in rows if row["results"] or row["leader"]]
        empty = [row for row in rows if not (row["results"] or row["leader"])]
        title = view.adapter(source).title
        ages = [age for age in answer["catalogs"] if age["source"] == source]
        age = " ".join(explained_warnings(answer | {"warnings": [], "whole": True, "catalogs": ages}))
        scoring = scoring_in(answer, source)
        sections.append(Section(source, title, view.is_catalog(source), age, scoring, filled, empty))
    sections.sort(key=lambda s: (s.is_catalog, s.source in view.repeaters, not s.scoring.has_boards, -len(s.rows)))
    values = {
        "answer": answer,
        "warnings": explained_warnings(answer | {"catalogs": []}),
        "sections": sections,
        "collections": sorted({name for row in answer["rows"] for name in row["collections"]}),
        "gpus": sorted({card.model for _, card in known_gpus(view)}, key=in_natural_order),
        "dtypes": sorted(set(dtype_spellings(known_dtypes(view)).values()), key=in_natural_order),
        "withdrawn": [target for target in every_benchmark(view) if target.withdrawn],
    }
    return Page("benchmarks.html", values)
