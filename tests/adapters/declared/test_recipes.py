"""The manual's recipes, each run on the sample file that stands above it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.declared import values, write
from tests.support.tool import ROOT, Tool


def recipe(heading):
    """Write the section's settings, and return its sample file."""
    section = (ROOT / "docs/declaring.md").read_text(encoding="utf-8").partition(f"### {heading}\n")[2]
    sample, settings = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    Path("ingest.toml").write_text(settings, encoding="utf-8")
    return sample


@pytest.mark.parametrize(
    ("heading", "file", "expected"),
    [
        ("Google Benchmark, with repetitions", "sort.json", {("sort", "Radix"): 5500}),
        ("pytest-benchmark", "pytest.json", {("test_matmul[512]", "ours"): 2_100_000}),
        ("A leaderboard in a README", "README.md", {("sort", "Made-up A"): 950e3, ("sort", "Made-up B"): 1250e3}),
    ],
)
def test_a_recipe(heading, file, expected):
    write(recipe(heading), file)
    tool = Tool(Path("ingest.db"))
    tool("sync")
    assert values(tool) == expected


def test_the_triton_recipe_and_the_build_that_fails_on_a_slowdown():
    sample, page = recipe("Triton's perf_report"), (ROOT / "docs/declaring.md").read_text(encoding="utf-8")
    (script,) = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def build(table):
        write(table, "softmax-performance.csv")
        return subprocess.run(["sh", "-ec", script], env=environment, capture_output=True, text=True, check=False)

    assert build(sample).returncode == 0
    (row,) = Tool(Path("ingest.db")).json("compare", "Triton", "Torch")["rows"]
    assert (row["benchmark"], row["pairs"], row["highest"]) == ("softmax", 2, 905 / 640)
    slower = build(sample.replace("905.0", "700"))
    assert slower.returncode == 1 and "Triton" in slower.stderr and "n=4096" in slower.stderr


def test_the_readmes_recipe():
    (settings,) = re.findall(r"```toml\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    Path("ingest.toml").write_text(settings)
    write("kernel,team,time\nsort,Made-up A,1.2 ms\n", "times.csv")
    tool = Tool(Path("ingest.db"))
    tool("sync")
    assert values(tool) == {("sort", "Made-up A"): 1_200_000}
