"""Exports, in each format."""

import codecs
import csv
import io
import json
from datetime import UTC, datetime

import pyarrow.parquet
import pytest


def test_every_format_of_export_agrees(tool, tmp_path):
    tool.backfill()
    records = tool.records()
    assert list(records) == sorted(records)
    tool("export", "--format", "parquet", "--output", "all.parquet")
    rows = pyarrow.parquet.read_table(tmp_path / "all.parquet").to_pylist()
    assert [(row["key"], row["value"], json.loads(row["manifest"])) for row in rows] == [
        (line["key"], line["value"], line["manifest"]) for line in records.values()
    ]
    assert [row["digest"] for row in csv.DictReader(io.StringIO(tool("export", "--format", "csv").out))] == [
        line["digest"] for line in records.values()
    ]
    manifests = {line["digest"]: line["manifest"] for line in tool.json("export", "--manifests")}
    assert all(manifests[line["digest"]] == line["manifest"]["run"] for line in records.values())


def test_an_export_that_fails_leaves_the_earlier_file(tool, tmp_path):
    tool.backfill()
    tool("export", "--output", "out.jsonl")
    before = (tmp_path / "out.jsonl").read_text()
    tool.sql("UPDATE manifests SET body = 'damaged' WHERE record = 'sol-execbench/2/1020'")
    assert "verify" in tool("export", "--output", "out.jsonl", expect=1).err
    assert (tmp_path / "out.jsonl").read_text() == before and not list(tmp_path.glob(".*part"))


def test_an_export_does_not_replace_the_store(tool):
    tool.backfill()
    assert "store itself" in tool("export", "--output", tool.db, expect=2).err


@pytest.mark.parametrize(
    "command, forms", [("status", "text json csv md latex prometheus"), ("export", "jsonl json csv parquet")]
)
def test_an_output_replaces_its_own_kind_in_any_format_and_nothing_else(tool, tmp_path, command, forms):
    tool.backfill()
    for form in [*forms.split(), "json"]:
        tool(command, "--format", form, "--output", "out")
    others = [tool("board", 1, "--format", "latex").out, tool("verify", "--format", "json").out, '{"key":"mine"}']
    for text in others:
        (tmp_path / "out").write_text(text)
        assert "left untouched" in tool(command, "--output", "out", expect=1).err


@pytest.mark.parametrize("flags, hint", [("--gpu H100", "no record has that GPU"), ("-o all.csv", "add --format csv")])
def test_an_export_points_out_a_likely_slip(tool, flags, hint):
    tool.backfill()
    assert hint in tool("export", *flags.split()).err


def test_parquet_has_timestamps_and_typed_metrics(tool):
    tool.backfill()
    tool("export", "--format", "parquet", "--output", "all.parquet")
    row = pyarrow.parquet.read_table("all.parquet").to_pylist()[0]
    assert (row["sol_score"], row["fast_1_count"], row["collections"]) == (0.51, 4, ["L1"])
    assert (row["observed"], row["observed_at"]) == (
        datetime(2026, 1, 1, 0, 1, 5, tzinfo=UTC),
        "2026-01-01T00:01:05.000Z",
    )
    assert row["submitted_at"] == datetime(2026, 1, 1, 0, 0, 40, tzinfo=UTC)


def test_csv_for_excel_has_a_byte_order_mark(tool):
    tool.backfill()
    assert tool("export", "--excel").out == codecs.BOM_UTF8.decode() + tool("export", "--format", "csv").out


def test_exports_and_lists_filter_by_benchmark_collection_and_tag(tool, site):
    site.kernels[2]["tags"] = ["L2", "model:Made-up-7B"]
    tool.backfill()
    for flags in (["--benchmark", 2], ["--collection", "l2"], ["--tag", "model:made-up-7b"], ["--tag", "model:"]):
        assert {record["benchmark_id"] for record in tool.records(*flags).values()} == {"2"}
    assert [row["tags"] for row in tool.json("benchmarks", "--tag", "model:")["rows"]] == [["L2", "model:Made-up-7B"]]
    assert "did you mean model:Made-up-7B" in tool("export", "--tag", "model:made-up-8b", expect=1).err
