"""What the flags on results mean."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypedDict

from ingest.questions.view import View
from store.versions import Version

_USUAL_MEANINGS = {
    "failed": "The run failed, so it has no rank.",
    "from-kernelindex": "It was read from KernelIndex's catalog, and not at its own source.",
    "inferred": "MLCommons' file marks it as inferred, and does not say how.",
    "machine-written": "Its description says that a model wrote the code. Code without this flag may be a model's too.",
    "not-in-kernelindex": "KernelIndex leaves it out, so it has no digest there. That casts no doubt on the figure.",
    "preview": "The system was not yet available when it was submitted.",
}


class FlagMeaning(TypedDict):
    """The meaning of one flag."""

    text: str
    is_warning: bool
    """True if the source's adapter puts it above the result, as something to know before trusting the figure."""


def _meaning(view: View, version: Version, flag: str) -> FlagMeaning:
    """Explain a flag by the remarks that it adds to a result, or else by its usual meaning."""
    adapter, record = view.adapter(version.source), version.record
    without = adapter.remarks(replace(record, flags=[]))
    if added := [remark for remark in adapter.remarks(replace(record, flags=[flag])) if remark not in without]:
        return {"text": " ".join(added), "is_warning": True}
    unknown = f"The adapter for {adapter.title} sets this flag, and does not explain it."
    return {"text": _USUAL_MEANINGS.get(flag, unknown), "is_warning": False}


def flag_meanings(view: View, versions: Iterable[Version]) -> dict[str, FlagMeaning]:
    """Explain each flag that these results have."""
    examples = {flag: version for version in versions for flag in version.record.flags}
    return {flag: _meaning(view, version, flag) for flag, version in sorted(examples.items())}
