"""The words for one record's change, which text, Markdown, the pages and the webhook all use."""

import re
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from adapters.common.scoring import Metric, Scoring
from ingest.questions.answers import name_of
from ingest.questions.changes.record_changes import RecordChange, field_edits
from ingest.questions.doubts import doubts_in_words
from ingest.render import words
from ingest.render.words import amount, joined
from manifests.canonical import Json
from manifests.facts import Facts

_SUBMISSION_NUMBER = re.compile(r"(?:.*/)?([0-9]{1,12})")
NOT_COMPARABLE = "measured on another workload or set-up than before"
BY_THE_ADAPTER = "the adapter's change, not the source's"
RUN_FAILED = "the run failed"
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def per_cent(ratio: float) -> str:
    """Format a ratio of new to old as a signed change, which is never rounded to nothing or to everything."""
    change = (ratio - 1) * 100
    size, sign = abs(change), "+" if change > 0 else "−"
    if size < 0.01:
        return "under 0.01%" if size else "0%"
    if 0 < ratio < 0.01:
        return f"{sign}{min(size, 99.9):.1f}%"
    return f"{sign}{size:,.0f}%" if size >= 10 else f"{sign}{size:.2g}%"


@dataclass(frozen=True)
class Shift:
    """A result's score or primary measurement, before and after it changed."""

    metric: Metric
    old: float | None
    new: float | None

    @property
    def label(self) -> str:
        return words.in_a_sentence(self.metric.label)

    @property
    def ratio(self) -> float | None:
        """Return new over old, or None if a change in per cent would mean nothing."""
        return self.new / self.old if self.old and self.old > 0 and self.new is not None else None

    @property
    def verdict(self) -> str:
        """Return `better` or `worse`, or nothing if there is a value on one side only."""
        if self.old is None or self.new is None:
            return ""
        return "better" if self.metric.beats(self.new, self.old) else "worse"

    @property
    def size(self) -> str:
        return joined(self.ratio is not None and per_cent(self.ratio), self.verdict, by=", ")

    def __str__(self) -> str:
        values = " → ".join(amount(self.metric, value) or "none" for value in (self.old, self.new))
        return joined(self.label, values, self.size and f"({self.size})", by=" ")


def measure_of(change: RecordChange, scoring: Scoring) -> Metric:
    return scoring.measure_in(change["value_unit"], change["higher_wins"])


