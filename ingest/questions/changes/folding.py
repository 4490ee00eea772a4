"""Folding many changes by benchmark, and saying what they have in common."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from adapters.common.scoring import Scoring
from ingest.grouping import grouped
from ingest.questions.answers import name_of
from ingest.questions.changes.change_words import (
    BY_THE_ADAPTER,
    NOT_COMPARABLE,
    RUN_FAILED,
    Shift,
    card,
    change_line,
    former_strike,
    per_cent,
    ranked_by,
    rounded_edits,
    shifts,
    telling_edits,
)
from ingest.questions.changes.record_changes import RecordChange
from ingest.questions.doubts import doubts_in_words
from ingest.render.words import count, in_a_sentence, joined

UNFOLDED = 4
"""The most changes of one kind, at one source, that are listed one by one."""
_NAMED = 3
"""The most GPUs, authors or reasons that a summary names."""
_MANY, _LARGE = 12, 0.1
"""Of more edits than `_MANY`, a summary gives the median, and counts those that exceed the share `_LARGE`."""


@dataclass(frozen=True)
class Fold:
    """Changes of one kind at one source, with the most important first."""

    changes: list[RecordChange]
    common: list[str] = field(default_factory=list)
    """What they have in common, as phrases. It is empty for a single change, which speaks for itself."""
    parts: list["Fold"] = field(default_factory=list)
    """A fold for each benchmark, if there are several."""
    has_examples: bool = False
    """Whether its first changes are worth showing below the summary. A sweep's lost shapes are not."""
    is_one_event: bool = False
    """Whether the summary says it all, as it does for one factor or a rescoring."""

    @property
    def summary(self) -> str:
        return joined(*self.common)


def by_importance(changes: Iterable[RecordChange], scoring: Scoring) -> list[RecordChange]:
    """Sort a source's changes: the largest edits first, then the best ranks and scores, then by name and shape."""

    def order(change: RecordChange) -> tuple[Any, ...]:
        moved, facts = shifts(change, scoring), change["facts"]
        size = 0.0
        if moved and change["kind"] == "changed":
            size = float("inf") if moved[0].ratio is None else abs(moved[0].ratio - 1)
            size = round(size, 2) if size >= 0.1 else float(f"{size:.2g}")  # edits that read the same go by rank
        what = change["benchmark"], name_of(change["author"]), card(facts), facts["mode"] or "", facts["shape"] or []
        score = (change["score"] or 0) if scoring.people and facts["shape"] is None else 0  # a sweep goes by shape
        if ranked_by(change, scoring).higher_wins:
            score = -score
        return change["detail_only"], -size, change["active_rank"] or float("inf"), score, what

    return sorted(changes, key=order)


def _one_factor(moved: Sequence[Shift]) -> float | None:
    """Return the factor by which all these figures changed, allowing for the source's rounding, or None."""
    ratios = [shift.ratio for shift in moved if shift.ratio is not None]
    if len(ratios) < len(moved):
        return None
    middle = median(ratios)
    return middle if max(ratios) - min(ratios) <= min(0.02 * abs(middle), 0.1 * abs(middle - 1)) else None


def _times(factor: float, shift: Shift) -> str:
    figure = f"{factor:,.2f}" if factor >= 0.1 and abs(factor - 1) >= 0.05 else f"{factor:.4g}"
    return f"× {figure} in {shift.label} ({per_cent(factor)}, {shift.verdict})"


def _spread(moved: Sequence[Shift]) -> str:
    """Say how far, and which way, the figures of one metric moved."""
    if len(moved) == 1:
        return str(moved[0])
    if (factor := _one_factor(moved)) is not None:
        return f"{count(len(moved), 'result')} {_times(factor, moved[0])}"
    verdicts = Counter(shift.verdict or ("lost" if shift.new is None else "gained") for shift in moved)
    parts = [f"{number:,} {verdict}" for verdict, number in verdicts.most_common()]
    if ratios := sorted(shift.ratio for shift in moved if shift.ratio is not None):
        parts.append(f"{per_cent(ratios[0])} to {per_cent(ratios[-1])}")
        if len(ratios) > _MANY:
            large = sum(abs(ratio - 1) > _LARGE for ratio in ratios)
            parts.append(f"median {per_cent(median(ratios))}")
            if 0 < large < len(ratios):
                parts.append(f"{large:,} by over {_LARGE:.0%}")
    return f"{moved[0].label}: {', '.join(parts)}"


