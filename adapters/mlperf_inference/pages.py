"""A system's `summary.html`: the hardware facts that the JSON lacks, and a second copy of each value.

The facts go in a record's `details`, outside the digest. A page that is missing or disagrees costs no result.
"""

from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from adapters.common.contract import SourceError
from adapters.common.markup import html_of, select, text_of
from manifests.source import Reply


@dataclass(frozen=True)
class Page:
    facts: dict[str, str]
    values: dict[tuple[str, str], float]
    """The page's results, by model and scenario."""


def read_page(reply: Reply) -> Page:
    """Parse a system's page. Raise SourceError or ValueError if it has an unexpected shape."""
    page = html_of(reply)
    cells = ([text_of(cell) for cell in row.css("td")] for row in select(page, "table.table:not(.results-table) tr"))
    facts = {pair[0]: pair[1] for pair in cells if len(pair) == 2 and pair[1] not in ("", "N/A")}
    values: dict[tuple[str, str], float] = {}
    for results in select(page, "table.results-table"):
        names, _, *rows = select(results, "tr", least=2)
        scenarios = [text_of(cell) for cell in select(names, "th", least=3)[2:]]
        for row in rows:
            values |= _row_values(row, scenarios)
    return Page(facts, values)


def _row_values(row: LexborNode, scenarios: list[str]) -> dict[tuple[str, str], float]:
    model, _, *cells = select(row, "td", least=2)
    slots = []
    while cells:
        if cells.pop(0).attributes.get("colspan") == "2":
            slots.append("")
        elif cells:  # the cell just taken was the unit
            slots.append(text_of(cells.pop(0)))
        else:
            raise SourceError("a row of the results table ends with a unit and no value")
    if len(slots) == len(scenarios) - 1:  # a model with no Interactive scenario has no slot for it at all
        scenarios = [scenario for scenario in scenarios if scenario != "Interactive"]
    if len(slots) != len(scenarios):
        raise SourceError("a row of the results table doesn't fit its header")
    return {(text_of(model), scenario): float(value) for scenario, value in zip(scenarios, slots, strict=True) if value}
