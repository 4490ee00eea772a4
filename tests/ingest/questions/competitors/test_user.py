"""A competitor's brief."""

from pathlib import Path

import pytest

from adapters.demo.loopback import Answer
from ingest.opening import opened
from ingest.questions.competitors.user import highlights, user_brief
from ingest.questions.competitors.user_layout import brief_report
from ingest.questions.view import View
from ingest.questions.where import Where
from tests.support.tool import key, small_site


def test_the_brief_puts_the_largest_gain_first(tool, site):
    site.add_kernel(3, "made_up_and_not_entered")
    site.submit(3, 1, 0.6)
    site.submit(2, 9, 0.7)
    tool.backfill()
    brief = tool.json("user", 9)
    assert [(row["benchmark_id"], row["rank"], row["gain"]) for row in brief["rows"]] == [
        *(("3", None, pytest.approx(0.2)), ("1", 2, pytest.approx(0.01 / 3)), ("2", 1, 0))
    ]
    assert [row["next"] and row["next"]["author"]["id"] for row in brief["rows"]] == [None, "10", None]
    assert [(s["collection"], s["rank"], s["score"]) for s in brief["standings"]] == [("L1", 2, pytest.approx(0.43))]
    assert brief["moves"] == []


def test_the_latency_to_pass_is_the_one_that_would_score_as_the_rival_does(tool, site):
    tool.backfill()
    row = tool.json("user", 9)["rows"][0]
    assert row["latency_to_pass_ms"] == pytest.approx(site.figures(1, 0.6)["latency_ms"], rel=1e-4)
    assert "estimate" in tool("user", 9).out


def test_a_retracted_rival_is_no_rival(tool):
    tool.backfill()
    tool("retract", "--user", 10, "--reason", "made-up")
    assert {(row["rank"], row["next"]) for row in tool.json("user", 9)["rows"]} == {(1, None)}


@pytest.mark.parametrize(
    "event, expected",
    [
        (lambda site: site.submit(1, 3, 0.595), (3, "overtaken", ["3"])),
        (lambda site: site.submit(1, 9, 0.9), (1, "improved", [])),
        (lambda site: site.best(1)[1].update(is_disqualified=True), (None, "disqualified", [])),
        (lambda site: site.best(1)[1].update(sol_score=0.575), (3, "changed", ["8"])),
        (lambda site: site.best(1)[0].update(is_disqualified=True), (1, "rival-left", [])),
    ],
)
def test_a_move_has_its_cause_and_who_passed(tool, site, event, expected):
    tool.backfill()
    event(site)
    tool.backfill()
    (move,) = tool.json("user", 9, "--since", 1)["moves"]
    assert (move["old_rank"], move["new_rank"], move["cause"], [a["id"] for a in move["by"]]) == (2, *expected)


def test_a_brief_of_many_kernels_fits_a_screen_and_leads_with_what_to_do(tool, site):
    vars(site).update(vars(small_site(kernels=30, users=3)))
    tool.backfill()
    for kernel in site.kernels:
        site.submit(kernel, 1, 0.525)
    tool.backfill()
    lines = tool("user", 2, "--since", 1).out.splitlines()
    assert len(lines) <= 30 and lines[2] == "Most to gain" and "3rd of 3 (was 2nd)" in "".join(lines)


def test_an_added_result_shows_its_score_and_rank(tool, site):
    tool.backfill()
    site.submit(1, 11, 0.595)
    assert "0.5950 · 2nd on its board" in tool("sync", *tool.where).out


def test_boards_not_entered_leave_room_for_those_that_were(tool, site):
    for kernel in range(3, 9):
        site.add_kernel(kernel, f"not_entered_{kernel}")
        site.submit(kernel, 1, 0.9)
    tool.backfill()
    most_to_gain = tool("user", 5).out.partition("Moves since")[0]
    assert (most_to_gain.count("not_entered"), most_to_gain.count("_made_up_")) == (3, 2)
    assert "Closest to passing" not in most_to_gain


