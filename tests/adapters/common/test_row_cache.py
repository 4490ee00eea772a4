"""Rows that are the same as in the last read. All data is made up."""

from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import pytest

import ingest
from adapters.common import row_cache
from adapters.common.row_cache import adds_by_row, cached_by_row, keeping_rows, reading
from adapters.declared import mapping
from adapters.liger_kernel import tables
from tests.support import declared
from tests.support.git import commit
from tests.support.sources import LIGER_MAIN, liger_row, liger_table, write_folder
from tests.support.tool import Tool


def calls_in(*reads):
    """Return the rows that a marked function really ran for. Each read is a partition and its rows."""
    calls = []

    @cached_by_row
    def work(row):
        calls.append(row)
        return row.upper()

    for partition, rows in reads:
        with reading(partition):
            assert "".join(map(work, rows)) == rows.upper()
    return "".join(calls)


def test_only_the_rows_that_the_partitions_last_read_lacked_are_worked_on():
    with keeping_rows():
        assert calls_in((1, "aab"), (2, "a"), (1, "bc"), (1, "abc")) == "ab" + "a" + "c" + "a"


def test_nothing_is_kept_outside_a_history():
    assert calls_in((1, "a"), (1, "a")) == "aa"


def test_past_the_limit_the_first_partitions_and_the_latest_are_kept(monkeypatch):
    monkeypatch.setattr(row_cache, "MOST_CALLS", 2)
    with keeping_rows():
        assert calls_in((1, "ab"), (2, "cde"), (2, "cde"), (3, "f"), (3, "f"), (2, "c"), (1, "ab")) == "abcdef" + "c"


@adds_by_row
def add(out, row):
    ingest.kernel_result(out, f"toy/{row}", benchmark="sort", value=5, observed_at="2026-01-01")
    out.ignored["made-up reason"] += 1
    out.report("made-up-remark", "the same for every row")
    if row == "faulty":
        out.fault("bad-row", "made-up fault", row)
    if row == "raising":
        raise ValueError(row)


@pytest.mark.parametrize("row", ["sound", "faulty", "raising"])
def test_a_read_gives_the_same_with_the_cache_as_without(row):
    def read():
        out = ingest.Normalised()
        with reading(1):
            for each in ("first", row):
                with ingest.RowGuard(out, each, each):
                    add(out, each)
        return out

    plain = read()
    assert (plain.whole, plain.ignored) == (row == "sound", Counter({"made-up reason": 2}))
    with keeping_rows():
        assert [read(), read()] == [plain, plain]


@pytest.fixture
def repository(tmp_path):
    """Four rows stay as they are, while one is measured again, one is removed and restored, and one is mended."""
    staying = [liger_row(x_value=1), liger_row(x_value=2, y_value_20="?"), liger_row(x_value=3, y_value_50=0)]
    staying.append(liger_row(kernel_name="made_up"))
    commits = [
        [liger_row(x_value=4), liger_row(x_value=5)],
        [liger_row(x_value=4, y_value_50=0.4)],
        [liger_row(x_value=4, y_value_50=0.4), liger_row(x_value=5), liger_row(x_value=6, y_value_50="?")],
        [liger_row(x_value=4, y_value_50=0.4), liger_row(x_value=5), liger_row(x_value=6)],
    ]
    for day, rows in enumerate(commits, 1):
        write_folder(tmp_path / "repository", {LIGER_MAIN: liger_table(rows + staying)})
        commit(tmp_path / "repository", f"2026-02-0{day}T00:00:00Z")
    return tmp_path / "repository"


def imported(repository, db):
    tool = Tool(db, source="liger-kernel")
    summary = tool.json("import", repository, "--source", tool.source, expect=3)
    return summary, tool.records(), tool.json("diff", "1..4"), tool("export", "--manifests").out


def test_a_history_is_imported_the_same_with_the_cache_as_without(repository, tmp_path):
    cached = imported(repository, tmp_path / "cached.db")
    assert cached[0]["changes"] == {"added": 6, "changed": 1, "disqualified": 0, "removed": 1, "restored": 1}
    with mock.patch("ingest.api.history.keeping_rows", nullcontext):
        assert imported(repository, tmp_path / "plain.db") == cached


def test_each_command_that_goes_through_a_history_maps_an_unchanged_row_once(repository, tmp_path):
    tool = Tool(tmp_path / "store.db", source="liger-kernel")
    for command, code in [
        (["import", repository, "--source", tool.source], 3),
        (["replay", "--source", tool.source, "--all"], 3),
        (["rebuild", "--into", tmp_path / "new.db"], 0),
    ]:
        with mock.patch.object(tables, "add_result", wraps=tables.add_result) as mapped:
            tool(*command, expect=code)
        points = Counter(call.args[2].point for call in mapped.call_args_list)
        assert points == {"1": 1, "2": 1, "1024": 1, "4": 2, "5": 2, "6": 1}, command


def test_a_declared_tables_unchanged_row_is_mapped_once_and_keeps_its_first_date():
    tool = declared.declare(**declared.TIMES)
    for day in (1, 2, 3):
        declared.write(declared.times("sort,steady,5 ms", f"sort,changing,{day} ms"))
        commit(Path("results"), f"2026-02-0{day}T00:00:00Z")
    with mock.patch.object(mapping, "case_key", wraps=mapping.case_key) as mapped:
        tool("import", "results", "--source", tool.source, "--approve")
    assert Counter(call.args[1].who for call in mapped.call_args_list) == {"steady": 1, "changing": 3}
    found = {line["author"]["name"]: (line["value"], line["observed_at"][:10]) for line in tool.records().values()}
    assert found == {"steady": (5_000_000, "2026-02-01"), "changing": (3_000_000, "2026-02-03")}
