"""A doubt stands beside a result wherever a page names it. All figures are made up."""

import pytest

from tests.ingest.questions.boards.test_sweep import read
from tests.support.pages import page, section, text, texts
from tests.support.sources import flashinfer_folder, trace
from tests.support.tool import key

DOUBT = "doubtful faster than the hardware bound"


@pytest.fixture
def cheat(tool, site):
    row = site.submit(1, 66, 0.99, latency_ms=1e-6, username="Too Fast")
    tool.backfill()
    return key(row)


def test_a_board_says_how_many_it_rests_on_and_who_is_best_without_them(tool, cheat):
    shown = page(tool, "benchmarks/sol-execbench/1.html")
    assert text(shown.css_first(".notice, .figure")) == "This ranking includes 1 doubtful result."
    assert texts(shown, ".figure .sub")[:2] == [f"Too Fast leads {DOUBT}", "by Made-up Team 10"]
    assert texts(shown, ".figure .value")[:2] == ["0.9900", "0.6000"]
    assert texts(shown, ".who")[0] == f"Too Fast {DOUBT}" and DOUBT in text(section(shown, "Who led"), ".head")
    assert "Too Fast" not in text(shown, "figure")


def test_a_result_and_its_rivals_and_the_list_have_the_doubt_beside_the_name(tool, site, cheat):
    assert text(page(tool, f"records/{cheat}.html"), "h1") == f"Too Fast {DOUBT}"
    assert f"Too Fast ({DOUBT}) leads" in text(page(tool, f"records/{key(site.best(1)[1])}.html"), ".figures")
    assert f"led by Too Fast {DOUBT}" in text(page(tool, "benchmarks.html"), "tbody")


def test_standings_say_how_many_they_rest_on(tool, cheat):
    shown = page(tool, "collections/sol-execbench/L1.html")
    assert "These standings include 1 doubtful result" in text(shown, ".notice")
    assert f"Too Fast with 1 result {DOUBT}" in text(section(shown, "Standings"))
    assert text(section(shown, "Passed over"), ".head") == f"Too Fast {DOUBT}0.9900"


def test_a_user_is_told_of_their_own_and_is_not_said_to_lead_behind_anothers(tool, cheat):
    own, other = (page(tool, f"users/sol-execbench/{user}.html") for user in (66, 10))
    assert "Their own best on 101_made_up_b1 is doubtful" in text(own, ".notice") and DOUBT in text(own, "tbody")
    assert "2101_made_up_b1 behind doubtful results only" in text(other, "tbody")
    assert "1 doubtful result" in text(other, ".figure") and DOUBT in text(section(other, "Passed over"))


def test_a_doubtful_timing_is_marked_in_its_cell_and_is_in_no_ratio(tmp_path):
    files = flashinfer_folder()
    failed = trace("clever", 1, None, status="INCORRECT_NUMERICAL", performance=None, timestamp="2026-01-09T10:00:00")
    files["traces/made-up-model/norm/toy_norm.jsonl"].append(failed)
    shown = page(read(tmp_path, "flashinfer-bench", files), "benchmarks/flashinfer-bench/toy_norm.html")
    first = shown.css_first(".sweep tbody tr")
    assert "10.00 µs doubtful has since failed" in text(first) and text(first, ".best a") == "20.00 µs"
    assert "over the 2 of 3 shapes" in text(shown, ".figure") and "1 doubtful result" in text(shown, ".notice")
