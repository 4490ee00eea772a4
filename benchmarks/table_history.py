"""Importing a table's git history, against git-history on the same repository."""

import csv
import itertools
import json
import os
import random
import subprocess
import sys
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from adapters.liger_kernel import FILES, SOURCE
from benchmarks.measure import Command, into_a_new_store, medians, say, tool

COMMITS, FIRST_ROWS, ADDED, MEASURED_AGAIN = 35, 780, 60, 10
"""The shape of the history, which ends with 2,820 results, as that of Liger-Kernel's main table does."""
LIMIT = 0.5
"""How many times as long as git-history the import may take."""

_KERNELS: tuple[tuple[str, str, str, dict[str, object]], ...] = (
    ("rms_norm", "H", "M", {"dtype": "torch.bfloat16", "eps": 1e-6}),
    ("cross_entropy", "V", "T", {"B": 8}),
    ("fused_linear_cross_entropy", "BT", "H", {"V": 128256, "dtype": "torch.bfloat16"}),
    ("embedding", "V", "T", {"B": 32, "D": 768, "dtype": "torch.float32"}),
)
"""Each kernel's name, the size that it sweeps, a size that differs between its sweeps, and its other settings."""
_IDENTITY = (
    *("kernel_name", "kernel_provider", "kernel_operation_mode", "metric_name"),
    *("x_name", "x_value", "extra_benchmark_config_str", "gpu_name"),
)


def _cases() -> list[dict[str, object]]:
    """Make up the cells that identify each row, in the order in which the rows are added."""
    metrics = [
        ("forward", "speed", "ms"),
        ("backward", "speed", "ms"),
        ("full", "speed", "ms"),
        ("full", "memory", "MB"),
    ]
    every = itertools.product(range(1, 25), _KERNELS, ("liger", "huggingface"), metrics, range(10, 15))
    return [
        {
            "kernel_name": kernel,
            "kernel_provider": provider,
            "kernel_operation_mode": mode,
            "metric_name": metric,
            "metric_unit": unit,
            "x_name": sweep,
            "x_label": sweep,
            "x_value": 2**power,
            "extra_benchmark_config_str": json.dumps({size: 256 * step} | settings),
            "gpu_name": "NVIDIA A100-SXM4-80GB",
        }
        for step, (kernel, sweep, size, settings), provider, (mode, metric, unit), power in every
    ]


def _commit(repository: Path, rows: list[dict[str, object]], at: datetime) -> None:
    with (repository / FILES["main"]).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    git: Command = ["git", "-C", repository, "-c", "user.name=Made-up", "-c", "user.email=made-up@example.org"]
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{at.isoformat()}Z")
    for step in (["add", "-A"], ["commit", "-qm", "Made-up results"]):
        subprocess.run([*git, *step], check=True, env=os.environ | dates | {"GIT_CONFIG_GLOBAL": os.devnull})


def make_history(repository: Path) -> None:
    """Make up a repository in Liger-Kernel's layout. Each commit adds some rows, and measures a few again."""
    (repository / FILES["main"]).parent.mkdir(parents=True)
    subprocess.run(["git", "init", "-qb", "main", repository], check=True)
    chance, cases = random.Random(1), _cases()
    rows: list[dict[str, object]] = []
    for number in range(COMMITS):
        at = datetime.fromisoformat("2025-01-01") + timedelta(weeks=number)
        again = chance.sample(rows, min(MEASURED_AGAIN, len(rows)))
        new = cases[len(rows) : FIRST_ROWS + ADDED * number]
        for row in again + new:
            median = chance.uniform(0.01, 10)
            row |= {"y_value_50": median, "y_value_20": median * 0.99, "y_value_80": median * 1.01}
            row |= {"timestamp": at, "liger_version": f"0.{number}.0"}
        rows += new
        _commit(repository, rows, at)


def compare_with_git_history(folder: Path, rounds: int) -> None:
    repository, new = folder / "table-history", folder / "from-table.db"
    make_history(repository)
    ours = tool(new, "import", repository, "--source", SOURCE, "--approve", "--by", "benchmark", "--format", "json")
    theirs: Command = [
        *(Path(sys.executable).with_name("git-history"), "file", new, repository / FILES["main"], "--repo", repository),
        *("--csv", "--dialect", "excel", "--silent", *(f"--id={column}" for column in _IDENTITY)),
    ]
    taken, other = medians(rounds, *(partial(into_a_new_store, new, *command) for command in (ours, theirs)))
    say(f"git-history, of a table's {COMMITS} commits", f"{other:.2f} s")
    say("import of the same commits", f"{taken:.2f} s, {taken / other:.2f} times git-history (limit: {LIMIT})")
