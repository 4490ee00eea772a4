"""The pages of users and of collections."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any, Literal

from markupsafe import Markup

from adapters.common.scoring import Metric
from ingest.config import Config
from ingest.errors import NotFound
from ingest.questions.answers import name_of, scoring_in
from ingest.questions.boards.board import spots_with_boards
from ingest.questions.competitors import directory, user, user_layout
from ingest.questions.competitors.progress import Progress, progress_metric, progress_of
from ingest.questions.competitors.standings import doubtful_in_standings, find_collection, standings_of
from ingest.questions.competitors.struck import struck_in_words
from ingest.questions.competitors.user import Brief, Briefer
from ingest.questions.lookup import benchmark_with_id
from ingest.questions.people import Person, active_results, keys_of, person_of
from ingest.questions.ranks import improvement
from ingest.questions.upkeep.marks import marks_of_records
from ingest.questions.view import View
from ingest.questions.where import ANYWHERE, Where, version_order
from ingest.web import charts
from ingest.web.rendering import Page

_MOST_CHARTS = 4


def _briefers(view: View, source: str) -> list[Briefer]:
    """Build the briefer that `ingest user` does, and then one for each stack that it leaves out, the newest first."""
    usual = Briefer(view, source, ANYWHERE)
    stacks = {spot.stack for spot in spots_with_boards(view, usual.targets)} - {s.stack for s in usual.chosen.spots}
    return [usual, *(Briefer(view, source, Where(stack=s)) for s in sorted(stacks, key=version_order, reverse=True))]


def _progress(view: View, author: Person, brief: Brief) -> Iterator[Progress]:
    """Yield a user's progress over each collection that they have entered, or else on their best boards."""
    for standing in brief["standings"]:
        collection = view.cached(find_collection)(standing["collection"], author.source)
        yield progress_of(view, collection, Where(standing["gpu"], standing["stack"]), author)
    if brief["standings"]:
        return
    ranked = sorted((row for row in brief["rows"] if row["rank"]), key=lambda row: row["rank"] or 0)
    for row in ranked[:_MOST_CHARTS]:
        target = benchmark_with_id(view, author.source, row["benchmark_id"])
        yield progress_of(view, target, Where(row["gpu"], row["stack"]), author)


def _charts(view: View, author: Person, brief: Brief) -> list[tuple[Progress, Markup]]:
    """Chart a user's progress, starting where there has been most of it."""
    found = sorted(_progress(view, author, brief), key=lambda progress: -len(progress["rows"]))
    return [(progress, charts.progress_chart(progress)) for progress in found if progress["rows"]]


def _briefs(view: View, author: Person) -> list[Brief]:
    usual, *others = (
        user.with_absences_named(briefer.brief(author)) for briefer in view.cached(_briefers)(author.source)
    )
    return [usual, *(brief for brief in others if brief["rows"] or brief["moves"] or brief["struck"])]


def _user_page(view: View, author: Person) -> Page:
    usual, *_ = briefs = view.cached(_briefs, 1)(author)
    stacks = [(brief, _charts(view, author, brief)) for brief in briefs]
    values = {
        "answer": usual,
        "stacks": stacks,
        "results": view.cached(active_results)(author.source)[author],
        "scoring": scoring_in(usual, author.source),
        "title_of_source": view.adapter(author.source).title,
        "briefs": user_layout,
        "struck_in_words": struck_in_words,
    }
    return Page("user.html", values)


def _user(view: View, source: str, field: Literal["id", "name"], wanted: str) -> Person:
    """Find a user by id, or by name, since a source can give a person's id with only some of their results."""
    authors = (row["author"] for row in view.cached(directory.users)() if row["source"] == source)
    for author in (author for author in authors if author[field] == wanted):
        return person_of(view, source, author["id"] if field == "id" else None, author["name"])
    raise NotFound(f"{source} has no user with the {field} {wanted!r}")


def user_with_id(view: View, config: Config, source: str, user_id: str) -> Page:
    return _user_page(view, _user(view, source, "id", user_id))


def user_with_name(view: View, config: Config, source: str, name: str) -> Page:
    return _user_page(view, _user(view, source, "name", name))


def mark_of_user(view: View, folder: str, source: str, wanted: str) -> object:
    """Return what a user's page is made from: their briefs, and the results of theirs that its charts show."""
    author, versions = _user(view, source, "id" if folder == "users" else "name", wanted), marks_of_records(view)
    return view.cached(_briefs, 1)(author), sorted(versions[key] for key in keys_of(view, author))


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
    places = sorted({(spot.gpu, spot.stack) for spot in spots_with_boards(view, collection.benchmarks)})
    wheres = [Where(*place) for place in places]
    ranked = [(where, standings_of(view, collection, where)) for where in wheres or [ANYWHERE]]
    ranked.sort(key=lambda pair: (version_order(pair[0].stack or ""), len(pair[1]["rows"])), reverse=True)
    sections: list[dict[str, Any]] = []
    for where, answer in [pair for pair in ranked if pair[1]["rows"]] or ranked[:1]:
        best_to_date = progress_of(view, collection, where)
        chart, rise = charts.progress_chart(best_to_date), _improvement_in_30_days(best_to_date, collection.metric)
        sections.append({"standings": answer, "progress": best_to_date, "chart": chart, "rise": rise})
    values = {
        "answer": sections[0]["standings"],
        "sections": sections,
        "scoring": scoring_in(sections[0]["standings"], source),
        "doubtful_in_standings": doubtful_in_standings,
        "metric": progress_metric(sections[0]["progress"]),
        "title_of_source": view.adapter(source).title,
    }
    return Page("collection.html", values)


def competitor_list(view: View, config: Config) -> Page:
    """List each contest's collections and entrants, and name the sources that have none."""
    people = sorted(view.cached(directory.people)(), key=lambda row: name_of(row["author"]).casefold())
    collections, names = directory.collections(view), directory.contests(view)
    contests = [
        (
            view.adapter(name),
            [row for row in collections if row["source"] == name],
            [row for row in people if row["source"] == name],
        )
        for name in names
    ]
    values = {
        "contests": contests,
        "others": [view.adapter(name) for name in view.sources if name not in names],
        "credit": "; ".join(view.adapter(name).credit for name in names),
    }
    return Page("competitors.html", values)
