"""Reading the tables of a web page or a Markdown file, each with the headings that it stands under."""

import re
from collections.abc import Iterator
from itertools import count, pairwise

from selectolax.lexbor import LexborHTMLParser, LexborNode

from adapters.common.contract import SourceError
from adapters.common.parsing import body_of, not_utf_16
from adapters.declared.tables import (
    MOST_CELLS,
    MOST_COLUMNS,
    MOST_NESTED,
    MOST_ROWS,
    MOST_ROWS_SPANNED,
    Line,
    Table,
    grid,
    refuse_over,
)
from manifests.source import Reply

_MEDALS = re.compile("[🥇🥈🥉🏅🏆🎖]\ufe0f?|:(?:1st|2nd|3rd)_place_medal:|:trophy:")
_MARKDOWN_FOOTNOTE = re.compile(r"\[\^[\w-]+\]")
_NO_PART_OF_THE_TEXT = (
    "sup, script, style, a:is(.headerlink, .hash-link, .header-anchor, .footnote-reference),"
    ' :is(td, th) :is(del, s, strike, span:is([hidden], [style*="display:none"], [style*="display: none"]))'
)
"""Footnote marks, what is struck out, the links that site generators add to headings, and a cell's hidden sort key."""
_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|<(/?)([a-z][\w:-]*+)[^<>]*+(?<!/)>", re.DOTALL)
_NEVER_OPEN = frozenset(
    ["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"]
)
_ENDED_BY_THE_NEXT = frozenset(["td", "th", "tr", "thead", "tbody", "tfoot", "p", "li", "dt", "dd", "option", "a"])


def _rendered(markdown: str) -> str:
    from markdown_it import MarkdownIt

    refuse_over(MOST_ROWS, "rows", sum("|" in line for line in markdown.splitlines()) - 2)
    refuse_over(MOST_CELLS, "cells", markdown.count("|"))
    renderer = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = renderer.parse(_MARKDOWN_FOOTNOTE.sub("", markdown))
    blocks = [token for token in tokens if token.type in ("table_open", "paragraph_open")]
    for table, text in pairwise(blocks):  # the library gives up on such a table, and takes the rest for a paragraph
        is_adjacent = table.map and text.map and table.map[1] == text.map[0] and table.level == text.level
        if is_adjacent and (table.tag, text.tag) == ("table", "p"):
            raise SourceError("a table's rows are over the limit of 65,536 missing cells, and were not read")
    return str(renderer.renderer.render(tokens, renderer.options, {}))


def _refuse_deep_nesting(lowered: str) -> None:
    """Estimate a page's depth from its tags, since the parser's time grows with the square of that."""
    open_tags: list[str] = []
    for _, closes, tag in map(re.Match.groups, _TAG.finditer(lowered)):
        if tag is None or tag in _NEVER_OPEN:
            continue
        if closes or tag in _ENDED_BY_THE_NEXT:
            for at in reversed(range(len(open_tags))):
                if open_tags[at] == tag:
                    del open_tags[at:]
                    break
                if open_tags[at] in (("table",) if closes or tag.startswith("t") else ("table", "ul", "ol", "dl")):
                    break
        if not closes:
            open_tags.append(tag)
            refuse_over(MOST_NESTED, "nested elements", len(open_tags))


def _page(html: str) -> LexborHTMLParser:
    """Parse a page, without what is no part of a cell's text, and with a space wherever a line would break."""
    lowered = html.lower()
    refuse_over(MOST_ROWS, "rows", lowered.count("<tr") - 1)
    refuse_over(MOST_CELLS, "cells", lowered.count("<td") + lowered.count("<th"))
    _refuse_deep_nesting(lowered)
    page = LexborHTMLParser(html)
    for node in reversed(page.css(_NO_PART_OF_THE_TEXT)):
        node.decompose()
    for node in page.css(":is(td, th, h1, h2, h3, h4, h5, h6) :is(br, p, div, li, td, th)"):
        node.insert_before(" ")
        node.insert_after(" ")
    return page


def _text(node: LexborNode) -> str:
    text = node.text()
    return " ".join((text if text.isascii() and ":" not in text else _MEDALS.sub(" ", text)).split())


def _span(cell: LexborNode, name: str, most: int, what: str) -> int:
    digits = re.match(r"\s*\+?0*([0-9]{1,12})", cell.attributes.get(name) or "")
    span = int(digits[1]) if digits else 1
    refuse_over(most, what, span)
    return span


class _Spans:
    """Lays out the rows of one `thead` or `tbody` as a browser does, repeating a cell wherever it spans."""

    def __init__(self) -> None:
        self._from_above: dict[int, tuple[str, int]] = {}
        """By column, the text that comes down from an earlier row and the number of rows that it has yet to fill."""

    def lay_out(self, cells: list[LexborNode]) -> list[str]:
        placed = {column: text for column, (text, _) in self._from_above.items()}
        self._from_above = {column: (text, left - 1) for column, (text, left) in self._from_above.items() if left > 1}
        free = (column for column in count() if column not in placed)
        for cell in cells:
            text, across, down = _text(cell), 1, 1
            if cell.attributes:
                across = _span(cell, "colspan", MOST_COLUMNS, "columns in a span") or 1
                down = _span(cell, "rowspan", MOST_ROWS_SPANNED, "rows in a span") or MOST_ROWS  # 0 is to the end
            first = next(free)
            refuse_over(MOST_COLUMNS, "columns", first + across)
            for column in range(first, first + across):
                placed[column] = text
                if down > 1:
                    self._from_above[column] = text, down - 1
        return [placed.get(column, "") for column in range(max(placed, default=-1) + 1)]


def _lines(table: LexborNode, number: int, cells_so_far: list[int]) -> Iterator[Line]:
    """Yield a table's rows, but for those that are empty or only a title across it. A short row is filled up."""
    width, places = 0, count(1)
    for section in table.iter():
        spans = _Spans()
        for row in (child for child in section.iter() if child.tag == "tr"):
            own = [child for child in row.iter() if child.tag in ("td", "th")]
            cells, place = spans.lay_out(own), f"table {number}, row {next(places)}"
            cells += [""] * (width - len(cells))
            cells_so_far[0] += len(cells)
            refuse_over(MOST_CELLS, "cells", cells_so_far[0])
            is_title = len(own) == 1 < len(cells) and "colspan" in own[0].attributes and len(set(cells) - {""}) == 1
            if any(cells) and not is_title:
                width = width or len(cells)
                yield place, cells, cells


def html_tables(reply: Reply, rows: str | None, *, is_markdown: bool) -> Iterator[Table]:
    """Yield the tables in whose headings the expression `rows` is found."""
    text = not_utf_16(body_of(reply)).decode(errors="replace")
    headings: dict[str, str] = {}
    numbers, cells_so_far = count(1), [0]
    for node in _page(_rendered(text) if is_markdown else text).css("h1, h2, h3, h4, h5, h6, table"):
        if (tag := node.tag or "") != "table":
            headings = {level: words for level, words in headings.items() if level < tag} | {tag: _text(node)}
            continue
        label, number = " > ".join(headings.values()), next(numbers)
        if found := re.search(rows or "", label):
            yield grid(label, _lines(node, number, cells_so_far))._replace(fields=found.groupdict(""))
