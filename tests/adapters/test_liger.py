import codecs
import zipfile

import pytest

from adapters.demo.loopback import serving
from tests.support.git import commit
from tests.support.sources import LIGER_MAIN, Files, liger_files, liger_row, liger_table, write_folder
from tests.support.tool import Tool, applied


@pytest.fixture
def read(tool, tmp_path):
    def read(table, expect=0):
        files = {LIGER_MAIN: table if isinstance(table, bytes) else liger_table(table)}
        return tool.json("backfill", "--source", "liger-kernel", "--from", write_folder(tmp_path, files), expect=expect)

    return read


def only(tool):
    (record,) = tool.records().values()
    return record


def test_a_real_row_has_the_manifests_that_kernelindexs_importer_computes(tool, read):
    figures = {"y_value_50": 0.01360000018030405, "y_value_20": 0.012864000163972378, "y_value_80": 0.01603199914097786}
    read([liger_row(timestamp="2024-09-03 15:39:30", **figures)])  # from LinkedIn's Liger-Kernel
    record = only(tool)
    assert record["key"] == "liger-kernel/main/rms_norm/ed7172bf8e3e1bef" and record["value"] == 13600
    assert record["digest"] == "sha256:ad0a94233f546845954248a984fd2539e5a4a9cd92e6b7fad93da8462ca194ae"
    assert record["comparison_key"] == "sha256:b033766cd247547c7c794f2b23d08aee719acf69d066c9f5e8eb070fcf1e66a1"


def test_groups_of_one_size_are_in_the_order_of_their_shapes(tool, read):
    read([liger_row(x_value=size) for size in (2048, 512, 16384, 1024)])
    groups = [row["group"] for row in tool.json("board", "rms_norm")["rows"]]
    assert [group.split("hidden=")[1].split()[0] for group in groups] == ["512", "1024", "2048", "16384"]


def test_memory_is_in_bytes_and_is_never_shown_as_a_time(tool, read):
    read([liger_row(metric_name="memory", metric_unit="MB", y_value_50=36.5)])
    record = only(tool)
    assert (record["value"], record["unit"], record["flags"]) == (36.5 * 2**20, "bytes", ["not-in-kernelindex"])
    assert "36.5 MiB" in tool("board", "rms_norm").out and "36.5 MiB" in tool("show", record["key"]).out


@pytest.mark.parametrize(
    "cells",
    [
        {"kernel_name": "made_up"},
        {"x_name": "made_up"},
        {"x_value": "llama"},
        {"extra_benchmark_config_str": '{"M": true, "dtype": "torch.bfloat16", "eps": 1e-06}'},
        {"extra_benchmark_config_str": '{"M": 8, "dtype": "torch.int8", "eps": 1e-06}'},
        {"extra_benchmark_config_str": '{"M": 8, "dtype": "torch.bfloat16", "eps": 0}'},
        {"extra_benchmark_config_str": ""},
    ],
)
def test_a_row_that_its_entry_does_not_fit_claims_no_shapes(tool, read, cells):
    assert read([liger_row(**cells)])["findings"] == {"unbound-kernel": 1}
    assert tool.json("show", only(tool)["key"], "--manifest")["workload"]["manifest"]["spec"]["tensors"] == {}


@pytest.mark.parametrize("cells", [{"kernel_provider": "x"}, {"gpu_name": "AMD X"}, {"kernel_operation_mode": "x"}])
def test_what_kernelindex_does_not_list_is_flagged(tool, read, cells):
    assert read([liger_row(**cells)])["findings"] == {} and only(tool)["flags"] == ["not-in-kernelindex"]


def test_a_new_measurement_is_a_change_and_a_dropped_row_a_removal(tool, read):
    rows = [liger_row(), liger_row(x_value=8)]
    read(rows)
    assert applied(read([liger_row(y_value_50=0.4, timestamp="2026-02-02 00:00:00")])) == {"changed": 1, "removed": 1}
    assert applied(read(rows)) == {"changed": 1, "restored": 1}


@pytest.mark.parametrize(
    "cells", [{"timestamp": "soon"}, {"metric_unit": "MB"}, {"extra_benchmark_config_str": "[]"}, {"y_value_50": 1e300}]
)
def test_a_bad_row_is_set_aside_and_proves_nothing_gone(read, cells):
    read([liger_row(), liger_row(x_value=8)])
    summary = read([liger_row(**cells)], expect=3)
    assert (applied(summary), summary["findings"]) == ({}, {"bad-row": 1})


