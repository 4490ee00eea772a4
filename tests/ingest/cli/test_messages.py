"""Errors and hints name a cause and a remedy."""

import shutil

import pytest

from tests.support.tool import Tool, clock_at


@pytest.mark.parametrize(
    "arguments, code, words",
    [
        (["board", "made_up"], 2, "102_made_up_c2"),
        (["board", "101"], 1, "no benchmark"),
        (["board", "101_made_pu_b1"], 1, "did you mean 101_made_up_b1"),
        (["board", "1", "--stack", "v9"], 1, "v1.0, v1.1"),
        (["board", "1", "--as-of", "yesterday"], 2, "7d"),
        (["board", "1", "--as-of", "9"], 1, "no run 9"),
        (["show", "sha256:"], 2, "hex"),
        (["show", "9" * 30], 1, "no record"),
        (["standings", "--collection", "L9"], 1, "L1"),
        (["export", "--source", "sol-execbnch"], 2, "did you mean sol-execbench"),
        (["history", "--user", "Made-up Taem 3"], 1, "did you mean Made-up Team 3"),
        (["sync", "--base-url", "127.0.0.1"], 2, "--base-url: must be an http"),
        (["bord"], 2, "did you mean board"),
        (["reject", "--all"], 2, "--reason"),
    ],
)
def test_a_mistake_is_one_line_with_a_remedy(tool, arguments, code, words):
    tool.backfill()
    done = tool(*arguments, expect=code)
    assert words in done.err and done.err.count("\n") == 1 and done.out == ""


@pytest.mark.parametrize(
    "command, code", [("board 1", 1), ("show 1001", 1), ("benchmarks", 0), ("export", 0), ("bundle b.zip", 1)]
)
def test_a_moment_before_the_store_began_is_explained(tool, command, code):
    with clock_at("2026-10-01T12:00"):
        tool.backfill()
    done = tool(*command.split(), "--as-of", "2026-08-01", expect=code)
    assert "first run, of 2026-10-01" in done.out + done.err


def test_a_suggested_command_names_the_store(tool, site):
    tool.backfill()
    site.submissions[1].clear()
    assert f"`ingest --db {tool.db} review 1`" in tool("backfill", *tool.where, expect=4).out
    assert f"ingest --db {tool.db} approve 1" in tool("review", 1).out
    assert f"`ingest --db {tool.db} runs`" in tool("diff", 9, expect=1).err
    assert "`ingest runs`" in Tool(shutil.copy(tool.db, "ingest.db"))("diff", 9, expect=1).err


def test_a_usage_error_ends_its_sentence_before_the_hint(tool):
    assert "such as 3d. See `ingest sync --help`." in tool("sync", "--max-age", "x", expect=2).err
    assert ".. See" not in tool("sync", "--made-up", expect=2).err