def test_a_young_store_says_since_when_it_knows_of_moves(tool):
    tool.backfill()
    assert "Moves since the store's first run" in tool("user", 5).out
    assert "knows of no moves" in tool.json("user", 5, "--since", "7d")["warnings"][0]


def test_a_name_among_the_watched_ids_is_pointed_out(tool, site):
    name = site.best(1)[0]["username"]
    Path("ingest.toml").write_text(f'[notify]\nwatch = ["{name}"]')
    assert "is not watched: write '10'" in tool("backfill", *tool.where).err


def test_a_user_is_told_who_passed_them_in_the_standings_alone(tool, site):
    site.submit(1, 50, 0.99)
    site.submit(2, 51, 0.4)
    site.submit(2, 52, 0.3)
    tool.backfill()
    site.submit(2, 51, 0.995)
    site.submit(2, 53, 0.999)
    tool.backfill()
    brief = tool.json("user", 50)
    (standing,) = brief["standings"]
    assert (standing["old_rank"], standing["rank"], [a["id"] for a in standing["by"]]) == (11, 13, ["53", "51"])
    assert brief["moves"] == [] and tool.json("user", 10)["standings"][0]["by"] == []
    moves = tool("user", 50).out.partition("Moves since")[2]
    assert "L1 standings: 11th → 13th, passed by Made-up Team 53, Made-up Team 51" in moves and "None" not in moves


def test_a_struck_result_has_its_reason_and_former_rank(tool, site):
    tool.backfill()
    cheat = site.submit(1, 77, 0.99)
    tool.backfill()
    cheat.update(is_disqualified=True, disqualification_reason="cached outputs")
    site.submit(2, 77, 0.98).update(is_disqualified=True)
    tool.backfill()
    led, unseen = tool.json("user", 77)["struck"]
    assert (led["key"], led["state"], led["old_rank"], led["score"]) == (key(cheat), "disqualified", 1, 0.99)
    assert (unseen["benchmark_id"], unseen["old_rank"], unseen["struck_at"]) == ("2", None, None)
    assert "when it was 1st on its board: cached outputs" in tool("user", 77).out
    assert tool.json("user", 77, "--as-of", 2)["struck"] == []


def test_a_result_is_struck_only_until_it_is_reinstated(tool, site):
    tool.backfill()
    second = key(site.best(1)[1])
    tool("retract", second, "--reason", "made-up")
    tool("reinstate", second, "--reason", "made-up")
    assert tool.json("user", 9)["struck"] == []
    (then,) = tool.json("user", 9, "--as-of", 2)["struck"]
    assert (then["key"], then["state"], then["old_rank"], then["reason"]) == (second, "retracted", 2, "made-up")


def test_a_brief_with_few_estimates_is_laid_out_as_the_whole_one_is(tool, site):
    for kernel in range(3, 70):
        site.add_kernel(kernel, f"made_up_{kernel}")
        site.submit(kernel, 1, 0.5 + kernel / 1000)
        site.submit(kernel, 2, 0.5)
    tool.backfill()
    with opened(tool.db) as store, View.opened(store) as view:
        few, whole = (user_brief(view, "2", None, Where(), None, None, few_estimates=flag) for flag in (True, False))
    assert all(row["latency_to_pass_ms"] for row in whole["rows"]) and few != whole
    assert brief_report(few) == brief_report(whole)
    assert [row["benchmark_id"] for row in highlights(few).boards["Closest to passing someone"]] == ["3", "4", "5"]


def test_a_result_that_left_its_board_is_described_in_words(tool, site):
    tool.backfill()
    gone = site.submissions[1].pop()
    site.faults["kernel_id=1"] = Answer(401)  # a partial read can't prove it gone
    tool.backfill(expect=3)
    assert [move["cause"] for move in tool.json("user", gone["user_id"])["moves"]] == ["left-board"]
    assert "101_made_up_b1: 1st → off the board\n" in tool("user", gone["user_id"]).out
