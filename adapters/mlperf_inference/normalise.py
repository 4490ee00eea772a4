"""One round's summary and pages to records."""

from adapters.contract import Known, Normalised, Replies, SourceError
from adapters.mlperf_inference.mapping import record_from_row
from adapters.mlperf_inference.pages import Page, read_page
from adapters.mlperf_inference.rounds import page_path, summary_path
from adapters.mlperf_inference.rows import ResultRow, reason_to_skip
from adapters.parsing import json_of
from adapters.wire import Required, RowGuard
from manifests.record import Record
from manifests.source import Partition

_ROUNDING = 0.005 + 1e-6  # pages give two or three decimals


def normalise(partition: Partition, replies: Replies, known: Known) -> Normalised:
    out = Normalised()
    summary = replies[summary_path(partition)]
    with Required(summary):
        rows = json_of(summary)
        if not isinstance(rows, list):
            raise SourceError("not a JSON array")
    records: dict[str, Record] = {}
    pages: dict[str, Page | None] = {}
    for number, raw in enumerate(rows, 1):
        with RowGuard(out, f"{summary.path}, row {number}", raw):
            if reason := reason_to_skip(raw):
                out.ignored[reason] += 1
                continue
            row = ResultRow.read(raw, out)
            record = record_from_row(row, partition.id, partition.data["date"], out)
            record.reply = summary.path
            if records.setdefault(record.key, record).digest != record.digest:
                raise ValueError("an earlier row has the same ID, Model and Scenario")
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
    for key in sorted(known.records.keys() - records.keys()) if out.whole else ():
        out.report("result-missing", "a stored result is not in this copy of its round; it is kept", key)
    return out


def _page(replies: Replies, path: str, out: Normalised) -> Page | None:
    if path not in replies or not replies[path].ok:
        out.report("page-missing", "a system's page could not be had, so its results were not cross-checked", path)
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
