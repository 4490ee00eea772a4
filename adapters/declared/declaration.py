"""The keys that declare a source, and the mistakes that can be found in them without reading a file."""

import re
from collections.abc import Iterator
from datetime import date as Date
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from adapters.common.options import Options
from adapters.declared import cells
from adapters.declared.templates import names_in
from manifests.facts import faults_in

CELL = "value"
"""The field that holds the cell of one of `columns`, or a JSON row that is a bare number."""


def _expression(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a regular expression ({error})") from None
    return text


def _path(path: str) -> str:
    if "://" in path or path.startswith("/") or ".." in path.split("/"):
        raise ValueError("must be a path below `from` or `base_url`, such as results/times.csv")
    if "*" in path:
        raise ValueError("can't have a *: write a {name} for the part that varies")
    return path.removeprefix("./")


def _as_text(value: Any) -> Any:
    """Take a TOML number or date as the constant that it spells."""
    return str(value) if isinstance(value, Date) or type(value) in (int, float) else value


def _with_dotted_keys(table: Any) -> Any:
    """Undo TOML's nesting of `match.stats.mean`, since that names one field."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        inner = _with_dotted_keys(value)
        flat |= {f"{key}.{rest}": each for rest, each in inner.items()} if isinstance(inner, dict) else {key: inner}
    return flat


Text = Annotated[str, Field(min_length=1)]
Template = Annotated[Text, BeforeValidator(_as_text)]
Expression = Annotated[str, AfterValidator(_expression)]


def groups_in(expression: str | None) -> set[str]:
    return set(re.compile(expression or "").groupindex)


class Wording(Options):
    """The keys that every declared source has, including a fork."""

    format: str
    title: Text | None = None
    credit: Text | None = None
    terms: Text | None = None


class DeclaredFacts(Options):
    mode: Template | None = None
    dtype: Template | None = None
    language: Template | None = None
    licence: Template | None = None
    code_url: Template | None = None


class Declaration(Wording):
    """How to read results from tables."""

    files: Annotated[list[Annotated[str, AfterValidator(_path)]], Field(min_length=1)]
    rows: str | None = None
    columns: Expression | None = None
    match: Annotated[dict[str, Expression], BeforeValidator(_with_dotted_keys)] = Field(default_factory=dict)
    benchmark: Template | None = None
    implementation: Template | None = None
    entrant: Template | None = None
    value: Text | None = None
    unit: Text | None = None
    better: Text | None = None
    gpu: Template | None = None
    date: Template | None = None
    date_format: Text | None = None
    sizes: dict[Text, Template] = Field(default_factory=dict)
    facts: DeclaredFacts = Field(default_factory=DeclaredFacts)
    repeats: Literal["best", "median", "last"] | None = None

    @property
    def is_draft(self) -> bool:
        """Tell whether it says only where the rows are, which is enough for `probe`."""
        return not (self.benchmark or self.implementation or self.entrant or self.value)

    @property
    def has_headings(self) -> bool:
        return self.format in ("html", "markdown")

    @cached_property
    def who(self) -> str:
        return self.entrant or self.implementation or ""

    @cached_property
    def value_template(self) -> str:
        return self.value or f"{{{CELL}}}"

    @cached_property
    def fields_used(self) -> frozenset[str]:
        """Return every field that a template or `match` names, including those that an expression makes."""
        own = (self.benchmark, self.who, self.value_template, self.unit, self.better, self.gpu, self.date)
        templates = (*own, *self.sizes.values(), *self.facts.model_dump().values())
        return frozenset(name for template in templates for name in names_in(template or "")).union(self.match)

    @cached_property
    def fields_needed(self) -> list[str]:
        """Return the fields that must come from a file, its path or its headings."""
        made = {name for field, expression in self.match.items() for name in groups_in(expression) - {field}}
        return sorted(self.fields_used - made - groups_in(self.columns) - ({CELL} if self.columns else set()))

    @cached_property
    def matches(self) -> list[tuple[str, re.Pattern[str]]]:
        """Return `match` in an order in which each field is made before it is matched. A circle is left out."""
        waiting, ordered = dict(sorted(self.match.items())), []
        while ready := [f for f in waiting if not any(f in groups_in(waiting[o]) for o in waiting if o != f)]:
            ordered += [(field, re.compile(waiting.pop(field), re.DOTALL)) for field in ready]
        return ordered

    @cached_property
    def fields_that_separate(self) -> set[str]:
        """Return the fields that keep results apart: those behind their boards in a contest, or else their keys."""
        of_a_key = (self.who, self.facts.mode, self.facts.dtype, *self.sizes.values())
        templates = (self.benchmark, self.gpu, *(() if self.entrant else of_a_key))
        found = {name for template in templates for name in names_in(template or "")}
        for field, expression in reversed(self.matches):
            if found.intersection(expression.groupindex):
                found.add(field)
        return found

    def mistakes(self) -> Iterator[str]:
        """Yield what is wrong with the keys as a whole. Each message starts with a key."""
        yield from self._mistakes_in_rows()
        if not self.is_draft:
            yield from self._missing_keys()
            yield from self._mistakes_in_constants()

    def _mistakes_in_rows(self) -> Iterator[str]:
        if self.rows is not None and self.format in ("csv", "jsonl"):
            yield f"rows doesn't apply to {self.format}, where each line is a row: leave it out"
        if self.rows and self.has_headings:
            try:
                _expression(self.rows)
            except ValueError as error:
                yield f"rows: {error}"
        if circle := self.match.keys() - dict(self.matches).keys():
            yield f"match.{min(circle)} needs a field that is made from its own groups"

    def _missing_keys(self) -> Iterator[str]:
        if not self.benchmark:
            yield 'benchmark is required: give a name, or a template such as "{kernel}"'
        if bool(self.implementation) == bool(self.entrant):
            yield "implementation or entrant is required, and only one: entrants compete on boards"
        if not self.value and not self.columns:
            yield 'value is required without columns: name its field, as in "{time}"'
        if self.value and self.columns:
            yield "value can't go with columns, whose cells are the values: leave one out"
        if self.date_format and not self.date:
            yield "date_format needs a date"

    def _mistakes_in_constants(self) -> Iterator[str]:
        def constant(template: str | None) -> str:
            return "" if template is None or names_in(template) else template

        if constant(self.value):
            yield f'value names no field: write "{{{self.value}}}"'
        if constant(self.better) not in ("", "lower", "higher"):
            yield 'better must be "lower" or "higher"'
        if not self.better and constant(self.unit) and cells.unit_named(constant(self.unit)).higher_wins is None:
            yield f'better is required, since the unit {self.unit} doesn\'t tell: give "lower" or "higher"'
        if constant(self.facts.code_url) and faults_in({"code_url": self.facts.code_url}):
            yield "facts.code_url must be an http:// or https:// address"
        for name, template in self.sizes.items():
            if self.entrant and not constant(template):
                yield f"sizes.{name} must be a constant, since entrants share a board: put its field in benchmark"
        key = "date"
        try:
            if constant(self.date):
                cells.date(constant(self.date), self.date_format)
            for name, template in self.sizes.items():
                if constant(template):
                    key = f"sizes.{name}"
                    cells.size(name, template)
        except ValueError as error:
            yield f"{key}: {str(error).removeprefix('its ')}"
