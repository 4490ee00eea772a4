"""Deriving facts from one read's manifests, with no store. The results are made up."""

import pytest

from adapters.common.contract import Normalised
from adapters.common.results import kernel_result
from manifests.facts import derive_all


@pytest.fixture
def out():
    out = Normalised()
    for name, gpu, size in (("a", "H100", 8), ("b", "H100", 8), ("c", "B200", 16)):
        where = {"benchmark": "made_up", "gpu": gpu, "axes": {"n": size}}
        kernel_result(out, f"made-up/{name}", value=10, observed_at="2026-01-01T00:00:00Z", **where)
    return out


def test_each_record_gets_its_own_facts(out):
    derived = derive_all(out.records, out.manifests)
    found = [derived[record.digest, record.gpu].facts for record in out.records]
    assert [(facts["gpu_model"], facts["axes"]["n"]) for facts in found] == [("H100", 8), ("H100", 8), ("B200", 16)]


@pytest.mark.parametrize("kind", ["BenchmarkRun", "WorkloadCase", "OperationSpec", "ExecutionEnvironment"])
def test_nothing_is_derived_if_a_manifest_must_come_from_the_store(out, kind):
    assert derive_all(out.records, {digest: kept for digest, kept in out.manifests.items() if kept.kind != kind}) == {}
