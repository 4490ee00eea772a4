"""The pages of users and of collections."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from adapters.common.scoring import Metric
from ingest.config import Config
from ingest.errors import NotFound
from ingest.questions.answers import name_of
from ingest.questions.boards.board import places_with_boards
from ingest.questions.competitors import directory
from ingest.questions.competitors.moves import is_a_loss
from ingest.questions.competitors.progress import Progress, progress_of
from ingest.questions.competitors.standings import find_collection, standings_of
from ingest.questions.competitors.user import Brief, Briefer, BriefRow, saving, speed_needed
from ingest.questions.lookup import FoundAuthor, benchmark_with_id, listed_benchmarks
from ingest.questions.ranks import improvement
from ingest.questions.view import View
from ingest.questions.where import Where, version_order
from ingest.render import words
from ingest.web import charts, paths
from ingest.web.rendering import Page, marked_name

_MOST_CHARTS = 4


def _briefers(view: View, source: str) -> list[Briefer]:
    """Build a briefer for each stack, the newest first."""
    stacks = {stack for _, stack in places_with_boards(view, listed_benchmarks(view, source))}
    newest_first: list[str | None] = [*sorted(stacks, key=version_order, reverse=True)]
    return [Briefer(view, source, Where(stack=stack)) for stack in newest_first or [None]]


def _progress(view: View, author: FoundAuthor, brief: Brief) -> Iterator[Progress]:
    """Yield a user's progress over each collection that they have entered, or else on their best boards."""
    for standing in brief["standings"]:
        collection = view.cached(find_collection)(standing["collection"], author.source)
        yield progress_of(view, collection, Where(standing["gpu"], brief["stack"]), author)
    if brief["standings"]:
        return
    ranked = sorted((row for row in brief["rows"] if row["rank"]), key=lambda row: row["rank"] or 0)
    for row in ranked[:_MOST_CHARTS]:
        target = benchmark_with_id(view, author.source, row["benchmark_id"])
        yield progress_of(view, target, Where(row["gpu"], brief["stack"]), author)


def _cells(row: BriefRow, metric: Metric, *, name_the_gpu: bool) -> tuple[object, ...]:
    rival, needed = row["next"], speed_needed(row)
    standing = "leads" if row["rank"] else "not entered"
    if rival:
        standing = f"behind {marked_name(rival['author'])} ({words.amount(metric, rival['score'])})"
    to_pass = needed is not None and f"{words.duration(row['latency_to_pass_ms'], 'ms')} would pass ({saving(needed)})"
    return (
        row["rank"] or "–",
        paths.benchmark_path(row["source"], row["benchmark_id"]),
        row["benchmark"],
        words.joined(name_the_gpu and row["gpu"], standing, to_pass),
        words.amount(metric, row["score"]),
        row["key"] and paths.record_path(row["key"]),
        "" if row["gain"] is None else f"{row['gain']:+.4f}",
    )


def _user_page(view: View, author: FoundAuthor) -> Page:
    briefs = [briefer.brief(author) for briefer in view.cached(_briefers)(author.source)]
    entered = [brief for brief in briefs if brief["rows"] or brief["moves"]] or briefs[:1]
    metric = view.scoring(author.source).ranks_by
    stacks = [
        {
            "brief": brief,
            "moves": sorted(brief["moves"], key=is_a_loss, reverse=True),
            "rows": [_cells(row, metric, name_the_gpu=brief["gpu"] is None) for row in brief["rows"]],
            "charts": [(p, charts.progress_chart(p)) for p in _progress(view, author, brief) if p["rows"]],
        }
        for brief in entered
    ]
    values = {"answer": entered[0], "stacks": stacks, "metric": metric}
    return Page("user.html", values | {"title_of_source": view.adapter(author.source).title})


def _known_users(view: View, source: str) -> list[FoundAuthor]:
    rows = (row["author"] for row in view.cached(directory.users)() if row["source"] == source)
    return [FoundAuthor(source, author["id"], author["name"] or "") for author in rows]


def user_with_id(view: View, config: Config, source: str, user_id: str) -> Page:
    for author in (author for author in _known_users(view, source) if author.id == user_id):
        return _user_page(view, author)
    raise NotFound(f"{source} has no user with the id {user_id!r}")


def user_with_name(view: View, config: Config, source: str, name: str) -> Page:
    """Find a user's page by name, since a source can give a person's id with only some of their results."""
    named = [author for author in _known_users(view, source) if author.name == name]
    if not named:
        raise NotFound(f"{source} has no user named {name!r}")
    numbered = [author for author in named if author.id]
    return _user_page(view, numbered[0] if len(numbered) == 1 else FoundAuthor(source, None, name))


def _improvement_in_30_days(answer: Progress, metric: Metric) -> float:
    """Return how much a collection's best score improved in the 30 days before the source was read."""
    if not (rows := answer["rows"]):
        return 0
    start = str(date.fromisoformat((answer["read_at"] or rows[-1]["date"])[:10]) - timedelta(days=30))
    at_first = 0 if metric.higher_wins else rows[0]["score"]
    earlier = next((row["score"] for row in reversed(rows) if row["date"] <= start), at_first)
    return improvement(earlier, rows[-1]["score"], metric)


def collection_page(view: View, config: Config, source: str, name: str) -> Page:
    if not any((row["source"], row["collection"]) == (source, name) for row in directory.collections(view)):
        raise NotFound(f"{source} has no collection {name!r}")
    collection = find_collection(view, name, source)
    places = sorted(places_with_boards(view, collection.benchmarks))
    wheres = [Where(*place) for place in sorted(places, key=lambda place: version_order(place[1]), reverse=True)]
    ranked = [(where, standings_of(view, collection, where)) for where in wheres or [Where()]]
    sections: list[dict[str, Any]] = []
    for where, answer in [pair for pair in ranked if pair[1]["rows"]] or ranked[:1]:
        best_to_date = progress_of(view, collection, where)
        chart, rise = charts.progress_chart(best_to_date), _improvement_in_30_days(best_to_date, collection.metric)
        sections.append({"standings": answer, "progress": best_to_date, "chart": chart, "rise": rise})
    values = {"answer": sections[0]["standings"], "sections": sections, "metric": collection.metric}
    return Page("collection.html", values | {"title_of_source": view.adapter(source).title})


def competitor_list(view: View, config: Config) -> Page:
    users = sorted(directory.people(view), key=lambda user: name_of(user["author"]).casefold())
    sources = {source: view.adapter(source) for source in directory.competitive_sources(view)}
    credit = "; ".join(adapter.credit for adapter in sources.values())
    values = {"users": users, "collections": directory.collections(view), "sources": sources, "credit": credit}
    return Page("competitors.html", values)
