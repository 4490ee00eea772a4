"""`ingest find`: the best result of each group that fits some terms. It never ranks one group against another."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, TypedDict

from adapters.common.flags import UNDECLARED
from ingest.questions.answers import Author, BenchmarkName, Place, Provenance
from ingest.questions.caveats import ranking_caveats
from ingest.questions.doubts import Doubt
from ingest.questions.results import Result, pick_best
from ingest.questions.search.groups import Names
from ingest.questions.search.instead import closest, obstacles
from ingest.questions.search.question import Filter, Question, Understood
from ingest.questions.search.search import filtered, ranked, search, understood_by
from ingest.questions.search.sizes import Differences, Fit, Match
from ingest.questions.view import View, author_of
from ingest.render.words import axes as axes_in_words
from ingest.render.words import count, some
from manifests.facts import Facts


class FoundResult(TypedDict):
    """A result that `find` names."""

    key: str
    value: float
    unit: str
    higher_wins: bool
    observed_at: str
    author: Author
    flags: list[str]
    notable_flags: list[str]
    """Those of its flags that say something about the result itself, and not only where it was read."""
    doubts: list[Doubt]
    fork: str | None
    """Its source, if that is a fork, whose implementations can have the names of the original's."""
    facts: Facts


class FoundRow(BenchmarkName, Place):
    """The results of one benchmark under one comparison key, with the same settings."""

    match: Match
    """`exact` fits every term, `suite` has a case that does, and `nearest` differs in one size."""
    differences: Differences
    """The size that differs, as `[asked, measured]`. A size of the shape is named like `shape[0]`."""
    comparison_key: str
    setting: str | None
    """`settings` in words."""
    settings: dict[str, Any]
    """The case's sizes and options, where its source has more to say of them than its axes do."""
    results: int
    best: FoundResult
    next: FoundResult | None
    """The best result by another implementation or user."""
    doubtful: list[FoundResult]
    """The results that are better than `best`, but were passed over for a doubt."""
    left_out: FoundResult | None
    """The best of those that a licence or `--with-code` left out, if it is better than `best`."""


class Instead(TypedDict):
    """The closest question that has an answer."""

    without: list[str]
    """The terms that were left out, or replaced with a broader word."""
    question: str
    understood: Understood
    rows: list[FoundRow]
    total: int


class Found(Provenance):
    """What `find` prints."""

    understood: Understood
    rows: list[FoundRow]
    total: int
    """The number of rows before `top` was applied."""
    instead: Instead | None
    """It is None if there are rows, or if no operation or model of the question has any."""
    hints: list[str]
    """Why there are no rows, and what there is."""
    suggestions: list[str]
    """Questions that differ in one term, and have an answer."""


def _result(result: Result) -> FoundResult:
    record, measure, flags = result.record, result.measure, result.view.adapter(result.source).flags
    return {
        "key": record.key,
        "value": record.value or 0,
        "unit": measure.unit,
        "higher_wins": measure.higher_wins,
        "observed_at": record.observed_at,
        "author": author_of(record),
        "flags": record.flags,
        "notable_flags": [flag for flag in record.flags if not flags.get(flag, UNDECLARED).is_routine],
        "doubts": result.doubts,
        "fork": result.source if result.view.adapter(result.source).fork_of else None,
        "facts": result.version.facts,
    }


def _maker(result: Result) -> tuple[object, ...]:
    return result.version.facts["implementation"], result.person if result.person.is_known else None


class _Rows:
    """Builds the rows of one question, and keeps what they rest on."""

    def __init__(self, names: Names, question: Question, fits: list[Fit], top: int | None) -> None:
        self.fits, self.named = ranked(names, question, fits)[:top], list[Result]()
        others = [each for each in question.of_type(Filter) if each.kind not in ("licence", "code")]
        is_restricted = others != question.of_type(Filter)
        unrestricted = filtered(names, names.groups(question.words), others) if is_restricted else []
        self._unrestricted = {group.group: group for group in unrestricted}
        self.rows = list(map(self._row, self.fits))

    def _describe(self, result: Result) -> FoundResult:
        self.named.append(result)
        return _result(result)

    def _left_out(self, fit: Fit, best: Result) -> Result | None:
        whole = self._unrestricted.get(fit.group.group)
        other = pick_best(whole.best_first()).best if whole and whole.sets != fit.group.sets else None
        return other if other and best.measure.beats(other.record.value or 0, best.record.value or 0) else None

    def _row(self, fit: Fit) -> FoundRow:
        results, group = fit.group.best_first(), fit.group.group
        first = next(results)
        picked = pick_best(chain([first], results))
        best = picked.best or first
        rest: Iterator[Result] = fit.group.best_first() if best.doubts else results
        rival = next((r for r in rest if _maker(r) != _maker(best) and (best.doubts or not r.doubts)), None)
        left_out = self._left_out(fit, best)
        return {
            "match": fit.match,
            "differences": fit.differences,
            **fit.group.benchmark.as_json(),
            "gpu": fit.group.sets[0].gpu or None,
            "stack": best.record.stack or None,
            "comparison_key": group.comparison_key,
            "setting": axes_in_words(group.settings or fit.group.facts["axes"] or {}) or None,
            "settings": group.settings,
            "results": fit.group.results,
            "best": self._describe(best),
            "next": self._describe(rival) if rival else None,
            "doubtful": list(map(self._describe, picked.passed_over)),
            "left_out": self._describe(left_out) if left_out else None,
        }


def _provenance(names: Names, shown: _Rows) -> Provenance:
    targets = {(each.source, each.benchmark_id) for fit in shown.fits for each in fit.group.sets}
    partitions = {part for target in targets for part in names.benchmarks[target].partitions}
    sources = {*(row["source"] for row in shown.rows), *(result.source for result in shown.named)}
    provenance = names.view.provenance(sources, partitions, (result.record for result in shown.named))
    provenance["warnings"] += ranking_caveats(names.view, (result.version for result in shown.named))
    if withdrawn := sorted({fit.group.benchmark.name for fit in shown.fits if fit.group.benchmark.withdrawn}):
        how_many = count(len(withdrawn), "benchmark was", "benchmarks were")
        provenance["warnings"].append(f"{how_many} withdrawn at the source: {some(withdrawn)}.")
    return provenance


def find(
    view: View,
    terms: Sequence[str],
    *,
    gpu: str | None = None,
    dtype: str | None = None,
    source: str | None = None,
    with_code: bool = False,
    top: int | None = None,
) -> Found:
    names = Names(view, source)
    question = understood_by(names, terms, gpu, dtype)
    if with_code and not question.values_of("code"):
        question = replace(question, terms=(*question.terms, Filter("code", ("with code",))))
    fits = search(names, question)
    shown, instead = _Rows(names, question, fits, top), None
    rows, in_the_way = shown.rows, [] if fits else obstacles(names, question)
    if not fits and (other := closest(names, question)):
        shown = _Rows(names, other.question, other.fits, top)
        instead = Instead(
            without=[term.text for term in other.without],
            question=other.question.text,
            understood=other.question.as_json(),
            rows=shown.rows,
            total=len(other.fits),
        )
    return {
        "understood": question.as_json(),
        "rows": rows,
        "total": len(fits),
        "instead": instead,
        "hints": [each.text for each in in_the_way],
        "suggestions": [other.text for each in in_the_way for other in each.questions],
        **_provenance(names, shown),
    }
