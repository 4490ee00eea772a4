"""Choosing a GPU and a stack."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from ingest.errors import NotFound, UsageError, suggestion
from ingest.names import as_meant
from ingest.questions.answers import Place
from ingest.questions.view import View
from manifests.gpus import Card, card_of, fits, same_card
from store import facts
from store.versions import Version

_MOST_CHOICES = 7


@lru_cache
def version_order(stack: str) -> tuple[int, ...]:
    """Return a sort key under which v1.10 follows v1.9, and a stack with no number comes first."""
    return tuple(int(number[:18]) for number in re.findall(r"[0-9]+", stack))


def _is_stack(asked: str | None, name: str) -> bool:
    """Check whether what a user typed is a stack's name: `1.1` is `v1.1`."""
    lowered = name.lower()
    return asked is None or asked.lower() in (lowered, lowered.removeprefix("v"), lowered.split(" ", 1)[-1])


@lru_cache(1024)
def _spells(asked: str, name: str) -> bool:
    """Check whether what a user typed names this very card, with or without its maker: `b200` is `NVIDIA B200`."""
    return asked.lower() in (name.lower(), name.lower().split(" ", 1)[-1]) or same_card(asked, name)


def _card_in(given: Mapping[str, Any]) -> Card:
    return Card(given["gpu_model"] or "", given["gpu_variant"], given["gpu_count"])


@dataclass(frozen=True)
class Where:
    """What `--gpu` and `--stack` ask for."""

    gpu: str | None = None
    stack: str | None = None
    cards: frozenset[str] = frozenset()
    """The sources' own names of the cards that are of the model asked for."""
    shared: frozenset[str] = frozenset()
    """Those names that also stand for a card that does not fit. An `h100` is PCIe in only some benchmarks."""
    fitting: frozenset[tuple[str, str, str]] = frozenset()
    """The source, benchmark id and name wherever a shared name has results on a card that does fit."""

    @classmethod
    def asked(cls, view: View, gpu: str | None, stack: str | None = None) -> "Where":
        """Look up the cards that `--gpu` fits. Their facts are needed, as a name such as `NVIDIA` says no model."""
        stack = stack and as_meant(stack)
        if gpu is None:
            return cls(None, stack)
        gpu, known = as_meant(gpu), view.cached(known_gpus)()
        cards = {name for name, card in known if fits(gpu, card)}
        shared = {name for name, card in known if name in cards and not fits(gpu, card) and not _spells(gpu, name)}
        sets = [each for each in view.cached(_fact_sets)() if each.gpu in shared] if shared else []
        fitting = {(each.source, each.benchmark_id, each.gpu) for each in sets if fits(gpu, _card_in(each.facts))}
        return cls(gpu, stack, frozenset(cards), frozenset(shared), frozenset(fitting))

    def rules_out(self, source: str, benchmark_id: str, gpu: str) -> bool:
        """Tell whether a name that fits elsewhere stands for another card, or an unknown one, in this benchmark."""
        return gpu in self.shared and (source, benchmark_id, gpu) not in self.fitting

    def among(self, benchmarks: Collection[tuple[str, str]]) -> "Where":
        """Drop the names that are ruled out in every one of these benchmarks, each given by its source and id."""
        others = {name for name in self.shared if all(self.rules_out(*each, name) for each in benchmarks)}
        return replace(self, cards=self.cards - others)

    def with_defaults(self, places: Collection[tuple[str, str]], subject: str, *, every_card: bool = False) -> "Where":
        """Resolve both to their full names among `places`. The defaults are the only GPU and the newest stack.

        A card that is spelled as it was asked for is taken alone, unless `every_card` is set. If several cards are
        left, the result has them in `cards`, and no `gpu`.
        """
        known = {gpu for gpu, _ in places}
        cards = {name for name in known if self.admits_gpu(name)}
        if self.gpu is not None:
            if not cards:
                raise _no_such_gpu(self.gpu, known, subject)
            if not (every_card and self.cards):
                spelled = {name for name in cards if _spells(self.gpu, name)}
                cards = {name for name in cards if name.lower() == self.gpu.lower()} or spelled or cards
        stacks = sorted({stack for gpu, stack in places if gpu in cards})
        fitting = [stack for stack in stacks if _is_stack(self.stack, stack)]
        if self.stack is not None and not fitting:
            raise _no_such_stack(self.stack, stacks, subject)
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

    def admits(self, version: Version) -> bool:
        """Check a result against the flags. Short spellings match, and an absent flag matches anything."""
        gpu = version.record.gpu
        if self.gpu and gpu in self.shared and not fits(self.gpu, _card_in(version.facts)):
            return False
        return self.admits_gpu(gpu) and _is_stack(self.stack, version.record.stack)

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


def _fact_sets(view: View) -> list[facts.Measured]:
    return list(facts.measured(view.store, [each.id for each in facts.names(view.store, None)], view.upto).values())


def _no_such_gpu(asked: str, known: set[str], subject: str) -> NotFound:
    """Build the error that lists the cards to choose from, or only their models if there are many."""
    choices = set(filter(None, known))
    if len(choices) > _MOST_CHOICES:
        model = card_of(asked).model
        choices = {name if card_of(name).model == model else card_of(name).model for name in choices}
    remedy = f"choose from {', '.join(sorted(choices))}" if choices else "leave out --gpu"
    return NotFound(f"{subject} has no GPU {asked!r}: {remedy}")


def _no_such_stack(asked: str, known: list[str], subject: str) -> NotFound:
    choices = ", ".join(filter(None, known))
    remedy = f"choose from {choices}" if choices else "leave out --stack"
    if len(known) > _MOST_CHOICES:
        remedy = suggestion(asked, known, remedy)
    return NotFound(f"{subject} has no stack {asked!r}: {remedy}")
