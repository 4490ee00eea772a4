"""Matching a question's words with names. Both are split into tokens, so punctuation and letter case don't count."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ingest.names import squashed
from ingest.questions.search import vocabulary
from ingest.questions.search.vocabulary import Entry

CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_TOKEN = re.compile(r"[^\W\d_]+|\d+")
_ENDING = re.compile(r"(?<=\w{4})(ings?|ed|e?s|e)$")
_INFLECTIONS = "(?:e?s?|e[dr]s?|ings?|(?:iz)?(?:at)?ion)"
_SHORT = 3
"""A word of up to this many letters matches only whole tokens."""
_GAP = " … "
"""Stands in a spelling where a name may have other tokens, as `llama … 8b` does for `llama-3.1-8b`."""


@lru_cache(8192)
def tokenised(name: str) -> str:
    """Split a name at punctuation, at CamelCase and between letters and digits. Each token has a space on each side."""
    return f" {' '.join(_TOKEN.findall(CAMEL_CASE.sub(' ', name).casefold()))} "


def _spread(tokens: Iterable[str]) -> str:
    """Build the pattern of some tokens in a row. A name may have spaces anywhere between their letters."""
    pattern = " ?".join(token if token.isdigit() else " ?".join(token) for token in tokens)
    return re.sub(r"(?<=\d) \?(?=\d)", " ", pattern)


def _part(spelling: str) -> str:
    *tokens, last = _TOKEN.findall(spelling.casefold()) or [""]
    if len(last) <= _SHORT or last.isdigit():
        return f" {_spread([*tokens, last])}(?= )"
    stem = _ENDING.sub("", last)
    inflected = f" {_spread([*tokens, stem])}{_INFLECTIONS}(?= )"
    if tokens:
        return f"(?:{inflected}| {_spread([*tokens, last])})"
    # A word may also start a token or end one, as `norm` ends `rmsnorm`. But `unfused` is not `fused`.
    return f"(?:{inflected}| {last}|(?<=\\w\\w)(?<!un)(?<!up)(?<!down){stem}{_INFLECTIONS}(?= ))"


@lru_cache(1024)
def pattern_of(spelling: str) -> re.Pattern[str]:
    """Return the pattern that finds a spelling in a `tokenised` name."""
    return re.compile(r"(?: \w+)*?".join(map(_part, spelling.split(_GAP))))


@lru_cache(1024)
def _letters_of(spelling: str) -> str:
    """Return letters that every name with this spelling has in a row. Most names are ruled out by them alone."""
    return _ENDING.sub("", squashed(spelling.partition(_GAP)[0]))


def has(name: str, spellings: Iterable[str]) -> bool:
    letters = squashed(name)
    return any(_letters_of(each) in letters and pattern_of(each).search(tokenised(name)) for each in spellings)


def without(tokens: str, spellings: Iterable[str]) -> str:
    """Take out of a `tokenised` name each token that has a part in one of these spellings."""
    for spelling in sorted(spellings, key=len, reverse=True):
        if _letters_of(spelling) in tokens.replace(" ", "") and (found := pattern_of(spelling).search(tokens)):
            tokens = tokens[: tokens.rindex(" ", 0, found.start() + 1)] + tokens[tokens.index(" ", found.end()) :]
    return tokens


@dataclass(frozen=True)
class Word:
    """Something to look for in names, with its synonyms."""

    kind: str
    """As in the vocabulary. A word that is not in it is a `word`."""
    spellings: tuple[str, ...]
    covers: tuple[str, ...] = ()

    @classmethod
    def of(cls, entry: Entry) -> "Word":
        """Make an entry's word. It covers every spelling of the words that the entry covers."""
        known = vocabulary.meanings()
        covered = (known[key].spellings if (key := squashed(text)) in known else [text] for text in entry.covers)
        return cls(entry.kind, entry.spellings, tuple(text for spellings in covered for text in spellings))

    @property
    def text(self) -> str:
        return self.spellings[0].replace(_GAP, " ")

    def followed_by(self, text: str, *, after_a_gap: bool = False) -> "Word":
        return Word(self.kind, tuple(f"{each}{_GAP if after_a_gap else ' '}{text}" for each in self.spellings))

    def broader(self) -> "Word | None":
        entry = vocabulary.meanings().get(squashed(self.text))
        return Word.of(wider) if entry and entry.kind == "word" and (wider := vocabulary.broader(entry)) else None


def _is_a_slip_for(typed: str, meant: str) -> bool:
    """Tell whether two words differ by one letter, or by two that changed places.

    Many short words are that close to another, so for those it counts only a doubled letter or a swap.
    """
    if typed[0] != meant[0] or abs(len(typed) - len(meant)) > 1 or len(typed) <= _SHORT:
        return False
    at = next((at for at, pair in enumerate(zip(typed, meant, strict=False)) if pair[0] != pair[1]), None)
    at = min(len(typed), len(meant)) if at is None else at
    ours, theirs = typed[at:], meant[at:]
    if ours == theirs[1::-1] + theirs[2:] or theirs == typed[at - 1] + ours:
        return True
    return len(typed) > 4 and (ours[1:] in (theirs, theirs[1:]) or ours == theirs[1:])


class Lexicon:
    """All the names that words are looked for in."""

    def __init__(self, names: Iterable[str]) -> None:
        self._letters = {name: squashed(name) for name in names}
        self._found: dict[str, set[str]] = {}

    def names_with(self, spellings: Iterable[str]) -> set[str]:
        return set().union(*map(self._names_with, spellings))

    def _names_with(self, spelling: str) -> set[str]:
        if spelling not in self._found:
            wanted = _letters_of(spelling)
            likely = (name for name, letters in self._letters.items() if wanted in letters)
            self._found[spelling] = {name for name in likely if pattern_of(spelling).search(tokenised(name))}
        return self._found[spelling]

    def has(self, text: str) -> bool:
        return bool(self._names_with(text))

    def has_token(self, text: str) -> bool:
        return any(f" {text} " in tokenised(name) for name in self._names_with(text))

    def has_name(self, text: str) -> bool:
        return squashed(text) in self._letters.values()

    @cached_property
    def _tokens(self) -> Counter[str]:
        return Counter(token for name in self._letters for token in tokenised(name).split())

    def correction(self, typed: str) -> str | None:
        """Return the commonest token, or else the word of the vocabulary, that is one slip away from a word."""
        spelled = (key for key, entry in vocabulary.meanings().items() if entry.kind != "nothing")
        known = (*(token for token, _ in self._tokens.most_common()), *spelled)
        return next((meant for meant in known if len(meant) > _SHORT and _is_a_slip_for(typed, meant)), None)
