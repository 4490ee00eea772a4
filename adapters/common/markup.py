"""Reading HTML, with selectors that say how many matches they expect."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from adapters.common.contract import SourceError
from adapters.common.parsing import body_of, not_utf_16
from manifests.source import Reply


def html_of(reply: Reply) -> LexborHTMLParser:
    return LexborHTMLParser(not_utf_16(body_of(reply)).decode(errors="replace"))


def select(
    within: Reply | LexborHTMLParser | LexborNode, selector: str, *, least: int = 1, most: int | None = None
) -> list[LexborNode]:
    """Return the matches of a CSS selector. Raise SourceError if there are too few or too many."""
    found = (html_of(within) if isinstance(within, Reply) else within).css(selector)
    if len(found) < least or (most is not None and len(found) > most):
        wanted = f"{least} or more" if most is None else f"{least}" if least == most else f"{least} to {most}"
        raise SourceError(f"expected {wanted} of `{selector}`, and found {len(found)}")
    return found


def text_of(node: LexborNode) -> str:
    """Return an element's text, with spaces between its children so that `1.2<sup>3</sup>` is not read as 1.23."""
    return " ".join(node.text(separator=" ").split())
