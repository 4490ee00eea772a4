"""Additions as counts, which is all that a brief diff says of many."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

from ingest.render.words import count, joined, some
from store.history import Additions


class Added(TypedDict):
    """How many records one partition gained."""

    partition: str
    count: int


class AddedTo(TypedDict):
    """How many records one benchmark gained."""

    benchmark: str
    count: int
    without_a_value: int
    """How many of them failed or gave no measurement."""


def by_partition(additions: Sequence[Additions]) -> list[Added]:
    counts: Counter[tuple[str, int]] = Counter()
    for each in additions:
        counts[each.partition, each.partition_id] += each.records
    ordered = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return [{"partition": name, "count": number} for (name, _), number in ordered]


def by_benchmark(additions: Sequence[Additions]) -> list[AddedTo]:
    found: dict[str, AddedTo] = {}
    for each in additions:
        added = found.setdefault(each.benchmark, {"benchmark": each.benchmark, "count": 0, "without_a_value": 0})
        added["count"] += each.records
        added["without_a_value"] += each.without_a_value
    return sorted(found.values(), key=lambda added: (-added["count"], added["benchmark"]))


def additions_in_words(added: Sequence[AddedTo], struck: int = 0) -> str:
    """Say how many results were added, and where. `struck` of them are no longer active."""
    total, failed = sum(each["count"] for each in added), sum(each["without_a_value"] for each in added)
    return joined(
        f"{count(total, 'result')}, in {some([each['benchmark'] for each in added], 2 if len(added) > 3 else 3)}",
        failed and f"{failed:,} of them failed or gave no measurement",
        struck and f"{struck:,} of them no longer active",
    )
