"""Reading a question into terms. This is pure: what it needs of the store is given as `Known`.

The question is cut into pieces at spaces. Each piece, or run of pieces, becomes an item by the first rule that fits.
Numbers are settled last, since what one means depends on its neighbours.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from ingest.errors import UsageError
from ingest.names import as_meant, squashed
from ingest.questions.search import vocabulary
from ingest.questions.search.gpu_terms import Gpus, NamedGpu, gpu_as_flagged, gpu_named
from ingest.questions.search.question import Filter, Question, Shape, Size, Term
from ingest.questions.search.vocabulary import Entry
from ingest.questions.search.words import CAMEL_CASE, Lexicon, Word, tokenised
from manifests.facts import dtype_name

MOST_TERMS = 50
MOST_LETTERS = 2000

_NUMBER = r"[0-9]{1,18}"
_SIZE = re.compile(rf"(?i)(?P<number>{_NUMBER})(?P<thousands>k)?")
_SHAPE = re.compile(rf"(?i){_NUMBER}k?(x{_NUMBER}k?)+|\[{_NUMBER}\]")
_DTYPE = re.compile(r"(bf16|tf32|(mx|nv)?fp(4|6|8|16|32|64)|u?int(4|8|16|32|64)|bool|float[48](?=_))(_e\dm\d\w*)?")
_VERSION = re.compile(r"(?i)[a-z]?[0-9]{1,2}(\.[0-9]+)*")
_PARAMETERS = re.compile(r"(?i)([0-9]+x)?[0-9.]+b")
_PUNCTUATION = re.compile(r"(?:(?!(?<=[0-9])\.[0-9])[\W_])+")
_LETTERS_OR_NUMBER = re.compile(r"(?i)[123]d$|[0-9]+k$|[0-9.]+b$|[0-9.]+|[^0-9.]+")
_LONGEST_NAME = 10
"""The most pieces that a GPU's name or a phrase can have."""
_MOST_UNCOUNTED_GPUS = 8
"""A larger number before one GPU's name is a size, as in `rmsnorm 4096 H100`."""
_FACTS = ("family", "dtype", "mode", "metric", "language", "licence")
_WORDS = ("word", "modifier", "aside", "model", "implementation")


class Known(NamedTuple):
    """What a store has, as far as that decides how a question is read."""

    lexicon: Lexicon
    gpus: Gpus
    sources: Sequence[str]


@dataclass
class _Item:
    kind: str
    """One of the vocabulary's kinds, or `size`, `shape`, `gpu`, `source` or `comma`."""
    term: Term | None = None
    axis: Entry | None = None
    """The axis that it names if a size stands beside it."""
    gpu: NamedGpu | None = None
    """The GPU that it names. A size such as `4090` may have one too."""


def _one_by_one(sizes: re.Match[str]) -> str:
    """Turn `(M, N)=64x128` into `M=64 N=128`, if there are as many names as numbers."""
    names, numbers = (re.split("(?i), ?|x", each) for each in sizes.groups())
    return " ".join(map("=".join, zip(names, numbers, strict=True))) if len(names) == len(numbers) else sizes[0]


def _pieces(text: str) -> list[str]:
    """Cut a question at spaces, keeping together what belongs together: `8 x B200`, `n = 4,096`, `[2048, 4096]`."""
    text = re.sub(r" ?= ?", "=", " ".join(text.split()))
    text = re.sub(r"[\[(] ?([0-9]+(?: ?, ?[0-9]+)+) ?[\])]", lambda shape: re.sub(" ?, ?", "x", shape[1]), text)
    text = re.sub(r"(?i)\(?\b([a-z](?:(?:, ?|x)[a-z])+)\)?=([0-9]+(?:(?:, ?|x)[0-9]+)+)", _one_by_one, text)
    text = re.sub(r"(?<![0-9,])[0-9]{1,3}(,[0-9]{3})+(?![0-9])", lambda number: number[0].replace(",", ""), text)
    text = re.sub(r"(?i)(?<=[0-9]) ?[×*] ?|(?<=[0-9]) (x |by (?=[0-9])|x(?=[0-9]))", "x", text)
    pieces = (piece.strip("\"'`“”‘’.:") for piece in re.findall(r"[,;]|[^ ,;?!]+", text))
    return [piece if re.search(r"\w\(", piece) else piece.strip("()") for piece in pieces if piece]


def _size(axis: str | None, text: str) -> Size | None:
    """Read a whole number. `128k` stands for anything that is called so, from 127,500 to 131,072."""
    if not (found := _SIZE.fullmatch(re.sub(r"_(?=[0-9]{3})", "", text))):
        return None
    number = int(found["number"])
    return Size(axis, number * 1024, number * 1000 - 500) if found["thousands"] else Size(axis, number, number)


