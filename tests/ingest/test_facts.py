"""Facts are stored for every version, and kept up to date."""

from unittest import mock

import pyarrow.parquet
import pytest

import ingest
from ingest import facts
from ingest.opening import opened
from manifests.facts import NAMES, RULES_VERSION
from store import records
from store.database import LATEST
from tests.store.test_formats import restored
from tests.support.consumer import Consumer
from tests.support.tool import applied

ROW = {"value": 10, "gpu": "NVIDIA H100 PCIe", "axes": {"n": 8}}


def later_rules():
    return mock.patch.object(facts, "RULES_VERSION", RULES_VERSION + 1)


def test_kernel_result_takes_facts_and_they_make_no_change(kernels):
    kernels.read({"a": ROW})
    bare = {"gpu_model": "H100", "gpu_variant": "PCIe", "gpu_count": 1, "family": "rms-norm", "axes": {"n": 8}}
    bare = dict.fromkeys(NAMES) | bare | {"cases": 1, "metric": "latency", "correctness": "unchecked"}
    assert kernels.facts("a") == bare
    given = {"implementation": "mine", "dtypes": ["torch.bfloat16", "unknown"]}
    assert applied(kernels.read({"a": ROW | {"facts": given}})) == {}
    assert kernels.facts("a") == bare | {"implementation": "mine", "dtypes": ["bf16"]}
    assert kernels.facts("a", "--as-of", 1) == bare


@pytest.mark.parametrize("wrong", [{"license": "MIT"}, {"shape": "8x8"}, {"code_url": "javascript:alert(1)"}])
def test_kernel_result_refuses_what_is_not_a_fact(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        ingest.kernel_result(ingest.Normalised(), "a/b", benchmark="b", value=1, observed_at="2026-01-01", facts=wrong)


def test_a_held_change_has_its_own_facts(kernels):
    kernels.read(dict.fromkeys("abcd", ROW))
    kernels.read(dict.fromkeys("abcd", ROW | {"gpu": "L4", "value": 20}), expect=4)
    changes = kernels.tool.json("review", 1)["changes"]
    assert [(change["facts"]["gpu_model"], change["value"]) for change in changes] == [("L4", [10, 20])] * 4
    assert kernels.facts("a")["gpu_model"] == "H100"


def test_a_new_adapter_refreshes_facts_and_the_feed_resends_them(kernels):
    kernels.read({"a": ROW})
    consumer = Consumer(kernels.tool)
    consumer.pull()
    for version, mode in ((1, "forward"), (2, "backward")):
        kernels.install(facts=lambda record, evidence, mode=mode: {"mode": mode}, facts_version=version)
        consumer.pull()
        assert consumer.records["made-up/a"]["facts"]["mode"] == mode
    assert len(kernels.tool.json("runs")["runs"]) == len(kernels.tool.query("SELECT * FROM fact_sets")) == 1


def test_what_an_adapter_gave_outlasts_it(kernels):
    kernels.install(facts=lambda record, evidence: {"mode": "forward"})
    kernels.read({"a": ROW})
    kernels.uninstall()
    with later_rules():
        kernels.tool("retract", "made-up/a", "--reason", "made up")
        assert kernels.facts("a")["mode"] == "forward"
        assert kernels.tool.json("verify")["ok"]


def test_a_fault_in_an_adapters_facts_costs_no_result(kernels):
    kernels.install(facts=lambda record, evidence: record.fields["missing"])
    assert applied(kernels.read({"a": ROW})) == {"added": 1}
    assert kernels.facts("a")["gpu_model"] == "H100"


def test_a_reader_who_may_not_write_gets_fresh_facts(kernels):
    kernels.read({"a": ROW})
    kernels.install(facts=lambda record, evidence: {"mode": "forward"})
    before = kernels.tool.db.read_bytes()
    with opened(kernels.tool.db, untouched=True) as store:
        assert records.with_keys(store, ["made-up/a"], LATEST)["made-up/a"].facts["mode"] == "forward"
    assert kernels.tool.db.read_bytes() == before


@pytest.mark.parametrize("number", [1, 2])
def test_a_migrated_store_has_facts_without_its_replies(number, tmp_path):
    tool, today = restored(number, tmp_path / "old.db"), restored(3, tmp_path / "today.db")
    tool.sql("UPDATE replies SET body = NULL")
    ours, expected = tool.records(), today.records()
    shared = ours.keys() & expected.keys()
    assert len({key.partition("/")[0] for key in shared}) >= 4
    assert {key: ours[key]["facts"] for key in shared} == {key: expected[key]["facts"] for key in shared}
    tool("note", 1001, "a first write")
    assert tool.query("SELECT count(*) FROM change_log WHERE fact_set_id IS NULL") == [(0,)]


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE fact_sets SET gpu_model = 'L4'",
        "UPDATE fact_sets SET facts = replace(facts, 'H100', 'L4')",
        "UPDATE change_log SET fact_set_id = 99",
    ],
)
def test_verify_finds_wrong_facts_and_replay_mends_them(kernels, edit):
    kernels.read({"a": ROW})
    kernels.tool.sql(edit)
    (fault,) = kernels.tool.json("verify", expect=1)["faults"]
    assert "the facts of made-up/a" in fault["message"]
    kernels.tool("replay", "--source", "made-up")
    assert kernels.tool.json("verify")["ok"]


def test_parquet_has_typed_facts(kernels, tmp_path):
    kernels.read({"a": ROW | {"facts": {"shape": [8, 4], "dtypes": ["fp16"]}}, "b": {"value": 1}})
    kernels.tool("export", "--format", "parquet", "--output", tmp_path / "all.parquet")
    rows = pyarrow.parquet.read_table(tmp_path / "all.parquet", columns=["gpu_count", "dtypes", "axes", "shape"])
    first, second = rows.to_pylist()
    assert first == {"gpu_count": 1, "dtypes": ["fp16"], "axes": [("n", 8)], "shape": [8, 4]}
    assert set(second.values()) == {None}
