"""An adapter's constants as plain data, and a stand-in made from them for an adapter that is not installed."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import NoReturn

from adapters.common.contract import Adapter, SourceError
from adapters.common.flags import Flag
from adapters.common.scoring import Formulas, Scoring
from manifests.canonical import Json

_DATE = "{retrieved}"


def general_footnote(adapter: Adapter, retrieved: str) -> str | None:
    """Return the source's footnote for a page that shows no particular record."""
    with suppress(Exception):  # an adapter's footnote may need records to speak of
        return adapter.scoring.footnote([], retrieved) if adapter.scoring.footnote else None
    return None


def describe(adapter: Adapter) -> Json:
    return {
        "title": adapter.title,
        "credit": adapter.credit,
        "terms": adapter.terms,
        "notice": adapter.notice,
        "homepage": adapter.homepage,
        "second_hand": adapter.second_hand,
        "fork_of": adapter.fork_of,
        "declaration": adapter.declaration,
        "flags": {name: asdict(flag) for name, flag in adapter.flags.items()},
        **adapter.scoring.as_json(),
        "latency_field": adapter.scoring.formulas.latency_field,
        "submitted_field": adapter.scoring.formulas.submitted_field,
        "footnote": general_footnote(adapter, _DATE),
    }


def stand_in(name: str, description: Json | None) -> Adapter:
    """Build a placeholder for an uninstalled adapter. It explains stored results, but can't fetch or use formulas."""

    def unavailable(*_: object) -> NoReturn:
        raise SourceError(f"the adapter {name} is not installed")

    facts = description or {"title": name, "credit": name, "terms": "", "homepage": None}
    scoring = Scoring()
    if description:
        footnote = description["footnote"]
        scoring = replace(
            Scoring.from_json(description),
            formulas=Formulas(
                latency_field=description.get("latency_field"), submitted_field=description.get("submitted_field")
            ),
            footnote=footnote and (lambda records, retrieved: footnote.replace(_DATE, retrieved)),
        )
    return Adapter(
        name=name,
        base_url="",
        scoring=scoring,
        second_hand=bool(facts.get("second_hand")),
        fork_of=facts.get("fork_of"),
        flags={name: Flag(**flag) for name, flag in facts.get("flags", {}).items()},
        notice=facts.get("notice") or "",
        partitions=unavailable,
        fetch=unavailable,
        normalise=unavailable,
        **{fact: facts[fact] for fact in ("title", "credit", "terms", "homepage")},
    )