def _item_of(entry: Entry) -> _Item:
    if entry.kind in _WORDS:
        return _Item(entry.kind, Word.of(entry))
    if entry.kind in _FACTS:
        values = entry.covers if entry.kind == "licence" and entry.covers else (entry.meaning,)
        return _Item(entry.kind, Filter(entry.kind, values))
    if entry.kind == "number":
        return _Item("number", Filter("gpu_count", (entry.meaning,)))
    return _Item(entry.kind, Filter("code", (entry.meaning,)) if entry.kind == "code" else None)


class _Reader:
    """Turns pieces into items. Each rule takes what it can from the start of `waiting`, and tells whether it did."""

    def __init__(self, pieces: list[str], known: Known) -> None:
        self.waiting, self.known, self.lexicon = pieces, known, known.lexicon
        self.items: list[_Item] = []
        self.corrected: dict[str, str] = {}

    def read(self) -> list[_Item]:
        rules = (
            *(self._notation, self._rest_of_a_name, self._gpu, self._number, self._source, self._two_halves),
            *(self._phrase, self._dtype, self._word_in_store, self._parts, self._misspelt, self._word),
        )
        while self.waiting:
            next(rule for rule in rules if rule(self.waiting[0]))
        return self.items

    def _take(self, pieces: int, *items: _Item) -> bool:
        del self.waiting[:pieces]
        self.items += items
        return True

    def _read_as(self, *pieces: str, taken: int = 1) -> bool:
        self.waiting[:taken] = filter(None, pieces)
        return True

    def _runs(self) -> Iterator[tuple[int, str]]:
        """Yield the length and the text of each run of pieces that starts here, the longest first."""
        ahead = self.waiting[:_LONGEST_NAME]
        end = next((at for at, piece in enumerate(ahead) if piece in ",;"), len(ahead))
        return ((length, " ".join(ahead[:length])) for length in range(end, 0, -1))

    def _notation(self, piece: str) -> bool:
        if piece in ",;":
            return self._take(1, _Item("comma"))
        if _SHAPE.fullmatch(piece):
            sizes = (_size(None, each[0]) for each in _SIZE.finditer(piece))
            return self._take(1, _Item("shape", Shape(tuple(size.value for size in sizes if size))))
        for length, text in self._runs():
            name, equals, _ = text.partition("=")
            if equals and (
                length == 1 or (name.count(" ") == length - 1 and squashed(name) in vocabulary.of_kind("axis"))
            ):
                return self._named_value(length, text)
        return not squashed(piece) and self._take(1)

    def _named_value(self, length: int, text: str) -> bool:
        """Read `hidden=4096`, `m=n=k=1024` or `dtype=bf16`."""
        *names, value = text.split("=")
        if value[:1].isalpha() or _SHAPE.fullmatch(value):
            return self._read_as(*names, value, taken=length)
        sizes = [size for name in names if name and (size := _size(re.sub("[ -]", "_", name.lower()), value))]
        if len(sizes) < len(names):
            raise UsageError(f"{text!r} is not a size: write an axis and a whole number, such as hidden=4096")
        if sizes[0].axis not in ("gpus", "gpu_count"):
            return self._take(length, *(_Item("shape", size) for size in sizes))
        if not sizes[0].value:
            raise UsageError(f"{text!r} asks for no GPU: give a number from 1")
        return self._take(length, _Item("shape", Filter("gpu_count", (str(sizes[0].value),))))

    def _rest_of_a_name(self, piece: str) -> bool:
        """Add a version or a number of parameters to the word before it: `llama 3.1 8b`, `resnet 18`."""
        last = self.items[-1] if self.items else None
        if not (last and isinstance(word := last.term, Word)) or last.axis:
            return False
        if word.kind == "model" and _PARAMETERS.fullmatch(piece):
            last.term = word.followed_by(piece.lower(), after_a_gap=True)
        elif _VERSION.fullmatch(piece) or piece.isdigit():
            longer = word.followed_by(piece.lower())
            is_a_version = word.kind == "model" and word.text.isalpha() and _VERSION.fullmatch(piece)
            if not (self.lexicon.names_with(longer.spellings) or (is_a_version and not self._is_known_gpu(piece))):
                return False
            last.term = longer
        else:
            return False
        return self._take(1)

    def _is_known_gpu(self, text: str) -> bool:
        return bool((gpu := gpu_named(text, self.known.gpus)) and gpu.is_in_store)

    def _gpu(self, piece: str) -> bool:
        for length, text in self._runs():
            gpu = None if text.isdigit() else gpu_named(text, self.known.gpus)
            # `h128` looks like a GPU, but is part of a benchmark's name.
            if gpu and (gpu.is_in_store or gpu.number or length > 1 or not self.lexicon.has(text)):
                return self._take(length, _Item("gpu", gpu=gpu))
        return False

    def _number(self, piece: str) -> bool:
        size = None if re.match("0[0-9]", piece) else _size(None, piece)  # `082` is the start of a name
        return size is not None and self._take(1, _Item("size", size, gpu=gpu_named(piece, self.known.gpus)))

    def _source(self, piece: str) -> bool:
        """Read the start of a source's name, unless it is a single word that names have too."""
        for length, text in self._runs():
            start = re.compile(" ?".join(squashed(text)) + " ")
            named = tuple(name for name in self.known.sources if start.match(tokenised(name), 1))
            is_other = squashed(text) in vocabulary.meanings() or (length == 1 and self.lexicon.has(text))
            if named and len(text) > 2 and not is_other:
                return self._take(length, _Item("source", Filter("source", named)))
        return False

    def _phrase(self, piece: str) -> bool:
        meanings, axes, fillers = vocabulary.meanings(), vocabulary.of_kind("axis"), vocabulary.of_kind("filler")
        for length, text in self._runs():
            key = squashed(text)
            entry, axis = meanings.get(key) or meanings.get(key.removesuffix("s") * (len(key) > 4)), axes.get(key)
            if length == 1 and key in fillers:
                return self._take(1, _Item("filler"))
            if entry and entry.kind not in (*_WORDS, *_FACTS) and self.lexicon.has_name(text):
                return False  # a benchmark or an implementation is called just that
            if entry or axis:
                item = _item_of(entry) if entry else _Item("nothing")
                item.axis = axis
                return self._take(length, item)
        return False

    def _dtype(self, piece: str) -> bool:
        name = dtype_name(piece)
        return bool(_DTYPE.fullmatch(name)) and self._take(1, _Item("dtype", Filter("dtype", (name,))))

    def _two_halves(self, piece: str) -> bool:
        """Join two pieces that names have as one token, such as `sparse max`."""
        pair = " ".join(self.waiting[:2]).casefold()
        is_one = re.fullmatch(r"[a-z]{2,} [a-z]{2,}", pair) and self.lexicon.has_token(squashed(pair))
        return bool(is_one) and self._read_as(squashed(pair), taken=2)

    def _word_in_store(self, piece: str) -> bool:
        parts = _LETTERS_OR_NUMBER.findall(_PUNCTUATION.split(piece)[0]) or [""]
        first = vocabulary.meanings().get(squashed(parts[0]))
        # A model's version and a number of dimensions are words of their own, so `conv2d` finds `2D convolution`.
        if (first and first.kind == "model") or re.fullmatch(r"(?i)[a-z]+[123]d", piece):
            return False
        return self.lexicon.has(piece) and self._word(piece)

    def _parts(self, piece: str) -> bool:
        """Split a piece at punctuation, or after a known word that digits follow, or else at CamelCase."""
        if (parts := _PUNCTUATION.split(piece)) != [piece]:
            return self._read_as(*parts)
        first, *rest = _LETTERS_OR_NUMBER.findall(piece)
        key = squashed(first)
        is_known = len(piece) > 2 and (key in vocabulary.meanings() or key in vocabulary.of_kind("axis"))
        if rest and (is_known or (len(key) > 3 and self.lexicon.has(key))):
            return self._read_as(first, *rest)
        # `FastMatmul` may be a name that nothing has, so no part of it is passed over.
        entries = [vocabulary.meanings().get(squashed(part)) for part in CAMEL_CASE.split(piece)]
        is_safe = len(entries) > 1 and not any(entry and entry.kind == "nothing" for entry in entries)
        return is_safe and self._read_as(*CAMEL_CASE.split(piece))

    def _misspelt(self, piece: str) -> bool:
        typed = piece.casefold()
        if not typed.isalpha() or typed in self.corrected.values() or not (meant := self.lexicon.correction(typed)):
            return False
        self.corrected[typed] = meant
        return self._read_as(meant)

    def _word(self, piece: str) -> bool:
        return self._take(1, _Item("word", Word("word", (piece.casefold(),))))


