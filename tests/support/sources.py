"""A small made-up copy of each source, as the files that it would serve."""

import csv
import hashlib
import io
import json
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from adapters.demo.loopback import Answer, serving
from tests.support.catalog import catalog_of, export_files
from tests.support.kernelbench_com import kernelbench_com_files
from tests.support.tool import Tool, small_site

REVISION = "a" * 40
HUB = "datasets/flashinfer-ai/flashinfer-trace"
LATER_ROUND = "inference_results_v6.1/10ecdffda3bb94d71f0203a6ca8e20c17943f27c/summary.json"
ROUNDS = {"v5.1": "5ea4f62ef62536e6bf4d78a9b440fb9035ddfb4a", "v6.0": "4d3916ac9cf474b679cdfcf492d43a0559418ad1"}


def encode(path, value):
    if isinstance(value, bytes):
        return value
    if path.endswith(".jsonl"):
        return "".join(json.dumps(line) + "\n" for line in value).encode()
    return (value if path.endswith(".html") else json.dumps(value)).encode()


@dataclass
class Files:
    """Serves values by path. An Answer is served as it is."""

    files: dict
    requests: list = field(default_factory=list)

    def __call__(self, request):
        path = unquote(request.path.lstrip("/"))
        self.requests.append(path)
        value = self.files.get(path, Answer(404))
        return value if isinstance(value, Answer) else Answer(200, encode(path, value))


def write_folder(root: Path, files):
    for path, value in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(encode(path, value))
    return root


def sol_files():
    site = small_site(kernels=2, users=5)
    paths = ["kernels"]
    for kernel in site.kernels:
        paths += [f"kernels/{kernel}", f"submissions?kernel_id={kernel}&limit=50&offset=0"]
        paths += [f"leaderboard/kernel/{kernel}/B200?evaluation_stack_version={stack}" for stack in ("v1.0", "v1.1")]
    return {path: {"data": site.data(path)} for path in paths}


def mlperf_row(number, result, **fields):
    return {
        "ID": f"6.0-{number:04}",
        "Submitter": f"MadeUp{number}",
        "Availability": "available",
        "Category": "closed",
        "Suite": "datacenter",
        "System": f"Made-up server {number}",
        "Platform": f"rack{number}",
        "Model": "llama3.1-8b",
        "UsedModel": "llama3_1-8b",
        "Scenario": "Offline",
        "Nodes": 1,
        "Accelerator": "NVIDIA Made-up 100 (x8)",
        "a#": 8,
        "Software": "made-up 1.0",
        "Notes": "",
        "weight_data_types": "fp8",
        "Performance_Result": result,
        "Performance_Units": "Tokens/s",
        **fields,
    }


def mlperf_later_row(**fields):
    return {
        "Organization": "Made Up",
        "Availability": "preview",
        "Division": "closed",
        "SystemType": "datacenter",
        "SystemName": "Made-up server",
        "Platform": "rack",
        "Model": "llama3_1-8b",
        "MlperfModel": "llama3.1-8b",
        "Scenario": "Offline",
        "Result": 1234.5,
        "Units": "Tokens/s",
        "number_of_nodes": 2,
        "accelerators_per_node": 4,
        "accelerator_model_name": "NVIDIA Made-up 100",
        "framework": "made-up 1.0",
        "notes": None,
        "PrivateID": None,
        **fields,
    }


def mlperf_page(cells, scenarios=("Server", "Interactive", "Offline")):
    names = "".join(f'<th colspan="2">{name}</th>' for name in scenarios)
    return (
        '<table class="table"><tr><td>accelerator_memory_capacity</td><td>96 GB</td></tr>'
        "<tr><td>cooling</td><td>N/A</td></tr></table>"
        f'<table class="table results-table"><tr><th>Model</th><th>Target</th>{names}</tr><tr><th>Metric</th></tr>'
        f"<tr><td>llama3_1-8b</td><td>99</td>{cells}</table>"
    )


