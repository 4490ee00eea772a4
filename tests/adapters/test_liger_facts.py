"""Liger-Kernel's facts and settings, on rows with made-up figures."""

import json
from unittest import mock

import pytest

from adapters.liger_kernel import FILES, mapping
from tests.support.catalog import catalog_of, export_files
from tests.support.git import commit
from tests.support.sources import liger_row, liger_table, write_folder
from tests.support.tool import Tool

BF16 = {"dtype": "torch.bfloat16"}


def row(kernel, sweep, point, config, **cells):
    case = {"kernel_name": kernel, "x_name": sweep, "x_value": point, "extra_benchmark_config_str": json.dumps(config)}
    return liger_row(**case, **cells)


def read(tool, *rows, table="main"):
    """Read some rows, and return their facts."""
    files = {FILES["main"]: liger_table([liger_row(y_value_50="nan")]), FILES[table]: liger_table(rows)}
    tool("backfill", "--source", "liger-kernel", "--from", write_folder(tool.db.with_name("copy"), files))
    return [record["facts"] for record in tool.records().values()]


@pytest.mark.parametrize(
    ("table", "kernel", "provider", "code"),
    [
        ("main", "rms_norm", "liger", ("triton", "BSD-2-Clause", "ops/rms_norm.py")),
        ("main", "kto_loss", "liger", ("python", "BSD-2-Clause", "chunked_loss/kto_loss.py")),
        ("main", "rms_norm", "huggingface", ("python", "BSD-2-Clause", "scripts/benchmark_rms_norm.py")),
        ("main", "layer_norm", "huggingface", ("python", "BSD-3-Clause", None)),
        ("main", "swiglu", "huggingface", ("python", "Apache-2.0", None)),
        ("cutile", "swiglu", "liger_cutile", ("cutile", "MIT", "ops/swiglu.py")),
        ("cutile", "swiglu", "liger", (None, None, None)),
        ("main", "made_up", "liger", (None, "BSD-2-Clause", None)),
        ("main", "made_up", "huggingface", ("python", None, None)),
        ("main", "made_up", "megatron", (None, None, None)),
    ],
)
def test_the_code_is_what_ran_and_not_what_the_provider_is_called(tool, table, kernel, provider, code):
    (facts,) = read(tool, liger_row(kernel_name=kernel, kernel_provider=provider), table=table)
    file = facts["code_url"] and "/".join(facts["code_url"].split("/")[-2:])
    assert (facts["language"], facts["licence"], file) == code


def test_a_catalogs_copy_has_the_same_licence_and_link(tmp_path):
    first, second = Tool(tmp_path / "first.db", source="liger-kernel"), Tool(tmp_path / "second.db")
    (facts,) = read(first, liger_row(kernel_provider="huggingface"))
    second("backfill", "--source", "kernelindex", "--from", write_folder(tmp_path, export_files(catalog_of(first))))
    (copy,) = second.records().values()
    assert (copy["facts"]["licence"], copy["facts"]["code_url"]) == ("BSD-2-Clause", facts["code_url"])