def _spreads_by_author(changes: Sequence[RecordChange], scoring: Scoring) -> list[str]:
    """Say how each of a few implementations moved, which shows whether the code changed or the machine."""
    authors = grouped(changes, lambda change: name_of(change["author"]))
    if scoring.has_boards or not 1 < len(authors) <= _NAMED:
        return []
    phrases = []
    for theirs in authors:
        moved = (shift for change in theirs for shift in shifts(change, scoring))
        if spreads := [_spread(alike) for alike in grouped(moved, lambda shift: shift.metric)]:
            phrases.append(f"{name_of(theirs[0]['author'])}, {'; '.join(spreads)}")
    return phrases


def _figures(changes: Sequence[RecordChange], scoring: Scoring) -> tuple[str, list[str], bool]:
    """Return the opening words for some edits, phrases about their figures, and whether they are one event."""
    each = [shifts(change, scoring) for change in changes]
    by_metric = grouped((moved[0] for moved in each if moved), lambda shift: shift.metric)
    unmoved = [change for change, moved in zip(changes, each, strict=True) if not moved]
    is_one_metric = len(by_metric) == 1 and not unmoved
    is_rescoring = is_one_metric and all(change["value"][0] == change["value"][1] for change in changes)
    factor = _one_factor(by_metric[0]) if is_one_metric else None
    if factor is None:
        opening = f"{len(changes):,} {'rescored' if is_rescoring else 'changed'}"
        phrases = _spreads_by_author(changes, scoring) or list(map(_spread, by_metric))
    else:
        opening, phrases = f"{count(len(changes), 'result')} {_times(factor, by_metric[0][0])}", []
    phrases += map(_spread, grouped((shift for moved in each for shift in moved[1:]), lambda shift: shift.metric))
    if is_rescoring:
        phrases.append(f"the same {in_a_sentence(scoring.measure.label)}")
    if unmoved:
        labels = sorted({in_a_sentence(ranked_by(change, scoring).label) for change in unmoved})
        phrases.append(f"{len(unmoved):,} with the same {' or '.join(labels)}")
    return opening, phrases, is_rescoring or factor is not None


def _shares(preposition: str, values: Iterable[str | None]) -> str:
    """Say `all on A100`, or `84 on A100, 36 on H100`. Say nothing if the values are many, or some are unknown."""
    counts = Counter(values)
    if len(counts) > _NAMED or not all(counts):
        return ""
    shares = (("all" if len(counts) == 1 else f"{number:,}", value) for value, number in counts.most_common())
    return ", ".join(joined(share, preposition, value, by=" ") for share, value in shares)


def _counted(changes: Sequence[RecordChange], remark: Callable[[RecordChange], object]) -> list[str]:
    """Return the commonest remarks on these changes, each with its count unless it is true of all."""
    reasons = Counter(str(text) for text in map(remark, changes) if text)
    named = [
        reason if number == len(changes) else f"{reason} ({number:,})" for reason, number in reasons.most_common(_NAMED)
    ]
    return [*named, count(len(reasons) - _NAMED, "other reason")] if len(reasons) > _NAMED else named


def _already_out(change: RecordChange) -> str:
    """Remark on the removal of a result that was not active."""
    return f"already {change['old_state']}" if change["kind"] == "removed" and change["old_state"] != "active" else ""


def _shared_edits(changes: Sequence[RecordChange]) -> Iterator[str]:
    """Yield each edit that all the changes make, and how many of them pass a result to another user."""
    shared = {
        name: pair
        for name, pair in telling_edits(changes[0]).items()
        if all(change["fields"].get(name) == pair for change in changes)
    }
    yield from (rounded_edits({name: pair}) for name, pair in shared.items())
    if "user_id" not in shared and (passed := sum("user_id" in change["fields"] for change in changes)):
        yield f"{passed:,} passed to another user"


