"""Which files `--output` may replace."""

import sys
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from ingest.opening import opened


@pytest.mark.parametrize("columns", [["price"], ["key", "source"], ["digest", "manifest", "mine"], None])
def test_somebody_elses_parquet_file_is_left_alone(tool, columns):
    tool.backfill()
    mine = Path("mine.parquet")
    mine.write_bytes(b"PAR1 not really PAR1")
    if columns:
        pyarrow.parquet.write_table(pyarrow.table({name: ["made up"] for name in columns}), mine)
    before = mine.read_bytes()
    assert "is not an export" in tool("export", "--format", "parquet", "--output", mine, expect=1).err
    assert mine.read_bytes() == before


@pytest.mark.parametrize("flags", ["", "--manifests", "--gpu none"])
def test_every_kind_of_export_can_be_replaced(tool, flags):
    tool.backfill()
    for form in ("--format parquet", "--format json", "--format csv", "--excel", "--format jsonl"):
        tool("export", *flags.split(), *form.split(), "--output", "out")
        tool("export", "--output", "out")
        assert Path("out").read_text() == tool("export").out


def test_without_pyarrow_a_parquet_file_is_left_alone_and_others_are_replaced(tool, monkeypatch):
    tool.backfill()
    tool("export", "--format", "parquet", "--output", "out.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert "it takes pyarrow" in tool("export", "--output", "out.parquet", expect=1).err
    for _ in range(2):
        tool("export", "--output", "out.jsonl")


def test_the_status_of_an_empty_store_can_be_replaced(tool):
    with opened(tool.db, create=True):
        pass
    for form in ("text", "md", "latex", "json", "csv", "prometheus", "text"):
        assert tool("status", "--format", form, "--output", "out", expect=1).err == ""
