"""Finding the groups that fit a question, and putting the closest benchmarks first."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import log

from adapters.common.catalog import Catalog
from ingest.names import in_natural_order
from ingest.questions.search import vocabulary
from ingest.questions.search.filters import passes, spellings_of
from ingest.questions.search.groups import Candidates, Names
from ingest.questions.search.question import Filter, Question, Shape, Size
from ingest.questions.search.sizes import Fit, fitted
from ingest.questions.search.terms import Known, understand
from ingest.questions.search.words import has, tokenised, without
from ingest.questions.view import View
from ingest.questions.where import known_gpus
from store import catalog_dates

_MATCHES = ("exact", "suite", "nearest")
_COVERED_IN_NAME, _ELSEWHERE = 0.8, 0.5
"""The share of a word's weight that counts if a name has only what it covers, or if only a tag or the like has it."""
_FACT_IN_NAME = 0.01
"""What an asked size or fact adds if the name has it too. It only settles ties."""
_WEIGHTS_BESIDES = {"nothing": 0, "kernels": 0, "aside": 0.5, "modifier": 0.7}


def _origins(view: View, catalog: Catalog) -> Iterable[str]:
    after = f"{catalog.name}/"
    while key := catalog_dates.first_key_after(view.store, catalog.name, after):
        yield catalog.origin_of(key)
        after = catalog.start_of_keys(catalog.origin_of(key)) + chr(0x10FFFF)


def understood_by(names: Names, typed: Iterable[str], gpu: str | None = None, dtype: str | None = None) -> Question:
    """Read a question by what the store has."""
    view = names.view
    catalogs = (adapter for source in view.sources if isinstance(adapter := view.adapter(source), Catalog))
    sources = sorted({*view.sources, *(origin for catalog in catalogs for origin in _origins(view, catalog))})
    return understand(typed, gpu, dtype, Known(names.lexicon, view.cached(known_gpus)(), sources))


def filtered(names: Names, groups: Iterable[Candidates], filters: Sequence[Filter]) -> list[Candidates]:
    """Keep of each group the fact sets that pass every filter."""
    kept = ((group, [s for s in group.sets if all(passes(names, s, each) for each in filters)]) for group in groups)
    by_source = any(each.kind == "source" for each in filters)
    return [
        group if sets == group.sets else replace(group, sets=sets, is_by_source=by_source)
        for group, sets in kept
        if sets
    ]


def _is_serving(fit: Fit) -> bool:
    return bool(fit.group.facts["metric"] == "throughput")


def search(names: Names, question: Question) -> list[Fit]:
    """Return the groups that fit the whole question, in no order."""
    fits = fitted(names.view, filtered(names, names.groups(question.words), question.of_type(Filter)), question)
    operations = [fit for fit in fits if not _is_serving(fit)] if question.is_for_a_models_kernels else []
    return operations or fits


def _besides(name: str, asked: Iterable[str]) -> float:
    """Measure how much a name says that a question doesn't. Its sizes, such as `h32`, are free."""
    meanings, rest = vocabulary.meanings(), re.findall(r"\b[^\W\d]{2,}\b(?! \d)", without(tokenised(name), asked))
    return sum(_WEIGHTS_BESIDES.get(meanings[token].kind, 1) if token in meanings else 1 for token in rest)


def _closeness(names: Names, question: Question, full_name: str) -> tuple[float, float]:
    """Return a sort key that puts first the name that has the rarest of the words, and least besides."""
    name, score = re.sub(r"^(.*/)?[0-9]+_", "", full_name), 0.0
    for word in question.words:
        is_implied = any(other.text in word.covers for other in question.words)  # as in `gelu activation`
        if is_implied or has(full_name, word.spellings):
            score += names.rarity(word)
        else:
            score += names.rarity(word) * (_COVERED_IN_NAME if has(name, word.covers) else _ELSEWHERE)
    facts = [spellings_of(each.kind, value) for each in question.of_type(Filter) for value in each.values]
    sizes = [*(size.value for size in question.of_type(Size)), *(n for s in question.of_type(Shape) for n in s.sizes)]
    score += _FACT_IN_NAME * sum(has(name, each) for each in (*facts, *([str(size)] for size in sizes)))
    asked = [text for each in (*facts, *((*w.spellings, *w.covers) for w in question.words)) for text in each]
    return -round(score, 6), _besides(name, asked) if question.words else 0


def _distances(fits: Iterable[Fit]) -> dict[str, float]:
    """Return how far each benchmark's nearest size is from the asked one, as the logarithm of their ratio."""
    found: dict[str, float] = {}
    for fit in fits:
        for asked, measured in fit.differences.values():
            apart, name = abs(log(max(asked, 1) / max(measured, 1))), fit.group.benchmark.name
            found[name] = min(found.get(name, apart), apart)
    return found


def ranked(names: Names, question: Question, fits: Sequence[Fit]) -> list[Fit]:
    """Sort by match, and then by how close each benchmark's name is. Values play no part."""
    closeness = {name: _closeness(names, question, name) for name in {fit.group.benchmark.name for fit in fits}}
    distances, is_serving_first = _distances(fits), question.names_only_a_model or question.about == "serving"

    def order(fit: Fit) -> tuple[object, ...]:
        target, facts = fit.group.benchmark, fit.group.facts
        comes_later = is_serving_first and not _is_serving(fit)
        setting = [facts[each] for each in ("gpu_model", "gpu_variant", "gpu_count", "metric", "mode")]
        sizes = [*(facts["shape"] or ()), *(facts["axes"] or {}).values()]
        first = _MATCHES.index(fit.match), comes_later, closeness[target.name], distances.get(target.name, 0)
        name = in_natural_order(f"{target.name} {target.source} {setting}")
        return *first, name, str(facts["dtypes"]), sizes, -fit.group.sets[0].id

    return sorted(fits, key=order)
