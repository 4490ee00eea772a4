"""The list of benchmarks, and the index behind its search."""

from collections import defaultdict

from ingest.config import Config
from ingest.questions.answers import name_of, scoring_in
from ingest.questions.boards.benchmarks import benchmark_list
from ingest.questions.competitors import directory
from ingest.questions.lookup import every_benchmark
from ingest.questions.view import View
from ingest.questions.where import ANYWHERE
from ingest.render import words
from ingest.render.data import json_line
from ingest.web import paths
from ingest.web.rendering import Page
from store import inventory


def list_page(view: View, config: Config) -> Page:
    answer = benchmark_list(view, ANYWHERE)
    metrics = {source: scoring_in(answer, source).ranks_by for source in answer["scoring"]}
    sections = defaultdict(list)
    for row in answer["rows"]:
        source = row["source"]
        about = words.joined(*row["collections"], row["gpu"], row["stack"])
        best = words.amount(metrics[source], row["score"]) or "–"
        figure = best if answer["scoring"][source]["score"] else f"{row['results']:,}"
        sections[source].append((row, paths.benchmark_path(source, row["benchmark_id"]), about, figure))
    values = {
        "answer": answer,
        "metrics": metrics,
        "sections": sorted(sections.items(), key=lambda pair: (not answer["scoring"][pair[0]]["score"], -len(pair[1]))),
        "titles": {source: view.adapter(source).title for source in answer["scoring"]},
        "collections": sorted({name for row in answer["rows"] for name in row["collections"]}),
        "withdrawn": [target.as_json() for target in every_benchmark(view) if target.withdrawn],
    }
    return Page("benchmarks.html", values)


def search_index(view: View, config: Config) -> bytes:
    """Build the search index as a script, since a page that was opened from a file can't fetch data."""
    index = {
        "users": [
            (
                name_of(u["author"]),
                u["author"]["id"] or "",
                u["source"],
                paths.user_path(u["source"], u["author"]),
            )
            for u in directory.people(view)
        ],
        "results": [
            (number, key) if (step := paths.encoded(key)) == key else (number, key, step)
            for number, key in inventory.numbered_results(view.store)
        ],
    }
    return b"/* ingest */ window.searchIndex = " + json_line(index)
