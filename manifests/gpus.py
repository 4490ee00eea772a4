"""GPU names: the model and the variant in any spelling. They are found by rule, so a new GPU needs no new code."""

import re
from functools import lru_cache
from typing import NamedTuple

_MODEL = re.compile(
    r"""\b(?P<model>
        Arc\ ?(?:Pro\ ?)?[A-C]\d{2,3}
        | Gaudi\ ?\d
        | (?:RTX|GTX|RX)\ ?(?:PRO\ ?)?A?\d{3,4}(?:\ ?(?:Ti|SUPER|XTX|XT|Ada))*
        | MI\d{2,3}[A-Z]?
        | (?:[ABH]\d{1,3} | (?:G[BH]|VR)\d{2,3} | [LT]\d{1,2} | [PRV]\d00)[GS]?
        | (?<=NVIDIA\ )[A-Z]{1,2}\d{2,4}[A-WYZ]?  # a family that is not out yet
    )(?:x(?P<count>[1-9]\d{0,3})\b | \b | (?=SXM|NVL|PCIe))""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_MAKER = re.compile(r"\b(nvidia|geforce|tesla|quadro|amd|instinct|radeon|intel)\b", re.IGNORECASE)
_NOISE = re.compile(r"\((R|TM|x\d+)\)|[®™]|(?<=Ada) Generation\b", re.IGNORECASE)
_FORM_IN_THE_MODEL = re.compile(r"\b(SFF) (Ada)\b", re.IGNORECASE)
_WITHOUT_ITS_X = re.compile(r"\bMI(?:3[25]5|3\d\d(?= OAM))\b", re.IGNORECASE)
"""AMD's driver leaves the X out of some names. A bare MI300 or MI350 could be one of several chips."""
_COUNT_FIRST = re.compile(r"^([1-9][0-9]{0,3}) ?[x×*] ?", re.IGNORECASE)
_BARE_GEFORCE = re.compile(r"^[2-5]0[5-9]0(?![0-9])")
_MODEL_WORD = re.compile(r"ARC|GAUDI|[RG]TX|RX|PRO|TI|SUPER|XTX?|ADA|[A-Z]{0,2}\d+(?:[A-Z](?![A-Z]))?")
_NOT_CAPITALS = ("Arc", "Gaudi", "Ti", "Ada")
_UNSAID = {
    ("H100", "80gb hbm3"): "sxm5",
    ("H100", "sxm 80gb"): "sxm5",
    ("H100", "sxm5"): "80gb",
    ("H100", "pcie"): "80gb",
    ("H100", "nvl"): "94gb",
    ("H200", ""): "sxm5 141gb",
    ("H200", "sxm 141gb"): "sxm5",
    ("H200", "nvl"): "141gb",
    ("B200", ""): "sxm6",
    ("B200", "sxm 180gb"): "sxm6",
}
"""The words of a card's usual name that its driver or a source leaves out, by model and variant."""


class Card(NamedTuple):
    """What a GPU's name says."""

    model: str
    """The chip, without vendor, memory or form. A system of several models has each, joined by ` + `."""
    variant: str | None = None
    """What tells the model's cards apart, such as `PCIe`."""
    number: int | None = None
    """How many there are, in a name such as `L4x4` or `8x H100`."""


def _spelled(model: str) -> str:
    """Spell a model as its maker does: `rtx4070ti` becomes `RTX 4070 Ti`."""
    words = [word.title() if word.title() in _NOT_CAPITALS else word for word in _MODEL_WORD.findall(model.upper())]
    return " ".join(words).replace("Arc PRO", "Arc Pro")


@lru_cache(1024)
def recognise(name: str) -> Card | None:
    """Parse a GPU's name, or return None if it fits no rule."""
    text = " ".join(_NOISE.sub("", name).replace("_", " ").split())
    text = _WITHOUT_ITS_X.sub(r"\g<0>X", _FORM_IN_THE_MODEL.sub(r"\2 \1", text))
    counted = _COUNT_FIRST.match(text)
    text = _BARE_GEFORCE.sub(r"RTX \g<0>", _COUNT_FIRST.sub("", text))
    found = list(_MODEL.finditer(text))
    if not found:
        return None
    first = found[0]
    before, after = text[: first.start()], text[first.end() :]
    if before and not _MAKER.search(before):  # another maker's `A1` is not NVIDIA's
        return None
    models = sorted({_spelled(match["model"]) for match in found})
    if len(models) > 1:
        return Card(" + ".join(models))
    variant = after.strip(" -,")
    if "virtualized" in before.lower():
        variant = f"{variant} Virtualized".strip()
    number = counted[1] if counted else first["count"]
    return Card(models[0], variant or None, int(number) if number else None)


def card_of(name: str) -> Card:
    """Parse a GPU's name. A name that fits no rule is its own model."""
    return recognise(name) or Card(name)


def _words(text: str | None) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=\d) gb\b", "gb", (text or "").lower()))


def same_card(one: str, other: str) -> bool:
    """Tell whether two names spell the same model and variant, such as `MI355X` and `AMD Instinct MI355X`."""
    a, b = card_of(one), card_of(other)
    return (a.model.lower(), _words(a.variant), a.number) == (b.model.lower(), _words(b.variant), b.number)


def fits(asked: str, card: Card) -> bool:
    """Tell whether a card is of the model that was asked for, and of its variant if that names one.

    A variant may be given in part: `A100 SXM` fits `A100-SXM4-80GB`. A card also answers to its usual name:
    `H100 SXM` fits `H100 80GB HBM3`.
    """
    wanted, has = card_of(asked), _words(card.variant)
    has += _UNSAID.get((card.model, " ".join(has)), "").split()
    return (
        wanted.model.lower() == card.model.lower()
        and wanted.number in (None, card.number)
        and all(any(word in (own, own.rstrip("0123456789")) for own in has) for word in _words(wanted.variant))
    )
