"""Checking an adapter against its source by reading the listing and one partition, with no store."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from typing import TypedDict

from adapters.common.contract import Adapter, Known
from ingest.config import Config
from ingest.fetch import live
from ingest.fetch.failures import finding_from_error
from ingest.fetch.fetcher import Fetcher, read_listing, read_partition
from ingest.opening import adapter_named
from ingest.pipeline.live import settings_for, transport_for
from ingest.pipeline.normalise import normalise
from ingest.pipeline.run import Request
from ingest.questions.changes.diff import TONES
from ingest.questions.changes.findings import FindingGroup, finding_line
from ingest.render.blocks import Block, Bullets, Heading, Paragraph
from ingest.render.words import count, joined
from manifests.source import Finding, Partition
from store.findings import printable


class Probed(TypedDict):
    """The result of probing one source. `outcome` is `ok`, `partial` or `failed`."""

    source: str
    outcome: str
    requests: int
    partitions: int
    partition: str | None
    results: int
    findings: list[FindingGroup]


class Probes(TypedDict):
    """What `probe` prints."""

    sources: list[Probed]


def _grouped(findings: Iterable[Finding]) -> list[FindingGroup]:
    groups = defaultdict(list)
    for finding in dict.fromkeys(findings):
        groups[finding.code, printable(finding.message)].append(finding.subject and printable(finding.subject))
    return [
        {"code": code, "message": message, "count": len(subjects), "partition": None, "subject": subjects[0]}
        for (code, message), subjects in groups.items()
    ]


def _try_partition(adapter: Adapter, get: Fetcher, partition: Partition) -> tuple[str, int, list[Finding]]:
    """Read a partition, and return the outcome, the number of results and the findings."""
    read = read_partition(adapter, get, partition, str)
    if read.failure:
        return "failed", 0, [read.failure]
    try:
        normalised = normalise(adapter, read, Known())
    except Exception as error:
        return "failed", 0, [finding_from_error(error)]
    return "ok" if normalised.whole else "partial", len(normalised.records), normalised.findings


def probe_source(config: Config, request: Request) -> Probed:
    """Read the listing, and then the partition that `request.only` names or else the last one listed."""
    adapter = adapter_named(request.source)
    settings, options = settings_for(config, request, adapter), config.options_of(adapter)
    with closing(transport_for(settings, adapter)) as transport:

        def fetcher() -> Fetcher:
            return Fetcher(transport, options, settings.revision, {}, {}, may_peek=False)

        listing = read_listing(adapter, fetcher(), "", str)
        listed = listing.roster.partitions if listing.roster else []
        chosen = live.matching(listed, request.only, ())[-1] if listed else None
        outcome, results, findings = _try_partition(adapter, fetcher(), chosen) if chosen else ("failed", 0, [])
        return {
            "source": adapter.name,
            "outcome": "partial" if outcome == "ok" and not listing.whole else outcome,
            "requests": transport.requests,
            "partitions": len(listed),
            "partition": chosen.name if chosen else None,
            "results": results,
            "findings": _grouped([*filter(None, [listing.failure]), *listing.findings, *findings]),
        }


def probes_report(answer: Probes) -> list[Block]:
    blocks: list[Block] = []
    for row in answer["sources"]:
        read = row["partition"] and f"{row['partition']} gave {count(row['results'], 'result')}"
        line = joined(f"{count(row['partitions'], 'part')} listed", read, count(row["requests"], "request"))
        blocks += [Heading(f"{row['source']}: {row['outcome']}"), Paragraph(line, TONES[row["outcome"]])]
        if row["findings"]:
            blocks.append(Bullets(list(map(finding_line, row["findings"]))))
    return blocks
