"""What every adapter must do."""

import copy

import pytest

from adapters.common import registry
from adapters.common.contract import Known
from adapters.demo.loopback import Answer
from ingest.opening import opened
from ingest.pipeline.partition_writer import load_state
from manifests.facts import NAMES, faults_in
from store import partitions, reads, replies
from store.timeline import Timeline
from tests.support.mirrors import forget_what_was_read, mirrored
from tests.support.sources import SERVED
from tests.support.tool import applied


@pytest.fixture(params=SERVED)
def mirror(request, tmp_path):
    with mirrored(request.param, tmp_path / "store.db") as both:
        yield both


def test_every_built_in_adapter_is_here():
    assert set(SERVED) == set(registry.names())


_ONE_TIMING = {"gpu_count": 1, "cases": 1, "metric": "latency"}
_SUITE = _ONE_TIMING | {
    "gpu_model": "B200",
    "family": "made-up",
    "dtypes": ["bf16"],
    "cases": 4,
    "correctness": "checked",
}
FACTS = {
    "sol-execbench": _SUITE | {"axes": {"width": 512}},
    "kernelindex": _SUITE | {"axes": {"width": 1024}},
    "mlperf-inference": {
        "gpu_model": "NVIDIA Made-up 100", "gpu_count": 8, "dtypes": ["fp8"], "cases": 1, "metric": "throughput",
        "mode": "Offline", "implementation": "Made-up server 1", "correctness": "checked",
    },
    "flashinfer-bench": _ONE_TIMING | {
        "gpu_model": "B200", "family": "norm", "dtypes": ["fp16", "fp32"], "axes": {"rows": 1, "width": 64},
        "shape": [1, 64], "implementation": "clever", "language": "triton", "licence": "Apache-2.0",
        "code_url": f"https://huggingface.co/datasets/flashinfer-ai/flashinfer-trace/blob/{'a' * 40}"
        "/solutions/made-up-model/norm/toy_norm/clever.json",
        "correctness": "checked",
    },
    "gpumode": _ONE_TIMING | {
        "gpu_model": "H100", "axes": {"seed": 2, "size": 64}, "language": "python", "correctness": "checked",
    },
    "liger-kernel": _ONE_TIMING | {
        "gpu_model": "A100", "gpu_variant": "SXM4-80GB", "family": "rms-norm", "dtypes": ["bf16"], "axes": {"x": 1024},
        "mode": "forward", "implementation": "made_up", "correctness": "unchecked",
    },
    "kernelbench": _ONE_TIMING | {
        "gpu_model": "H100", "gpu_variant": "PCIe", "family": "activation", "dtypes": ["fp32"],
        "axes": {"batch_size": 4096, "dim": 393216}, "shape": [4096, 393216],
        "implementation": "torch-compile-inductor", "language": "python", "licence": "MIT",
        "code_url": "https://github.com/ScalingIntelligence/KernelBench/blob/423217d9fda91e0c2d67e4a43bf62f96f6d104f1"
        "/KernelBench/level1/19_ReLU.py",
        "correctness": "unchecked",
    },
    "kernelbench-com": {
        "gpu_model": "H100", "gpu_variant": "PCIe", "gpu_count": 1, "metric": "peak_fraction", "correctness": "checked",
        "code_url": "https://github.com/Infatoshi/kernelbench.com/blob/master/public/runs/h100"
        "/20260101_030405_made_up_solution.py.txt",
    },
}  # fmt: skip
"""The facts of each source's first record. If a released one changes, raise `RULES_VERSION` or its `facts_version`."""


