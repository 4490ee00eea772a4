"""Checking an adapter or a declaration against its source by reading the listing and one partition, with no store."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypedDict

from adapters.common import registry
from adapters.common.contract import Adapter, Known, Normalised, SourceError
from adapters.common.scoring import Scoring
from adapters.common.wire import Required
from adapters.declared import TABLE_FORMATS
from adapters.declared.declaration import Declaration
from adapters.declared.files import FoundTable, outline
from ingest.api.arguments import Location
from ingest.config import Config
from ingest.errors import UsageError
from ingest.fetch import live
from ingest.fetch.failures import finding_from_error
from ingest.fetch.fetcher import Fetcher, read_listing, read_partition
from ingest.pipeline.live import settings_for, transport_for
from ingest.pipeline.normalise import normalise
from ingest.pipeline.run import Request
from ingest.questions.changes.diff import TONES
from ingest.questions.changes.findings import FindingGroup, finding_line
from ingest.render.blocks import Block, Bullets, Details, Heading, Paragraph, table
from ingest.render.words import amount, count, joined
from manifests.instants import UNDATED
from manifests.record import Record
from manifests.source import Finding, Read
from store.findings import printable

_SAMPLES = 5
_MOST_TABLES, _MOST_FIELDS, _MOST_LETTERS = 30, 60, 80


class ProbedResult(TypedDict):
    """A result as a declaration reads it."""

    benchmark: str
    name: str | None
    """Its implementation or entrant."""
    gpu: str | None
    axes: dict[str, int]
    mode: str | None
    value: float | None
    unit: str | None
    higher_wins: bool | None
    date: str | None


class Probed(TypedDict):
    """The result of probing one source. `outcome` is `ok`, `partial` or `failed`."""

    source: str
    outcome: str
    requests: int
    partitions: int
    partition: str | None
    results: int
    findings: list[FindingGroup]
    ignored: dict[str, int]
    """The number of rows that are not results, by reason."""
    samples: list[ProbedResult]
    """For a declared source, its first few results."""
    tables: list[FoundTable]
    """For a declared source that gave no result, what its file has."""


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


def _understand(adapter: Adapter, read: Read, *, is_draft: bool) -> tuple[str, Normalised]:
    """Return the outcome of a partition's read, and what the adapter made of it."""
    if read.failure:
        return "failed", Normalised([read.failure])
    try:
        if is_draft:
            _tables(adapter, read)
        normalised = Normalised() if is_draft else normalise(adapter, read, Known())
    except Exception as error:
        return "failed", Normalised([finding_from_error(error)])
    return "ok" if normalised.whole else "partial", normalised


def _tables(adapter: Adapter, read: Read) -> list[FoundTable]:
    """Describe the first file of a read, if the source is declared as tables."""
    if not adapter.declaration or adapter.declaration["format"] not in TABLE_FORMATS:
        return []
    reply = next(iter(read.replies.values()))
    with Required(reply):
        if found := outline(Declaration.model_validate(adapter.declaration), reply):
            return found
    raise SourceError("it has no table", reply.path)


def _sample(record: Record) -> ProbedResult:
    return {
        "benchmark": record.benchmark,
        "name": record.author_name,
        "gpu": record.gpu or None,
        "axes": record.details.get("axes", {}),
        "mode": record.facts.get("mode"),
        "value": record.value,
        "unit": record.unit,
        "higher_wins": record.higher_wins,
        "date": None if record.observed_at == UNDATED else record.observed_at,
    }


def _probe_source(config: Config, request: Request) -> Probed:
    """Read the listing, and then the partition that `request.only` names or else the last one listed."""
    adapter = config.declared.get(request.source) or config.adapter(request.source)
    settings, options = settings_for(config, request, adapter), config.options_of(adapter)
    with closing(transport_for(settings, adapter)) as transport:

        def fetcher() -> Fetcher:
            return Fetcher(transport, options, settings.revision, {}, {}, may_peek=False)

        listing = read_listing(adapter, fetcher(), "", lambda: UNDATED)
        listed = listing.roster.partitions if listing.roster else []
        chosen = live.matching(listed, request.only, ())[-1] if listed else None
        read = chosen and read_partition(adapter, fetcher(), chosen, lambda: UNDATED)
    is_draft, tables = adapter.name in config.drafts, []
    outcome, out = _understand(adapter, read, is_draft=is_draft) if read else ("failed", Normalised())
    if read and not read.failure and not out.records:
        with suppress(SourceError):  # that is among the findings
            tables = _tables(adapter, read)
    return {
        "source": adapter.name,
        "outcome": "partial" if outcome == "ok" and not listing.whole else outcome,
        "requests": transport.requests,
        "partitions": len(listed),
        "partition": chosen.name if chosen else None,
        "results": len(out.records),
        "findings": _grouped([*filter(None, [listing.failure]), *listing.findings, *out.findings]),
        "ignored": dict(out.ignored),
        "samples": list(map(_sample, out.records[:_SAMPLES])) if adapter.declaration else [],
        "tables": tables,
    }


