"""The parts that many answers share, and how those parts are worded."""

import shlex
import unicodedata
from typing import Any, TypedDict, cast

from adapters.common.scoring import Scoring
from ingest.render.blocks import Heading, Paragraph, clean
from ingest.render.words import joined, moment, some

_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"  # letters and symbols that print nothing

_LONGEST_CREDIT = 80
"""On a terminal, a longer credit than this gives way to the sources' names."""

_READS_EXPLAINED = (
    "A source is read in partitions, such as one kernel each. A read is whole if every reply and row could be used."
)


class Author(TypedDict):
    """A user at a source. Some sources give no id, or no name."""

    id: str | None
    name: str | None


class BenchmarkName(TypedDict):
    """The benchmark that an answer or a row is about."""

    source: str
    benchmark: str
    benchmark_id: str


class Place(TypedDict):
    """A GPU and a software stack. None means all of them, or that the source names none."""

    gpu: str | None
    stack: str | None


class ChosenPlace(Place):
    """The GPU and the stack that an answer is about."""

    other_stacks: list[str]
    """The stacks that it has left out, though they have results too."""


class MetricMeaning(TypedDict):
    """The meaning of one of a source's numbers."""

    field: str
    label: str
    unit: str
    decimals: int
    higher_wins: bool


class SourceMeaning(TypedDict):
    """The meaning of a source's numbers: its records' values, its boards' scores, and its tables' columns."""

    measure: MetricMeaning
    other_measures: list[MetricMeaning]
    score: MetricMeaning | None
    columns: list[MetricMeaning]
    explanation: str
    people: str | None
    """What the source calls an author, or None if its authors' names are those of implementations."""
    versions: str
    """What the source calls a stack."""


class Explained(TypedDict):
    """An answer with its warnings, and the meaning of its numbers for each source."""

    warnings: list[str]
    scoring: dict[str, SourceMeaning]


class CatalogAge(TypedDict):
    """How old the part of a catalog that an answer rests on is."""

    source: str
    name: str
    generated_at: str | None
    """When its export was made. None if the export doesn't say, or if that reply was pruned."""
    newest_runs: dict[str, str]
    """When its newest run from each original source was made, by the catalog's name for that source."""


class Provenance(Explained):
    """When an answer's data was read, whether that read was complete (`whole`), and the credit that it needs."""

    read_at: str | None
    whole: bool
    credit: str
    footnote: str | None
    catalogs: list[CatalogAge]


def name_of(author: Author | None) -> str:
    """Return a user's name for display, or their id if the name would print as nothing."""
    if not author:
        return ""
    name = clean(author["name"] or "").strip()
    if (name and name.isascii()) or any(
        unicodedata.category(letter)[0] not in "CMZ" and letter not in _BLANKS for letter in name
    ):
        return name
    return f"user {author['id']}" if author["id"] else "(unnamed)"


class _Meaning(dict[str, Any]):
    """A `SourceMeaning` that keeps the `Scoring` it describes, for layouts. A copy or a pickle is a plain dict."""

    scoring: Scoring

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def meaning_of(scoring: Scoring) -> SourceMeaning:
    meaning = _Meaning(scoring.as_json())
    meaning.scoring = scoring
    return cast(SourceMeaning, meaning)


def scoring_in(answer: Explained, source: str) -> Scoring:
    return cast(_Meaning, answer["scoring"][source]).scoring


def export_in_words(age: CatalogAge) -> str:
    date = f"of {age['generated_at'][:10]}" if age["generated_at"] else "of unknown date"
    return f"{age['name']}'s export {date}"


def _catalog_ages(answer: Provenance) -> list[str]:
    sentences = []
    for age in answer["catalogs"]:
        newest = ", ".join(f"{at[:10]} from {origin}" for origin, at in age["newest_runs"].items())
        runs = "run is" if len(age["newest_runs"]) == 1 else "runs are"
        whose = f", whose newest {runs} of {newest}" if newest else ""
        sentences.append(f"This uses {export_in_words(age)}{whose}.")
    return sentences


def explained_warnings(answer: Provenance) -> list[str]:
    """Return an answer's warnings, an explanation of those about incomplete reads, and the age of any catalog."""
    warnings = answer["warnings"] if answer["whole"] else [*answer["warnings"], _READS_EXPLAINED]
    return [*warnings, *_catalog_ages(answer)]


def warning_lines(answer: Explained) -> list[Paragraph]:
    return [Paragraph(f"Warning: {warning}", "warning") for warning in answer["warnings"]]


def _other_stacks(answer: Provenance) -> list[Paragraph]:
    """Say which stacks an answer has left out, if it is one that chooses a stack."""
    others = cast(list[str], answer.get("other_stacks"))
    if not others:
        return []
    names = {meaning["versions"] for meaning in answer["scoring"].values()}
    name = min(names) if len(names) == 1 else "stack"
    which = f"another {name}" if len(others) == 1 else f"other {name}s"
    flags = some([f"--stack {shlex.quote(stack)}" for stack in others], 4)
    return [Paragraph(f"There are also results for {which}: {flags}.", "hint")]


def _short_credit(answer: Provenance) -> str:
    """Credit the sources in a few words, with the date of any catalog's export."""
    credit = answer["credit"] if len(answer["credit"]) <= _LONGEST_CREDIT else ", ".join(answer["scoring"])
    ages = []
    for age in answer["catalogs"]:
        newest = [at[:10] for at in age["newest_runs"].values()]
        ages.append(joined(export_in_words(age), len(newest) == 1 and f"whose newest run is of {newest[0]}", by=", "))
    return f"{credit}. This uses {' and '.join(ages)}" if ages else credit


def closing_lines(answer: Provenance) -> list[Paragraph]:
    """Lay out the lines that end an answer: other stacks, warnings, a catalog's age, the credit and the footnote.

    After the warnings, a terminal gets one short line of credit. What is meant for publishing gets every notice.
    """
    lines = [*_other_stacks(answer), *warning_lines(answer)]
    if not answer["whole"]:
        lines.append(Paragraph(_READS_EXPLAINED, "hint"))
    lines += [Paragraph(age, "hint", on_a_terminal="") for age in _catalog_ages(answer)]
    read = answer["read_at"] and f"Read {moment(answer['read_at'])}."
    full, short = (
        joined(read, text and f"Data: {text}.", by=" ") for text in (answer["credit"], _short_credit(answer))
    )
    if full:
        lines.append(Paragraph(full, "quiet", on_a_terminal=short))
    if answer["footnote"]:
        lines.append(Paragraph(answer["footnote"], "quiet", on_a_terminal=""))
    return lines


def title(answer: Place, *parts: object) -> Heading:
    return Heading(joined(*parts, answer["gpu"], answer["stack"]), 1)
