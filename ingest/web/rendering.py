"""Filling the templates. All text is cleaned and escaped, and each name is isolated from its neighbours."""

import html
import operator
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup, escape

from ingest.questions.answers import Author, explained_warnings, name_of
from ingest.questions.changes import between, diff, held, leader_changes, record_changes
from ingest.questions.competitors import moves
from ingest.questions.records import show
from ingest.render import words
from ingest.render.blocks import Block, Heading, clean
from ingest.render.data import json_line
from ingest.web import paths

_SOURCES = {"style.css": ["style.css", "results.css", "operator.css"]}
_ISOLATED = re.compile("\u2068(.*?)\u2069")


class Page(NamedTuple):
    """The name of a template, and the values to fill it with."""

    template: str
    values: dict[str, Any]


def marked_name(author: Author | None) -> str:
    """Mark a name inside a sentence, so that the `prose` filter can isolate its text direction."""
    return f"\u2068{name_of(author)}\u2069"


def _prose(text: str) -> Markup:
    parts = (html.escape(clean(part)) for part in _ISOLATED.split(text))
    return Markup("".join(f"<bdi>{part}</bdi>" if at % 2 else part for at, part in enumerate(parts)))


def _name(author: Author | None) -> Markup:
    return Markup(f"<bdi>{escape(name_of(author))}</bdi>")


def _lines(text: str) -> Markup:
    text = text.strip()
    return escape(text if text.replace("\n", "").isprintable() else "\n".join(map(clean, text.split("\n"))))


@lru_cache(4096)
def _breakable(name: str) -> Markup:
    """Let a long name wrap at its underscores."""
    return Markup(f"<bdi>{str(escape(clean(name))).replace('_', '_<wbr>')}</bdi>")


def _printed(value: object) -> str:
    """Clean and escape whatever a template prints."""
    if type(value) is str:
        text = clean(value).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return text.replace('"', "&#34;").replace("'", "&#39;")
    return value if type(value) is Markup else "" if value is None else escape(value)


class _Template(jinja2.Template):
    @classmethod
    def from_code(cls, *arguments: Any, **named: Any) -> jinja2.Template:
        """Have the compiled code call `_printed` in place of `escape`, which makes a new `Markup` of every value."""
        template = super().from_code(*arguments, **named)
        template.root_render_func.__globals__["escape"] = _printed
        return template


class _Context(jinja2.runtime.Context):
    def call(self, function: Any, /, *arguments: Any, **named: Any) -> Any:
        """Call a function directly. None here asks for the context, and checking for that is a tenth of a page."""
        if named:
            named.pop("_block_vars", None)
            named.pop("_loop_vars", None)
        return function(*arguments, **named)


class _Environment(jinja2.Environment):
    context_class, template_class = _Context, _Template

    def getattr(self, obj: Any, attribute: str) -> Any:
        """Look for an answer's key first, which spares an exception for nearly every value on a page."""
        return obj[attribute] if type(obj) is dict and attribute in obj else super().getattr(obj, attribute)


@cache
def _environment() -> jinja2.Environment:
    environment = _Environment(
        loader=jinja2.PackageLoader("ingest.web"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        cache_size=-1,
        auto_reload=False,
    )
    environment.filters |= {"name": _name, "prose": _prose, "lines": _lines, "breakable": _breakable}
    environment.filters |= {"moment": words.moment, "ordinal": words.ordinal, "kind": lambda x: type(x).__name__}
    environment.tests["contains"] = operator.contains
    environment.filters["json"] = lambda value: json_line(value, indent=True).decode()
    environment.globals |= {"words": words, "paths": paths, "diffs": diff, "layout": show}
    environment.globals |= {"leader_changes": leader_changes, "record_changes": record_changes, "rank_moves": moves}
    environment.globals |= {
        "between": between,
        "held": held,
        "name_of": name_of,
        "explained_warnings": explained_warnings,
        "amount": words.amount,
        "count": words.count,
        "joined": words.joined,
        "marked_name": marked_name,
    }
    return environment


def asset(name: str) -> str:
    """Return a stylesheet or a script, joined from its sources if it has several."""
    environment = _environment()
    assert environment.loader is not None
    return "\n".join(environment.loader.get_source(environment, part)[0] for part in _SOURCES.get(name, [name]))


def as_page(page: Page, path: str) -> str:
    """Render a page. Its links are relative, so the site works from any folder or address."""
    return _environment().get_template(page.template).render(page.values, root="../" * path.count("/"))


def as_document(blocks: Sequence[Block]) -> str:
    """Render a command's output as one standalone HTML file."""
    title = next((block.text for block in blocks if isinstance(block, Heading)), "Review")
    template = _environment().get_template("document.html")
    return template.render(blocks=blocks, title=title, style=Markup(asset("style.css")))
