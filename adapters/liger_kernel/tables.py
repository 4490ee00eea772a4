"""Listing and fetching Liger's three tables, and turning one into records."""

from adapters.common.contract import NOW_FAILS, Get, Known, Listing, Normalised, Replies, SourceError
from adapters.common.csv_files import CsvRow, csv_rows
from adapters.liger_kernel import FILES, FOLDER, SOURCE
from adapters.liger_kernel.binding import bind
from adapters.liger_kernel.mapping import add_result
from adapters.liger_kernel.rows import COLUMNS, Row, read_row, unreadable_percentiles
from manifests.source import Partition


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


def normalise(partition: Partition, replies: Replies, known: Known) -> Normalised:
    out, reply, is_main = Normalised(), replies[FILES[partition.id]], partition.id == "main"
    if reply.status == 404 and not is_main:
        return out
    latest: dict[str, tuple[Row, CsvRow]] = {}
    for cells in csv_rows(reply, out, COLUMNS):
        with cells:
            row = read_row(cells)
            key = f"{SOURCE}/{partition.id}/{row.kernel}/{row.id}"
            if key in latest:
                out.report("duplicate-row", "two rows give the same measurement, and the later was kept", key)
            if key not in latest or latest[key][0].observed_at <= row.observed_at:
                latest[key] = row, cells
    for key, (row, cells) in latest.items():
        if reason := row.reason_to_skip():
            out.ignored[reason] += 1
            continue
        with cells:
            binding = bind(row.case) if is_main else None  # the entries don't describe the other tables' scripts
            add_result(out, key, row, binding)
            for column in unreadable_percentiles(cells):
                out.report("unreadable-value", f"{column} is not a number, so a result has no percentiles", key)
            if is_main and not binding:
                out.report("unbound-kernel", "the shapes of a kernel's rows are unknown", row.kernel)
    out.remove_the_rest(known, "its row is no longer in the table")
    out.gone |= dict.fromkeys(sorted(out.gone.keys() & latest.keys()), NOW_FAILS)
    return out
