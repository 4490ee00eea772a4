"""Understanding what was typed after `ingest find`: words, a GPU, a dtype and sizes."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NotRequired, TypedDict

from ingest.errors import UsageError
from ingest.names import as_meant, squashed
from ingest.render import words
from manifests.facts import dtype_name
from manifests.gpus import Card, fits, recognise

MOST_TERMS = 50

_SIZE = r"[0-9]{1,18}"
_DTYPE = re.compile(r"(bf16|tf32|(mx|nv)?fp(4|6|8|16|32|64)|u?int(4|8|16|32|64)|bool|float[48](?=_))(_e\dm\d\w*)?")
_MAKERS = ("nvidia", "amd", "intel", "geforce", "instinct")
_LEADING_MAKERS = re.compile(rf"(?i)^(({'|'.join(_MAKERS)})(\(R\))?[ _-])+")


class Understood(TypedDict):
    """How `find` took its terms."""

    words: list[str]
    gpu: str | None
    dtype: str | None
    axes: dict[str, int]
    shape: list[int] | None
    gpu_count: NotRequired[int]
    """It is present only if a number of GPUs was asked for."""


def has_dtype(asked: str, dtypes: Iterable[str]) -> bool:
    """Tell whether any of `dtypes` is the one asked for, or a kind of it: `fp8_e4m3` is `fp8`, and `nvfp4` is `fp4`."""
    kind = re.compile(rf"(mx|nv)?{re.escape(asked.replace('float', 'fp'))}($|_|(?<=m\d)fn)")
    return any(kind.match(each.replace("float", "fp")) for each in dtypes)


def axis_named(asked: str, axes: Iterable[str]) -> str | None:
    """Return the axis that a name means. `hidden` also finds `hidden_size`, and the other way round."""
    lowered = {name.lower(): name for name in axes}
    return lowered.get(asked) or lowered.get(f"{asked}_size") or lowered.get(asked.removesuffix("_size"))


class _Parser:
    def __init__(self, gpus: Sequence[tuple[str, Card]], is_word: Callable[[str], bool]) -> None:
        self.gpus, self.is_word = gpus, is_word
        self.understood: Understood = {"words": [], "gpu": None, "dtype": None, "axes": {}, "shape": None}

    def set(self, name: str, value: object, what: str) -> None:
        """Set one part of the question, which can have only one value."""
        parts: dict[str, object] = self.understood  # type: ignore[assignment]
        if parts.get(name) not in (None, value):
            raise UsageError(f"find takes one {what}, and was given {parts[name]} and {value}: ask for each by itself")
        parts[name] = value

    def set_gpu(self, name: str) -> None:
        """Take a GPU's name, which may have a count before or after it: `8xB200` or `B200x8`."""
        if counted := re.fullmatch(r"([1-9][0-9]{0,5})x(.+)", name, re.IGNORECASE):
            self.set("gpu_count", int(counted[1]), "number of GPUs")
            name = counted[2]
        card = recognise(name)
        is_own_spelling = any(name.lower() == label.lower() and not fits(name, its) for label, its in self.gpus)
        if card and not is_own_spelling:
            name = words.joined(card.model, card.variant, by=" ")
            if card.number:
                self.set("gpu_count", card.number, "number of GPUs")
        self.set("gpu", name, "GPU")

    def _gpu_named(self, name: str, *, may_be_new: bool) -> str | None:
        """Return the GPU that some terms name together, if they do. With `may_be_new`, the store need not have it."""
        lowered, bare = name.lower(), _LEADING_MAKERS.sub("", name)
        card = None if any(maker in bare.lower() for maker in _MAKERS) else recognise(bare)
        if lowered in _MAKERS:
            return None
        if card and " + " in card.model and "+" not in name:  # two GPUs among other terms
            card = None
        spelling = card and words.joined(card.model, card.variant, by=" ")
        if any(lowered == label.lower() or (spelling and fits(spelling, its)) for label, its in self.gpus):
            return name
        if " " not in name and not may_be_new:
            return None
        for _, its in self.gpus:  # a model's number alone, or its plural
            if lowered in (its.model.lower().rpartition(" ")[2], f"{its.model.lower()}s"):
                return its.model
        return name if card and not card.variant else None

    def _gpu_in(self, terms: Sequence[str]) -> str | None:
        text = " ".join(terms)
        counted = re.match(r"(?i)([1-9][0-9]{0,5}x) ?", text)
        name = text[counted.end() :] if counted else text
        gpu = self._gpu_named(name, may_be_new=False)
        # `h128` looks like a GPU, but is part of a benchmark's name.
        if (
            not gpu
            and (new := self._gpu_named(name, may_be_new=True))
            and (counted or not self.is_word(squashed(text)))
        ):
            gpu = new
        return gpu and f"{counted[1] if counted else ''}{gpu}"

    def _take_axis(self, term: str) -> None:
        name, _, size = term.lower().partition("=")
        if re.fullmatch(r"[0-9]{1,3}([,_][0-9]{3})+", size):
            size = re.sub("[,_]", "", size)
        if not name or not re.fullmatch(_SIZE, size):
            raise UsageError(f"{term!r} is not a size: write an axis and a whole number, such as hidden=4096")
        name = name.replace("-", "_")
        if name in ("gpus", "gpu_count"):
            if not int(size):
                raise UsageError(f"{term!r} asks for no GPU: give a number from 1")
            self.set("gpu_count", int(size), "number of GPUs")
        elif self.understood["axes"].setdefault(name, int(size)) != int(size):
            raise UsageError(f"find takes one size for {name}: ask for each by itself")

    def take(self, terms: Sequence[str]) -> int:
        """Take the first term, or as many as name one GPU together, and return how many that was."""
        term = terms[0]
        if "=" in term:
            self._take_axis(term)
        elif re.fullmatch(rf"(?i){_SIZE}(x{_SIZE})+|\[{_SIZE}(,{_SIZE})*\]|\({_SIZE}(,{_SIZE})+\)", term):
            self.set("shape", [int(size) for size in re.findall(_SIZE, term)], "shape")
        elif _DTYPE.fullmatch(dtype_name(term)):
            self.set("dtype", dtype_name(term), "dtype")
        else:
            for length in range(min(len(terms), 10), 0, -1):
                if gpu := self._gpu_in(terms[:length]):
                    self.set_gpu(gpu)
                    return length
            if (word := squashed(term)) and word not in self.understood["words"]:
                self.understood["words"].append(word)
            elif not word:
                raise UsageError(f"{term!r} has no letter or digit to look for: leave it out")
        return 1


