"""Unpacking KernelIndex's export, and cutting it into one excerpt for each benchmark name.

Its rows are grouped by table and refer to each other by id. An excerpt has the runs under one name and every row that
they refer to, as the very lines of the export, so it can be stored, compared and normalised on its own.
"""

import hashlib
import os
import re
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, NamedTuple
from urllib.parse import quote

import orjson
import zstandard
from pydantic import Field

from adapters.common.contract import Get, Listing, SourceError
from adapters.common.parsing import check_depth, content_of, json_of
from adapters.common.wire import Count, Required, RowGuard, Wire
from adapters.kernelindex import FOLDER, POINTER, export_date
from manifests.source import Finding, Partition, Reply

MOST_INFLATED = 2**30
LONGEST_LINE = 16 * 2**20
_CHUNK = 2**20


class Pointer(Wire):
    """The contents of latest.json, which names the current export."""

    file: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    lines: Count
    ignored = frozenset({"url", "sizeBytes", "generatedAt"})  # `export_date` reads the date


def _chunks(packed: bytes) -> Iterator[bytes]:
    size = 0
    try:
        with zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True) as reader:
            while chunk := reader.read(_CHUNK):
                size += len(chunk)
                if size > MOST_INFLATED:
                    raise SourceError("larger than 1 GiB once inflated")
                yield chunk
    except zstandard.ZstdError:
        raise SourceError("not valid Zstandard data") from None


def lines_in(packed: bytes, pointer: Pointer) -> Iterator[bytes]:
    """Yield the export's non-blank lines. A bad file raises SourceError, possibly only after the last line."""
    if hashlib.sha256(packed).hexdigest() != pointer.sha256:
        raise SourceError("its hash is not the one in latest.json, so it is damaged or cut off: fetch it again")
    count, unfinished = 0, b""
    for chunk in _chunks(packed):
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        if max(map(len, (unfinished, *lines[:1]))) > LONGEST_LINE:
            raise SourceError("it has a line of more than 16 MiB")
        for line in lines:
            if line and not line.isspace():
                count += 1
                yield line
    if unfinished.strip():
        count += 1
        yield unfinished
    if count != pointer.lines:
        raise SourceError(f"it has {count:,} lines, and latest.json says {pointer.lines:,}")


RUNS = ("benchmark_runs", "serving_runs")

# By table, the columns that refer to other rows, and the tables of those.
LINKS: dict[str, dict[str, str]] = {
    "sources": {},
    "projects": {},
    "operations": {},
    "workloads": {"operationId": "operations"},
    "implementations": {"operationId": "operations", "projectId": "projects"},
    "benchmark_runs": {"sourceId": "sources", "workloadId": "workloads", "implementationId": "implementations"},
    "model_revisions": {},
    "serving_stack_revisions": {"projectId": "projects"},
    "serving_configurations": {"stackRevisionId": "serving_stack_revisions"},
    "serving_workloads": {},
    "serving_runs": {
        "sourceId": "sources",
        "modelRevisionId": "model_revisions",
        "configurationId": "serving_configurations",
        "workloadId": "serving_workloads",
    },
}
_TABLE = re.compile(rb'\{"table":"(\w+)",')

RowId = tuple[str, str]
"""A row's table name and id."""


def parse_line(line: bytes) -> tuple[str, Any]:
    """Return a line's table and row. Lenient parsing is safe here, because every digest is recomputed."""
    entry = orjson.loads(line)
    if entry["table"] in LINKS and not isinstance(entry["row"]["id"], str):
        raise ValueError("id: Input should be a valid string")
    return entry["table"], entry["row"]


class _Row(NamedTuple):
    offset: int
    length: int
    links: tuple[RowId, ...]
    name: str | None
    """The benchmark that an operation or a serving run names."""