def probe(
    *sources: str,
    all: bool = False,
    only: str | int | None = None,
    folder: str | Path | None = None,
    base_url: str | None = None,
    rate: float | None = None,
    timeout: float | None = None,
    retries: int | None = None,
    config: Location = None,
) -> Probes:
    """Read the listing and one partition of these sources, or of `all` that are enabled. No store is written."""
    if bool(sources) == all:
        raise UsageError("say which sources to contact: --source S, or --all")
    settings = Config.find(config)
    names = sources or [name for name in (*registry.names(), *settings.declared) if settings.source(name).enabled]
    if len(names) > 1 and (base_url or folder or only is not None):
        raise UsageError("--base-url, --from and --only are for one source: name it with --source")
    overrides = {
        "from": folder and str(folder),
        "base_url": base_url,
        "rate": rate,
        "timeout": timeout,
        "retries": retries,
    }
    wanted = [] if only is None else [str(only)]
    requests = [Request("sync", name, wanted, overrides=overrides) for name in names]
    return {"sources": [_probe_source(settings, request) for request in requests]}


def _samples_table(samples: list[ProbedResult]) -> Block:
    lines = [
        [
            each["benchmark"],
            each["name"] or "",
            each["gpu"] or "",
            " ".join(f"{name}={size}" for name, size in each["axes"].items()),
            each["mode"] or "",
            amount(Scoring().measure_in(each["unit"]), each["value"]),
            "higher" if each["higher_wins"] else "lower",
            each["date"] or "",
        ]
        for each in samples
    ]
    return table(["Benchmark", "Name", "GPU", "Sizes", "Mode", ">Value", "Better", "Date"], lines)


def _found_tables(tables: list[FoundTable]) -> list[Block]:
    blocks: list[Block] = []
    for found in tables[:_MOST_TABLES]:
        fields = [(f"{{{name}}}", (text or "")[:_MOST_LETTERS]) for name, text in found["sample"].items()]
        blocks.append(Heading(f"{found['under'] or found['file']}: {count(found['rows'], 'row')}", 3))
        blocks.append(Details(fields[:_MOST_FIELDS]))
    if len(tables) > _MOST_TABLES or any(len(found["sample"]) > _MOST_FIELDS for found in tables):
        blocks.append(Paragraph("--format json lists the rest.", "hint"))
    by_rows = " `rows` picks tables by the headings or paths above." if any(each["under"] for each in tables) else ""
    advice = f"Each field is shown with its first row. Use them in benchmark, implementation and value.{by_rows}"
    return [*blocks, Paragraph(advice, "hint")]


def probes_report(answer: Probes) -> list[Block]:
    blocks: list[Block] = []
    for row in answer["sources"]:
        read = row["partition"] and f"{row['partition']} gave {count(row['results'], 'result')}"
        line = joined(f"{count(row['partitions'], 'part')} listed", read, count(row["requests"], "request"))
        blocks += [Heading(f"{row['source']}: {row['outcome']}"), Paragraph(line, TONES[row["outcome"]])]
        if row["samples"]:
            blocks.append(_samples_table(row["samples"]))
        if row["ignored"]:
            left_out = ", ".join(f"{why} ({rows:,})" for why, rows in row["ignored"].items())
            blocks.append(Paragraph(f"Ignored: {left_out}.", "quiet"))
        if row["findings"]:
            blocks.append(Bullets(list(map(finding_line, row["findings"]))))
        if row["tables"]:
            blocks += _found_tables(row["tables"])
    return blocks
