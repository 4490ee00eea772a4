"""Checking a bundle, with no store. Each check yields the faults that it finds."""

import csv
import hashlib
import io
import sys
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, TypedDict

import orjson

from adapters import declared
from adapters.common import registry
from adapters.common.scoring import Scoring
from ingest.errors import IngestError, UsageError
from ingest.questions.exports import bundle_tables
from ingest.questions.exports.export import RecordLine
from ingest.render.data import csv_cell, csv_lines
from manifests.canonical import Json, canonical, sha256
from manifests.instants import UNDATED, instant
from manifests.references import referenced_digests


class Fault(TypedDict):
    """Something that `verify` found."""

    code: str
    message: str


MOST_FAULTS = 100
MOST_UNPACKED = 2**30
_MOST_IN_MEMORY = 2**26
"""The limit in bytes on one line of a JSON Lines file, and on the whole of any other file."""
_MOST_PACKED = 200
"""The limit on the compression ratio. Real bundles compress about tenfold."""
_MOST_ROWS, _MOST_CELLS, _MOST_VALUES = 500_000, 8_000_000, 1_000_000
"""The limits on a table's rows and cells, and on the values in a line of JSON. Each takes more memory than its text."""
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, csv.Error)
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, UnicodeError)


def _fault(code: str, message: str) -> Fault:
    return {"code": code, "message": message[:500]}


def _csv_rows(table: bytes) -> Iterator[dict[str, str]]:
    csv.field_size_limit(sys.maxsize)  # the limit on a member's size is enough
    rows = csv.reader(io.StringIO(table.decode(), newline=""))
    header = next(rows, [])
    return (dict(zip(header, row, strict=True)) for row in rows if row)


def _body(envelope: Json) -> bytes:
    return canonical({part: envelope[part] for part in ("apiVersion", "kind", "spec")})


def _scoring_behind(line: RecordLine) -> Scoring | None:
    """Return what a record's numbers mean, or None if only an adapter that is not installed could say."""
    native = line["manifest"]["run"]["spec"].get("sourceNative", {})
    adapter = registry.find(line["source"]) or registry.find(native.get("source", ""))  # a fork names its original
    return adapter.scoring if adapter else declared.scoring_behind(line["fields"])


def _disagreements(line: RecordLine, scoring: Scoring) -> Iterator[str]:
    """Yield the names of a record's figures that differ from its manifest's."""
    spec, fields, value = line["manifest"]["run"]["spec"], line["fields"], line["value"]
    metrics = spec.get("sourceNative", {}).get("metrics") or {}
    by_name = {name.lower(): figure for name, figure in metrics.items()}
    yield from (name for name, figure in fields.items() if by_name.get(name.lower(), figure) != figure)
    timing, measured = spec.get("timing", {}), [each["value"] for each in spec.get("measurements", ())]
    if timing and line["unit"] == "ns":
        measured = [timing["latencyNs"][timing["primaryStatistic"]]]
    own_field = fields.get(scoring.measure_in(line["unit"]).field, value)
    if value is not None and (own_field != value or (measured and value not in measured)):
        yield "value"
    if instant(spec["observedAt"]) not in (instant(line["observed_at"]), UNDATED):
        yield "observed_at"


