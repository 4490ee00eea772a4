"""SOL-ExecBench's endpoints: what to ask for, and the shape of the answers."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote, unquote

import orjson
from pydantic import AfterValidator, Field, model_validator

from adapters.common.contract import Get, Listing, SourceError
from adapters.common.kernels import Signature
from adapters.common.options import Options
from adapters.common.parsing import json_of
from adapters.common.wire import Count, Label, Required, RowGuard, Wire
from manifests.board import Benchmark
from manifests.canonical import SAFE_INTEGER, Json
from manifests.source import Partition, Reply

WINDOW_SIZE = 50
STACKS = ("v1.0", "v1.1")
COLLECTIONS = {name.lower(): name for name in ("L1", "L2", "Quant", "FlashInfer-Bench")}
LOGIN_STATUSES = (401, 403)
_MOST_PAGES = 200
_MOST_REFUSALS = 3
_MOST_PROBES = 3
_STACK_QUERY = "?evaluation_stack_version="

Size = Annotated[int, Field(ge=-SAFE_INTEGER, le=SAFE_INTEGER)]


def _stack_name(name: str) -> str:
    if not name or not name.isprintable() or name != name.strip():
        raise ValueError('must be the name of a stack, such as "v1.0"')
    return f"v{name}" if name[0].isdigit() else name  # as `--stack` takes it


Stack = Annotated[str, AfterValidator(_stack_name)]


class SolOptions(Options):
    window: bool = True
    stacks: list[Stack] = Field(default_factory=list)
    skip_stacks: list[Stack] = Field(default_factory=list)

    @model_validator(mode="after")
    def _no_stack_is_in_both(self) -> Self:
        if both := set(self.stacks).intersection(self.skip_stacks):
            raise ValueError(f"{min(both)} is in both stacks and skip_stacks: take it out of one")
        return self

    @property
    def reads_boards_only(self) -> bool:
        return not self.window


class Kernels(Wire):
    kernels: list[Any]


class ListedKernel(Wire):
    id: Count
    name: Label
    gpu_types: list[Label]
    tags: list[str] | None = None
    submission_count: Count | None = None
    ignored = frozenset({"title"})


class Workload(Wire):
    axes: dict[str, Size]
    baseline_latency_ms: float | None = None
    sol_ms: float | None = None


class Definition(Signature):
    id: Count
    op_type: str | None = None
    tags: list[str] | None = None
    latency_unit: Literal["ms"] = "ms"
    sol_is_dummy: bool | None = None
    workloads: list[Workload]
    # `baseline` is NVIDIA's source code. `baseline_latency_ms` is really the geometric mean of the bounds.
    ignored = frozenset({"title", "description", "gpu_types", "baseline", "baseline_latency_ms", "scoring_baseline"})


class Metrics(Wire):
    sol_score: float | None = None
    latency_ms: float | None = None
    avg_speedup: float | None = None
    fast_1_count: Count | None = None
    fast_1_total: Count | None = None

    def metrics(self) -> dict[str, int | float | str]:
        values = vars(self)
        return {name: values[name] for name in METRICS if values[name] is not None}


METRICS = tuple(Metrics.model_fields)


class Entry(Metrics):
    """The fields that a window row and a board row have in common."""

    user_id: int | Label
    username: str | None = None
    submitted_at: str | None = None
    ignored = frozenset({"started_at", "run_log", "profiling_results", "result_available_at"})
    ignored_prefixes = ("review_",)


class WindowPage(Wire):
    submissions: list[Any]
    total: Count
    ignored = frozenset({"offset", "limit"})


class WindowRow(Entry):
    id: Count
    kernel_id: Count
    collection_submission_id: Count | None = None
    status: Label
    # These have no default: a renamed field must not make every result look unfinished, or lift its ban.
    is_correct: bool | None
    is_disqualified: bool | None
    latency_ms: float | None
    disqualification_reason: str | None = None
    gpu_type: Label | None
    worker_id: str | None = None
    evaluation_stack_version: str | None = None
    finished_at: str | None = None
    ignored = Entry.ignored.union(
        {"type", "kernel_name", "kernel_title", "collection_id", "collection_title", "submission_mode"}
        | {"benchmark_results", "disqualification_source", "disqualified_at", "error_log", "original_filename"}
    )

    @property
    def in_flight(self) -> bool:
        return self.status not in ("COMPLETED", "FAILED", "SYSTEM_ERROR")

    @property
    def failed(self) -> bool:
        return not self.in_flight and (self.status != "COMPLETED" or self.is_correct is False)

    @property
    def is_result(self) -> bool:
        return self.status == "COMPLETED" and self.is_correct is True and (self.latency_ms or 0) > 0


class Leaderboard(Wire):
    kernel_id: Count
    gpu_type: str
    evaluation_stack_version: str
    latency_unit: Literal["ms"] = "ms"
    rankings: list[Any]
    ignored = frozenset({"kernel_name", "kernel_title", "sol_entry", "reference_entries"})


class BoardEntry(Entry):
    rank: Count
    submission_id: Count
    sol_score: float
    latency_ms: float
    ignored = Entry.ignored | {"sol_score_diff", "is_reference"}


class ReferenceEntry(Metrics):
    username: str
    ignored = frozenset({"rank", "is_reference", "submission_id", "user_id", "submitted_at", "sol_score_diff"})


def data_of(reply: Reply, *, saved: bool = False) -> Any:
    """Return the `data` of a reply. A reply that a person saved may be that value alone."""
    body = json_of(reply)
    if isinstance(body, dict) and "data" in body:
        return body["data"]
    if saved:
        return body
    raise SourceError("the reply has no `data`")


def is_saved(partition: Partition) -> bool:
    """Tell whether the replies were saved by a person, in which case any of them may be absent."""
    return "saved_boards" in partition.data


def is_boards_only(partition: Partition) -> bool:
    """Tell whether the read was made with `window = false`, whatever that setting is now.

    Each read keeps its own setting, so that replays, rebuilds and imports don't depend on today's. Such a read is whole
    with its definition and boards alone.
    """
    return "boards_only" in partition.data


def collections_of(tags: Iterable[str]) -> list[str]:
    return sorted({COLLECTIONS[tag.lower()] for tag in tags if tag.lower() in COLLECTIONS})


def definition_path(kernel: str) -> str:
    return f"kernels/{kernel}"


def window_prefix(kernel: str) -> str:
    return f"submissions?kernel_id={kernel}&limit={WINDOW_SIZE}&offset="


def default_board_path(kernel: str, gpu: str) -> str:
    """Return the path of a board with no stack. The site answers with what seems to be its newest."""
    return f"leaderboard/kernel/{kernel}/{quote(gpu, safe='')}"


def board_path(kernel: str, gpu: str, stack: str) -> str:
    return f"{default_board_path(kernel, gpu)}{_STACK_QUERY}{quote(stack, safe='')}"


def stacks_asked_for(paths: Iterable[str]) -> set[str]:
    return {unquote(path.partition(_STACK_QUERY)[2]) for path in paths if _STACK_QUERY in path}


def skipped_stacks(partition: Partition) -> set[str]:
    """Return the setting `skip_stacks` as it was when the read was made."""
    return set(partition.data.get("skip_stacks", ()))


def board_paths(partition: Partition, named_stacks: Iterable[str]) -> dict[tuple[str, str], str]:
    """Return the path of each of a kernel's boards, by GPU and stack, for STACKS and any others that are named."""
    if is_saved(partition):
        boards = partition.data["saved_boards"]
    else:
        stacks = sorted({*STACKS, *named_stacks} - skipped_stacks(partition))
        boards = [(gpu, stack) for gpu in partition.data["gpu_types"] for stack in stacks]
    return {(gpu, stack): board_path(partition.id, gpu, stack) for gpu, stack in boards}


