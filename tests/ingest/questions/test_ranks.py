"""Every command, page and view gives the same ranks."""

import csv
import io
import zipfile
from dataclasses import replace
from unittest import mock

import pytest

import ingest
from adapters.common import registry
from adapters.common.scoring import Formulas
from tests.support import toy as toys
from tests.support.pages import page, text


@pytest.fixture
def retracted(tool):
    """User 10 led the first board until their result was retracted, which leaves user 9 ahead of user 8."""
    tool.backfill()
    tool("retract", 1010, "--reason", "withdrawn")
    return tool


def test_commands_agree_after_the_leader_is_retracted(retracted):
    tool = retracted
    (top,) = tool.json("board", 1, "--top", 1)["rows"]
    assert (top["key"], top["rank"], top["active_rank"]) == ("sol-execbench/1/1009", 2, 1)
    compared = tool.json("compare", 9, 8)["rows"][0]
    assert [(compared[side]["rank"], compared[side]["active_rank"]) for side in "ab"] == [(2, 1), (3, 2)]
    assert "0.5900 (#1)" in tool("compare", 9, 8).out
    assert {row["benchmark_id"]: row["active_rank"] for row in tool.json("user", 9)["rows"]} == {"1": 1, "2": 2}
    assert "1 of 9 by SOL score" in tool("show", 1009).out
    lines = [line for line in tool("board", 1).out.splitlines() if "sol-execbench/" in line]
    assert [line.split()[0] for line in lines[:3]] == ["–", "1", "2"] and "retracted (1st at the source)" in lines[0]


def test_the_view_agrees_with_the_board(retracted):
    rows = [(row["key"], row["rank"], row["active_rank"]) for row in retracted.json("board", 1)["rows"]]
    assert retracted.query("SELECT key, rank, active_rank FROM boards WHERE benchmark_id = '1' ORDER BY rank") == rows
    assert [active for *_, active in rows] == [None, *range(1, 10)]


def test_a_diff_and_a_page_give_the_active_rank_that_a_result_had(retracted):
    retracted("retract", 1009, "--reason", "withdrawn too")
    (change,) = retracted.json("diff")["changes"]
    assert (change["rank"], change["active_rank"]) == (2, 1) and "was 1st on its board" in retracted("diff").out
    assert "was 2nd" not in text(page(retracted, "benchmarks/sol-execbench/1.html"))


def total_time(times, size):
    """A benchmark that was not entered counts as 1,000."""
    return sum(times) + 1000 * (size - len(times))


def with_a_board(partition, replies, known):
    out = toys.normalise(partition, replies, known)
    name = partition.id.removeprefix("boards/").removesuffix(".json")
    out.records = [replace(r, benchmark=name, benchmark_id=name, author_id=r.author_name) for r in out.records]
    ordered = sorted(out.records, key=lambda record: record.value)
    rows = [ingest.BoardRow(rank, r.key, r.author_id, r.value, r.fields) for rank, r in enumerate(ordered, 1)]
    out.boards = [ingest.Board(ingest.BoardId(name, "", ""), rows)]
    out.benchmarks = [ingest.Benchmark(name, name, collections=["all"], cases=[ingest.Case({"n": 1})])]
    return out


@pytest.fixture
def race(tmp_path):
    """A made-up source where lower wins."""
    time = ingest.Metric("value", "Time")
    formulas = Formulas(standing=total_time, estimate=lambda _, ms: ingest.Estimate(ms[0], ms[0], list(ms), [0]))
    scoring = ingest.Scoring(measure=time, score=time, formulas=formulas)
    adapter = replace(toys.ADAPTER, scoring=scoring, normalise=with_a_board)
    with toys.Toy(tmp_path) as toy, mock.patch.dict(registry.outside().adapters, toy=adapter):
        toy.read(
            {"one": [(1, "Slow", 900), (2, "Fast", 10)], "two": [(3, "Slow", 800), (4, "Fast", 20), (5, "Half", 30)]}
        )
        yield toy


def test_standings_gains_and_estimates_respect_lower_wins(race):
    tool, expected = race.tool, [(1, "Fast", 30), (2, "Half", 1030), (3, "Slow", 1700)]
    rows = tool.json("standings", "--collection", "all")["rows"]
    assert [(row["rank"], row["author"]["name"], row["score"]) for row in rows] == expected
    assert [(row["benchmark"], row["gain"]) for row in tool.json("user", "Slow")["rows"]] == [
        ("one", 890),
        ("two", 780),
    ]
    assert [(row["benchmark"], row["gain"]) for row in tool.json("user", "Half")["rows"]] == [
        ("two", 10),
        ("one", None),
    ]
    with ingest.open_store(tool.db) as store:
        estimate = store.score("one", [5], user="Slow")
    (effect,) = estimate["standings"]
    assert (estimate["rank"], effect["rank"], effect["new_rank"], effect["new_score"]) == (1, 3, 2, 805)
    assert tool.json("progress", "--collection", "all")["rows"][-1]["score"] == 30
    assert "Lower is better" in text(page(tool, "collections/toy/all.html"))


def test_moves_and_bundles_respect_lower_wins(race):
    race.read(
        {
            "one": [(1, "Slow", 900), (2, "Fast", 10), (6, "Half", 5)],
            "two": [(3, "Slow", 800), (4, "Fast", 20), (5, "Half", 30)],
        }
    )
    (move,) = race.tool.json("user", "Fast")["moves"]
    assert (move["old_rank"], move["new_rank"], move["cause"], move["by"][0]["name"]) == (1, 2, "overtaken", "Half")
    race.tool("bundle", "race.zip")
    race.tool("verify", "race.zip")
    with zipfile.ZipFile("race.zip") as archive:
        standings = csv.DictReader(io.StringIO(archive.read("standings.csv").decode()))
        assert [row["author_name"] for row in standings] == ["Fast", "Half", "Slow"]


def test_a_warning_about_reads_is_explained(tool):
    tool.backfill("--only", 1)
    assert "A source is read in partitions" in tool("benchmarks").out
    assert "A source is read in partitions" not in tool("board", 1).out
