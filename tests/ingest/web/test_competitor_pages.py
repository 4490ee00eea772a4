"""The pages of users and collections, and the list of them."""

import re

from tests.ingest.questions.boards.test_sweep import read
from tests.support import sources
from tests.support.kernelbench_com import kernelbench_com_files
from tests.support.pages import page, section, text, texts


def test_a_users_page_has_the_commands_selection_in_its_order(tool, site):
    for kernel in range(3, 23):
        site.add_kernel(kernel, f"made_up_{kernel}")
        site.submit(kernel, 1, 0.7 + kernel / 100)
    for kernel in range(3, 10):
        site.submit(kernel, 5, 0.5 + kernel / 50)
    tool.backfill()
    printed = re.findall(r"^(\S*made_up\S+) .* (\+0\.\d{4})", tool("user", 5).out, re.MULTILINE)
    shown = page(tool, "users/sol-execbench/5.html")
    rows = [row for title in ("Most to gain", "Closest") for row in section(shown, title).css("tbody tr")]
    assert len(printed) == 8
    assert [(text(row, "th a"), text(row, "td.wide")) for row in rows] == [(n, f"{gain}in L1") for n, gain in printed]
    assert texts(section(shown, "Other boards"), "summary") == ["3 entered", "11 not entered"]


def test_a_users_page_says_who_passed_them_in_the_standings(tool, site):
    site.submit(1, 50, 0.99)
    tool.backfill()
    site.submit(2, 51, 0.995)
    tool.backfill()
    moves = text(section(page(tool, "users/sol-execbench/50.html"), "Since"))
    assert "11th → 12th, passed by Made-up Team 51" in moves and "Nobody" not in moves


def test_a_leader_who_was_disqualified_is_told_why_and_their_former_rank(tool, site):
    tool.backfill()
    cheat = site.submit(1, 77, 0.99)
    tool.backfill()
    cheat.update(is_disqualified=True, disqualification_reason="cached outputs")
    tool.backfill()
    shown = page(tool, "users/sol-execbench/77.html")
    assert "when it was 1st on its board: cached outputs" in text(section(shown, "Struck results"))
    assert "no rank has moved" not in text(shown) and "0 active results" in text(shown, ".title")


def test_a_tie_for_the_best_overall_says_so(tool, site):
    site.submit(1, 11, 0.6)
    site.submit(2, 11, 0.6)
    tool.backfill()
    assert "Team 10, tied with Made-up Team 11" in text(page(tool, "collections/sol-execbench/L1.html"), ".lead")


def test_only_contests_have_entrants_and_each_count_is_that_of_its_page(tool, site, tmp_path):
    tool.backfill()
    tool("backfill", "--source", "mlperf-inference", "--from", sources.write_folder(tmp_path, sources.mlperf_folder()))
    shown = page(tool, "competitors.html")
    assert texts(shown, "h2") == ["SOL-ExecBench", "Sources that are not contests"]
    assert shown.css_first(".actions a").attributes["href"] == "benchmarks.html?source=mlperf-inference"
    assert "Made-up Team 9 2" in texts(shown, ".directory li")
    assert "2 active results" in text(page(tool, "users/sol-execbench/9.html"), ".title")


def test_a_user_with_a_blank_name_has_their_results_counted(tool, site):
    site.submit(1, 77, 0.3, username="")
    tool.backfill()
    assert "1 active result." in text(page(tool, "users/sol-execbench/77.html"), ".title")


def test_a_model_has_one_brief_though_only_some_boards_name_a_stack(tmp_path):
    tool = read(tmp_path, "kernelbench-com", kernelbench_com_files())
    rows = [row for row in tool.json("user", "made-up-a")["rows"] if row["gain"]]
    shown = section(page(tool, "users/kernelbench-com/made-up-a.html"), "Most to gain")
    assert texts(shown, "th a") == [row["benchmark"] for row in rows] and rows[0]["collection"] == "mega"
    assert texts(shown, "td a")[0] == "2.500×"


def test_the_fields_best_is_not_given_as_one_users_score(tool):
    tool.backfill()
    days = section(page(tool, "collections/sol-execbench/L1.html"), "Days")
    assert "Made-up Team" not in text(days, ".head") and "by a result of Made-up Team 10" in text(days)
