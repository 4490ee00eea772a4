"""The footnote that MLCommons' Results Messaging Guidelines ask for, wherever an MLPerf result is shown."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from adapters.common.flags import Flag

TRADEMARK = (
    "The MLPerf name and logo are registered and unregistered trademarks of MLCommons Association in the United States "
    "and other countries. All rights reserved. Unauthorized use strictly prohibited. "
    "See www.mlcommons.org for more information."
)
SUBMITTER = " (MLPerf submitter)"
"""What follows a submitter's name in its project's name, which is the author of a catalog's copy."""
AVAILABILITY = {
    "preview": Flag(
        "It is in the preview category: the system was not yet available when it was submitted.", is_warning=True
    ),
    "rdi": Flag(
        "It is in the research, development or internal category: the system is not available.", is_warning=True
    ),
}
"""The flags of the categories that must be named with a result."""


class Quoted(NamedTuple):
    """The facts about one result that the footnote must give."""

    round: str
    benchmark: str
    scenario: str
    entry: str
    """MLCommons' id or, where its file gives none, `<organization>/<platform>`."""


def _entries(entries: Collection[str]) -> str:
    parts = []
    if ids := sorted({entry for entry in entries if "/" not in entry}):
        parts.append(f"entry {', '.join(ids)}")
    if others := sorted({entry for entry in entries if "/" in entry}):
        parts.append(f"submission {', '.join(others)} (MLCommons' summary file gives no entry ID)")
    return ", ".join(parts)


def footnote(quoted: Iterable[Quoted], retrieved: str, via: str = "MLCommons (https://github.com/mlcommons)") -> str:
    columns = list(zip(*quoted, strict=True))
    which = "MLPerf® Inference: Datacenter, Closed division"
    if columns:
        lists = [", ".join(sorted(set(column))) for column in columns[:3]]
        which = "MLPerf® Inference: Datacenter {}, Closed division, {}, {}, {}".format(*lists, _entries(columns[3]))
    return (
        f"{which}. Retrieved from {via} on {retrieved}. Ranks and ratios are ingest's own, not MLCommons'. {TRADEMARK}"
    )