def test_rows_with_no_figure_are_counted(read):
    summary = read(
        [liger_row(y_value_50="nan"), liger_row(metric_name="flops"), liger_row(x_value=8, y_value_20="nan")]
    )
    assert (applied(summary), sum(summary["ignored"].values())) == ({"added": 1}, 2)


def test_of_two_rows_with_one_identity_the_later_is_kept(tool, read):
    summary = read([liger_row(y_value_50=0.3, timestamp="2026-03-01 00:00:00"), liger_row()])
    assert summary["findings"] == {"duplicate-row": 1} and only(tool)["value"] == 300_000


@pytest.mark.parametrize(
    "saved",
    [
        lambda table: codecs.BOM_UTF8 + table,
        lambda table: table.replace(b"\r\n", b"\n\n").rstrip(),
    ],
)
def test_a_table_as_editors_save_it(read, saved):
    table = liger_table([liger_row(), liger_row(x_value=8)])
    read(table)
    summary = read(saved(table))
    assert (applied(summary), summary["findings"]) == ({}, {})


def test_a_table_in_another_encoding_is_refused_and_removes_nothing(read):
    table = liger_table([liger_row()])
    read(table)
    summary = read(table.decode().encode("utf-16"), expect=1)
    assert applied(summary) == {} and "not UTF-8 text" in summary["error"]


def test_a_table_that_is_cut_off_within_a_row_or_has_only_its_header_removes_nothing(read):
    table = liger_table([liger_row(), liger_row(x_value=8)])
    read(table)
    assert applied(read(table[:-70], expect=3)) == applied(read(table.splitlines()[0], expect=3)) == {}


def test_a_missing_column_fails_and_a_new_one_is_reported(tool, read):
    assert read([liger_row(more="x")])["findings"] == {"unknown-field": 1}
    assert "gpu_name" in read(liger_table([liger_row()]).replace(b"gpu_name", b"gpu"), expect=1)["error"]


def test_a_side_table_that_is_gone_proves_nothing(tmp_path):
    site = Files(liger_files())
    with serving(site) as url:
        tool = Tool(tmp_path / "store.db", url, "liger-kernel")
        tool.backfill()
        site.files = {LIGER_MAIN: site.files[LIGER_MAIN]}
        assert applied(tool.sync()) == {} and len(tool.records()) == 6


def test_equal_percentiles_are_not_presented_as_no_spread(tool, read):
    read([liger_row(y_value_20=0.5, y_value_80=0.5)])
    assert "no spread was recorded" in tool("show", only(tool)["key"]).out


def test_its_git_history_can_be_imported(tool, tmp_path):
    for month, rows in enumerate([[liger_row()], [liger_row(x_value=8)]], 1):
        commit(write_folder(tmp_path / "liger", {LIGER_MAIN: liger_table(rows)}), f"2026-0{month}-05T00:00:00Z")
    assert applied(tool.json("import", "liger")) == {"added": 2, "removed": 1}


def test_its_notice_goes_with_exports_and_bundles(tool, read):
    read([liger_row()])
    tool("bundle", "all.zip")
    assert "Copyright 2024 LinkedIn" in only(tool)["footnote"]
    assert b"Redistribution and use" in zipfile.ZipFile("all.zip").read("README.md")


def test_a_row_that_has_lost_its_median_is_not_said_to_have_left(tool, read):
    read([liger_row()])
    read([liger_row(y_value_50="nan")])
    assert (only(tool)["state"], only(tool)["reason"]) == ("removed", "the source now says that it has no result")


@pytest.mark.parametrize("median", ["0,0136", "n/a", "", "1_0", "0.5 ms"])
def test_a_median_that_is_no_number_is_a_bad_row_and_removes_nothing(tool, read, median):
    read([liger_row()])
    summary = read([liger_row(y_value_50=median)], expect=3)
    assert (applied(summary), summary["findings"]) == ({}, {"bad-row": 1})
    assert only(tool)["value"] == 500_000 and "y_value_50" in tool("findings").out


@pytest.mark.parametrize("cell, findings", [("0,4", {"unreadable-value": 1}), ("nan", {}), ("", {})])
def test_a_percentile_that_cannot_be_read_is_reported(tool, read, cell, findings):
    assert read([liger_row(y_value_20=cell)])["findings"] == findings
    assert only(tool)["value"] == 500_000 and "ms_80" not in only(tool)["fields"]


def test_a_table_under_another_name_is_reported(read, tmp_path):
    write_folder(tmp_path, {"benchmark/data/mine.csv": liger_table([liger_row()])})
    assert read([liger_row()])["findings"] == {"unrecognised-file": 1}