def mlperf_folder():
    rows = [mlperf_row(number, 1000.5 * number) for number in range(1, 6)]
    files = {"inference_results_v6.0/summary_results.json": rows}
    for row in rows:
        cells = f'<td colspan="2">N/A</td><td></td><td></td><td>Tokens/s</td><td>{row["Performance_Result"]:.3f}</td>'
        files[f"inference_results_v6.0/closed/{row['Submitter']}/results/{row['Platform']}/summary.html"] = mlperf_page(
            cells
        )
    return files


def mlperf_files():
    served = {path.replace("/", f"/{ROUNDS['v6.0']}/", 1): value for path, value in mlperf_folder().items()}
    return served | {
        f"inference_results_v5.1/{ROUNDS['v5.1']}/summary_results.json": [],
        LATER_ROUND: {"0": mlperf_later_row()},
    }


def trace(solution, rows, latency, **evaluation):
    return {
        "definition": "toy_norm",
        "solution": solution,
        "workload": {
            "uuid": f"made-up-{rows}",
            "axes": {"Rows": rows},
            "inputs": {"x": {"type": "random"}, "eps": {"type": "scalar", "value": 1e-06}},
        },
        "evaluation": {
            "status": "PASSED",
            "environment": {"hardware": "NVIDIA B200", "libs": {"torch": "2.8.0", "cuda": "12.8"}},
            "timestamp": f"2026-01-01T10:00:{rows:02}.123456",
            "log": "",
            "correctness": {"max_absolute_error": 0.0, "max_relative_error": 0.0},
            "performance": {"latency_ms": latency, "speedup_factor": 2.0},
            **evaluation,
        },
    }


def flashinfer_folder():
    vector = {"shape": ["Rows", "width"], "dtype": "float16"}
    files = {
        "definitions/norm/toy_norm.json": {
            "name": "toy_norm",
            "op_type": "norm",
            "axes": {"Rows": {"type": "var"}, "width": {"type": "const", "value": 64}},
            "inputs": {"x": vector, "eps": {"shape": None, "dtype": "float32"}},
            "outputs": {"y": vector},
        }
    }
    for author, name, latency in (("baseline", "plain", 0.02), ("made-up-model", "clever", 0.01)):
        files[f"solutions/{author}/norm/toy_norm/{name}.json"] = {
            "name": name,
            "definition": "toy_norm",
            "author": author,
            "spec": {"language": "triton", "target_hardware": ["B200", "LOCAL"], "entry_point": "main.py::run"},
            "sources": [{"path": "main.py", "content": f"# made-up {name}"}],
        }
        files[f"traces/{author}/norm/toy_norm.jsonl"] = [trace(name, rows, latency * rows) for rows in (1, 2, 3)]
    return files


def tree_path(revision=REVISION):
    return f"api/{HUB}/tree/{revision}?recursive=true&expand=false"


def flashinfer_files(revision=REVISION, files=None):
    files = files or flashinfer_folder()
    bodies = {path: encode(path, value) for path, value in files.items()} | {"blob/x.safetensors": b"x"}
    tree = [
        {"type": "file", "path": path, "oid": hashlib.sha1(body).hexdigest(), "size": len(body)}
        for path, body in bodies.items()
    ]
    listing = {f"api/{HUB}": {"sha": revision}, tree_path(revision): [{"type": "directory", "path": "traces"}, *tree]}
    return listing | {f"{HUB}/resolve/{revision}/{path}": value for path, value in files.items()}


LIGER_MAIN = "benchmark/data/all_benchmark_data.csv"


def liger_row(**cells):
    """Build a row for a kernel that the shipped table knows, with made-up figures."""
    return {
        "kernel_name": "rms_norm",
        "kernel_provider": "liger",
        "kernel_operation_mode": "forward",
        "metric_name": "speed",
        "metric_unit": "ms",
        "x_name": "H",
        "x_label": "hidden size",
        "x_value": 1024,
        "y_value_50": 0.5,
        "y_value_20": 0.25,
        "y_value_80": 0.75,
        "extra_benchmark_config_str": '{"M": 2048, "dtype": "torch.bfloat16", "eps": 1e-06}',
        "gpu_name": "NVIDIA A100-SXM4-80GB",
        "timestamp": "2026-01-02 03:04:05",
        "liger_version": "0.0.1",
    } | cells