def _name_the_sizes(items: list[_Item]) -> None:
    """Give each size the axis beside it. In `32 heads 8 kv heads` the numbers come first, and otherwise the axes."""
    runs: list[list[_Item]] = [[]]
    for item in items:
        if item.kind != "filler":
            alternates = runs[-1] and (item.kind == "size") != (runs[-1][-1].kind == "size")
            is_part = item.kind == "size" or item.axis
            if not (is_part and alternates):
                runs.append([])
            runs[-1] += [item] if is_part else []
    for run in filter(None, runs):
        if run[0].kind == "size":
            run = run[::-1] if run[-1].axis else run[1:]
        for name, number in zip(run[::2], run[1::2], strict=False):
            if name.axis and isinstance(number.term, Size):
                number.term, number.kind = number.term._replace(axis=name.axis.meaning), "shape"
                name.term = None


def _count_before(item: _Item, before: _Item) -> int | None:
    """Return the number of GPUs that the item before a GPU gives, if it gives one."""
    if before.kind == "number" and isinstance(before.term, Filter):
        return int(before.term.values[0])
    if before.kind == "size" and isinstance(before.term, Size) and before.term.value:
        is_plural = item.kind == "gpus" or (item.gpu and item.gpu.is_plural and before.term.value < 128)
        return before.term.value if is_plural or before.term.value <= _MOST_UNCOUNTED_GPUS else None
    return None


