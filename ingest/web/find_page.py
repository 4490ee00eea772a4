"""The find page: `ingest find`, with its question in the address."""

import re
from collections.abc import Mapping
from functools import partial
from urllib.parse import urlencode

from ingest.errors import IngestError, UsageError
from ingest.questions.answers import scoring_in
from ingest.questions.records.flags import FlagMeaning, flag_meanings
from ingest.questions.search import layout
from ingest.questions.search.find import Found, find
from ingest.questions.view import View
from ingest.render.words import in_a_sentence, joined
from ingest.web.rendering import Page

_FIELDS = ("q", "source", "with_code", "top")
_UNCHECKED = FlagMeaning(text="It ran, but its source did not check its output.", is_warning=False)


def _address(asked: Mapping[str, str], **changes: object) -> str:
    """Return the address of the same question with some of its fields changed."""
    return "find.html?" + urlencode({name: value for name, value in {**asked, **changes}.items() if value})


def _top(text: str) -> int | None:
    if text and not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise UsageError(f"top={text} is not a number of groups: give a whole number from 1")
    return int(text) if text else None


def _directions(answer: Found, benchmark: layout.InFull) -> str:
    """Say which way is better, for each measure in a benchmark's table."""
    phrases = []
    for line in benchmark.lines:
        best = line.row["best"]
        measure = scoring_in(answer, line.row["source"]).measure_in(best["unit"], best["higher_wins"])
        name = (best["facts"]["metric"] or in_a_sentence(measure.label)).replace("_", " ")
        phrases.append(f"{'higher' if measure.higher_wins else 'lower'} {name}")
    return f"{' or '.join(dict.fromkeys(phrases)).capitalize()} is better."


def _notes_explained(view: View, benchmark: layout.InFull) -> dict[str, FlagMeaning]:
    """Explain each note that a benchmark's table can have."""
    best = (line.row["best"] for line in benchmark.lines)
    flags = ((result["key"].partition("/")[0], flag) for result in best for flag in result["flags"])
    return {"unchecked": _UNCHECKED, **flag_meanings(view, flags)}


def find_page(view: View, query: Mapping[str, str]) -> Page:
    """Answer the question in a query string. With no question, which is all that a static copy has, show the form."""
    asked = {name: query.get(name, "").strip() for name in _FIELDS}
    titles = {source: view.adapter(source).title for source in view.sources}
    values = {"asked": asked, "titles": titles, "credit": "; ".join(view.adapter(source).credit for source in titles)}
    if not any(name in query for name in _FIELDS):
        return Page("find.html", values)
    try:
        top = _top(asked["top"])
        answer = find(view, [asked["q"]], source=asked["source"] or None, with_code=bool(asked["with_code"]), top=top)
    except IngestError as error:
        return Page("find.html", values | {"refusal": str(error)})
    shown = layout.arrange(answer, in_full=top is not None)
    answered_question = answer["instead"]["question"] if answer["instead"] else asked["q"]
    answered = {
        "answer": answer,
        "shown": shown,
        "folded": [layout.in_brief(answer, name, rows) for name, rows in shown.folded],
        "wording": layout,
        "directions": partial(_directions, answer),
        "notes_explained": partial(_notes_explained, view),
        "address_of": lambda text: _address(asked, q=text, top=None),
        "with_term": lambda term: _address(asked, q=joined(answered_question, term, by=" ")),
        "address_of_all": _address(asked, top=shown.total),
    }
    return Page("find.html", values | answered)