def liger_table(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def liger_files():
    rows = [liger_row(x_value=size, kernel_provider=name) for size in (64, 128) for name in ("liger", "huggingface")]
    side = [liger_row(kernel_provider="made_up"), liger_row(metric_name="memory", metric_unit="MB")]
    return {LIGER_MAIN: liger_table(rows), LIGER_MAIN.replace(".csv", "_cutile.csv"): liger_table(side)}


KERNELBENCH_COMMIT = "423217d9fda91e0c2d67e4a43bf62f96f6d104f1"
KERNELBENCH_FILES = [
    f"results/timing/{host}/baseline_time_{mode}.json"
    for host in ("H100_Modal", "H100_PCIe_LambdaLabs")
    for mode in ("torch", "torch_compile_inductor_default")
]


def kernelbench_entry(mean=2.0, **fields):
    facts = {"num_trials": 100, "hardware": "NVIDIA H100 PCIe", "device": "cuda:0"}
    return {"mean": mean, "std": 0.1, "min": mean - 0.01, "max": mean + 0.01, **facts, **fields}


def kernelbench_folder():
    """Build timings of problems that the shipped table knows, with made-up figures."""
    return {
        path: {"level1": {name: kernelbench_entry(2.0 + n) for name in ("19_ReLU.py", "20_LeakyReLU.py")}}
        for n, path in enumerate(KERNELBENCH_FILES)
    }


def kernelbench_files(commit=KERNELBENCH_COMMIT):
    return {f"{commit}/{path}": value for path, value in kernelbench_folder().items()}


def gpumode_board(ranked, trend=(), name="vectoradd_v2"):
    """Build a board's replies. `ranked` has (submission, user name, seconds), and `trend` a user id as well."""

    def envelope(value):
        return {"code": 0, "message": "Success", "data": value}

    def entry(number, user, score):
        return {
            "submission_id": number,
            "user_name": user,
            "score": score,
            "submission_time": "2026-01-02T03:04:05.6+00:00",
        }

    ranking = [entry(*row) | {"rank": rank} for rank, row in enumerate(sorted(ranked, key=lambda row: row[2]), 1)]
    fastest = [
        entry(number, user or user_id, f"{score:f}") | {"user_id": user_id} for number, user, score, user_id in trend
    ]
    cases = [{"size": 16, "Seed": 1, "masked": True}, {"size": 64, "Seed": 2, "masked": False}]
    listed = [{"id": 1, "name": name, "visibility": "public"}, {"id": 2, "name": "secret", "visibility": "closed"}]
    return {
        "leaderboard-summaries": envelope({"leaderboards": listed}),
        "leaderboard/1": envelope(
            {"name": name, "benchmarks": cases, "rankings": {"H100": ranking}, "reference": "code"}
        ),
        "leaderboard/1/fastest_trend": envelope({"leaderboard_id": 1, "time_series": {"H100": {"fastest": fastest}}}),
    }


def gpumode_files():
    ranked = [(number, f"Made-up {number}", number / 1000) for number in range(1, 6)]
    return gpumode_board(
        ranked, [(9, "Made-up 1", 0.009, "100000000000000000001"), (*ranked[0], "100000000000000000001")]
    )


@cache
def catalog_lines():
    with tempfile.TemporaryDirectory() as folder, serving(Files(sol_files())) as url:
        tool = Tool(Path(folder, "store.db"), url)
        tool.backfill()
        return catalog_of(tool)


SERVED = {
    "sol-execbench": sol_files,
    "mlperf-inference": mlperf_files,
    "flashinfer-bench": flashinfer_files,
    "gpumode": gpumode_files,
    "liger-kernel": liger_files,
    "kernelbench": kernelbench_files,
    "kernelbench-com": kernelbench_com_files,
    "kernelindex": lambda: export_files(catalog_lines()),
}
