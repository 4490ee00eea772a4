"""`ingest bundle`: a frozen, verifiable copy of results. Its bytes never depend on the date or the machine."""

import hashlib
import textwrap
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from ingest.errors import IngestError, NotFound
from ingest.files import replacing
from ingest.questions.boards.board import boards_of
from ingest.questions.copies import credited
from ingest.questions.exports import bundle_tables
from ingest.questions.exports.export import Exporter, Selection
from ingest.questions.lookup import every_benchmark, filter_benchmarks, in_collection, listed_benchmarks
from ingest.questions.view import View
from ingest.render.data import csv_lines, json_line
from ingest.render.markdown import as_text
from ingest.render.words import count, joined, moment
from manifests.canonical import sha256
from manifests.record import Record
from store import manifests, reads


class Bundled(TypedDict):
    """What `bundle` prints."""

    file: str
    digest: str
    records: int


_README = """\
# Benchmark results, as of {as_of}

This is a frozen copy of {what}, made with `ingest`.
It has {records}, in whatever state each then was.

| File | Holds |
|---|---|
| `records.jsonl` | One result a line, with its state, figures and digest |
| `manifests.jsonl` | The documents that those digests are of, and those that they refer to |
| `boards.csv` | The sources' official boards. `remark` says where a row disagrees with its record or its neighbours. |
| `standings.csv` | Users over each collection, worked out from those boards by the source's formula |
| `SHA256SUMS` | The hash of each other file |
{warnings}
## Credit and terms
{terms}
## How to check it

The bundle's digest is `sha256:` and the hash of `SHA256SUMS`. Compare it with the one that was cited:

    ingest verify FILE.zip --expect DIGEST

That also checks every digest and reference, each record's figures, and the standings.
Without the tool, unpack it and run `sha256sum -c SHA256SUMS` and `sha256sum SHA256SUMS`.

## How to cite it

Data: {credit}. Mirrored with ingest, as of {as_of}. Bundle DIGEST.

To cite one result, also give its `key` and `digest`.
"""


class _Contents:
    """The files of one bundle. Consume `record_lines` first, because it collects what the other files need."""

    def __init__(self, view: View, source: str | None, collection: str | None) -> None:
        self.view, self.exporter = view, Exporter(view)
        self.collection = collection and in_collection(every_benchmark(view, source), collection)[0]
        self.versions = Selection(source, collection=collection, everything=True).versions(view)
        self.benchmarks = filter_benchmarks(listed_benchmarks(view, source), collection, ())
        self.records: dict[str, bundle_tables.OnBoard] = {}
        self.digests: set[str] = set()
        self.partitions: set[int] = set()
        self.sources: set[str] = set()
        self.credited: list[Record] = []
        """The records whose credit or footnote depends on the record."""

    def record_lines(self) -> Iterator[bytes]:
        for version in self.versions:
            line, adapter = self.exporter.line(version), self.view.adapter(version.source)
            self.records[line["key"]] = bundle_tables.OnBoard.of(line, adapter.scoring)
            self.partitions.add(version.partition_id)
            self.digests.update(manifest.digest for manifest in self.exporter.parts(version.record).values())
            original = credited(self.view, version)
            self.sources |= {version.source, original.source}
            if "footnote" in line or self.view.is_catalog(version.source):
                self.credited.append(replace(original.record, metadata={}))
            # A bundle keeps the keys of the first release, so that a cited digest can be made again.
            yield json_line({name: value for name, value in line.items() if name != "facts"})
        if not self.records:
            raise NotFound("there are no records to bundle")

    def manifest_lines(self) -> Iterator[bytes]:
        for digest in sorted(self.digests):
            yield json_line(self.exporter.manifest_line(manifests.get(self.view.store, digest)))

    def tables(self) -> tuple[Iterator[bytes], Iterator[bytes]]:
        listed = (
            bundle_tables.Listed(board.id.stack or None, row.rank, row.key, float(row.score))
            for target in self.benchmarks
            for board in boards_of(self.view, target)
            for row in board.rows
            if row.key in self.records
        )
        boards = list(bundle_tables.board_table(listed, self.records))
        sizes = Counter(
            (target.source, name)
            for target in self.benchmarks
            for name in target.collections
            if name.lower() == (self.collection or name).lower()
        )
        standings = bundle_tables.standing_table(boards, sizes, self.view.scoring)
        return csv_lines(bundle_tables.BOARD_COLUMNS, boards), csv_lines(bundle_tables.STANDING_COLUMNS, standings)

    def readme(self) -> bytes:
        view = self.view
        adapters = [view.adapter(source) for source in sorted(self.sources)]
        provenance = view.provenance((adapter.name for adapter in adapters), self.partitions, self.credited)
        read_at = max(read.read_at or "" for read in reads.freshness(view.store, self.partitions, view.upto))
        terms = [
            f"**{as_text(a.title)}.** {as_text(joined(a.homepage, f'Credit {a.credit}. {a.terms}', by=' '))}"
            for a in adapters
        ]
        terms += [textwrap.indent(adapter.notice.strip(), "    ") for adapter in adapters if adapter.notice]
        originals = {(r.details["credit"], r.details.get("licence")) for r in self.credited if "credit" in r.details}
        terms += sorted(
            as_text(f"Second-hand from {name}{f', under {licence}' if licence else ''}.") for name, licence in originals
        )
        titles = ", ".join(adapter.title for adapter in adapters)
        return _README.format(
            as_of=moment(read_at),
            what=as_text(f"the collection {self.collection} of {titles}" if self.collection else titles),
            records=count(len(self.records), "record"),
            warnings="".join(f"\nWarning: {as_text(warning)}\n" for warning in provenance["warnings"]),
            terms="".join(f"\n{text}\n" for text in (*terms, as_text(provenance["footnote"] or "")) if text),
            credit=as_text(provenance["credit"]),
        ).encode()


def _add(archive: zipfile.ZipFile, name: str, chunks: Iterable[bytes]) -> str:
    """Write one file into the archive, and return its hash."""
    member, hashed = zipfile.ZipInfo(name), hashlib.sha256()
    member.compress_type, member.create_system, member.external_attr = zipfile.ZIP_DEFLATED, 3, 0o100644 << 16
    with archive.open(member, "w") as file:
        for chunk in chunks:
            file.write(chunk)
            hashed.update(chunk)
    return hashed.hexdigest()


def _is_a_bundle(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return set(archive.namelist()) == {*bundle_tables.MEMBERS, bundle_tables.SUMS}
    except zipfile.BadZipFile:
        return False


def write_bundle(view: View, file: Path, source: str | None, collection: str | None) -> Bundled:
    if file.is_file() and file.stat().st_size and not _is_a_bundle(file):
        raise IngestError(f"{file} exists and is not a bundle, so it was left untouched: name another file")
    contents = _Contents(view, source, collection)
    with replacing(file) as draft, zipfile.ZipFile(draft, "w") as archive:
        hashes = {"records.jsonl": _add(archive, "records.jsonl", contents.record_lines())}
        boards, standings = contents.tables()
        rest = {"manifests.jsonl": contents.manifest_lines(), "boards.csv": boards, "standings.csv": standings}
        hashes |= {name: _add(archive, name, chunks) for name, chunks in rest.items()}
        hashes["README.md"] = _add(archive, "README.md", [contents.readme()])
        sums = "".join(f"{hashes[name]}  {name}\n" for name in bundle_tables.MEMBERS).encode()
        _add(archive, bundle_tables.SUMS, [sums])
    return {"digest": sha256(sums), "records": len(contents.records), "file": str(file)}