def partitions(get: Get) -> Listing:
    out = Listing()
    reply = get("kernels")
    extent: Json = {} if get.options.window else {"boards_only": True}
    if get.options.skip_stacks:
        extent["skip_stacks"] = sorted(get.options.skip_stacks)
    added = sorted(get.options.stacks)  # part of the activity, so that the next sync reads a stack that was added
    with Required(reply):
        for row in Kernels.read(data_of(reply), out).kernels:
            with RowGuard(out, reply.path, row):
                kernel = ListedKernel.read(row, out)
                tags, count = kernel.tags or [], kernel.submission_count
                out.partitions.append(
                    Partition(
                        str(kernel.id),
                        kernel.name,
                        tags,
                        activity=None if count is None else " ".join([str(count), *added]),
                        data={"gpu_types": kernel.gpu_types, **extent},
                        benchmark=Benchmark(str(kernel.id), kernel.name, collections_of(tags), tags=tags),
                    )
                )
    return out


class _WindowRequests:
    """One run's requests for window pages, which stop after three refusals in a row."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._refusals = 0
        self._is_open = False

    def ask(self, get: Get, path: str) -> Reply | None:
        """Fetch a page, or return None if the run has given up on the window."""
        # Until the window is seen to be open, ask one at a time, or other threads would overshoot the limit.
        with self._lock:
            if self._refusals >= _MOST_REFUSALS:
                return None
            if not self._is_open:
                return self._count(get(path))
        return self._count(get(path))

    def _count(self, reply: Reply) -> Reply:
        with self._lock:
            if self._refusals < _MOST_REFUSALS:
                self._is_open = reply.status not in LOGIN_STATUSES
                self._refusals = 0 if self._is_open else self._refusals + 1
        return reply


class _NewestStack:
    """One run's request for a board with no stack, whose reply names the site's newest."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tries_left = _MOST_PROBES
        self._found: set[str] = set()

    def ask(self, get: Get, partition: Partition) -> set[str]:
        """Return that stack, or none if it is unknown. Only after a 404 is another kernel's board tried."""
        with self._lock:
            if self._tries_left and partition.data["gpu_types"]:
                reply = get(default_board_path(partition.id, partition.data["gpu_types"][0]), optional=True)
                self._tries_left = self._tries_left - 1 if reply.status == 404 else 0
                with suppress(SourceError, ValueError):  # `normalise` reports it
                    self._found = _stacks_in([Leaderboard.model_validate(data_of(reply)).model_dump()])
            return self._found


