"""Choosing a GPU and a stack: what `--gpu` and `--stack` ask for, and the places that this comes to."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from ingest.errors import NotFound, UsageError, suggestion
from ingest.names import as_meant
from ingest.names import version_order as version_order
from ingest.questions.answers import Place
from ingest.questions.view import View
from manifests.gpus import Card, card_of, fits, same_card
from store import facts
from store.versions import Version

_MOST_CHOICES = 7


class Spot(NamedTuple):
    """A GPU and a stack on which one benchmark has a board or results."""

    source: str
    benchmark_id: str
    gpu: str
    stack: str


@lru_cache(1024)
def spells(asked: str, name: str) -> bool:
    """Check whether what a user typed names this very card, with or without its maker: `b200` is `NVIDIA B200`."""
    return asked.lower() in (name.lower(), name.lower().split(" ", 1)[-1]) or same_card(asked, name)


@dataclass(frozen=True)
class Chosen:
    """The spots that a question is about. `gpu` and `stack` are full names, or None where there are several."""

    gpu: str | None
    stack: str | None
    spots: frozenset[Spot]
    on_other_stacks: frozenset[Spot]
    """The spots on the same GPUs that were left out for their stack."""

    def __contains__(self, spot: Spot) -> bool:
        return spot in self.spots

    def including(self, spots: Iterable[Spot]) -> "Chosen":
        """Add those of some spots that were left out only for their stack."""
        added = self.on_other_stacks.intersection(spots)
        return Chosen(self.gpu, self.stack, self.spots | added, self.on_other_stacks - added)

    def exactly(self) -> "Where":
        """Return the flags that ask for this choice again."""
        return Where(self.gpu, self.stack)

    def with_one_gpu(self, subject: str) -> "Chosen":
        """Name the only GPU, and ask for --gpu if there are several."""
        gpus = {spot.gpu for spot in self.spots}
        if len(gpus) > 1:
            raise UsageError(f"{subject} has boards for {', '.join(sorted(gpus))}: choose with --gpu")
        return Chosen(min(gpus, default=None), self.stack, self.spots, self.on_other_stacks)

    def with_results_at(self, spots: Iterable[Spot]) -> "Chosen":
        """Forget the spots on other stacks that are not among these, since an empty board is not worth a mention."""
        return replace(self, on_other_stacks=self.on_other_stacks.intersection(spots))

    @property
    def other_stacks(self) -> list[str]:
        """List the stacks that were left out, newest first."""
        return sorted({spot.stack for spot in self.on_other_stacks} - {""}, key=version_order, reverse=True)

    def as_json(self) -> Place:
        return {"gpu": self.gpu or None, "stack": self.stack or None}


@dataclass(frozen=True)
class Where:
    """What `--gpu` and `--stack` ask for, as it was typed. None asks for nothing."""

    gpu: str | None = None
    stack: str | None = None

    @classmethod
    def typed(cls, gpu: str | None, stack: str | None = None) -> "Where":
        return cls(gpu and as_meant(gpu), stack and as_meant(stack))

    def fits_card(self, name: str, cards: Iterable[Card]) -> bool:
        """Check a source's name for a GPU. Its cards are needed too, since a name such as `NVIDIA` says no model."""
        return self.gpu is None or spells(self.gpu, name) or any(fits(self.gpu, card) for card in cards)

    def _fits_stack(self, name: str) -> bool:
        """Check a stack's name, which may be typed without its prefix: `1.1` is `v1.1`."""
        lowered = name.lower()
        spellings = (lowered, lowered.removeprefix("v"), lowered.split(" ", 1)[-1])
        return self.stack is None or self.stack.lower() in spellings

    def admits(self, version: Version) -> bool:
        """Check one result, with no defaults."""
        cards = (card_in(each.facts) for each in [version])  # facts are parsed only if they are needed
        return self.fits_card(version.record.gpu, cards) and self._fits_stack(version.record.stack)

    def _on_the_gpu(self, view: View, spots: Collection[Spot], subject: str, *, every_card: bool) -> set[Spot]:
        if (asked := self.gpu) is None:
            return set(spots)
        found = {spot for spot in spots if self.fits_card(spot.gpu, _cards_at(view, spot))}
        if not found:
            raise _no_such_gpu(asked, {spot.gpu for spot in spots}, subject)
        if every_card:
            return found
        exact = {spot for spot in found if spot.gpu.lower() == asked.lower()}
        return exact or {spot for spot in found if spells(asked, spot.gpu)} or found

    def choose(
        self, view: View, spots: Collection[Spot], subject: str, *, every_card: bool = False, every_stack: bool = False
    ) -> Chosen:
        """Choose among the spots that a subject has, and raise NotFound if it has none that was asked for.

        A card that is spelled as it was asked for is taken alone, unless `every_card` is set. The stack defaults to
        the newest, unless `every_stack` is set.
        """
        found = self._on_the_gpu(view, spots, subject, every_card=every_card)
        gpus, stacks = {spot.gpu for spot in found}, sorted({spot.stack for spot in found})
        if self.stack is None:
            stack = None if every_stack else max(stacks, key=version_order, default=None)
        elif (stack := next(filter(self._fits_stack, stacks), None)) is None:
            raise _no_such_stack(self.stack, stacks, subject)
        chosen = frozenset(spot for spot in found if stack in (None, spot.stack))
        return Chosen(min(gpus) if len(gpus) == 1 else None, stack, chosen, frozenset(found - chosen))


ANYWHERE = Where()


def card_in(given: Mapping[str, Any]) -> Card:
    return Card(given["gpu_model"] or "", given["gpu_variant"], given["gpu_count"])


def _gpus(view: View) -> list[tuple[str, str, str, Card]]:
    return facts.gpus(view.store)


def _cards(view: View) -> dict[tuple[str, ...], set[Card]]:
    """Map each name for a GPU to the cards that it stands for: everywhere, and in each source's benchmark."""
    found: dict[tuple[str, ...], set[Card]] = defaultdict(set)
    for source, benchmark_id, name, card in view.cached(_gpus)():
        found[(name,)].add(card)
        found[source, benchmark_id, name].add(card)
    return dict(found)


def _cards_at(view: View, spot: Spot) -> set[Card]:
    """Return the cards that a spot's name stands for. An `h100` can be PCIe in only some benchmarks."""
    cards = view.cached(_cards)()
    return cards.get(spot[:3]) or cards.get((spot.gpu,), set())


def known_gpus(view: View) -> list[tuple[str, Card]]:
    """List each name that a source has for a GPU, with what the facts say of it."""
    return list(dict.fromkeys((name, card) for _, _, name, card in view.cached(_gpus)()))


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
