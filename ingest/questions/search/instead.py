"""For a question that has no answer: the closest one that does, and what stands in the way."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ingest.questions.search.filters import passes, values_there
from ingest.questions.search.groups import Names
from ingest.questions.search.question import Filter, Question, Shape, Size, Term
from ingest.questions.search.search import filtered, search
from ingest.questions.search.sizes import Fit, axes_named, cases_in, sizes_of, unmet
from ingest.questions.search.words import Word, has
from ingest.render.words import some
from store.facts import Measured, Named

Changes = frozenset[tuple[Term, Word | None]]
"""Terms of a question, each with the broader word that replaces it, or None if it is left out."""

_COSTS = {"aside": 0.5, "model": 0.75, "modifier": 0.85, "word": 1.1, "gpu_count": 2, "family": 100, "gpu": 100}
"""What it costs to leave out a term of each kind. A word costs more the rarer it is."""
_USUAL_COST = 0.7
"""The cost of a size, any other filter, and a word that no benchmark has in its own name."""
_COST_OF_RARITY = 0.3
_COST_OF_NO_OPERATION = 3
_SHARE_IF_BROADENED = 0.63
_MOST_TRIES = 30


class Closest(NamedTuple):
    question: Question
    without: list[Term]
    fits: list[Fit]


def _subjects(names: Names, words: Iterable[Word]) -> set[str]:
    """Return the kinds, `word` or `model`, of those words that name something in the store."""
    spoken = (word for word in words if word.kind in ("word", "model") and re.search(r"[^\W\d]{3}", word.text))
    return {word.kind for word in spoken if names.hits(word).named}


def _cost_of(names: Names, term: Term) -> float:
    if not isinstance(term, Word):
        return _COSTS.get(term.kind, _USUAL_COST) if isinstance(term, Filter) else _USUAL_COST
    spellings = (*term.spellings, *term.covers)
    if term.kind == "word" and not any(
        has(names.benchmarks[id_].name, spellings) for id_ in names.hits(term).benchmarks
    ):
        return _USUAL_COST
    return _COSTS.get(term.kind, _USUAL_COST) + _COST_OF_RARITY * names.rarity(term)


def _cost(names: Names, question: Question, costs: dict[Term, float], changes: Changes) -> float:
    total = sum(costs[term] * (_SHARE_IF_BROADENED if broader else 1) for term, broader in changes)
    lost = _subjects(names, question.words) - _subjects(names, question.changed(dict(changes)).words)
    return round(total + _COST_OF_NO_OPERATION * ("word" in lost), 6)


def _by_missing_words(names: Names, question: Question) -> dict[Changes, list[Named]]:
    """Sort the fact sets by the changes to the words that would let them in, if a subject is then left."""
    options = [(word, names.hits(word).sets, word.broader()) for word in question.words]
    widened = [names.hits(broader).sets if broader else set() for _, _, broader in options]
    by_state = defaultdict(list)
    for each in names.sets:
        state = tuple(
            2 if each.id in sets else each.id in wide for (_, sets, _), wide in zip(options, widened, strict=True)
        )
        by_state[state].append(each)
    found: dict[Changes, list[Named]] = {}
    for state, sets in by_state.items():
        pairs = zip(options, state, strict=True)
        changes: Changes = frozenset((word, broader if hit else None) for (word, _, broader), hit in pairs if hit != 2)
        if _subjects(names, question.changed(dict(changes)).words):
            found[changes] = sets
    return found


def _other_changes(names: Names, question: Question, measured: Measured) -> Iterator[Changes]:
    """Yield the ways to let in a fact set by leaving out filters and sizes. One size may stay, to get the nearest."""
    filters = [each for each in question.of_type(Filter) if not passes(names, measured, each)]
    asked = sizes_of(question)
    cases = cases_in(names.view, measured) if asked else []
    sizes = min((unmet(asked, case, loosely=True) for case in cases), key=len, default=asked)
    for kept in (None, *sizes):
        yield frozenset((term, None) for term in (*filters, *sizes) if term is None or term != kept)


def closest(names: Names, question: Question) -> Closest | None:
    """Return the question with an answer that leaves out least, or None if no operation or model can be kept."""

    def order(changes: Changes) -> tuple[float, list[int]]:
        return _cost(names, question, costs, changes), sorted(-question.terms.index(term) for term, _ in changes)

    costs = {term: _cost_of(names, term) for term in question.terms}
    by_words = _by_missing_words(names, question)
    best, tried = None, {frozenset[tuple[Term, Word | None]]()}
    for of_words in sorted(by_words, key=order):
        if best and order(of_words) >= order(best[0]):
            break
        sets = names.measured(by_words[of_words]).values()
        options = {of_words | more for each in sets for more in _other_changes(names, question, each)} - tried
        for changes in sorted(options, key=order)[:_MOST_TRIES]:
            if best and order(changes) >= order(best[0]):
                break
            tried.add(changes)
            if fits := search(names, question.changed(dict(changes))):
                best = changes, fits
    if best is None:
        return None
    changed = dict(best[0])
    return Closest(question.changed(changed), [term for term in question.terms if term in changed], best[1])


class Obstacle(NamedTuple):
    """Why a question has no answer, with the questions that get round it."""

    text: str
    questions: tuple[Question, ...] = ()


_PREPOSITIONS = {
    "gpu": "on",
    "family": "on",
    "gpu_count": "with",
    "mode": "for",
    "metric": "for",
    "licence": "under",
    "source": "from",
}


def _commonest(values: Iterable[str]) -> list[str]:
    return [value for value, _ in Counter(values).most_common()]


def _filter_in_the_way(names: Names, question: Question, asked: Filter) -> Iterator[Obstacle]:
    if not (fits := search(names, question.changed({asked: None}))):
        return
    there = _commonest(v for fit in fits for each in fit.group.sets for v in values_there(names, each, asked.kind))
    if asked.kind == "code":
        yield Obstacle("None of the results has a licence or a link to its code.")
    elif not there:
        yield Obstacle(f"The results that fit the rest don't state their {asked.kind.replace('_', ' ')}.")
    else:
        kind = "gpu" if asked.kind == "family" else asked.kind
        others, word = [Filter(kind, (value,)) for value in there], _PREPOSITIONS.get(kind, "in")
        rest = " that fit the rest" * (len(question.terms) > len(question.words) + 1)
        text = (
            f"No results {word} {asked.text}{rest}. There are some {word} {some([each.text for each in others], 12)}."
        )
        yield Obstacle(text, tuple(question.changed({asked: other}) for other in others[:6]))


def _sizes_in_the_way(names: Names, question: Question) -> Iterator[Obstacle]:
    groups, asked = filtered(names, names.groups(question.words), question.of_type(Filter)), sizes_of(question)
    cases = [case for group in groups if group.results for case in cases_in(names.view, group.sets[0])]
    if not (asked and cases):
        return
    axes = [term.axis for term in asked if isinstance(term, Size) and term.axis]
    for name in axes:
        if not any(axes_named(name, tuple(own)) for own, _ in cases):
            there = some(_commonest(axis for own, _ in cases for axis in own), 12)
            yield Obstacle(
                f"These results have no axis {name}. " + (f"They have {there}." if there else "They have none.")
            )
            return
    measured = []
    for own, shape in cases:
        terms = [f"{axis}={own[axis]}" for name in axes for axis in axes_named(name, tuple(own))[:1]]
        measured.append(" ".join([Shape(tuple(shape)).text, *terms] if shape and len(axes) < len(asked) else terms))
    there = some(_commonest(filter(None, measured)), 8)
    yield Obstacle(
        f"No results at {' '.join(term.text for term in asked)}." + (there and f" There are some at {there}.")
    )


def _words_in_the_way(names: Names, question: Question) -> Iterator[Obstacle]:
    unknown = [word.text for word in question.words if not (hits := names.hits(word)).sets and not hits.benchmarks]
    if unknown:
        yield Obstacle(
            f"No benchmark, tag or implementation has {some([f'“{text}”' for text in unknown], 6)} in its name."
        )
    elif not (matching := names.benchmarks_matching(question.words)):
        yield Obstacle(f"No benchmark has all of {', '.join(f'“{word.text}”' for word in question.words)}.")
    elif not any(group.results for group in names.groups(question.words)):
        listed = some(sorted({names.benchmarks[id_].name for id_ in matching}), 5)
        yield Obstacle(f"These benchmarks match, but have no active results: {listed}.")


def obstacles(names: Names, question: Question) -> list[Obstacle]:
    """Say why nothing fits. A filter is blamed only if all the rest of the question has an answer."""
    if not names.sets:
        return [Obstacle("The store has no results yet.")]
    if found := list(_words_in_the_way(names, question)):
        return found
    found = [each for asked in question.of_type(Filter) for each in _filter_in_the_way(names, question, asked)]
    return [*found, *_sizes_in_the_way(names, question)] or [Obstacle("No result has all of that at once.")]
