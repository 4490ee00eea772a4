"""What a file says of its timings besides the numbers: their kernel and GPU, their axes, and which failed."""

import re
from dataclasses import dataclass, replace

from ingest.questions.competitors.timings.sheet import Row, Sheet, normalised

_KERNEL_COLUMNS = ("definition", "kernel", "kernel_name", "benchmark", "problem")
_GPU_COLUMNS = ("hardware", "gpu", "gpu_type", "gpu_name", "device")
LABEL_COLUMNS = (*_KERNEL_COLUMNS, *_GPU_COLUMNS)
_PASSED = ("passed", "pass", "ok", "success", "successful", "completed", "done", "true")
_VERDICT_COLUMNS = ("result", "outcome", "correct", "is_correct", "passed", "ok")
_FAILURE = re.compile(r"fail(ed|ure)?|timeout|timed out|\w*error|incorrect\w*|invalid\w*|reward_hack", re.IGNORECASE)
_AXIS = re.compile(r"([^\W\d]\w*) *[=:] *([0-9]+(?:,[0-9]{3}(?![0-9]))*)")


@dataclass(frozen=True)
class Subject:
    """What the timings are to be scored as."""

    benchmark: str = ""
    gpu: str = ""


def has_axes(cell: object) -> bool:
    """Whether it is like `batch_size=2, seq_len=128`, as the site's own table spells a case."""
    return isinstance(cell, str) and bool(_AXIS.search(cell)) and not _AXIS.sub("", cell).strip(" ,;{}()\n")


def with_axes_spread(sheet: Sheet) -> Sheet:
    rows = []
    for row in sheet.rows:
        cells: dict[str, object] = {}
        for name, cell in row.cells.items():
            cells |= (
                {normalised(axis): size for axis, size in _AXIS.findall(str(cell))} if has_axes(cell) else {name: cell}
            )
        rows.append(Row(row.place, cells))
    return replace(sheet, rows=rows)


def has_failed(row: Row, column: str) -> bool:
    status = str(row.cells.get("status") or "").strip()
    if status and status.lower() not in _PASSED:
        return True
    verdicts = (str(row.cells.get(name)).strip() for name in _VERDICT_COLUMNS)
    if any(verdict.lower() in ("false", "no", "0") or _FAILURE.fullmatch(verdict) for verdict in verdicts):
        return True
    return bool(_FAILURE.fullmatch(str(row.cells.get(column)).strip()))


def _label(row: Row, columns: tuple[str, ...]) -> str | None:
    labels = (row.cells.get(column) for column in columns)
    return next((label for label in labels if isinstance(label, str) and re.search(r"[A-Za-z]", label)), None)


def _is_kernel(label: str, benchmark: str) -> bool:
    """A name may come with a folder before it, or without its number."""
    name = normalised(label.rpartition("/")[2])
    return (
        normalised(benchmark) in (name, *re.findall(r"[0-9]+_.*", name))
        or re.sub(r"^[0-9]+_", "", normalised(benchmark)) == name
    )


def _is_gpu(label: str, gpu: str) -> bool:
    return set(normalised(gpu).split("_")) <= set(normalised(label).split("_")) or label.startswith("cuda")


def of_subject(sheet: Sheet, subject: Subject) -> Sheet:
    """The rows that are the subject's, where the file has others too. Where it has only others, it says so."""
    rows, remarks = sheet.rows, list(sheet.remarks)
    for columns, wanted, fits in (
        (_KERNEL_COLUMNS, subject.benchmark, _is_kernel),
        (_GPU_COLUMNS, subject.gpu, _is_gpu),
    ):
        labels = [_label(row, columns) for row in rows]
        others = sorted({label for label in labels if label and wanted and not fits(label, wanted)})
        named = ", ".join(label[:200] for label in others[:5])
        if others and any(label and label not in others for label in labels):
            rows = [row for row, label in zip(rows, labels, strict=True) if label not in others]
            remarks.append(f"The file's timings on {named} were left out.")
        elif others:
            remarks.append(
                f"The file says that it was timed on {named}, not on {wanted}: this estimate may mean nothing."
            )
    return replace(sheet, rows=rows, remarks=remarks)
