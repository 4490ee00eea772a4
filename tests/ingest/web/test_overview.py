"""The overview and the last day's page."""

import re

import pytest

from tests.support import declared
from tests.support.bad_week import bad_week, days_ago
from tests.support.pages import page, section, text, texts
from tests.support.sources import LIGER_MAIN, liger_row, liger_table
from tests.support.tool import key


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    return bad_week(tmp_path_factory.mktemp("week"))


@pytest.fixture(scope="module")
def overview(week):
    return page(week, "index.html")


def entries(within, id_):
    return texts(within, f"#{id_} > ul > li")


def test_no_mass_removal_or_overtaking_pushes_out_a_disqualified_or_rescored_leader(overview):
    disqualified, rescored, removed, *others = entries(overview, "leaders")
    assert "Made-up Cheat (0.9900), was disqualified: cached outputs" in disqualified
    assert "Made-up Team 5 (0.5500 → 0.5150) after a rescoring" in rescored
    assert removed.startswith("12 boards at sol-execbench changed leader old leader removed 12 left with no leader")
    assert ["overtaking" in each for each in others] == [True] * 7
    assert texts(overview, '#leaders > .more a[href="last-day.html#leaders"]') == ["and 7 more"]


def test_the_last_day_has_the_leaders_in_the_order_of_diff(week):
    listed = week("diff", "--since", "1d", "--all").out.partition("In between")[0]
    in_diff = re.findall(r"leader on (\w+)", listed)
    on_the_page = texts(page(week, "last-day.html"), '#leaders a[href^="benchmarks/"]')
    assert len(in_diff) == 26 and [name for name in on_the_page if name in in_diff] == in_diff
    assert in_diff[0].startswith("126_")


def test_a_leader_who_was_disqualified_later_in_the_day_is_marked(week):
    (cheat,) = (each for each in entries(page(week, "last-day.html"), "leaders") if each.startswith("Made-up Cheat"))
    assert cheat.startswith("Made-up Cheat since disqualified took the lead")


def test_a_result_that_was_added_and_disqualified_in_one_day_is_listed(overview):
    (cheat,) = entries(overview, "disqualified")
    assert cheat.startswith("Made-up Cheat disqualified on") and "cached outputs" in cheat and "run 6" in cheat


@pytest.mark.parametrize("path", ["index.html", "last-day.html"])
def test_a_mass_removal_is_one_entry_that_leads_to_its_run(week, path):
    shown = page(week, path)
    (removal,) = entries(shown, "removed")
    assert removal.startswith("60 removed, in 12 benchmarks") and shown.css('#removed a[href="runs/4.html#removed"]')
    assert shown.css('#removed a[href^="records/"]') == []
    assert len(page(week, "runs/4.html").css('#removed a[href^="../records/"]')) == 60


@pytest.mark.parametrize("path", ["index.html", "holds.html"])
def test_alike_holds_are_one_entry_and_hide_no_other(week, path):
    shown = page(week, path)
    other, alike = entries(shown, "waiting")
    assert other.startswith("Hold 19 open on main at liger-kernel If approved: 7 removed")
    assert alike.startswith("Holds 13 to 18 open at sol-execbench If approved: 30 removed, in 6 benchmarks")
    assert shown.css('#waiting a[href="runs/7.html#decide"]')


def test_the_large_figures_agree_with_the_lists_that_they_lead_to(overview):
    links = overview.css(".figure .value a")
    assert [text(link) for link in links] == ["7", "1", "28", "14"]
    assert [texts(overview, f"{link.attributes['href']} .count")[0] for link in links] == ["7", "1", "28", "14"]


@pytest.mark.parametrize("path, lines", [("last-day.html", 2), ("runs/5.html", 3)])
def test_a_doubt_is_in_the_same_line_as_its_result(week, path, lines):
    named = [line for line in texts(page(week, path), ".head") if "Made_up_and_very_long" in line]
    assert ["doubtful faster than the hardware bound" in line for line in named] == [True] * lines


def test_a_failure_leads_to_its_run(overview):
    assert texts(overview, '.notice.bad a[href="runs/9.html"]') == ["run 9"]


