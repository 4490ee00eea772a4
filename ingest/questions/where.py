"""Choosing a GPU and a stack."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from ingest.errors import NotFound, UsageError, suggestion
from ingest.questions.answers import Place
from ingest.questions.view import View
from manifests.gpus import Card, fits, same_card
from store import facts


@lru_cache
def version_order(stack: str) -> tuple[int, ...]:
    """Return a sort key under which v1.10 follows v1.9, and a stack with no number comes first."""
    return tuple(int(number[:18]) for number in re.findall(r"[0-9]+", stack))


def _is_stack(asked: str | None, name: str) -> bool:
    """Check whether what a user typed is a stack's name: `1.1` is `v1.1`."""
    lowered = name.lower()
    return asked is None or asked.lower() in (lowered, lowered.removeprefix("v"), lowered.partition(" ")[2])


@lru_cache(1024)
def _spells(asked: str, name: str) -> bool:
    """Check whether what a user typed names this very card, with or without its maker: `b200` is `NVIDIA B200`."""
    return asked.lower() in (name.lower(), name.lower().partition(" ")[2]) or same_card(asked, name)


@dataclass(frozen=True)
class Where:
    """What `--gpu` and `--stack` ask for."""

    gpu: str | None = None
    stack: str | None = None
    cards: frozenset[str] = frozenset()
    """The sources' own names of the cards that are of the model asked for."""

    @classmethod
    def asked(cls, view: View, gpu: str | None, stack: str | None = None) -> "Where":
        """Look up the cards that `--gpu` fits. Their facts are needed, as a name such as `NVIDIA` says no model."""
        if gpu is None:
            return cls(None, stack)
        cards = (name for name, card in view.cached(known_gpus)() if fits(gpu, card))
        return cls(gpu, stack, frozenset(cards))

    def with_defaults(self, places: Collection[tuple[str, str]], subject: str, *, every_card: bool = False) -> "Where":
        """Resolve both to their full names among `places`. The defaults are the only GPU and the newest stack.

        A card that is spelled as it was asked for is taken alone, unless `every_card` is set. If several cards are
        left, the result has them in `cards`, and no `gpu`.
        """
        known = {gpu for gpu, _ in places}
        cards = {name for name in known if self.admits_gpu(name)}
        if self.gpu is not None:
            if not cards:
                raise _not_among(self.gpu, known, "GPU", subject)
            if not (every_card and self.cards):
                spelled = {name for name in cards if _spells(self.gpu, name)}
                cards = {name for name in cards if name.lower() == self.gpu.lower()} or spelled or cards
        stacks = sorted({stack for gpu, stack in places if gpu in cards})
        fitting = [stack for stack in stacks if _is_stack(self.stack, stack)]
        if self.stack is not None and not fitting:
            raise _not_among(self.stack, set(stacks), "stack", subject)
        stack = max(stacks, key=version_order, default=None) if self.stack is None else fitting[0]
        if len(cards) == 1:
            return Where(min(cards), stack)
        return Where(None, stack, frozenset(cards if self.gpu is not None else self.cards))

    def with_one_gpu(self, gpus: set[str], subject: str) -> "Where":
        """Choose the only GPU that has boards, and ask for --gpu if there are several."""
        if len(gpus) > 1:
            raise UsageError(f"{subject} has boards for {', '.join(sorted(gpus))}: choose with --gpu")
        return Where(min(gpus, default=None), self.stack)

    def admits_gpu(self, gpu: str) -> bool:
        if self.gpu is None:
            return self.has_gpu(gpu)
        return gpu in self.cards or _spells(self.gpu, gpu)

    def admits(self, gpu: str, stack: str) -> bool:
        """Check a GPU and stack against the flags. Short spellings match, and an absent flag matches anything."""
        return self.admits_gpu(gpu) and _is_stack(self.stack, stack)

    def has_gpu(self, gpu: str) -> bool:
        return gpu in self.cards if self.gpu is None and self.cards else self.gpu in (None, gpu)

    def has(self, gpu: str, stack: str) -> bool:
        """Check a GPU and stack for an exact match. Call it on the result of `with_defaults`, which has full names."""
        return self.has_gpu(gpu) and self.stack in (None, stack)

    def as_json(self) -> Place:
        return {"gpu": self.gpu or None, "stack": self.stack or None}


ANYWHERE = Where()


def known_gpus(view: View) -> list[tuple[str, Card]]:
    return facts.gpus(view.store)


def _not_among(asked: str, known: set[str], what: str, subject: str) -> NotFound:
    choices = ", ".join(sorted(filter(None, known)))
    remedy = f"choose from {choices}" if choices else f"leave out --{what.lower()}"
    return NotFound(
        f"{subject} has no {what} {asked!r}: {remedy if len(known) < 8 else suggestion(asked, known, remedy)}"
    )
