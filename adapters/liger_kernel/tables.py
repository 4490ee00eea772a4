"""Listing and fetching Liger's three tables, and turning one into records."""

from operator import itemgetter

from adapters.common.contract import NOW_FAILS, Get, Known, Listing, Normalised, Replies, SourceError
from adapters.common.csv_files import CsvRow, csv_rows
from adapters.common.row_cache import adds_by_row, cached_by_row
from adapters.liger_kernel import FILES, FOLDER, SOURCE
from adapters.liger_kernel.binding import bind
from adapters.liger_kernel.mapping import add_result
from adapters.liger_kernel.rows import COLUMNS, Row, read_row, unreadable_percentiles
from manifests.source import Partition

_Values = tuple[str, ...]
"""A row's cells, in the order of COLUMNS."""
_values_of = itemgetter(*COLUMNS)


def partitions(get: Get) -> Listing:
    if get.revision and not get.local:
        raise SourceError("it follows the branch main: for another commit, put that in --base-url, or use --from")
    present = set(get.files(FOLDER)) if get.local else set(FILES.values())
    if present.isdisjoint(FILES.values()):
        raise SourceError(f"it has no {FILES['main']}")
    absent = {name for name, path in FILES.items() if path not in present and name != "main"}
    out = Listing(partitions=[Partition(name, name) for name in FILES if name not in absent], passed_over=absent)
    for path in sorted(present.difference(FILES.values())):
        if path.endswith(".csv"):
            out.report("unrecognised-file", "a file was skipped because it is none of Liger's three tables", path)
    return out


def fetch(get: Get, partition: Partition) -> None:
    get(FILES[partition.id], optional=partition.id != "main")


@cached_by_row
def _read(values: _Values) -> Row:
    return read_row(dict(zip(COLUMNS, values, strict=True)))


@adds_by_row
def _add(out: Normalised, key: str, values: _Values, is_main: bool) -> None:
    row = _read(values)
    if reason := row.reason_to_skip():
        out.ignored[reason] += 1
        return
    binding = bind(row.case) if is_main else None  # the entries don't describe the other tables' scripts
    add_result(out, key, row, binding)
    for column in unreadable_percentiles(dict(zip(COLUMNS, values, strict=True))):
        out.report("unreadable-value", f"{column} is not a number, so a result has no percentiles", key)
    if is_main and not binding:
        out.report("unbound-kernel", "the shapes of a kernel's rows are unknown", row.kernel)


def normalise(partition: Partition, replies: Replies, known: Known) -> Normalised:
    out, reply, is_main = Normalised(), replies[FILES[partition.id]], partition.id == "main"
    if reply.status == 404 and not is_main:
        return out
    latest: dict[str, tuple[Row, _Values, CsvRow]] = {}
    for cells in csv_rows(reply, out, COLUMNS):
        with cells:
            row = _read(values := _values_of(cells))
            key = f"{SOURCE}/{partition.id}/{row.kernel}/{row.id}"
            if key in latest:
                out.report("duplicate-row", "two rows give the same measurement, and the later was kept", key)
            if key not in latest or latest[key][0].observed_at <= row.observed_at:
                latest[key] = row, values, cells
    for key, (_, values, cells) in latest.items():
        with cells:
            _add(out, key, values, is_main)
    out.remove_the_rest(known, "its row is no longer in the table")
    out.gone |= dict.fromkeys(sorted(out.gone.keys() & latest.keys()), NOW_FAILS)
    return out
