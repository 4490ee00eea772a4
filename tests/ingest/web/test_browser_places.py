"""Links that name a GPU and a stack, followed in Chromium, and the pages of declared sources. All data is made up."""

from contextlib import chdir

import pytest
from playwright.sync_api import expect

from adapters.demo.loopback import serving
from tests.ingest.questions.boards.test_sweep import read, timed
from tests.support import sources
from tests.support.browser import LONG_NAME, problems_of
from tests.support.declared import CONTEST, TIMES, declare, write
from tests.support.kernelbench_com import kernelbench_com_files
from tests.support.pages import served
from tests.support.tool import Tool, sampled, small_site

SORT = """kernel,card,who,time
sort,A100,Made-up A,1 ms
sort,A100,Made-up B,2 ms
sort,A100,Made-up C,3 ms
sort,H100,Made-up B,0.5 ms
sort,H100,Made-up A,0.6 ms
sort,H100,Made-up C,0.1 ms
"""
CARDS = ["NVIDIA A100-SXM4-80GB"] * 3 + ["NVIDIA H100 80GB HBM3"] * 2 + ["NVIDIA H100 PCIe"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder, site = tmp_path_factory.mktemp("places"), small_site(kernels=2)
    site.submit(1, 66, 0.99, latency_ms=1e-6, username=LONG_NAME)
    site.submit(1, 77, 0.7, evaluation_stack_version="v1.0")
    with serving(site) as url:
        Tool(folder / "store.db", url).backfill()
    files = sources.gpumode_files()
    files["leaderboard/1"]["data"]["rankings"]["A100"] = []
    with serving(sources.Files(files)) as url:
        Tool(folder / "store.db", url, "gpumode").backfill()
    rows = [timed("liger", 64 << at, 1 + at, gpu_name=card) for at, card in enumerate(CARDS)]
    read(folder, "liger-kernel", {sources.LIGER_MAIN: sources.liger_table(rows)})
    read(folder, "kernelbench-com", kernelbench_com_files())
    with chdir(folder):
        for name, keys, table in (
            ("mine", TIMES | {"sizes": {"n": "{n}"}}, f"kernel,who,n,time\nscan,a,8,1 ms\nscan,{LONG_NAME},8,2 ms\n"),
            ("contest", CONTEST | {"gpu": "{card}"}, SORT),
        ):
            tool = declare(name, **keys)
            write(table)
            tool("backfill", "--source", name)
        struck, tool.leader = (row["key"] for row in tool.json("board", "sort", "--gpu", "H100")["rows"][:2])
        tool("retract", struck, "--reason", "a bad clock")
    return tool


@pytest.fixture(scope="module")
def home(store):
    with served(store) as port:
        yield f"http://127.0.0.1:{port}/"


def expect_the_h100_board(tab):
    expect(tab.locator("h2.place:visible")).to_have_text("H100")
    expect(tab.locator(".lead:visible")).to_contain_text("Made-up B leads")


def test_a_users_row_opens_the_board_that_they_lead(tab, home):
    tab.goto(f"{home}competitors.html")
    tab.get_by_role("link", name="Made-up B", exact=True).click()
    tab.locator("tr", has_text="H100 · leads").get_by_role("link", name="sort").click()
    expect_the_h100_board(tab)


def test_a_result_leads_to_its_own_board(tab, home, store):
    tab.goto(f"{home}records/{store.leader}.html")
    tab.get_by_role("link", name="sort").click()
    expect_the_h100_board(tab)


def test_a_row_of_the_list_opens_its_own_board(tab, home):
    tab.goto(f"{home}benchmarks.html?q=sort&source=contest")
    tab.locator("tr:visible", has_text="H100").get_by_role("link").click()
    expect_the_h100_board(tab)


def test_no_link_within_a_page_loses_the_gpu(tab, home):
    tab.goto(f"{home}benchmarks/contest/sort.html#gpu-h100")
    tab.get_by_role("link", name="1 result").click()
    expect(tab.get_by_role("heading", name="no longer count")).to_be_in_viewport()
    expect_the_h100_board(tab)
    tab.get_by_role("link", name="Skip to the content").press("Enter")
    expect(tab.locator("main")).to_be_focused()
    expect_the_h100_board(tab)


@pytest.mark.parametrize(
    "start, link",
    [("find.html?q=rmsnorm", "H100 PCIe"), ("benchmarks.html?q=rmsnorm+H100+PCIe", "rms_norm")],
    ids=["find", "search"],
)
def test_a_hit_opens_the_very_card(tab, home, start, link):
    tab.set_viewport_size({"width": 390, "height": 500})
    tab.goto(home + start)
    expect(tab.get_by_text("Searching…")).to_have_count(0)
    tab.locator("tbody").get_by_role("link", name=link).click()
    expect(tab.get_by_role("heading", name="NVIDIA H100 PCIe")).to_be_in_viewport()
    expect(tab.get_by_role("heading", name="NVIDIA A100")).to_be_hidden()


def test_a_link_to_an_empty_board_opens_no_other(tab, home):
    tab.goto(f"{home}benchmarks.html?source=gpumode")
    tab.locator("summary:visible", has_text="with no results").click()
    tab.locator("li:visible", has_text="A100").get_by_role("link").first.click()
    expect(tab.get_by_text("The board of A100 is empty")).to_be_visible()
    expect(tab.locator(".lead:visible")).to_have_count(0)


def test_a_link_to_an_older_stack_opens_that_board(tab, home):
    tab.goto(f"{home}users/sol-execbench/77.html")
    tab.get_by_role("link", name="101_").first.click()
    expect(tab.get_by_role("heading", name="B200 · stack v1.0")).to_be_in_viewport()


def test_a_users_standing_opens_the_standings_of_its_gpu(tab, home):
    tab.goto(f"{home}users/kernelbench-com/made-up-a.html")
    tab.locator(".figure", has_text="hard h100").get_by_role("link").click()
    expect(tab.locator("h2.place:visible")).to_have_text("h100 · environment v2_containerized")


def test_a_doubtful_result_that_a_search_finds_says_so(tab, home, store):
    cheat = store.json("board", 1, "--source", "sol-execbench")["rows"][0]["key"]
    tab.goto(f"{home}benchmarks.html?q={cheat}")
    expect(tab.locator("#results li")).to_contain_text(f"{cheat} doubtful faster than the hardware bound")


PAGES = [
    *("benchmarks/sol-execbench/1", "benchmarks/contest/sort", "benchmarks/mine/scan", "users/sol-execbench/66"),
    *("users/sol-execbench/9", "collections/sol-execbench/L1", "collections/kernelbench-com/hard"),
]


@pytest.mark.parametrize("page", sampled(PAGES, quick=2))
def test_a_page_with_doubts_or_of_a_declared_source_is_accessible_and_fits(tab, home, page):
    assert problems_of(tab, home, f"{page}.html") == []
