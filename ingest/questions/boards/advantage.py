"""Which of a sweep's implementations is best, and by how much. Two are compared only on the shapes that both have."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations
from statistics import geometric_mean
from typing import NamedTuple

from ingest.questions.boards.board import RankedRow
from ingest.render.words import count, joined, some


class Advantage(NamedTuple):
    """The best implementation of a table, against the one that comes closest to it."""

    best: str
    next_best: str
    ratio: float
    """How many times better the best is, as a geometric mean. It is never below 1."""
    shapes: int
    """How many shapes have both."""
    behind: int
    """At how many of those the next best is better."""
    beaten_by: list[str]
    """Those that beat the best. There are some only if each implementation is beaten by another."""

    @property
    def is_a_tie(self) -> bool:
        """Tell whether the two are too close for the printed ratio to show a difference."""
        return ratio_in_words(self.ratio) == ratio_in_words(1)


def ratio_in_words(ratio: float) -> str:
    return f"{ratio:,.2f}×"


def times_better(one: float, other: float, *, higher_wins: bool) -> float | None:
    """Return how many times better one value is than another, or None unless both are positive."""
    if one <= 0 or other <= 0:
        return None
    return one / other if higher_wins else other / one


def ratio_between(one: RankedRow | None, other: RankedRow | None) -> float | None:
    """Return how many times better one result is than another, or None if either is missing or has a doubt."""
    if one is None or other is None or one["doubts"] or other["doubts"]:
        return None
    return times_better(one["value"] or 0, other["value"] or 0, higher_wins=bool(one["higher_wins"]))


def _ratios(shapes: Iterable[Mapping[str, RankedRow]]) -> dict[str, dict[str, list[float]]]:
    """Collect each implementation's ratios to each of its rivals."""
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for shape in shapes:
        for one, other in permutations(shape, 2):
            if ratio := ratio_between(shape[one], shape[other]):
                found[one][other].append(ratio)
    return found


def advantage_in(shapes: Sequence[Mapping[str, RankedRow]]) -> Advantage | None:
    """Find the implementation that the fewest others beat. Return None if no two can be compared.

    Each of `shapes` has the best result of each implementation that was measured there.
    """
    ratios = _ratios(shapes)
    # Rounding keeps an exact tie from reading as a loss for one side, or for both.
    means = {one: {other: round(geometric_mean(r), 9) for other, r in own.items()} for one, own in ratios.items()}
    losses = {one: sorted(other for other, mean in own.items() if mean < 1) for one, own in means.items()}
    candidates = [name for name in means if len(losses[name]) < len(means[name])]
    if not candidates:
        return None
    best = min(candidates, key=lambda name: (len(losses[name]), -sum(name in shape for shape in shapes), name))
    ratio, rival = min((mean, other) for other, mean in means[best].items() if mean >= 1)
    each = ratios[best][rival]
    return Advantage(best, rival, ratio, len(each), sum(one < 1 for one in each), losses[best])


def basis_in_words(advantage: Advantage, shapes: int) -> str:
    """Say how many of a table's shapes an advantage rests on."""
    if advantage.shapes < shapes:
        return f"over the {advantage.shapes:,} of {count(shapes, 'shape')} where they can be compared"
    return f"over {count(shapes, 'shape')}" if shapes > 1 else ""


def exceptions_in_words(advantage: Advantage) -> str:
    """Say what the mean hides."""
    beaten_by = some(advantage.beaten_by)
    return joined(
        advantage.behind and not advantage.is_a_tie and f"It is behind at {advantage.behind:,} of them.",
        beaten_by and f"None beats all the others: {advantage.best} loses to {beaten_by} where both ran.",
        by=" ",
    )


def advantage_in_words(advantage: Advantage, shapes: int) -> str:
    verdict = "is tied with" if advantage.is_a_tie else f"is {ratio_in_words(advantage.ratio)} better than"
    sentence = joined(advantage.best, verdict, advantage.next_best, basis_in_words(advantage, shapes), by=" ")
    return joined(f"{sentence}.", exceptions_in_words(advantage), by=" ")