class Checker:
    """Verifies one bundle. Once `faults` has run, `digest` is the bundle's digest."""

    def __init__(self, file: Path) -> None:
        self.file, self.digest = file, ""
        self.manifests: set[str] = set()
        self.records: dict[str, bundle_tables.OnBoard] = {}
        self._scorings: dict[str, Scoring | None] = {}

    def faults(self, expected: str | None) -> Iterator[Fault]:
        """Yield the faults in the bundle, up to `MOST_FAULTS`. Raise an error if the file can't be checked at all."""
        try:
            with zipfile.ZipFile(self.file) as self._archive:
                self._refuse_if_unfit()
                checks = self._sums(expected), self._manifests(), self._records(), self._tables()
                yield from islice(chain(*checks), MOST_FAULTS)
        except FileNotFoundError:
            raise IngestError(f"there is no bundle at {self.file}") from None
        except _DAMAGED as error:
            raise IngestError(
                f"{self.file} is not a bundle, or is cut off or damaged ({error}): fetch it again."
                " A store is named with --db"
            ) from None

    def _refuse_if_unfit(self) -> None:
        """Refuse an oversized or foreign zip file. Its stated sizes are safe to trust, as no more is ever unpacked."""
        members = self._archive.infolist()
        size = sum(member.file_size for member in members)
        if size > MOST_UNPACKED or size > max(_MOST_IN_MEMORY, _MOST_PACKED * self.file.stat().st_size):
            limits = f"the limits are 1 GiB and {_MOST_PACKED} times its size"
            raise UsageError(f"{self.file} is too large when unpacked ({size >> 20:,} MiB; {limits}), and was not read")
        wanted = sorted((*bundle_tables.MEMBERS, bundle_tables.SUMS))
        if sorted(member.filename for member in members) != wanted:
            raise IngestError(f"{self.file} is not a bundle, which holds exactly {', '.join(wanted)}")
        for member in members:
            if member.file_size > _MOST_IN_MEMORY and not member.filename.endswith(".jsonl"):
                raise UsageError(f"{self.file} has a {member.filename} over the limit of 64 MiB, and was not read")
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise IngestError(f"{self.file} is not a bundle: it is packed in another way")

    def _refuse_over(self, most: int, what: str, count: int, place: str) -> None:
        if count > most:
            raise UsageError(f"{self.file} is over the limit of {most:,} {what} in {place}, and was not checked")

    def _sums(self, expected: str | None) -> Iterator[Fault]:
        sums = self._archive.read(bundle_tables.SUMS)
        self.digest = sha256(sums)
        if expected is not None and expected != self.digest:
            yield _fault("other-bundle", f"its digest is {self.digest}, not the one that was expected")
        stated = {line[66:]: line[:64] for line in sums[: 2**16].decode(errors="replace").splitlines()}
        for name in bundle_tables.MEMBERS:
            with self._archive.open(name) as file:
                hashed = hashlib.sha256()
                while chunk := file.read(2**20):
                    hashed.update(chunk)
            if hashed.hexdigest() != stated.get(name):
                yield _fault("edited-file", f"{name} does not have the hash in {bundle_tables.SUMS}")

    def _lines(self, name: str) -> Iterator[tuple[str, bytes]]:
        with io.BufferedReader(self._archive.open(name)) as file:  # type: ignore[type-var]
            for number, line in enumerate(iter(lambda: file.readline(_MOST_IN_MEMORY), b""), 1):
                place = f"{name}, line {number}"
                if len(line) > _MOST_VALUES:
                    self._refuse_over(_MOST_VALUES, "values", sum(map(line.count, b",[{")), place)
                yield place, line

    def _manifests(self) -> Iterator[Fault]:
        referred: set[str] = set()
        for place, text in self._lines("manifests.jsonl"):
            try:
                line = orjson.loads(text)
                body = _body(line["manifest"])
                if line["digest"] in self.manifests:
                    yield _fault("edited-manifest", f"the manifest {line['digest']} is there twice")
                self.manifests.add(line["digest"])
                referred |= referenced_digests(body)
                if sha256(body) != line["digest"]:
                    yield _fault("edited-manifest", f"the manifest {line['digest']} no longer has that digest")
            except _MALFORMED:
                yield _fault("damaged-file", f"{place} is not a manifest")
        for digest in sorted(referred - self.manifests):
            yield _fault("dangling-reference", f"a manifest refers to the missing {digest}")

    def _records(self) -> Iterator[Fault]:
        for place, text in self._lines("records.jsonl"):
            try:
                yield from self._record(orjson.loads(text))
            except _MALFORMED:
                yield _fault("damaged-file", f"{place} is not a record")

    def _scoring(self, source: str) -> Scoring:
        return self._scorings.get(source) or Scoring()

    def _record(self, line: Any) -> Iterator[Fault]:
        key, run = line["key"], line["manifest"]["run"]
        if key in self.records:
            yield _fault("edited-record", f"{key} is there twice")
        if line["source"] not in self._scorings:
            self._scorings[line["source"]] = _scoring_behind(line)
        scoring = self._scoring(line["source"])
        self.records[key] = bundle_tables.OnBoard.of(line, scoring)
        if line["digest"] not in self.manifests:
            yield _fault("dangling-reference", f"{key} refers to the missing manifest {line['digest']}")
        for part, envelope in line["manifest"].items():
            if sha256(_body(envelope)) != (line["digest"] if part == "run" else run["spec"][f"{part}Digest"]):
                yield _fault("edited-manifest", f"the {part} of {key} no longer has its digest")
        if differing := list(_disagreements(line, scoring)):
            yield _fault("edited-record", f"{key} differs from its manifest in {', '.join(differing)}")

    def _table(self, name: str) -> list[dict[str, str]]:
        table = self._archive.read(name)
        self._refuse_over(_MOST_ROWS, "rows", max(map(table.count, b"\r\n")), name)
        self._refuse_over(_MOST_CELLS, "cells", table.count(b","), name)
        return list(_csv_rows(table))

    def _compare(self, name: str, columns: Sequence[str], rows: Iterable[Json], against: str) -> Iterator[Fault]:
        """Report only the first row that differs, since one edit can move every row below it."""
        made = _csv_rows(b"".join(csv_lines(columns, rows)))
        for number, (ours, theirs) in enumerate(zip_longest(made, self._table(name)), 1):
            if ours is None or theirs is None or any(theirs.get(column) != cell for column, cell in ours.items()):
                yield _fault("edited-table", f"row {number} of {name} does not follow from {against}")
                return

    def _tables(self) -> Iterator[Fault]:
        try:
            rows = self._table("boards.csv")
            if unknown := {row["source"] for row in rows if self._scorings.get(row["source"], True) is None}:
                yield _fault("not-checked", f"the boards can't be checked without the adapter {', '.join(unknown)}")
                return
            keys = {csv_cell(key): key for key in self.records}
            listed = [
                bundle_tables.Listed(r["stack"] or None, int(r["rank"]), keys[r["key"]], float(r["score"]))
                for r in rows
            ]
            boards = list(bundle_tables.board_table(listed, self.records))
            yield from self._compare("boards.csv", bundle_tables.BOARD_COLUMNS, boards, "the records")
            standings = bundle_tables.standing_table(boards, self._sizes(boards), self._scoring)
            yield from self._compare("standings.csv", bundle_tables.STANDING_COLUMNS, standings, "the boards")
        except _MALFORMED:
            yield _fault("edited-table", "boards.csv or standings.csv is malformed, or names a missing record")

    def _sizes(self, boards: list[Json]) -> dict[tuple[str, str], int]:
        """Return each collection's size. Only the standings give it, as some benchmarks may have no entrants."""
        stated = Counter({(r["source"], r["collection"]): int(r["benchmarks"]) for r in self._table("standings.csv")})
        entered = defaultdict(set)
        for row in boards:
            for name in orjson.loads(row["collections"]):
                entered[row["source"], name].add(row["benchmark_id"])
        return {name: max(stated[name], len(ids)) for name, ids in entered.items() if name in stated or not stated}