def _summed_up(
    changes: list[RecordChange], scoring: Scoring, parts: list[Fold], note: str = "", *, name_gpus: bool = True
) -> Fold:
    if len(changes) == 1:
        return Fold(changes)
    kind = changes[0]["kind"]
    if kind == "changed":
        opening, figures, is_one_event = _figures(changes, scoring)
    else:
        opening, figures, is_one_event = f"{len(changes):,} {'results' if kind == 'doubted' else kind}", [], False
    where = _shares("on", (card(change["facts"]) for change in changes))
    where = where or _shares("on", (change["facts"]["gpu_model"] for change in changes))
    modes = {change["facts"]["mode"] for change in changes}
    authors = _shares("by" if scoring.people else "of", (name_of(change["author"]) for change in changes))
    ranked = sum(change["active_rank"] is not None for change in changes) if kind != "changed" else 0
    if len({change["author"]["name"] for change in changes}) > 1 and kind == "changed" and not is_one_event:
        authors = ""  # the figures are by author already, or the largest edits will name them
    common = [
        joined(opening, parts and f"in {len(parts):,} benchmarks", name_gpus and where, by=", "),
        *_counted(changes, lambda change: doubts_in_words(change["doubts"])),
        *_counted(changes, lambda change: change["failed"] and RUN_FAILED),
        *_counted(changes, former_strike),
        *figures,
        authors,
        _shares("", modes) if len(modes) == 1 else "",
        f"{ranked:,} {'had' if changes[0]['old_state'] else 'with'} a place on a board" if ranked else "",
        *_counted(changes, _already_out),
        *_counted(changes, lambda change: change["reason"]),
        *_counted(changes, lambda change: kind == "changed" and not change["comparable"] and NOT_COMPARABLE),
        *_counted(changes, lambda change: change["origin"] == "adapter" and BY_THE_ADAPTER),
        *_shared_edits(changes),
        note,
    ]
    has_examples = kind == "changed" or scoring.people is not None
    return Fold(changes, list(filter(None, common)), parts, has_examples, is_one_event)


def fold(changes: Sequence[RecordChange], scoring: Scoring, notes: Mapping[str, str] | None = None) -> Fold:
    """Fold one source's changes of one kind. `notes` has a phrase to add for any benchmark, by its id."""
    ordered, notes = by_importance(changes, scoring), notes or {}
    benchmarks = grouped(ordered, lambda change: change["benchmark_id"])
    if ordered[0]["kind"] != "changed":
        benchmarks.sort(key=len, reverse=True)
    name_gpus = len(benchmarks) == 1 or len({card(change["facts"]) for change in changes}) > 1
    parts = [
        _summed_up(each, scoring, [], notes.get(each[0]["benchmark_id"], ""), name_gpus=name_gpus)
        for each in benchmarks
    ]
    return parts[0] if len(parts) == 1 else _summed_up(ordered, scoring, parts)


def folds(
    changes: Iterable[RecordChange], scorings: Mapping[str, Scoring], notes: Mapping[str, str] | None = None
) -> list[Fold]:
    """Fold changes of one kind, source by source. Where a source has only a few, each stays by itself."""
    found = []
    for each in grouped(changes, lambda change: (change["source"], change["detail_only"])):
        scoring = scorings[each[0]["source"]]
        if len(each) > UNFOLDED:
            found.append(fold(each, scoring, notes))
        else:
            found += [Fold([change]) for change in by_importance(each, scoring)]
    return sorted(found, key=lambda each: each.changes[0]["detail_only"])


def headline(folded: Fold, scoring: Scoring, said: Sequence[str] = ()) -> str:
    """Describe a fold in one line, without the phrases that were `said` above it."""
    first = folded.changes[0]
    if not folded.common:
        return change_line(first, scoring, said)
    opening, *others = folded.common
    summary = joined(opening, *(phrase for phrase in others if phrase not in said))
    return f"{first['source'] if folded.parts else first['benchmark']}: {summary}"


def fold_lines(folded: Fold, scoring: Scoring, most: int, more: str, *, explain: bool = False) -> list[str]:
    """Describe a fold, with at most `most` of its benchmarks or changes indented below.

    One event across benchmarks gets a single line, unless there is a hold to `explain`. `more` says how to see it all.
    """
    top = headline(folded, scoring)
    if not folded.common:
        return [top]
    if folded.parts:
        if folded.is_one_event and not explain:
            return [top + more]
        below = [headline(part, scoring, folded.common) for part in folded.parts[:most]]
        rest = len(folded.parts) - len(below)
        others = count(rest, "more benchmark")
    elif folded.has_examples:
        said = [folded.changes[0]["benchmark"], *folded.common]
        below = [change_line(change, scoring, said) for change in folded.changes[:most]]
        rest = len(folded.changes) - len(below)
        others = f"{rest:,} more"
    else:
        return [top + more]
    if rest:
        below.append(f"… and {others}{more}")
    elif len(below) < len(folded.changes):
        top += more
    return [top, *(f"  {line}" for line in below)]
