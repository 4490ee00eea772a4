"""Choosing a GPU and a stack."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from ingest.errors import NotFound, UsageError, suggestion
from ingest.questions.answers import Place


@lru_cache
def version_order(stack: str) -> tuple[int, ...]:
    """Return a sort key under which v1.10 follows v1.9, and a stack with no number comes first."""
    return tuple(int(number[:18]) for number in re.findall(r"[0-9]+", stack))


def _means(asked: str | None, name: str) -> bool:
    """Check whether what a user typed fits a name: `b200` fits `NVIDIA B200`, and `1.1` fits `v1.1`."""
    lowered = name.lower()
    short_forms = (lowered.removeprefix("v"), lowered.partition(" ")[2], lowered.removeprefix("amd instinct "))
    return asked is None or asked.lower() in (lowered, *short_forms)


@dataclass(frozen=True)
class Where:
    """What `--gpu` and `--stack` ask for."""

    gpu: str | None = None
    stack: str | None = None

    def with_defaults(self, places: Collection[tuple[str, str]], subject: str) -> "Where":
        """Resolve both to their full names among `places`. The defaults are the only GPU and the newest stack."""
        gpus = {gpu for gpu, _ in places}
        gpu = _one_of(self.gpu, gpus, "GPU", subject)
        if gpu is None and len(gpus) == 1:
            (gpu,) = gpus
        stacks = {stack for on, stack in places if gpu in (None, on)}
        stack = _one_of(self.stack, stacks, "stack", subject)
        return Where(gpu, max(sorted(stacks), key=version_order, default=None) if stack is None else stack)

    def with_one_gpu(self, gpus: set[str], subject: str) -> "Where":
        """Choose the only GPU that has boards, and ask for --gpu if there are several."""
        if len(gpus) > 1:
            raise UsageError(f"{subject} has boards for {', '.join(sorted(gpus))}: choose with --gpu")
        return Where(min(gpus, default=None), self.stack)

    def admits(self, gpu: str, stack: str) -> bool:
        """Check a GPU and stack against the flags. Short spellings match, and an absent flag matches anything."""
        return _means(self.gpu, gpu) and _means(self.stack, stack)

    def has(self, gpu: str, stack: str) -> bool:
        """Check a GPU and stack for an exact match. Call it on the result of `with_defaults`, which has full names."""
        return self.gpu in (None, gpu) and self.stack in (None, stack)

    def as_json(self) -> Place:
        return {"gpu": self.gpu or None, "stack": self.stack or None}


ANYWHERE = Where()


def _one_of(asked: str | None, known: set[str], what: str, subject: str) -> str | None:
    if asked is None:
        return None
    for name in sorted(known):
        if _means(asked, name):
            return name
    choices = ", ".join(sorted(filter(None, known)))
    remedy = f"choose from {choices}" if choices else f"leave out --{what.lower()}"
    raise NotFound(
        f"{subject} has no {what} {asked!r}: {remedy if len(known) < 8 else suggestion(asked, known, remedy)}"
    )
