"""Blocks as terminal text. No line is ever wrapped or cut."""

from collections.abc import Iterable, Iterator

import click
from rich.cells import cell_len

from ingest.render.blocks import Block, Bullets, Code, Details, Heading, Paragraph, Table, clean

_COLOURS = {"good": "green", "warning": "yellow", "bad": "red"}
_ORDINARY_WIDTH = 100


def as_text(blocks: Iterable[Block]) -> str:
    """Render blocks as text with colour codes, which `click.echo` removes unless it writes to a terminal."""
    lines: list[str] = []
    before: Block | None = None
    for block in blocks:
        if isinstance(block, Paragraph) and block.on_a_terminal == "":
            continue
        follows_on = isinstance(before, Heading) or (
            isinstance(before, Paragraph) and isinstance(block, Paragraph | Code)
        )
        if before and (isinstance(block, Heading) or not follows_on):
            lines.append("")
        lines += _lines(block)
        before = block
    return "\n".join(lines)


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(text):
            yield click.style(clean(text), bold=True)
        case Paragraph(text, tone, shorter):
            yield click.style(clean(shorter or text), fg=_COLOURS.get(tone), dim=tone in ("quiet", "hint") or None)
        case Bullets(items):
            yield from (f"  {clean(item)}" for item in items)
        case Details(pairs):
            width = _width(clean(label) for label, _ in pairs)
            for label, value in pairs:
                yield f"  {click.style(_padded(clean(label), width, right=False), dim=True)}  {clean(value)}"
        case Table(headers, rows, numeric):
            cells = [[clean(cell) for cell in row] for row in (headers, *rows)]
            widths = [_width(column) for column in zip(*cells, strict=True)]
            for number, row in enumerate(cells):
                line = "  ".join(_padded(cell, widths[at], right=at in numeric) for at, cell in enumerate(row)).rstrip()
                yield line if number else click.style(line, dim=True)
        case Code(text):
            yield from (f"    {clean(line)}" for line in text.splitlines())


def _width(column: Iterable[str]) -> int:
    """Return a column's width, ignoring any cell that is far longer than the others."""
    widths = sorted(map(cell_len, column)) or [0]
    longest = max(_ORDINARY_WIDTH, 2 * widths[(len(widths) - 1) // 2])
    return max(width for width in widths if width <= longest)


def _padded(text: str, width: int, *, right: bool) -> str:
    space = " " * (width - cell_len(text))
    return space + text if right else text + space