def test_a_disqualification_that_was_undone_says_so(tool, site):
    with days_ago(5):
        tool.backfill()
    for is_disqualified in (True, False):
        site.submissions[1][0]["is_disqualified"] = is_disqualified
        tool.backfill()
    assert texts(page(tool, "index.html"), "#disqualified .head .badge") == ["disqualified", "now active"]


def test_a_watched_user_who_was_passed_is_not_hidden_by_their_removals(tool, site, tmp_path):
    (tmp_path / "ingest.toml").write_text('[notify]\nwatch = ["10"]\n')
    site.add_kernel(3, "made_up_3")
    site.submit(3, 10, 0.5)
    tool.backfill()
    site.submissions[1].clear()
    site.submissions[2].clear()
    site.submit(3, 77, 0.9)
    tool.backfill(expect=4)
    tool("approve", "--all")
    assert "passed by Made-up Team 77" in tool("diff", "1..3").out.partition("Watched users")[2].split("\n")[1]


def test_a_board_that_is_kept_back_is_an_alarm_only_once_its_hold_is_closed(tool, site):
    tool.backfill()
    site.submissions[1].clear()
    tool.backfill(expect=4)
    overview = page(tool, "index.html")
    assert "Boards kept back" not in text(overview) and "1 board, until the review" in text(overview, ".source dd")
    tool("reject", 1, "--reason", "an outage")
    overview = page(tool, "index.html")
    kept = section(overview, "Boards kept back")
    assert texts(kept, 'a[href="benchmarks/sol-execbench/1.html#gpu-b200--v1-1"]') == [site.kernels[1]["name"]]
    assert text(kept, ".badge") == "no action needed" and "was rejected. There is nothing to do" in text(kept)
    assert texts(overview, ".notice") == ["Nothing waits for you."]


def test_each_board_of_a_declared_source_has_its_own_unit_and_gpu():
    tool = declared.declare(**declared.CONTEST, gpu="H100")
    rows = ["sort,A,950 us", "gemm,A,500 TFLOPS"]
    declared.write(declared.times(*rows))
    with days_ago(5):
        tool("sync")
    declared.write(declared.times(*rows, "sort,B,900 us", "gemm,B,640 TFLOPS"))
    tool("sync")
    overview = page(tool, "index.html")
    gemm, sort = sorted(texts(overview, "#leaders .head"))
    assert sort == "B took the lead on sort (H100) 900.0 µs"
    assert gemm.startswith("B took the lead on gemm (H100) 640") and gemm.endswith(" TFLOPS")
    assert overview.css('#leaders a[href="benchmarks/mine/sort.html#gpu-h100"]')


def test_a_change_in_a_fork_names_the_fork():
    tool = declared.declare("acme", format="liger-kernel", files=None)
    for value in (1, 2):
        declared.write(liger_table([liger_row(y_value_50=value)]), LIGER_MAIN)
        with days_ago(5 if value == 1 else 0):
            tool("sync")
    (change,) = entries(page(tool, "index.html"), "changed")
    assert "+100%, worse" in change and change.endswith("· acme · run 2")


def test_a_static_run_loses_a_doubt_that_a_reinstatement_lifts(tool, site, tmp_path):
    tool.backfill()
    tool("retract", "--user", 1, "--reason", "made up")
    site.submit(1, 1, 0.9)
    tool.backfill()
    tool("retract", key(site.submissions[2][1]), "--reason", "so that run 3 already has a next run")
    tool("report", "site")
    before = (tmp_path / "site/runs/3.html").read_text()
    tool("reinstate", "--user", 1)
    tool("report", "site")
    tool("report", "fresh")
    assert before != (tmp_path / "site/runs/3.html").read_text() == (tmp_path / "fresh/runs/3.html").read_text()


def test_a_changes_link_opens_its_gpu_under_the_sources_own_name_for_it():
    tool = declared.declare(**declared.CONTEST, gpu="{gpu}")
    for time in (950, 900):
        declared.write(f"kernel,who,time,gpu\nsort,A,990 us,A100\nsort,B,{time} us,NVIDIA H100 PCIe\n")
        with days_ago(5 if time == 950 else 0):
            tool("sync")
    (link,) = page(tool, "index.html").css('#changed a[href^="benchmarks/"]')
    path, _, anchor = link.attributes["href"].partition("#")
    assert anchor == "gpu-nvidia-h100-pcie" and page(tool, path).css(f"#{anchor}")
