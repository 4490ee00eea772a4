"""Reading the mega bench's table, which has all GPUs and no verdicts."""

from adapters.common.contract import Normalised
from adapters.common.csv_files import CsvRow, csv_rows
from adapters.common.kernels import kebab
from adapters.kernelbench_com import MEGA
from adapters.kernelbench_com.mapping import Run, Setting, add_result
from manifests.board import BoardId
from manifests.canonical import Json
from manifests.source import Reply

_COLUMNS = ("gpu", "harness", "model", "problem", "correct", "score", "tok_s", "elapsed_s", "run_id")
_NUMBERS = ("tok_s", "elapsed_s", "output_tokens", "ctx2048", "ctx8192", "ctx16384", "kernels")
_TEXTS = ("harness", "framework", "megakernel", "megakernel_judged")
_GPUS = {"RTX PRO 6000 Blackwell": "rtxpro6000"}


def _fields(row: CsvRow, out: Normalised) -> Json:
    """Return a row's other cells. A figure that can't be read is reported, and the result is kept."""
    fields: Json = {name: row[name] for name in _TEXTS if row.get(name)}
    for name in _NUMBERS:
        try:
            if (number := row.number(name)) is not None:
                fields[name] = number
        except ValueError:
            out.report("unreadable-value", f"{name} is no usable number, so it was left out", row["run_id"])
    return fields


def _run(row: CsvRow, out: Normalised) -> Run | None:
    """Read a row. Return None, and count it, if it is no result."""
    correct = row["correct"].strip().lower()
    if correct not in ("true", "false") and row["score"].strip():
        raise ValueError("correct: it is neither true nor false")
    if correct != "true":
        out.ignored["failed"] += 1
        return None
    if not (score := row.number("score")):
        out.ignored["unscored"] += 1
        return None
    return Run(
        id=row["run_id"], problem=row["problem"], model=row["model"], score=float(score), fields=_fields(row, out)
    )


def read_table(reply: Reply, out: Normalised) -> list[BoardId]:
    """Add the table's results to `out`, and return a board id for each problem and GPU that it has a row for."""
    added: set[str] = set()
    boards = []
    for row in csv_rows(reply, out, _COLUMNS, (*_NUMBERS, *_TEXTS, "has_viewer"), may_be_empty=True):
        with row:
            run, gpu = _run(row, out), _GPUS.get(row["gpu"]) or kebab(row["gpu"])
            if gpu and row["problem"]:
                boards.append(BoardId(f"{MEGA}/{row['problem']}", gpu, ""))
            elif run:
                raise ValueError("it names no GPU, or no problem")
            if run:
                add_result(out, Setting(MEGA, gpu, "", row["gpu"]), run, added)
    return boards
