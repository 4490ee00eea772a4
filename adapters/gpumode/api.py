"""GPU MODE's endpoints: what to ask for, and the shape of the answers."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from adapters.common.contract import Get, Listing, SourceError
from adapters.common.options import Options
from adapters.common.parsing import json_of
from adapters.common.wire import Count, Label, Required, RowGuard, Wire
from manifests.board import Benchmark
from manifests.source import Partition, Reply

# The API doesn't say how a board is scored. This is `ranking_by` from each problem's task.yml in
# gpu-mode/reference-kernels. Where that is absent, only the last case is timed.
_PRACTICE = ("conv2d", "grayscale", "histogram", "matmul", "prefixsum", "sort", "vectoradd", "vectorsum")
_GEOMETRIC = (
    *("amd-identity", "amd-fp8-mm", "amd-mixture-of-experts", "amd-mla-decode"),
    *("amd-mxfp4-mm", "amd-moe-mxfp4", "amd-mixed-mla", "amd-all2all", "amd-gemm-rs", "amd-ag-gemm"),
    *("causal_conv1d", "fp8_quant", "gated_deltanet_chunk_fwd_h", "gated_deltanet_chunk_fwd_o"),
    *("gated_deltanet_recompute_w_u", "qr", "qr_v2", "eigh", "cholesky", "trimul", "princeton_cross_entropy"),
    *("nvfp4_gemv", "nvfp4_gemm", "nvfp4_dual_gemm", "modal_nvfp4_dual_gemm", "nvfp4_group_gemm"),
)

RANKING_BY = dict.fromkeys(_GEOMETRIC, "geom") | {name + suffix: "last" for name in _PRACTICE for suffix in ("", "_v2")}


class GpuModeOptions(Options):
    ranking_by: dict[str, Literal["geom", "mean", "last"]] = Field(default_factory=dict)


class Summaries(Wire):
    leaderboards: list[Any]
    ignored = frozenset({"now"})


class BoardSummary(Wire):
    id: Count
    name: Label
    visibility: str
    gpu_types: list[str] | None = None
    ignored = frozenset({"deadline", "priority_gpu_type", "top_users"})


class Leaderboard(Wire):
    name: Label
    benchmarks: list[dict[str, Any]] | None
    rankings: dict[Label, list[Any]]
    ignored = frozenset(
        {"deadline", "description", "gpu_types", "lang", "time_left", "reference"}
    )  # `reference` is code


class Entry(Wire):
    submission_id: Count
    submission_time: str
    user_name: str | None
    score: Annotated[float, BeforeValidator(lambda score: float(score) if isinstance(score, str) else score)]
    """The time in seconds. The trend endpoint gives it as a string."""


class RankingEntry(Entry):
    rank: Count
    file_name: str | None = None
    ignored = frozenset({"prev_score", "submission_count", "line_count"})
    ignored_prefixes = ("validation_",)


class Series(Wire):
    fastest: list[Any]


class Trend(Wire):
    leaderboard_id: Count
    time_series: dict[Label, Series]


class TrendEntry(Entry):
    user_id: Label | int | None = None
    ignored = frozenset({"gpu_type"})


def data_of(reply: Reply) -> Any:
    body = json_of(reply)
    if not isinstance(body, dict) or type(body.get("code")) is not int or "data" not in body:
        raise SourceError("the reply has no `code` and `data`")
    if body["code"] != 0:
        raise SourceError(f"the source answered with error {str(body['code'])[:20]}")
    return body["data"]


def board_path(partition: Partition) -> str:
    return f"leaderboard/{partition.id}"


def trend_path(partition: Partition) -> str:
    return f"leaderboard/{partition.id}/fastest_trend"


def partitions(get: Get) -> Listing:
    """List the public boards. The listing shows no sign of activity, so every sync reads every board."""
    out = Listing()
    reply = get("leaderboard-summaries")
    with Required(reply):
        for row in Summaries.read(data_of(reply), out).leaderboards:
            with RowGuard(out, reply.path, row):
                board = BoardSummary.read(row, out)
                if board.visibility == "public":
                    data = {"ranking_by": (RANKING_BY | get.options.ranking_by).get(board.name)}
                    benchmark = Benchmark(str(board.id), board.name)
                    out.partitions.append(
                        Partition(benchmark.id, board.name, board.gpu_types or [], None, data, benchmark)
                    )
    return out


def fetch(get: Get, partition: Partition) -> None:
    if get(board_path(partition)).ok:
        get(trend_path(partition))
