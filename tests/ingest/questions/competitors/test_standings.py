"""Standings, and comparisons of two records."""

import pytest


def test_standings_count_a_kernel_not_entered_or_not_read_as_zero(tool, site):
    site.submit(1, 11, 0.9)
    site.add_kernel(3, "unread")
    site.add_kernel(4, "elsewhere", "L2")
    tool.backfill("--only", 1, "--only", 2)
    answer = tool.json("standings", "--collection", "l1")
    rows = {row["author"]["id"]: (row["rank"], row["score"], row["entered"], row["wins"]) for row in answer["rows"]}
    assert rows["10"] == (1, pytest.approx(0.4), 2, 1) and rows["11"] == (11, pytest.approx(0.3), 1, 1)
    assert answer["warnings"] == ["1 of 3 partitions have never been read."]


def test_two_records_are_ranked_only_under_one_comparison_key(tool):
    tool.backfill()
    assert tool.json("compare", 1001, 1002)["winner"] == "sol-execbench/1/1002"
    apart = tool.json("compare", 1001, 1011)
    assert (apart["comparable"], apart["winner"]) == (False, None) and "can't be ranked" in tool(
        "compare", 1001, 1011
    ).out
