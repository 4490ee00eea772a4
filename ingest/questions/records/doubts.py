"""What makes one result's figures doubtful."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypedDict

from adapters.common.scoring import Metric, Scoring
from ingest.questions.records.standing import board_of
from ingest.questions.view import View
from ingest.render.words import amount, in_a_sentence
from manifests.board import BoardRow
from manifests.record import Record
from store.versions import Version


class Rescoring(TypedDict):
    """The last change of the figure that a result is ranked by."""

    at: str
    old: float
    new: float


Life = Sequence[tuple[Version, int, str]]
"""A record's versions, oldest first, each with its run and time."""


def score_of(scoring: Scoring, record: Record) -> float | None:
    """What its source ranks it by."""
    return record.fields.get(scoring.score.field) if scoring.score else record.value


def last_rescoring(scoring: Scoring, life: Life) -> Rescoring | None:
    scores = [(score_of(scoring, version.record), at) for version, _, at in life]
    for (old, _), (new, at) in reversed(list(pairwise(scores))):
        if old is not None and new is not None and old != new:
            return {"at": at, "old": old, "new": new}
    return None


def disputed(scoring: Scoring, row: BoardRow, record: Record) -> list[Metric]:
    """The columns in which the board and the result's own reply differ by enough to be seen."""
    pairs = ((metric, row.metrics.get(metric.field), record.fields.get(metric.field)) for metric in scoring.columns)
    return [m for m, a, b in pairs if a != b and None not in (a, b) and amount(m, a) != amount(m, b)]


def remarks_on(view: View, version: Version, life: Life) -> Iterator[str]:
    record, scoring = version.record, view.scoring(version.source)
    metric = scoring.score or scoring.measure_of(record)
    if rescoring := last_rescoring(scoring, life):
        old, new = amount(metric, rescoring["old"]), amount(metric, rescoring["new"])
        yield f"It was rescored on {rescoring['at'][:10]}: its {in_a_sentence(metric.label)} went from {old} to {new}."
    if row := board_of(view, version)[2]:
        for column in disputed(scoring, row, record):
            here, there = amount(column, record.fields[column.field]), amount(column, row.metrics[column.field])
            yield (
                f"The source's replies disagree on its {in_a_sentence(column.label)}: "
                f"{here} for the result itself, and {there} on the board."
            )
    yield from view.adapter(version.source).remarks(record)
