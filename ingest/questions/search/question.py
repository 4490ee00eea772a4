"""A question to `find`, as it was understood: a list of terms, each of which a result fits or doesn't."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, NotRequired, TypedDict, TypeVar

from ingest.questions.search.words import Word
from ingest.render import words as wording
from ingest.render.words import joined


class Size(NamedTuple):
    """A size on a named axis or, with no name, on any. It has a range if it was rounded, as `128k` is."""

    axis: str | None
    value: int
    least: int

    @property
    def text(self) -> str:
        number = str(self.value) if self.least == self.value else f"{self.value // 1024}k"
        return f"{self.axis}={number}" if self.axis else number

    def fits(self, size: int) -> bool:
        return self.least <= size <= self.value


class Shape(NamedTuple):
    sizes: tuple[int, ...]

    @property
    def text(self) -> str:
        return "x".join(map(str, self.sizes))


class Filter(NamedTuple):
    """A fact that a result must have. It fits if it has any of the values."""

    kind: str
    """`gpu`, `family`, `gpu_count`, `dtype`, `mode`, `metric`, `language`, `licence`, `source` or `code`."""
    values: tuple[str, ...]

    @property
    def text(self) -> str:
        return f"gpus={self.values[0]}" if self.kind == "gpu_count" else " or ".join(self.values)


Term = Word | Size | Shape | Filter
Kind = TypeVar("Kind", Word, Size, Shape, Filter)


class Understood(TypedDict):
    """How `find` took a question."""

    words: list[str]
    gpu: str | None
    dtype: str | None
    axes: dict[str, int]
    shape: list[int] | None
    gpu_count: NotRequired[int]
    """It is present only if a number of GPUs was asked for."""
    sizes: list[int]
    """Sizes that may be on any axis."""
    filters: dict[str, list[str]]
    """Every fact that was asked for, such as `gpu`, `family`, `dtype`, `mode`, `metric`, `language` or `licence`."""
    corrected: dict[str, str]
    """Each misspelt word, with what it was taken for."""
    of_a_model: bool
    """True if the question asks for a model's operations, and names none."""


@dataclass(frozen=True)
class Question:
    terms: tuple[Term, ...]
    about: str | None = None
    """`kernels` or `serving`, if it says which kind of result should come first."""
    corrected: tuple[tuple[str, str], ...] = ()

    def of_type(self, kind: type[Kind]) -> list[Kind]:
        return [term for term in self.terms if isinstance(term, kind)]

    @property
    def words(self) -> list[Word]:
        return self.of_type(Word)

    @property
    def names_only_a_model(self) -> bool:
        return bool(self.words) and all(w.kind == "model" for w in self.words)

    @property
    def is_for_a_models_kernels(self) -> bool:
        return self.names_only_a_model and self.about == "kernels"

    @property
    def text(self) -> str:
        """Return the question as it could be typed."""
        return joined(*(term.text for term in self.terms), self.names_only_a_model and self.about, by=" ")

    def values_of(self, kind: str) -> list[str]:
        return [value for each in self.of_type(Filter) if each.kind == kind for value in each.values]

    def changed(self, changes: Mapping[Term, Term | None]) -> "Question":
        """Replace some terms with others, or leave them out."""
        terms = (changes.get(term, term) for term in self.terms)
        return replace(self, terms=tuple(dict.fromkeys(term for term in terms if term is not None)))

    def as_json(self) -> Understood:
        sizes, filters = self.of_type(Size), {each.kind: self.values_of(each.kind) for each in self.of_type(Filter)}
        understood: Understood = {
            "words": [word.text for word in self.words],
            "gpu": next(iter(self.values_of("gpu")), None),
            "dtype": next(iter(self.values_of("dtype")), None),
            "axes": {size.axis: size.value for size in sizes if size.axis},
            "shape": next((list(shape.sizes) for shape in self.of_type(Shape)), None),
            "sizes": [size.value for size in sizes if not size.axis],
            "filters": filters,
            "corrected": dict(self.corrected),
            "of_a_model": self.is_for_a_models_kernels,
        }
        if counts := self.values_of("gpu_count"):
            understood["gpu_count"] = int(counts[0])
        return understood


_PHRASES = {
    "mode": "{} mode",
    "metric": "by {}",
    "language": "in {}",
    "licence": "with a licence that is {}",
    "source": "from {}",
    "code": "with code",
}


def gpu_in_words(asked: Understood) -> str:
    count, filters = asked.get("gpu_count"), asked["filters"]
    gpu = " or ".join(filters.get("gpu") or filters.get("family", ()))
    return joined(count and f"{count} ×", gpu or (count and "any GPU"), by=" ")


def sizes_in_words(asked: Understood) -> str:
    shape, loose = asked["shape"], " and ".join(map(str, asked["sizes"]))
    return joined(shape and wording.shape(shape), wording.axes(asked["axes"]), loose and f"size {loose}", by=" ")


def in_words(asked: Understood) -> str:
    """Say what a question asks for, to follow "Best results"."""
    filters = asked["filters"]
    return joined(
        asked["words"] and f"for {' + '.join(f'“{word}”' for word in asked['words'])}",
        gpu_in_words(asked) and f"on {gpu_in_words(asked)}",
        asked["dtype"] and f"in {' and '.join(filters['dtype'])}",
        sizes_in_words(asked) and f"at {sizes_in_words(asked)}",
        *(
            phrase.format(" or ".join(filters[kind]).replace("_", " "))
            for kind, phrase in _PHRASES.items()
            if kind in filters
        ),
        by=", ",
    )
