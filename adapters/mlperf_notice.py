"""The footnote that MLCommons' Results Messaging Guidelines ask for, wherever an MLPerf result is shown."""

from collections.abc import Iterable
from typing import NamedTuple

TRADEMARK = (
    "The MLPerf name and logo are registered and unregistered trademarks of MLCommons Association in the United States "
    "and other countries. All rights reserved. Unauthorized use strictly prohibited. "
    "See www.mlcommons.org for more information."
)


class Quoted(NamedTuple):
    """What the footnote must say of one result."""

    round: str
    benchmark: str
    scenario: str
    entry: str


def footnote(quoted: Iterable[Quoted], retrieved: str, via: str = "MLCommons (https://github.com/mlcommons)") -> str:
    columns = [", ".join(sorted(set(column))) for column in zip(*quoted, strict=True)]
    which = "MLPerf® Inference: Datacenter, Closed division"
    if columns:
        which = "MLPerf® Inference: Datacenter {}, Closed division, {}, {}, entry {}".format(*columns)
    return (
        f"{which}. Retrieved from {via} on {retrieved}. Ranks and ratios are ingest's own, not MLCommons'. {TRADEMARK}"
    )
