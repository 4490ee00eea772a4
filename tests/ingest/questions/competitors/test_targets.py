"""A doubtful result sets no target, on made-up data."""

import csv
import io

import pytest

from tests.support.sources import flashinfer_folder, trace, write_folder
from tests.support.tool import key, small_site

BOUND = [{"code": "below-sol-bound", "text": "faster than the hardware bound"}]


@pytest.fixture
def cheat(tool, site):
    row = site.submit(1, 66, 0.99, latency_ms=1e-6, username="Too Fast")
    tool.backfill()
    return key(row)


def first_kernel(answer):
    return next(row for row in answer["rows"] if row["benchmark_id"] == "1")


def keys(results):
    return [result["key"] for result in results]


def test_the_sources_rankings_stay_and_count_their_doubts(tool, cheat):
    board, standings = tool.json("board", 1), tool.json("standings", "--collection", "L1")
    assert (board["rows"][0]["key"], board["rows"][0]["doubts"], board["doubtful_results"]) == (cheat, BOUND, 1)
    assert [(row["wins"], keys(row["doubtful"])) for row in standings["rows"] if row["doubtful"]] == [(1, [cheat])]
    assert standings["doubtful_results"] == 1
    for question in (["board", 1], ["standings", "--collection", "L1"], ["history", 1], ["benchmarks"], ["show", 1010]):
        named = [line for line in tool(*question).out.splitlines() if "Too Fast" in line]
        assert named and all("doubtful: faster than the hardware bound" in line for line in named), question


def test_a_brief_aims_at_the_best_result_with_no_doubt(tool, cheat):
    second, best = (first_kernel(tool.json("user", user, "--as-of", 1)) for user in (9, 10))
    assert (second["rank"], second["leader_score"], second["gain"]) == (3, 0.6, pytest.approx(0.005))
    assert (second["next"]["author"]["id"], keys(second["doubtful"])) == ("10", [cheat])
    assert (best["rank"], best["gain"], best["next"], keys(best["doubtful"])) == (2, 0, None, [cheat])
    assert f"Passed over: 0.9900 by Too Fast on 101_made_up_b1 ({cheat}, doubtful: faster" in tool("user", 9).out
    own = first_kernel(tool.json("user", 66))
    assert (own["gain"], own["doubts"], own["doubtful"]) == (0, BOUND, [])


def test_a_result_that_a_doubtful_one_hides_is_still_a_target(tool, site):
    hidden, cheat = key(site.best(1)[0]), key(site.submit(1, 10, 0.99, latency_ms=1e-6))
    tool.backfill()
    row = first_kernel(tool.json("user", 9))
    assert (row["next"]["key"], row["leader_score"], keys(row["doubtful"])) == (hidden, 0.6, [cheat])
    row = first_kernel(tool.json("compare", 9, 10))
    assert (row["b"]["key"], row["b"]["rank"], row["ahead"], keys(row["doubtful"])) == (hidden, None, "b", [cheat])


def test_if_all_have_a_doubt_the_best_is_shown_with_it(tool, site):
    site.submissions[1].clear()
    best, _ = (site.submit(1, user, score, latency_ms=1e-6) for user, score in ((66, 0.99), (9, 0.98)))
    tool.backfill()
    row = first_kernel(tool.json("user", 9))
    assert (row["next"]["key"], row["next"]["doubts"], row["leader_doubts"]) == (key(best), BOUND, BOUND)
    assert row["doubtful"] == []
    assert [(row["score"], row["doubts"]) for row in tool.json("progress", 1)["rows"]] == [(0.99, BOUND)]


def test_progress_score_and_compare_say_what_they_passed_over(tool, cheat, tmp_path):
    progress = tool.json("progress", 1)
    assert (progress["rows"][-1]["score"], keys(progress["doubtful"])) == (0.6, [cheat])
    assert "1 doubtful left out" in tool("progress", 1, "--format", "svg").out
    (tmp_path / "mine.csv").write_text("rows,latency_us\n64,10\n256,40\n1024,150\n4096,600\n")
    score = tool.json("score", 1, "mine.csv")
    assert (score["rank"], score["rank_without_doubtful"], score["leader_score"]) == (2, 1, 0.6)
    assert keys(score["doubtful"]) == [cheat]
    users, results = first_kernel(tool.json("compare", 66, 9)), tool.json("compare", cheat, 1009)
    assert (users["ahead"], users["a"]["doubts"], keys(users["doubtful"])) == ("b", BOUND, [cheat])
    assert (results["winner"], keys(results["doubtful"])) == ("sol-execbench/1/1009", [cheat])
    assert "has the better latency, but is doubtful" in tool("compare", cheat, 1009).out


def test_progress_warns_of_a_removed_result_that_would_have_changed_it(tool, site):
    best, weak = site.submit(1, 11, 0.9), site.submit(1, 12, 0.3)
    tool.backfill()
    weak["submission_mode"] = "private"
    tool.backfill()
    assert tool.json("progress", 1)["warnings"] == []
    best["submission_mode"] = "private"
    tool.backfill()
    (warning,) = tool.json("progress", 1)["warnings"]
    assert warning.startswith("1 result that would have improved on these has been removed")


def test_an_implementation_that_has_since_failed_is_marked(tool, tmp_path):
    files = flashinfer_folder()
    failure = trace("clever", 1, 0, timestamp="2026-02-01T10:00:00", status="RUNTIME_ERROR", performance=None)
    files["traces/made-up-model/norm/toy_norm.jsonl"].append(failure)
    tool("backfill", "--source", "flashinfer-bench", "--from", write_folder(tmp_path / "traces", files))
    (used,) = tool.json("compare", "clever", "plain")["doubtful_used"]
    assert "/clever/made-up-1/" in used["key"]
    assert "clever is doubtful: has since failed on this workload" in tool("board", "toy_norm").out


@pytest.mark.parametrize(
    "question",
    ["board 1", "standings --collection L1", "user 9", "progress 1", "compare 9 77", "history 1", "benchmarks"],
)
def test_an_answer_names_the_stack_that_it_left_out(tool, site, question):
    tool.backfill()
    assert tool.json(*question.replace("77", "10").split())["other_stacks"] == []
    site.submit(1, 77, 0.31, evaluation_stack_version="v1.2")
    tool.backfill()
    assert "There are also results for another stack: --stack v1.1." in tool(*question.split()).out


@pytest.mark.parametrize("site", [small_site(kernels=12, users=2)])
def test_a_briefs_csv_has_every_latency(tool, site):
    tool.backfill()
    table = csv.DictReader(io.StringIO(tool("user", 2, "--format", "csv").out))
    latencies = [row["latency_ms"] for row in tool.json("user", 2)["rows"]]
    assert [float(row["latency_ms"]) for row in table] == latencies and len(latencies) == 12