@pytest.mark.parametrize(
    ("table", "case", "axes", "shape", "dtypes"),
    [
        (
            "main", ("megatron_cross_entropy", "V", 64, {"S": 8, "B": 2}),
            {"seq": 8, "batch": 2, "vocab": 64}, [8, 2, 64], ["bf16", "int64"],
        ),
        (
            "cutile", ("softmax", "BT", 16, {"hidden_size": 8, "seq_len": 99, **BF16}),
            {"rows": 16, "hidden": 8}, [16, 8], ["bf16"],
        ),
        (
            "cutedsl", ("cross_entropy", "model_config", "llama_2_7b", {"bsz": 2, "seq_len": 8}),
            {"tokens": 16, "vocab": 32000}, [16, 32000], ["fp32"],
        ),
        (
            "cutile", ("rope", "T", 4, {"hidden_size": 16, "num_attention_heads": 2, "num_key_value_heads": 1}),
            {"seq": 4, "hidden": 16, "q_heads": 2, "kv_heads": 1}, [1, 2, 4, 8], None,
        ),
        (
            "cutile", ("group_norm", "BT", 9, {"hidden_size": 8, "H": 2, "channels_per_group": 4}),
            {"tokens": 9, "hidden": 8}, None, None,
        ),
        ("main", ("made_up", "Z", 3, {"vocab_size": 5, "hidden_size": True}), {"x": 3, "vocab": 5}, None, None),
        ("cutedsl", ("cross_entropy", "model_config", "made_up", {"bsz": 2, "seq_len": 8}), None, None, None),
    ],
)  # fmt: skip
def test_a_row_whose_manifests_claim_no_shapes_has_its_sizes_as_facts(tool, table, case, axes, shape, dtypes):
    (facts,) = read(tool, row(*case), table=table)
    assert (facts["axes"], facts["shape"], facts["dtypes"]) == (axes, shape, dtypes)


def test_a_pass_that_was_really_both_says_so(tool):
    case = ("megatron_swiglu", "ffn_local", 8, {"S": 2, "B": 2})
    (facts,) = read(tool, row(*case, kernel_operation_mode="backward"))
    assert facts["mode"] == "full"
    assert "measured forward and backward together" in tool("show", *tool.records()).out


def test_rows_that_differ_in_a_setting_are_neither_ranked_nor_paired_together(tool):
    def timed(provider, shards, ms):
        config = {"M": 8, "eps": 1e-6, "shards": shards, **BF16}
        return row("rms_norm", "H", 64, config, kernel_provider=provider, y_value_50=ms)

    read(tool, timed("liger", 1, 4), timed("torch", 1.0, 6), timed("torch", 4, 2))
    (compared,) = tool.json("compare", "liger", "torch")["rows"]
    assert (compared["pairs"], compared["ratio"]) == (1, pytest.approx(1.5))
    ranked = [
        (row["rank"], row["value"], row["group"].split(" · ")[1]) for row in tool.json("board", "rms_norm")["rows"]
    ]
    one, four = (f"rows=8 hidden=64 eps=1e-06 shards={shards} bf16" for shards in (1, 4))
    assert ranked == [(1, 4e6, one), (2, 6e6, one), (1, 2e6, four)]


def test_two_sweeps_that_meet_at_a_point_rank_together(tool):
    heads = {"num_q_heads": 2, "num_kv_heads": 1, **BF16}
    by_length, by_width = ("T", 8, {"hidden_size": 16, **heads}), ("H", 16, {"seq_len": 8, **heads})
    read(tool, row("rope", *by_length, y_value_50=1), row("rope", *by_width, y_value_50=2))
    assert [row["rank"] for row in tool.json("board", "rope")["rows"]] == [1, 2]


def test_a_case_that_moved_before_records_kept_their_configs_is_still_paired(tool, tmp_path):
    add_result = mapping.kernel_result
    for day, more, ms in ((1, {}, 2), (2, {"TP": 1}, 3)):
        rows = [row("megatron_cross_entropy", "V", 64, {"S": 8, "B": 2, **more}, y_value_50=ms)]
        commit(write_folder(tmp_path / "liger", {FILES["main"]: liger_table(rows)}), f"2026-01-0{day}T00:00:00Z")
    with mock.patch.object(mapping, "kernel_result", lambda *given, memory, **rest: add_result(*given, **rest)):
        tool("import", tmp_path / "liger", "--approve")
    tool.sql("UPDATE partitions SET adapter_version = '1'")
    assert tool.json("history", "megatron_cross_entropy")["rows"] == []
    tool("sync", "--source", "liger-kernel", "--from", tmp_path / "liger")
    assert [row["ratio"] for row in tool.json("history", "megatron_cross_entropy")["rows"]] == [pytest.approx(1.5)]