def fetch(get: Get, partition: Partition) -> None:
    if not get(definition_path(partition.id)).ok:
        return
    rows = None if is_boards_only(partition) else _fetch_window(get, partition.id)
    stacks = {*get.memory.get("stacks", ()), *get.options.stacks, *_stacks_in(rows or ())}
    paths = board_paths(partition, stacks).values()
    boards = [get(path, optional=True) for path in paths]
    if rows is None or (not rows and any(map(_has_entrants, boards))):  # no window could name a new stack
        newest = get.shared.setdefault("newest stack", _NewestStack()).ask(get, partition)
        for path in board_paths(partition, newest).values():
            if path not in paths:
                get(path, optional=True)


def _stacks_in(rows: Iterable[Any]) -> set[str]:
    named = (row.get("evaluation_stack_version") for row in rows if isinstance(row, dict))
    return {stack for stack in named if stack and isinstance(stack, str) and stack.isprintable()}


def _has_entrants(board: Reply) -> bool:
    with suppress(SourceError, ValueError):
        rows = Leaderboard.model_validate(data_of(board)).rankings
        return any(isinstance(row, dict) and row.get("is_reference") is not True for row in rows)
    return False


def _fetch_window(get: Get, kernel: str) -> list[Any] | None:
    """Fetch a kernel's window page by page, and return its rows, or None if it was refused."""
    requests = get.shared.setdefault("window", _WindowRequests())
    received: list[Any] = []
    ids: set[str] = set()
    for _ in range(_MOST_PAGES):
        # `limit` is clamped silently, so only the rows say where the next page starts.
        reply = requests.ask(get, f"{window_prefix(kernel)}{len(received)}")
        if reply is None or reply.status in LOGIN_STATUSES:
            return received or None
        rows, total = _rows_and_total(reply)
        received += rows
        new_ids = {str(row.get("id")) for row in rows if isinstance(row, dict)} - ids
        if not new_ids or len(received) >= total:  # a window that ignores `offset` gives the same page for ever
            break
        ids |= new_ids
    return received


def _rows_and_total(reply: Reply) -> tuple[list[Any], int]:
    """Return a window page's rows and total, parsed quickly and only to decide what to fetch next."""
    with suppress(SourceError, ValueError, KeyError, TypeError):
        try:
            data = orjson.loads(reply.body)["data"]
        except orjson.JSONDecodeError:
            data = data_of(reply)
        page = WindowPage.model_validate(data)
        return page.submissions, page.total
    return [], 0