def ranked_by(change: RecordChange, scoring: Scoring) -> Metric:
    """Return the metric of a change's `score`."""
    return (
        scoring.ranks_in(change["value_unit"], change["higher_wins"]) if scoring.score else measure_of(change, scoring)
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def shifts(change: RecordChange, scoring: Scoring) -> list[Shift]:
    """Return those of a result's score and primary measurement that changed, in that order."""
    found, measure = [], measure_of(change, scoring)
    scores = change["fields"].get(scoring.score.field) if scoring.score else None
    if scoring.score and scores and all(score is None or _is_number(score) for score in scores):
        found.append(Shift(ranked_by(change, scoring), scores[0], scores[1]))
    old, new = change["value"]
    is_the_score = bool(found) and (found[0].metric.field == measure.field or scores == change["value"])
    if change["old_state"] and old != new and not is_the_score:
        found.append(Shift(measure, old, new))
    return found


def card(facts: Facts) -> str:
    """Name a result's GPUs, such as `H100 PCIe`, with their number if there are several."""
    several = f"{facts['gpu_count']}×" if (facts["gpu_count"] or 1) > 1 else ""
    return joined(facts["gpu_model"] and several + facts["gpu_model"], facts["gpu_variant"], by=" ")


def _case(facts: Facts) -> str:
    """Describe a single case: its first input's shape, the sizes that are not in that, and its floating-point types."""
    if facts["cases"] != 1:
        return ""
    shape = facts["shape"] or []
    other_sizes = {name: size for name, size in (facts["axes"] or {}).items() if size not in shape}
    dtypes = [name for name in facts["dtypes"] or () if not name.startswith(("int", "uint", "bool"))]
    return joined(words.shape(shape), words.axes(other_sizes), "/".join(dtypes), by=" ")


def setting(change: RecordChange, scoring: Scoring) -> str:
    """Say what tells a result from its author's others on the same benchmark."""
    facts = change["facts"]
    implementation = facts["implementation"] != change["author"]["name"] and facts["implementation"]
    number = _SUBMISSION_NUMBER.fullmatch(change["external_id"]) if scoring.has_boards else None
    case = not scoring.has_boards and _case(facts)  # a contest's entries all have the same cases
    parts = (implementation, card(facts), change["stack"], facts["mode"], case)
    return joined(*parts, number and f"submission {number[1]}", by=", ")


def rounded_edits(fields: Json) -> str:
    """Describe edited fields, with numbers to six figures unless that would hide the edit."""
    shown = {}
    for name, pair in fields.items():
        old, new = (f"{value:.6g}" if isinstance(value, float) else value for value in pair)
        shown[name] = pair if old == new else [old, new]
    return field_edits(shown)


def telling_edits(change: RecordChange) -> Json:
    """Return the edited fields that may explain a new value, such as a version: those that are no number or date."""
    return {
        name: pair
        for name, pair in change["fields"].items()
        if not any(_is_number(value) or _DATE.match(str(value)) for value in pair)
    }


def former_strike(change: RecordChange) -> str:
    """Say why the source had disqualified a result that it has now restored."""
    is_known = change["kind"] == "restored" and change["old_state"] == "disqualified"
    return joined("it had been disqualified", change["old_reason"], by=": ") if is_known else ""


def details(change: RecordChange, scoring: Scoring, said: Container[str] = (), *, in_full: bool = False) -> list[str]:
    """Return what there is to say of a change besides its result's name, first figure, failure and doubts."""
    moved, kind, is_new = shifts(change, scoring), change["kind"], change["old_state"] is None
    fields = telling_edits(change) if moved and not in_full else change["fields"]
    in_figures = {"value", *(shift.metric.field for shift in moved)} if moved else set()
    edits = [rounded_edits({name: pair}) for name, pair in fields.items() if name not in in_figures]
    rank = change["active_rank"] and f"{words.ordinal(change['active_rank'])} on its board"
    found = [
        *map(str, moved[1:]),
        bool(moved) and not change["comparable"] and NOT_COMPARABLE,
        rank and (rank if is_new else f"was {rank}"),
        is_new and change["state"] != "active" and change["state"],
        change["reason"],
        former_strike(change),
        change["detail_only"] and "it only gained detail",
        *edits,
        kind == "changed" and not change["fields"] and "a new digest, with the same metrics",
        change["origin"] == "adapter" and BY_THE_ADAPTER,
    ]
    return [remark for remark in found if remark and remark not in said]


def remarks(change: RecordChange, scoring: Scoring, said: Container[str] = (), *, in_full: bool = False) -> list[str]:
    """Return a result's failure and doubts, which go wherever it is named, and the details that were not `said`."""
    always = RUN_FAILED if change["failed"] else "", doubts_in_words(change["doubts"])
    return [*filter(None, always), *details(change, scoring, said, in_full=in_full)]


def change_line(change: RecordChange, scoring: Scoring, said: Container[str] = (), *, in_full: bool = False) -> str:
    """Describe a change in one line. It leaves out a benchmark or remark that was `said` above it.

    `in_full` adds every edited field, and the record's key.
    """
    moved, where, metric = shifts(change, scoring), setting(change, scoring), ranked_by(change, scoring)
    figure = str(moved[0]) if moved else amount(metric, change["score"])
    if figure and not moved and change["kind"] == "changed":
        figure = f"{words.in_a_sentence(metric.label)} still {figure}"
    benchmark = change["benchmark"] not in said and f"on {change['benchmark']}"
    name = joined(name_of(change["author"]), benchmark, where and f"({where})", by=" ")
    what = joined(figure, *remarks(change, scoring, said, in_full=in_full), in_full and change["key"])
    return joined(name, what, by=": ")