def test_every_record_has_its_facts(mirror):
    tool, _ = mirror
    records = list(tool.records().values())
    assert records[0]["facts"] == dict.fromkeys(NAMES) | FACTS[tool.source]
    for record in records:
        facts = record["facts"]
        assert tuple(facts) == NAMES and faults_in(facts) == []
        assert facts["gpu_model"] and facts["correctness"] and (facts["metric"] or record["value"] is None)
    if implementation := records[0]["facts"]["implementation"]:
        assert not tool("show", records[0]["key"], "--cite").out.startswith(implementation)
    found = tool.json("find", records[0]["benchmark"], "--gpu", records[0]["facts"]["gpu_model"])["rows"]
    assert records[0]["comparison_key"] in {row["comparison_key"] for row in found}


def test_normalising_is_pure_and_deterministic(mirror):
    tool, site = mirror
    site.requests.clear()
    with opened(tool.db) as store:
        for partition in partitions.of_source(store, tool.source).values():
            fetched = replies.load(store, reads.of_partition(Timeline(store), partition.id)[-1])
            for known in (Known(), load_state(store, partition.id).known()):
                given_ = (fetched.partition, fetched.replies, known)
                untouched = copy.deepcopy(given_)
                normalise = registry.find(tool.source).normalise
                assert normalise(*given_) == normalise(*copy.deepcopy(given_))
                assert given_ == untouched
                assert normalise(*given_).gone == {}
    assert site.requests == []


def test_a_second_run_changes_nothing(mirror):
    tool, _ = mirror
    history = tool.query("SELECT count(*) FROM change_log"), tool.query("SELECT count(*) FROM board_log")
    for again in (tool.backfill, tool.sync, tool.replay):
        assert applied(again()) == {}
    forget_what_was_read(tool)
    assert applied(tool.sync()) == applied(tool.replay("--all")) == {}
    assert (tool.query("SELECT count(*) FROM change_log"), tool.query("SELECT count(*) FROM board_log")) == history


def test_every_reference_resolves(mirror):
    assert mirror[0].json("verify")["ok"]


@pytest.mark.parametrize(
    "broken", [Answer(500), Answer(404), Answer(200, b""), Answer(200, b"<html>Back soon</html>"), Answer(200, b"{}")]
)
def test_a_broken_reply_removes_nothing(mirror, broken):
    tool, site = mirror
    before = {key: (record["state"], record["digest"], record["details"]) for key, record in tool.records().items()}
    for path, good in list(site.files.items()):
        site.files[path] = broken
        forget_what_was_read(tool)
        assert applied(tool.backfill(expect=(0, 1, 3))) == {}, path
        site.files[path] = good
    assert {
        key: (record["state"], record["digest"], record["details"]) for key, record in tool.records().items()
    } == before
    assert tool.holds() == []


def test_every_command_answers_or_says_why_not(mirror, tmp_path):
    tool, _ = mirror
    first, second = list(tool.records().values())[:2]
    (tmp_path / "timings.csv").write_text("ms\n1\n2\n3\n4\n")
    for form in ("text", "md"):
        assert first["digest"] in tool("show", first["key"], "--format", form).out
    for form in ("text", "json", "csv", "md", "latex"):
        for command in (
            ["board", first["benchmark"]],
            ["board", first["benchmark"], "--all"],
            ["benchmarks"],
            ["find", first["benchmark"]],
            ["diff"],
        ):
            assert tool(*command, "--format", form).out
        assert first["key"] in tool("compare", first["key"], second["key"], "--format", form).out.replace("\\", "")
    answered = {
        "sol-execbench": {"workloads", "score"},
        "gpumode": {"workloads"},
        "flashinfer-bench": {"workloads"},
        "kernelbench": {"workloads"},
        "liger-kernel": {"workloads"},
    }.get(tool.source, set()) | {"history"}
    for command, *rest in (["history"], ["workloads"], ["score", "timings.csv"]):
        if command in answered:
            assert first["benchmark"] in tool(command, first["benchmark"], *rest, expect=0).out
        else:
            assert tool.source in tool(command, first["benchmark"], *rest, expect=2).err
    tool("bundle", "all.zip")
    tool("verify", "all.zip")
    tool("report", "site")
    assert len(list((tmp_path / "site/records").rglob("*.html"))) == len(tool.records())
