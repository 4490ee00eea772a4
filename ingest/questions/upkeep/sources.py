"""`ingest sources`: the adapters, with their terms and credit."""

from collections.abc import Iterable
from typing import TypedDict

from adapters.common import registry
from adapters.common.contract import Adapter
from ingest.render.blocks import Block, Bullets, Details, Heading


class SourceRow(TypedDict):
    """An installed adapter."""

    name: str
    title: str
    base_url: str
    homepage: str | None
    rate: float
    reads_folders: bool
    credit: str
    terms: str
    checked: str
    notice: str
    """The text of a licence that must go with any copy of its data, if there is one."""


class BrokenAdapter(TypedDict):
    """An installed adapter that failed to load."""

    name: str
    error: str


class Sources(TypedDict):
    """What `sources` prints."""

    sources: list[SourceRow]
    broken: list[BrokenAdapter]


def describe_sources(adapters: Iterable[Adapter]) -> Sources:
    rows = [
        SourceRow(
            name=a.name,
            title=a.title,
            base_url=a.base_url,
            homepage=a.homepage,
            rate=a.rate,
            reads_folders=a.reads_folders,
            credit=a.credit,
            terms=a.terms,
            checked=a.checked,
            notice=a.notice,
        )
        for a in adapters
    ]
    return {"sources": rows, "broken": [{"name": n, "error": why} for n, why in registry.outside().broken.items()]}


def sources_report(described: Sources) -> list[Block]:
    blocks: list[Block] = []
    for source in described["sources"]:
        reads = f"{source['base_url'] or 'an address (base_url)'}, at most {source['rate']:g} a second"
        facts = [
            ("Reads", reads + (", or a folder (--from)" if source["reads_folders"] else "")),
            ("Credit", source["credit"]),
            ("Terms", source["terms"]),
            ("Checked", source["checked"]),
        ]
        blocks += [Heading(f"{source['name']}: {source['title']}"), Details(facts)]
    if described["broken"]:
        blocks += [
            Heading("Adapters that failed to load"),
            Bullets([f"{b['name']}: {b['error']}" for b in described["broken"]]),
        ]
    return blocks