class _Spool:
    """The export's lines, kept in a temporary file because they may not fit in memory."""

    def __init__(self) -> None:
        self._file, self._size = tempfile.TemporaryFile(), 0  # noqa: SIM115 (it lasts as long as any excerpt)
        weakref.finalize(self, self._file.close)
        self.rows: dict[RowId, _Row] = {}
        self.superseded: set[str] = set()

    def add(self, line: bytes, where: str, out: Listing) -> None:
        """Keep a line if its table is used. A line that can't hide a run is no fault, whatever is wrong with it."""
        if (start := _TABLE.match(line)) and start[1].decode() not in LINKS:
            return
        table, row = parse_line(line)
        if table not in LINKS:
            return
        check_depth({"row": row}, line)
        name = row.get("name") if table == "operations" else None
        if table == "serving_runs":
            name = row["manifest"]["spec"]["sourceNative"]["benchmark"]
        if table in ("operations", "serving_runs") and not (name and isinstance(name, str)):
            if table in RUNS:
                raise ValueError("it names no benchmark")
            out.add(Finding("unreadable-value", "an operation has no name, and was left out", where, line[:2000]))
            return
        if (table, row["id"]) in self.rows:
            self.finish()
            if self.line((table, row["id"])) != line:
                raise ValueError("id: an earlier row has it too")
            out.report("duplicate-row", "the export has the same row twice", where)
            return
        if table in RUNS and isinstance(row.get("supersedesId"), str):
            self.superseded.add(row["supersedesId"])
        links = tuple((other, row[column]) for column, other in LINKS[table].items() if type(row.get(column)) is str)
        self.rows[table, row["id"]] = _Row(self._size, len(line), links, name)
        self._size += self._file.write(line)

    def finish(self) -> None:
        self._file.flush()

    def line(self, row: RowId) -> bytes:
        return os.pread(self._file.fileno(), self.rows[row].length, self.rows[row].offset)

    def with_links(self, row: RowId) -> Iterator[RowId]:
        """Yield every row that this one refers to, and then the row itself. Workloads come before implementations."""
        if row in self.rows:
            for link in self.rows[row].links:
                yield from self.with_links(link)
            yield row

    def benchmark_of(self, run: RowId) -> tuple[str, str | None]:
        """Return the name of a run's benchmark, and the id of its operation if it has one."""
        for table, id_ in self.with_links(run):
            if name := self.rows[table, id_].name:
                return name, id_ if table == "operations" else None
        raise ValueError("the export lacks its operation")

    def excerpt(self, name: str, runs: list[RowId]) -> Reply:
        """Build a benchmark's excerpt. Its path omits the export's name, so an unchanged one compares equal."""
        rows = dict.fromkeys(row for run in sorted(runs) for row in self.with_links(run))
        path = f"{FOLDER}#{quote(name)}"
        return Reply(path, f"kernelindex:{path}", 200, b"\n".join(map(self.line, rows)))


def partitions(get: Get) -> Listing:
    out, spool = Listing(), _Spool()
    latest = get(POINTER)
    with Required(latest):
        pointer = Pointer.read(stated := json_of(latest), out)
    if stated.get("generatedAt") is not None and export_date(latest) is None:
        out.report("unreadable-value", "generatedAt is not a time, so answers can't give the export's date", POINTER)
    packed = get(f"{FOLDER}/{pointer.file}", immutable=True)
    with Required(packed):
        content_of(packed)  # raises SourceError for a failed fetch or a web page
        for number, line in enumerate(lines_in(packed.body, pointer), 1):
            where = f"{packed.path}, line {number}"
            with RowGuard(out, where, line[:2000]):
                spool.add(line, where, out)
    spool.finish()
    runs, operations = defaultdict(list), defaultdict(set)
    for row in spool.rows:
        if row[0] in RUNS:
            with RowGuard(out, f"{packed.path}, run {row[1]}", row):
                name, operation = spool.benchmark_of(row)
                runs[name].append(row)
                operations[name].add(operation)
    for name, own in runs.items():
        data = {"whole": out.whole, "superseded": sorted(id_ for _, id_ in own if id_ in spool.superseded)}
        activity = pointer.sha256
        if len(operations[name]) > 1:  # an earlier release made one benchmark of these, so a sync must read them again
            data["namesakes"], activity = True, f"{activity} namesakes"
        out.partitions.append(
            Partition(name, name, activity=activity, data=data, excerpt=partial(spool.excerpt, name, own))
        )
    return out
