"""Boards and lists of benchmarks."""

import csv
import io

from tests.support.tool import key


def test_the_board_ranks_by_score_and_all_by_latency(tool, site):
    quickest = site.submit(1, 1, 0.45, latency_ms=0.06)
    site.submit(1, 2, 0.44, latency_ms=0.06)
    site.submit(1, 3, 0.99, evaluation_stack_version="v1.0")
    tool.backfill()
    board = tool.json("board", "made_up_b")
    assert [row["author"]["id"] for row in board["rows"]] == [str(user) for user in range(10, 0, -1)]
    assert (board["benchmark"], board["stack"], len(board["references"])) == ("101_made_up_b1", "v1.1", 2)
    assert [row["rank"] for row in tool.json("board", 1, "--all")["rows"]][:3] == [1, 1, 2]
    shown = tool.json("show", f"submission/{quickest['id']}")
    assert (shown["group_rank"], shown["official_rank"]) == (1, None)


def test_an_older_stack_can_be_asked_for(tool, site):
    old_stack = site.submit(1, 3, 0.99, evaluation_stack_version="v1.0")
    tool.backfill()
    assert [row["key"] for row in tool.json("board", 1, "--stack", "v1.0")["rows"]] == [key(old_stack)]
    assert list(tool.records("--stack", "1.0", "--gpu", "b200")) == [key(old_stack)]


def test_several_boards_are_one_table_in_csv(tool):
    tool.backfill()
    rows = list(csv.DictReader(io.StringIO(tool("board", 1, 2, "--format", "csv").out)))
    assert [row["benchmark"][:3] for row in rows] == ["101"] * 10 + ["102"] * 10


def test_a_ranking_for_a_paper_is_short_and_narrow_and_has_no_hints(tool, site):
    site.submit(1, 1, 0.5, evaluation_stack_version="v1.0")
    tool.backfill()
    typeset = [line for line in tool("board", 1, "--top", 3, "--format", "latex").out.splitlines() if line[:1] != "%"]
    assert [line[0] for line in typeset if line[:1].isdigit()] == ["1", "2", "3"]
    assert not any("sol-execbench/" in line or "stack v1.0" in line for line in typeset)
    assert len(tool.json("standings", "--collection", "L1", "--top", 2)["rows"]) == 2
