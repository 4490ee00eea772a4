"""A user's struck results: those that were disqualified, removed or retracted."""

from collections.abc import Iterator

from ingest.questions.answers import BenchmarkName, Place
from ingest.questions.people import Person, keys_of
from ingest.questions.records.standing import ending_of
from ingest.questions.view import View
from ingest.render.words import joined, moment, ordinal
from store import history, records


class StruckResult(BenchmarkName, Place):
    """A result that is not active, with what happened to it."""

    key: str
    state: str
    reason: str | None
    score: float | None
    unit: str
    """The unit of `score`."""
    struck_at: str | None
    """When the store saw it stop being active, or None if it was never seen active."""
    old_rank: int | None
    """Its rank among its board's active rows just before that, or None if it was on no board."""


def _struck(view: View, author: Person) -> Iterator[StruckResult]:
    for key in sorted(keys_of(view, author) & view.query(records.maybe_inactive)):
        life = history.of_record(view.store, key, view.upto)
        current = life[-1][0]
        if current.state == "active":
            continue
        record, ending = current.record, ending_of(view, life)
        yield {
            "source": author.source,
            "benchmark": record.benchmark,
            "benchmark_id": record.benchmark_id,
            "gpu": record.gpu or None,
            "stack": record.stack or None,
            "key": key,
            "state": current.state,
            "reason": current.reason,
            "score": view.scoring(author.source).score_of(record),
            "unit": view.scoring(author.source).for_records([record]).ranks_by.unit,
            "struck_at": ending["struck_at"],
            "old_rank": ending["former_rank"],
        }


def struck_results(view: View, author: Person) -> list[StruckResult]:
    """List a user's struck results, newest first, with those that cost a rank before the rest."""
    by_rank = sorted(_struck(view, author), key=lambda result: result["old_rank"] or 0)
    return sorted(by_rank, key=lambda result: (bool(result["old_rank"]), result["struck_at"] or ""), reverse=True)


def struck_in_words(result: StruckResult) -> str:
    """Say what happened to a result, when and why, and which rank it had."""
    when = f"on {moment(result['struck_at'])}" if result["struck_at"] else "before the store first saw it"
    rank = result["old_rank"] and f"when it was {ordinal(result['old_rank'])} on its board"
    return joined(joined(f"{result['state']} {when}", rank, by=", "), result["reason"], by=": ")
