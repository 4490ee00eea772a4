"""Limits that hold for every adapter: findings, nesting and the size of a cell."""

import copy
import csv
import hashlib
import json
import pickle

import pytest
import zstandard

from adapters.common.contract import FindingList, SourceError
from adapters.common.csv_files import csv_rows
from adapters.common.parsing import parse_json
from manifests.source import Reply
from tests.support.catalog import export_files, runs_in
from tests.support.sources import catalog_lines, write_folder


def test_a_thousand_findings_of_a_code_are_kept_and_the_rest_counted():
    out = FindingList()
    for number in range(2500):
        out.report("unknown-field", "a repeat takes no room")
        out.fault("bad-row", "junk", f"line {number}")
    out.report("unknown-field", "another")
    first, *rows, overflow, last = pickle.loads(pickle.dumps(out)).findings
    assert [row.subject for row in rows] == [f"line {number}" for number in range(1000)]
    assert (first.message, overflow.counts, last.message) == ("a repeat takes no room", {"bad-row": 1500}, "another")


def test_the_summary_counts_the_findings_that_the_store_does_not_keep(tool, tmp_path):
    packed = zstandard.compress(b"x\n" * 5000)
    pointer = {"file": "c.jsonl.zst", "sha256": hashlib.sha256(packed).hexdigest(), "lines": 5000}
    files = {"registry/exports/latest.json": pointer, "registry/exports/c.jsonl.zst": packed}
    where = ("--source", "kernelindex", "--from", write_folder(tmp_path / "junk", files))
    assert tool.json("backfill", *where, expect=3)["findings"]["bad-row"] == 5000
    codes = [finding["code"] for finding in tool.json("findings")["findings"]]
    assert (codes.count("bad-row"), codes.count("too-many-findings")) == (1000, 1)


@pytest.mark.parametrize("depth, added", [(100, 10), (101, 9), (300, 9)])
def test_a_catalog_row_may_be_nested_a_hundred_deep(tool, tmp_path, depth, added):
    lines = copy.deepcopy(catalog_lines())
    runs_in(lines)[0]["madeUp"] = json.loads("[" * (depth - 2) + "]" * (depth - 2))  # below the line and its row
    files = export_files([json.dumps(line).encode() for line in lines])
    where = ("--source", "kernelindex", "--from", write_folder(tmp_path / "catalog", files))
    assert tool.json("backfill", *where, expect=0 if added == 10 else 3)["changes"]["added"] == added
    assert ("nested more than 100 deep" in tool("findings").out) == (added == 9)


def test_a_repeated_key_hides_no_nesting():
    with pytest.raises(SourceError, match="nested more than 100 deep"):
        parse_json(b'{"a": 1, "a": ' + b"[" * 100 + b"]" * 100 + b"}")


def test_a_very_long_cell_is_read():
    csv.field_size_limit(128 * 1024)  # as in a new process
    reply = Reply("t.csv", "t.csv", 200, b"name\n" + b"n" * 140_000)
    assert list(csv_rows(reply, FindingList(), ["name"])) == [{"name": "n" * 140_000}]