def _gpu_terms(gpu: NamedGpu | None, number: int | None = None) -> Iterator[Filter]:
    if gpu:
        yield Filter("gpu", (gpu.name,))
    if number := number or (gpu.number if gpu else None):
        yield Filter("gpu_count", (str(number),))


def _terms(items: list[_Item], *, has_gpu: bool) -> Iterator[Term]:
    kinds = {item.kind for item in items}
    for before, item, after in zip([_Item("comma"), *items], items, [*items[1:], _Item("comma")], strict=False):
        if item.kind in ("gpu", "gpus"):
            yield from _gpu_terms(item.gpu, _count_before(item, before))
        elif item.kind == "number" or (after.kind in ("gpu", "gpus") and _count_before(after, item)):
            continue
        # `4090` is always a card, but a round number such as `6000` is a size if another GPU is named.
        elif item.kind == "size" and item.gpu and not (item.gpu.name.endswith("00") and (has_gpu or "gpu" in kinds)):
            yield from _gpu_terms(item.gpu)
        # In "faster than torch", torch is what to beat, and not what to look for.
        elif item.term is not None and not (item.kind == "implementation" and "versus" in kinds):
            yield item.term


def _merged(terms: Iterable[Term]) -> Iterator[Term]:
    """Join the filters of one kind, as in `H100 or B200`. Each dtype stays apart, since inputs can have several."""
    distinct = list(dict.fromkeys(terms))
    filters = [term for term in distinct if isinstance(term, Filter)]
    for term in distinct:
        if isinstance(term, Filter) and term.kind != "dtype":
            term = Filter(term.kind, tuple(dict.fromkeys(v for f in filters if f.kind == term.kind for v in f.values)))
        yield term


def _check(question: Question, flagged: Sequence[Filter]) -> None:
    """Refuse a question that contradicts itself, or one of the flags."""
    for flag in flagged:
        if len(values := question.values_of(flag.kind)) > 1:
            raise UsageError(f"--{flag.kind.removesuffix('_count')} contradicts the question: {' and '.join(values)}")
    axes = sorted(size.axis for size in question.of_type(Size) if size.axis)
    repeated = [f"size for {axis}" for axis, same in groupby(axes) if len(list(same)) > 1]
    repeated += ["shape"] * (len(question.of_type(Shape)) > 1)
    repeated += ["number of GPUs"] * (len(question.values_of("gpu_count")) > 1)
    if repeated:
        raise UsageError(f"find takes one {repeated[0]}: ask for each by itself")


def understand(typed: Iterable[str], gpu: str | None, dtype: str | None, known: Known) -> Question:
    """Read a question, with the values of `--gpu` and `--dtype`."""
    text = " ".join(typed)
    if len(text) > MOST_LETTERS or len(text.split()) > MOST_TERMS:
        raise UsageError(f"find takes at most {MOST_TERMS} words, and {MOST_LETTERS:,} characters")
    flagged = list(_gpu_terms(gpu_as_flagged(gpu, known.gpus))) if (gpu := as_meant(gpu or "")) else []
    if dtype := as_meant(dtype or ""):
        flagged.append(Filter("dtype", (dtype_name(dtype),)))
    reader = _Reader(_pieces(text), known)
    items = reader.read()
    _name_the_sizes(items)
    terms = _merged([*flagged, *_terms(items, has_gpu=bool(gpu))])
    about = next((kind for kind in ("kernels", "serving") if any(item.kind == kind for item in items)), None)
    question = Question(tuple(dict.fromkeys(terms)), about, tuple(reader.corrected.items()))
    _check(question, flagged)
    return question
