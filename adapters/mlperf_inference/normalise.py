"""Turning one round's summary and system pages into records."""

from adapters.common.contract import Known, Normalised, Replies, SourceError
from adapters.common.parsing import as_bytes, json_of
from adapters.common.wire import Required, RowGuard
from adapters.mlperf_inference.mapping import record_from_row
from adapters.mlperf_inference.pages import Page, read_page
from adapters.mlperf_inference.rounds import page_path, summary_paths
from adapters.mlperf_inference.rows import (
    OTHER_UNIT,
    ResultRow,
    is_mislabelled,
    read_row,
    reason_to_skip,
    with_earlier_names,
)
from manifests.record import Record
from manifests.source import Finding, Partition

_ROUNDING = 0.005 + 1e-6  # pages give two or three decimals
_IN_KERNELINDEX = ("v5.1", "v6.0")


def normalise(partition: Partition, replies: Replies, known: Known) -> Normalised:
    out = Normalised()
    summary = [replies[path] for path in summary_paths(partition) if path in replies][-1]
    with Required(summary):
        rows, has_entries = json_of(summary), summary.path.endswith("_results.json")
        if not isinstance(rows, list if has_entries else dict):
            raise SourceError(f"not a JSON {'array' if has_entries else 'object'}")
    records: dict[str, Record] = {}
    pages: dict[str, Page | None] = {}
    for number, raw in enumerate(rows, 1) if has_entries else rows.items():
        where = f"{summary.path}, row {number}"
        with RowGuard(out, where, raw):
            cells = raw if has_entries else with_earlier_names(raw, partition.id, partition.data["commit"])
            if reason := reason_to_skip(cells, partition.id):
                out.ignored[reason] += 1
                if reason == OTHER_UNIT:
                    message = "a language model's result is not in Tokens/s, so it was left out"
                    out.add(Finding("unknown-unit", message, where, as_bytes(raw)))
                continue
            row = read_row(cells, where, out)
            record = record_from_row(row, partition.id, partition.data["date"], out)
            record.reply = summary.path
            if is_mislabelled(cells, partition.id):
                record.flags.append("unit-mislabelled")
            if partition.id not in _IN_KERNELINDEX or "unit-mislabelled" in record.flags:
                record.flags.append("not-in-kernelindex")
            if records.setdefault(record.key, record) is not record:
                message = "an earlier row has the same system, model and scenario, and was kept"
                out.add(Finding("duplicate-row", message, where, as_bytes(raw)))
                continue
            if not has_entries:
                del record.fields["ID"]
                continue
            path = page_path(partition, row.division, row.submitter, row.platform)
            if path not in pages:
                pages[path] = _page(replies, path, out)
            if page := pages[path]:
                record.details |= page.facts
                if disagreement := _disagreement(row, page):
                    out.report("page-disagrees", disagreement, record.key)
            elif record.key in known.records:  # a page's absence takes no facts away
                record.details = known.records[record.key].details | record.details
    out.records = list(records.values())
    # A row may be withdrawn, or the file may be a partial copy. Only an operator can tell.
    if out.whole:
        for key in sorted(known.records.keys() - records.keys()):
            out.report("result-missing", "a stored result is not in this copy of its round; it is kept", key)
    return out


def _page(replies: Replies, path: str, out: Normalised) -> Page | None:
    if path not in replies or not replies[path].ok:
        out.report("page-missing", "a system's page could not be fetched, so its results were not checked", path)
        return None
    try:
        return read_page(replies[path])
    except (SourceError, ValueError) as error:
        out.report("page-disagrees", f"the page can't be read: {error}", path)
        return None


def _disagreement(row: ResultRow, page: Page) -> str | None:
    shown = [
        page.values[name, row.scenario]
        for name in (row.model, row.used_model or "")
        if (name, row.scenario) in page.values
    ]
    if not shown:
        return "the page lacks a value that the JSON has"
    if not any(abs(value - row.result) <= _ROUNDING for value in shown):
        return "the page gives another value than the JSON"
    return None
