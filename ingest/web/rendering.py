"""Blocks as HTML."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup, escape

from ingest.reports.blocks import Block, Heading, Line, Link, clean, parts_of, plain
from ingest.web import charts
from ingest.web.charts import Chart
from ingest.web.paths import path_of


@dataclass(frozen=True)
class Charts:
    charts: Sequence[Chart]


@dataclass(frozen=True)
class Folded:
    """Text that opens on request."""

    title: str
    text: str


@dataclass(frozen=True)
class Download:
    text: str
    path: str


@dataclass(frozen=True)
class Search:
    """Filters the rows of the page's table."""

    label: str


Piece = Block | Charts | Folded | Download | Search


def asset(name: str) -> str:
    return files("ingest.web").joinpath("templates", name).read_text(encoding="utf-8")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"kind": lambda piece: type(piece).__name__, "clean": clean}
    return environment.from_string(asset("page.html"), {"width": charts.WIDTH, "height": charts.HEIGHT})


def _render(pieces: Sequence[Piece], root: str | None) -> str:
    def part(text: str | Link) -> str:
        if isinstance(text, Link) and root is not None:
            return f'<a href="{escape(root + path_of(text))}">{escape(clean(text.text))}</a>'
        return escape(clean(str(text)))

    def line(text: Line) -> Markup:
        return Markup("".join(map(part, parts_of(text))))

    title = next((plain(piece.text) for piece in pieces if isinstance(piece, Heading)), "Review")
    style = Markup(asset("style.css")) if root is None else None
    return _template().render(pieces=pieces, root=root, title=title, line=line, style=style)


def as_page(pieces: Sequence[Piece], path: str) -> str:
    """A page of the site. Its links are relative, so the site works from any folder or address."""
    return _render(pieces, "../" * path.count("/"))


def as_document(blocks: Sequence[Block]) -> str:
    """One file that stands alone."""
    return _render(blocks, None)