def _split(terms: Iterable[str]) -> list[str]:
    """Split the terms afresh, so that quotes and stray spaces make no difference: `8 x B200`, `[2048, 4096]`."""
    text = re.sub(r"\s*=\s*", "=", " ".join(" ".join(terms).split()))
    text = re.sub(r"(?<=[0-9]) ?[×*] ?|(?<=[0-9]) x ", "x", text)
    text = re.sub(r"[\[(][0-9, ]+[\])]", lambda shape: shape[0].replace(" ", ""), text)
    return [term for each in text.split() if (term := each.rstrip(","))]


def understand(
    terms: Iterable[str],
    gpu: str | None,
    dtype: str | None,
    gpus: Sequence[tuple[str, Card]],
    is_word: Callable[[str], bool],
) -> Understood:
    """Parse terms and flags. `gpus` are the store's cards, and `is_word` tells whether a benchmark has a word."""
    parser, waiting = _Parser(gpus, is_word), _split(terms)
    if len(waiting) > MOST_TERMS:
        raise UsageError(f"find takes at most {MOST_TERMS} terms")
    if gpu := as_meant(gpu or ""):
        parser.set_gpu(gpu)
    if dtype := as_meant(dtype or ""):
        parser.set("dtype", dtype_name(dtype), "dtype")
    while waiting:
        del waiting[: parser.take(waiting)]
    return parser.understood


def gpu_spellings(gpus: Sequence[tuple[str, Card]]) -> dict[str, str]:
    """Map the usual ways to type the store's GPUs, squashed, to what `understand` takes them for."""
    spellings = {card.model: card.model for _, card in gpus}
    for label, card in gpus:
        variants = (f"{card.model} {part}" for part in (card.variant, *(card.variant or "").split("-")) if part)
        with_makers = (f"{maker} {card.model}" for maker in _MAKERS)
        for text in (label, card.model.rpartition(" ")[2], f"{card.model}s", *variants, *with_makers):
            with suppress(UsageError):
                asked = understand([text], None, None, gpus, lambda word: False)
                if asked["gpu"] and not asked["words"]:
                    spellings.setdefault(text, asked["gpu"])
    return {squashed(text): gpu for text, gpu in reversed(spellings.items())}


def dtype_spellings(dtypes: Sequence[str]) -> dict[str, str]:
    """Map the usual ways to type some dtypes to their names."""
    usual = ("fp4", "fp8", "bfloat16", "float16", "float32", "float64", "half", "double", "float8_e4m3fn")
    return {text: dtype_name(text) for text in (*dtypes, *usual) if has_dtype(dtype_name(text), dtypes)}


def gpu_in_words(understood: Understood) -> str:
    count, gpu = understood.get("gpu_count"), understood["gpu"]
    return words.joined(count and f"{count} ×", gpu or (count and "any GPU"), by=" ")


def sizes_in_words(understood: Understood) -> str:
    shape = understood["shape"]
    return words.joined(shape and words.shape(shape), words.axes(understood["axes"]), by=" ")
