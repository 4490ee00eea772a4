"""Blocks as GitHub-flavoured Markdown."""

import html
import re
from collections.abc import Iterable

from ingest.render.blocks import Block, Bullets, Code, Details, Heading, Paragraph, Table, clean

# An underscore between letters or digits can't start emphasis, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^\s*[#+=-]")
_LINKS = re.compile(r"(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)


def as_text(line: str) -> str:
    """Escape a line so that it can't start any markup. A bare address in it may still become a link."""
    text = _MARKUP.sub(lambda match: f"{match[0][:-1]}\\{match[0][-1]}", html.escape(clean(line), quote=False))
    return re.sub(r"^(\s*\d+)([.)] )", r"\1\\\2", text)


def _escaped(line: str) -> str:
    return _LINKS.sub(r"\\", as_text(line))


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_markdown, blocks))


def _markdown(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {_escaped(text)}"
        case Paragraph(text):
            return _escaped(text)
        case Bullets(items):
            return "\n".join(f"- {_escaped(item)}" for item in items)
        case Details(pairs):
            return "\n".join(
                f"- **{_escaped(label)}:** {_escaped(value)}" if label else f"  - {_escaped(value)}"
                for label, value in pairs
            )
        case Table(headers, rows, numeric):
            rule = ["---:" if at in numeric else "---" for at in range(len(headers))]
            lines = [list(map(_escaped, headers)), rule, *([_escaped(cell) for cell in row] for row in rows)]
            return "\n".join(f"| {' | '.join(line)} |" for line in lines)
        case Code(text):
            return "\n".join(f"    {clean(line)}" for line in text.splitlines())
