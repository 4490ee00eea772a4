"""Recognising a GPU among the words of a question."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ingest.render.words import joined
from manifests.gpus import Card, fits, recognise

Gpus = Sequence[tuple[str, Card]]
"""Each name that a source has for a GPU, with what the facts say of it."""

MAKERS = ("nvidia", "amd", "intel", "geforce", "instinct")
_LEADING_MAKERS = re.compile(rf"(?i)^(({'|'.join(MAKERS)})(\(R\))?[ _-])+")
_COUNT = re.compile(r"(?i)([1-9][0-9]{0,5})x ?")
_UNLIKELY = re.compile(r"[BH][0-9]")
"""These fit the rule for GPUs, but are more often a model's size, as in `EfficientNet-B7`."""


class NamedGpu(NamedTuple):
    name: str
    number: int | None
    is_in_store: bool = True
    is_plural: bool = False


def _spelling(card: Card) -> str:
    return joined(card.model, card.variant, by=" ")


def _with_full_model(name: str, gpus: Gpus) -> str:
    """Spell out a model that is given by its last words, as in `PRO 6000`, or without its X, as `MI300` is."""
    lowered = f"{name.lower()} "
    models = sorted({card.model for _, card in gpus if " + " not in card.model})
    if not any(lowered.startswith(f"{model.lower()} ") for model in models):
        for model in models:
            parts = model.lower().split()
            endings = (*(" ".join(parts[at:]) for at in range(1, len(parts))), model.lower().removesuffix("x"))
            if short := next((ending for ending in endings if lowered.startswith(f"{ending} ")), None):
                return model + name[len(short) :]
    return name


def _card(name: str, gpus: Gpus) -> Card | None:
    """Parse a name that is nothing but a GPU's. A maker can only lead it, and only a + joins two models."""
    bare = _LEADING_MAKERS.sub("", name)
    card = None if any(maker in bare.lower() for maker in MAKERS) else recognise(_with_full_model(bare, gpus))
    return card if card and (" + " not in card.model or "+" in name) else None


def _in_store(name: str, gpus: Gpus) -> NamedGpu | None:
    if any(name.lower() == label.lower() and not fits(name, card) for label, card in gpus):
        return NamedGpu(name, None)  # a source's own name, such as a runner's
    if (card := _card(name, gpus)) and any(fits(_spelling(card), its) for _, its in gpus):
        return NamedGpu(_spelling(card), card.number)
    return next((NamedGpu(label, None) for label, _ in gpus if label.lower() == name.lower()), None)


def gpu_named(text: str, gpus: Gpus) -> NamedGpu | None:
    """Return the GPU that all of a text names, if it does. It may have a count, as `8xB200` and `B200x8` have."""
    counted = _COUNT.match(text)
    name = text[counted.end() :] if counted else text
    if name.lower() in MAKERS or not name:
        return None
    found = _in_store(name, gpus)
    if not found and name[-1] in "sS" and (found := _in_store(name[:-1].rstrip("'’"), gpus)):
        found = found._replace(is_plural=True) if name[-1] == "s" else None
    if not found and (card := _card(name, gpus)) and not card.variant and not _UNLIKELY.fullmatch(card.model):
        found = NamedGpu(card.model, card.number, is_in_store=False)
    return found and found._replace(number=int(counted[1]) if counted else found.number)


def gpu_as_flagged(text: str, gpus: Gpus) -> NamedGpu:
    """Return the GPU that `--gpu` names. It need not be one that the store has."""
    card = recognise(text)
    return gpu_named(text, gpus) or NamedGpu(_spelling(card) if card else text, card.number if card else None)
