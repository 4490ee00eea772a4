"""A record belongs to its key, and means the same with no adapter installed."""

import pytest

from tests.support.tool import applied, key
from tests.support.toy import Toy

ROWS = [(1, "Made-up A", 100), (2, "Made-up B", 900)]


@pytest.fixture
def toy(tmp_path):
    with Toy(tmp_path) as installed:
        yield installed


def test_records_follow_a_renamed_file_with_no_change(toy):
    toy.read({"a": ROWS})
    assert applied(toy.read({"b": ROWS})) == {} and toy.tool.holds() == []
    assert [row["key"] for row in toy.tool.json("board", "gemm")["rows"]] == ["toy/2", "toy/1"]
    assert len(toy.tool.json("board", "gemm", "--as-of", 1)["rows"]) == 2
    toy.tool("verify")


def test_a_record_that_moves_is_compared_with_its_old_self(toy):
    toy.read({"a": ROWS})
    assert applied(toy.read({"a": ROWS[:1], "b": [(2, "Made-up B", 950)]})) == {"changed": 1}
    assert applied(toy.tool.replay("--all")) == applied(toy.tool.replay()) == {}


def test_a_hold_on_a_vanished_file_closes_when_its_records_turn_up_elsewhere(toy):
    toy.read({"a": ROWS, "c": []})
    toy.read({"c": []}, expect=4)
    assert applied(toy.read({"b": ROWS, "c": []})) == {} and toy.tool.holds() == []


def test_a_store_means_the_same_without_its_adapter(toy):
    toy.read({"a": ROWS})
    before = toy.tool("board", "gemm").out, toy.tool.records(), toy.tool.json("show", "toy/1")
    toy.uninstall()
    assert (toy.tool("board", "gemm").out, toy.tool.records(), toy.tool.json("show", "toy/1")) == before
    assert "900.00 TFLOPS" in before[0] and "Made-up Credit" in before[0]


def test_each_record_has_its_own_unit_and_direction(toy):
    toy.read({"a": [*ROWS, (3, "Made-up A", 64, "bytes"), (4, "Made-up B", 32, "bytes")]})
    rows = toy.tool.json("board", "gemm")["rows"]
    assert [(row["key"], row["rank"], row["unit"]) for row in rows] == [
        *(("toy/2", 1, "TFLOPS"), ("toy/1", 2, "TFLOPS")),
        *(("toy/4", 1, "bytes"), ("toy/3", 2, "bytes")),
    ]


def test_a_renumbered_kernels_name_means_the_listed_one(tool, site):
    tool.backfill()
    site.kernels[3], site.submissions[3] = site.kernels.pop(1) | {"id": 3}, site.submissions.pop(1)
    for row in site.submissions[3]:
        row["kernel_id"] = 3
    tool.backfill(expect=4)
    for _ in ("held", "approved"):
        assert tool.json("board", "101_made")["benchmark_id"] == "3"
        assert tool.json("show", 1001)["key"] == "sol-execbench/3/1001"
        tool("approve", "--all")


def test_a_result_that_passes_to_another_user_is_changed_under_the_same_digest(tool, site):
    tool.backfill()
    site.submissions[1][-1]["user_id"] = 500
    assert applied(tool.backfill()) == {"changed": 1}
    (change,) = tool.json("diff")["changes"]
    assert change["key"] == key(site.submissions[1][-1]) and change["old_digest"] == change["new_digest"]
    assert change["fields"] == {"user_id": ["10", "500"]}
