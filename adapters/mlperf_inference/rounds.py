"""MLPerf Inference's rounds, and the files that each consists of."""

from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import AfterValidator, Field

from adapters.common.contract import Get, Listing, SourceError
from adapters.common.options import Options
from adapters.common.parsing import json_of
from adapters.mlperf_inference.rows import reason_to_skip
from manifests.instants import format_instant, parse_instant
from manifests.source import Partition


def _to_the_second(date: str) -> str:
    try:
        return format_instant(parse_instant(date), "seconds")
    except (ValueError, OverflowError):
        raise ValueError("must be a time in quotes, such as 2026-03-26T19:39:54Z") from None


class Round(Options):
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
    date: Annotated[str, AfterValidator(_to_the_second)]
    """The day on which the round's repository was made, or else announced. Rows carry no date of their own."""


class MlperfOptions(Options):
    rounds: dict[Annotated[str, Field(pattern=r"^v[0-9][0-9A-Za-z.]*$")], Round] = Field(default_factory=dict)


# Pinned, because names get corrected after publication.
_ROUNDS = {
    "v5.1": {"commit": "5ea4f62ef62536e6bf4d78a9b440fb9035ddfb4a", "date": "2025-09-04T19:30:14Z"},
    "v6.0": {"commit": "4d3916ac9cf474b679cdfcf492d43a0559418ad1", "date": "2026-03-26T19:39:54Z"},
    "v6.1": {"commit": "10ecdffda3bb94d71f0203a6ca8e20c17943f27c", "date": "2026-09-16T00:00:00Z"},
}
_ARRAY, _OBJECT = "summary_results.json", "summary.json"
_FILES = {"v5.1": [_ARRAY], "v6.0": [_ARRAY], "v6.1": [_OBJECT]}
"""The summary file of each known round. For any other round, both names are tried."""


def summary_paths(partition: Partition) -> list[str]:
    """Return the paths where a round's summary may be, in the order in which to try them."""
    return [f"{partition.data['root']}/{name}" for name in _FILES.get(partition.id, [_ARRAY, _OBJECT])]


def page_path(partition: Partition, division: str, submitter: str, platform: str) -> str:
    steps = (quote(step, safe="") for step in (division, submitter, "results", platform, "summary.html"))
    return "/".join((partition.data["root"], *steps))


def partitions(get: Get) -> Listing:
    rounds = _ROUNDS | {name: given.model_dump() for name, given in get.options.rounds.items()}
    out = Listing()
    for name, facts in rounds.items():
        repository, commit = f"inference_results_{name}", facts["commit"]
        wanted = get.has(repository) if get.local else get.revision in (None, commit)
        if not wanted:
            out.passed_over.add(name)
        else:
            data = {"root": repository if get.local else f"{repository}/{commit}", **facts}
            out.partitions.append(
                Partition(name, name, activity=None if get.local else f"{commit} {facts['date']}", data=data)
            )
    if not out.partitions and not get.local:
        raise SourceError("no round is pinned to that revision: each round's commit is set in the config")
    if not out.partitions:
        raise SourceError(f"it has no folder of a known round, such as inference_results_{max(rounds)}")
    return out


def fetch(get: Get, partition: Partition) -> None:
    rows: Any = None
    for path in (paths := summary_paths(partition)):
        summary = get(path, optional=path != paths[-1], immutable=True)
        if summary.status != 404:
            break
    with suppress(SourceError):
        rows = json_of(summary)
    if not isinstance(rows, list):  # a round whose summary is an object has no pages
        return
    pages = []
    for row in rows:
        with suppress(KeyError, TypeError, ValueError):  # `normalise` reports it
            if not reason_to_skip(row, partition.id):
                pages.append(page_path(partition, row["Category"], row["Submitter"], row["Platform"]))
    failures = 0
    for path in dict.fromkeys(pages):
        failures = failures + 1 if get(path, optional=True, immutable=True).error else 0
        if failures == 5:  # the host is down, and the results don't need their pages
            break
