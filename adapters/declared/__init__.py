"""Sources that are declared in the settings: tables in files, and forks of a built-in source.

A declaration is plain data that says how to read a source, but not where it is. The store keeps it with the source's
description, so the same adapter can be made again without the settings file.
"""

from collections.abc import Callable
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from adapters.common import registry
from adapters.common.contract import Adapter
from adapters.common.flags import Flag
from adapters.common.scoring import Metric, Scoring
from adapters.declared.forks import fork
from manifests.canonical import Json, digest_of

TABLE_FORMATS = ("csv", "jsonl", "json", "html", "markdown")
WORDING = ("title", "credit", "terms")
"""The keys that change how a source is shown, and not how it is read."""

_RULES_VERSION = 2
"""Raise this when the same declaration and file give other results than before."""
_VALUE = Metric("value", "Value")
_PLAIN = Scoring(measure=_VALUE, summarise=lambda fields: "")  # a record has no field but its value
_ZERO_TIME = Flag(
    "Its time is 0, which was either rounded down or written for a run that failed.",
    is_warning=True,
    doubt="a time of 0",
)


def formats() -> list[str]:
    return [*TABLE_FORMATS, *(name for name in registry.BUILT_IN if _original(name))]


def _original(name: str) -> Adapter | None:
    adapter = registry.find(name) if name in registry.BUILT_IN else None
    return adapter if adapter and adapter.reads_folders else None


def _version(declaration: Json, rules: object) -> str:
    return digest_of([rules, {key: value for key, value in declaration.items() if key not in WORDING}])[7:23]


def _scoring(*, is_contest: bool) -> Scoring:
    if is_contest:
        explanation = "A board has each entrant's best result, as the source's table gives it."
        return replace(_PLAIN, score=_VALUE, score_varies=True, columns=(_VALUE,), explanation=explanation)
    return replace(_PLAIN, explanation="The figures are as the source's table gives them.", people=None)


def scoring_behind(fields: Json) -> Scoring | None:
    """Return the scoring by which a declared table's record would be ranked, if these are the fields of one."""
    return _scoring(is_contest=True) if list(fields) == [_VALUE.field] else None


def adapter_for(name: str, declaration: Json) -> Adapter:
    """Make the adapter of a declaration that has already been validated."""
    shared: Json = {
        "name": name,
        "title": declaration.get("title") or name,
        "credit": declaration.get("credit") or name,
        "terms": declaration.get("terms") or "None are stated.",
        "checked": "It is declared in the settings. `ingest probe` shows how it is read.",
        "base_url": "",  # its place is the operator's, so it stays in the settings
        "rate": 1,
        "reads_folders": True,
        "declaration": declaration,
    }
    if original := _original(declaration["format"]):
        version = _version(declaration, original.version)
        return fork(original, shared | {"version": version, "hold_edits": original.scoring.has_boards})
    scoring = _scoring(is_contest="entrant" in declaration)

    def step(function: str) -> Callable[..., Any]:
        """Put off importing the readers until a file is read, since a question needs none of them."""
        return lambda *given: resolve_name(f"{__name__}.normalise:{function}")(name, declaration, scoring, *given)

    version = _version(declaration, _RULES_VERSION)
    return Adapter(
        **shared,
        version=version,
        hold_edits=scoring.has_boards,
        scoring=scoring,
        flags={"zero-time": _ZERO_TIME},
        partitions=step("partitions"),
        normalise=step("normalise"),
    )


def described_adapter(name: str, description: Json | None) -> Adapter | None:
    """Return the adapter of a source in a store: the installed one, or else the one that its description declares."""
    declaration = description and description.get("declaration")
    return registry.find(name) or (adapter_for(name, declaration) if declaration else None)
