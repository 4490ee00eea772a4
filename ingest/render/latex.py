"""Blocks as LaTeX, for `\\input`. Tables need the package booktabs, and nothing else needs any."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby

from ingest.render.blocks import Block, Bullets, Code, Details, Heading, Paragraph, Table, clean

_COMMANDS = {
    **{mark: f"\\{mark}" for mark in "&%$#_"},
    **{mark: f"{{{mark}}}" for mark in "[]*`"},  # each would join the command or the character before it
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",  # BibTeX counts even an escaped brace
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "µ": r"$\mu$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "→": r"$\rightarrow$",
    "®": r"\textregistered{}",
    "™": r"\texttrademark{}",
    "…": r"\dots{}",
}
_AS_COMMANDS = str.maketrans(_COMMANDS)
_DOUBLED_HYPHEN = re.compile("-(?=-)")
_PLAIN_LETTERS = set("ßøØæÆœŒłŁ–—‘’“”")
_ACCENTS = set("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327")


def _any_engine_has(character: str) -> bool:
    """Tell whether every engine, even pdfLaTeX with its default fonts, can typeset a character."""
    if character.isascii() or character in _COMMANDS or character in _PLAIN_LETTERS:
        return True
    parts = unicodedata.normalize("NFD", character)
    return character < "\u0180" and parts[0].isascii() and set(parts[1:]) <= _ACCENTS


def escaped(line: str) -> str:
    """Escape a line for LaTeX. A character that pdfLaTeX lacks is shown there as its code point."""
    line, parts = unicodedata.normalize("NFC", clean(line)), []
    if line.isascii() or all(map(_any_engine_has, set(line))):
        return _DOUBLED_HYPHEN.sub("-{}", line.translate(_AS_COMMANDS))
    for is_plain, run in groupby(line, _any_engine_has):
        text = "".join(run)
        if is_plain:
            parts.append(escaped(text))
        else:
            numbers = " ".join(f"U+{ord(character):04X}" for character in text)
            parts.append(rf"{{\ifdefined\Umathchar {text}\else({numbers})\fi}}")
    return "".join(parts)


def _tabular(columns: str, head: Sequence[str] | None, rows: Iterable[Sequence[str]]) -> str:
    def row(cells: Sequence[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    top = [row(head), r"\midrule"] if head else []
    return "\n".join(
        [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", *top, *map(row, rows), r"\bottomrule", r"\end{tabular}"]
    )


def _latex(block: Block) -> str:
    match block:
        case Heading(text):
            return rf"\textbf{{{escaped(text)}}}"
        case Paragraph(text, "hint"):
            return f"% {escaped(text)}"
        case Paragraph(text):
            return rf"{{\footnotesize {escaped(text)}\par}}"
        case Bullets(items):
            return "\n".join([r"\begin{itemize}", *(rf"\item {escaped(item)}" for item in items), r"\end{itemize}"])
        case Details(pairs):
            return _tabular("ll", None, pairs)
        case Table(headers, rows, numeric, for_screens):
            kept = [at for at in range(len(headers)) if at not in for_screens]
            columns = "".join("r" if at in numeric else "l" for at in kept)
            return _tabular(columns, [headers[at] for at in kept], ([row[at] for at in kept] for row in rows))
        case Code(text):
            return "\n\n".join(rf"\texttt{{{escaped(line)}}}" for line in text.splitlines())


def as_latex(blocks: Iterable[Block]) -> str:
    return "\n\n".join([r"% Needs \usepackage{booktabs}.", *map(_latex, blocks)])
