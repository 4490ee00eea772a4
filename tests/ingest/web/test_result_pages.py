"""The pages of benchmarks, records, users and collections."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.demo.loopback import serving
from ingest.render import svg
from ingest.web.paths import decoded, encoded
from tests.support import sources
from tests.support.pages import page, section, text, texts
from tests.support.tool import key

KERNEL = "benchmarks/sol-execbench/1.html"


def record(tool, row):
    return page(tool, f"records/{key(row)}.html")


def test_a_retracted_leader_is_marked_and_every_rank_agrees(tool, site):
    tool.backfill()
    leader, second = site.best(1)[:2]
    tool("retract", key(leader), "--reason", "its author asked")
    board = page(tool, KERNEL)
    rows = section(board, "Board").css("tbody tr")
    assert [text(row, ".rank") for row in rows[:3]] == ["–", "1", "2"]
    assert text(rows[0], ".badge") == "retracted" and "its author asked" in text(rows[0], ".sub")
    assert "Made-up Team 9 leads" in text(board, ".figure.lead")
    assert "1st of 9" in text(record(tool, second), ".figures") and "It leads" in text(record(tool, second))
    shown = tool.json("show", key(second))
    assert (shown["official_rank"], shown["active_rank"], shown["score_gap"]) == (2, 1, 0)


def test_a_rescoring_is_a_notice_with_the_old_score(tool, site):
    row = site.submit(1, 11, 0.96)
    tool.backfill()
    row.update(site.figures(1, 0.61))
    tool.backfill()
    assert "from 0.9600 to 0.6100" in text(record(tool, row), ".notice")
    assert text(record(tool, row), "h1 .badge") == text(page(tool, KERNEL), ".lead .badge") == "rescored"
    assert "from 0.9600 to 0.6100" in tool("show", key(row)).out
    assert "since rescored to 0.6100" in text(section(page(tool, KERNEL), "Who led"))


def test_a_struck_result_has_its_score_reason_and_former_rank(tool, site):
    tool.backfill()
    site.best(1)[1].update(is_disqualified=True, disqualification_reason="cached outputs")
    tool.backfill()
    sentence = "Made-up Team 9 was 2nd with 0.5900 (B200 · stack v1.1), and was disqualified: cached outputs"
    assert sentence in text(page(tool, KERNEL))


def test_a_held_wipe_is_a_warning_above_the_figures(tool, site):
    tool.backfill()
    site.submissions[1].clear()
    tool.backfill(expect=4)
    first = page(tool, KERNEL).css_first(".notice, .figure")
    assert "await review" in first.text()


def test_a_withdrawn_benchmark_says_so_and_can_still_be_found(tool, site):
    tool.backfill()
    row = site.best(1)[0]
    del site.kernels[1]
    tool.backfill(expect=4)
    tool("approve", "--all")
    assert "withdrawn" in text(page(tool, KERNEL), ".notice") and "withdrawn" in text(record(tool, row), ".notice")
    assert "101_made_up_b1" in text(section(page(tool, "benchmarks.html"), "Withdrawn"), "a")


@pytest.mark.parametrize(
    "phrase", ["higher is better", "Made-up Team 10", "not publish its correctness policy", "geometric mean"]
)
def test_a_record_says_what_a_reader_needs(tool, site, phrase):
    tool.backfill()
    row = site.best(1)[3]
    assert phrase in text(record(tool, row)) and phrase in tool("show", key(row)).out


def test_a_figure_on_which_the_source_disagrees_says_so(tool, site, monkeypatch):
    board = site.board

    def other_speedups(*where):
        answer = board(*where)
        return answer | {"rankings": [row | {"avg_speedup": 7.0} for row in answer["rankings"]]}

    monkeypatch.setattr(site, "board", other_speedups)
    tool.backfill()
    assert "7.00× on the board" in text(record(tool, site.best(1)[0]), ".notice")
    assert "7.00×†" in text(page(tool, KERNEL))


def test_each_stack_has_its_board_and_its_leaders(tool, site):
    site.submit(1, 77, 0.7, evaluation_stack_version="v1.0")
    tool.backfill()
    shown = page(tool, KERNEL)
    assert texts(shown, "h2.place") == ["B200 · stack v1.1", "B200 · stack v1.0"]
    leaders = [text(card, "a bdi") for card in shown.css("section") if text(card, "h3") == "Who led"]
    assert leaders == ["Made-up Team 10", "Made-up Team 77"]


@pytest.mark.parametrize(
    "name, shown", [("فريق (2)", "فريق (2)"), ("   ", "user 77"), ("\u200b\u3164", "user 77"), ("<i>\u202ex", "<i>x")]
)
def test_any_name_is_isolated_and_gives_a_link(tool, site, name, shown):
    row = site.submit(1, 77, 0.9, username=name)
    tool.backfill()
    assert texts(record(tool, row), "h1 bdi") == [shown]
    assert texts(page(tool, KERNEL), "tbody .who > a > bdi")[0] == shown


def test_cases_show_the_sizes_that_are_lists(tool):
    files = sources.gpumode_files()
    files["leaderboard/1"]["data"]["benchmarks"] = [{"g": 2, "m": [128, 256]}]
    with serving(sources.Files(files)) as url:
        tool("backfill", "--source", "gpumode", "--base-url", url, "--rate", 0)
    assert "m=[128,256]" in text(section(page(tool, "benchmarks/gpumode/1.html"), "Cases"))


def test_a_link_that_a_source_supplies_must_be_a_web_address(tool, tmp_path):
    files = {"inference_results_v6.0/summary_results.json": [sources.mlperf_row(1, 5.0, Details="javascript:go()")]}
    tool("backfill", "--source", "mlperf-inference", "--from", sources.write_folder(tmp_path, files))
    (only,) = tool.records()
    assert not page(tool, f"records/{encoded(only)}.html").css('a[href^="javascript"]')


def test_a_users_page_says_who_passed_them(tool, site):
    tool.backfill()
    site.submit(1, 3, 0.595)
    tool.backfill()
    shown = page(tool, "users/sol-execbench/9.html")
    assert "2nd → 3rd, passed by Made-up Team 3" in text(section(shown, "Since yesterday"))
    assert "2nd of 10" in text(shown, ".figure") and shown.css("figure svg")


def test_a_collections_page_has_its_standings_and_progress(tool):
    tool.backfill()
    shown = page(tool, "collections/sol-execbench/L1.html")
    assert texts(section(shown, "Standings"), "tbody a")[:2] == ["Made-up Team 10", "Made-up Team 9"]
    assert "0.6000" in text(shown, ".figure.lead") and shown.css("figure svg")


@given(st.text(min_size=1) | st.text("./~-éa\n", min_size=1, max_size=400) | st.sampled_from(["é" * 300, "a" * 300]))
def test_any_name_has_a_safe_path_of_its_own(name):
    path = encoded(name)
    assert decoded(path) == name
    assert all(
        0 < len(step) < 232 and step[0] != "." and step.isascii() and step.isprintable() for step in path.split("/")
    )


@given(st.floats(1e-9, 1e9), st.floats(4, 1e9))
def test_a_log_scale_has_a_few_ticks_that_span_its_values(low, ratio):
    ticks = svg.round_powers(low, low * ratio)
    assert 2 <= len(ticks) <= 7 and ticks[0] <= low * 1.000001 and ticks[-1] >= low * ratio
