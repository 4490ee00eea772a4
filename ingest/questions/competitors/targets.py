"""What there is to aim at on a board, once its doubtful results are set aside."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from adapters.common.scoring import Metric
from ingest.grouping import grouped
from ingest.questions.answers import name_of
from ingest.questions.doubts import Doubt, Doubted, doubts_in_words
from ingest.questions.lookup import records_by
from ingest.questions.people import Person
from ingest.questions.ranks import Contest
from ingest.questions.results import Result, doubtful_among, pick_best, results_with_keys
from ingest.questions.view import View
from ingest.render.blocks import Paragraph
from ingest.render.words import amount, count, first_few, joined, some
from manifests.board import BoardId
from store.boards import Placing

_MOST_LINES = 3


class Targets(NamedTuple):
    """A board's entrants, each with their best result that has no doubt."""

    rows: list[Placing]
    """Those results, best first. If no entrant has one, these are the board's own rows."""
    doubtful: dict[str, Result]
    """The board's doubtful rows by key, best first."""
    passed_over: list[Result]
    """The doubtful rows that are ahead of the first of `rows`."""

    def doubts_on(self, row: Placing | None) -> list[Doubt]:
        return self.doubtful[row.key].doubts if row and row.key in self.doubtful else []


def doubtful_rows(view: View, contest: Contest) -> dict[str, Result]:
    """Return a board's doubtful results by key, best first."""
    found = doubtful_among(view, contest.benchmark.source, (row.key for row in contest.rows))
    return {row.key: found[row.key] for row in contest.rows if row.key in found} if found else {}


def _best_without_a_doubt(view: View, person: Person) -> dict[BoardId, Result]:
    theirs = (Result(view, version) for version in records_by(view, person) if version.state == "active")
    sound = [result for result in theirs if result.score is not None and not result.doubts]
    sound.sort(key=lambda result: result.score or 0, reverse=not view.scoring(person.source).ranks_by.higher_wins)
    return {BoardId(each.record.benchmark_id, each.record.gpu, each.record.stack): each for each in sound}


def targets_on(view: View, contest: Contest) -> Targets:
    """Set a board's doubtful rows aside. A board shows only each user's best, so their next best takes its place."""
    doubtful = doubtful_rows(view, contest)
    if not doubtful:
        return Targets(contest.rows, {}, [])
    every = list(contest.rows)
    for row in (row for row in contest.rows if row.key in doubtful):
        if hidden := view.cached(_best_without_a_doubt, 256)(doubtful[row.key].person).get(contest.id):
            every.append(row._replace(key=hidden.key, score=hidden.score or 0))
    every.sort(key=lambda row: row.score, reverse=view.scoring(contest.benchmark.source).ranks_by.higher_wins)
    ranked = (doubtful.get(row.key) or results_with_keys(view, [row.key])[row.key] for row in every)
    sound = [row for row in every if row.key not in doubtful]
    return Targets(sound or contest.rows, doubtful, pick_best(ranked).passed_over)


def passed_over_lines(results: Iterable[Doubted], metric: Metric, *, everything: bool = False) -> list[Paragraph]:
    """Say which doubtful results an answer has passed over. Those of one user with the same doubts share a line."""

    def line(alike: Sequence[Doubted]) -> str:
        first, where = alike[0], some(list(dict.fromkeys(each["benchmark"] for each in alike)), 2)
        what = amount(metric.in_unit(first["unit"]), first["score"]) if len(alike) == 1 else count(len(alike), "result")
        about = joined(len(alike) == 1 and first["key"], doubts_in_words(first["doubts"]), by=", ")
        return f"Passed over: {what} by {name_of(first['author'])} on {where} ({about})."

    groups = grouped(results, lambda each: (name_of(each["author"]), doubts_in_words(each["doubts"])))
    every = list(map(line, sorted(groups, key=len, reverse=True)))
    lines = first_few(every, None if everything else _MOST_LINES, ": see --format json")
    return [Paragraph(text, "warning") for text in lines]
