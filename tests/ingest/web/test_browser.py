"""Each kind of page in Chromium, served and as static files under a sub-path."""

from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from adapters.demo.loopback import serving
from tests.ingest.questions.boards.test_sweep import timed
from tests.support import sources
from tests.support.browser import LONG_NAME, problems_of
from tests.support.pages import running, served
from tests.support.tool import Tool, key, sampled, small_site

PAGES = [
    *("benchmarks/liger-kernel/rms_norm", "benchmarks/mlperf-inference/llama3.1-8b", "benchmarks/sol-execbench/1"),
    *("index", "records/sol-execbench/1/1031", "records/kernelbench/H100_Modal/torch/level1/19_ReLU.py"),
    *("last-day", "runs", "runs/2", "holds", "holds/1", "holds/2", "benchmarks", "competitors"),
    *("users/sol-execbench/77", "collections/sol-execbench/L1"),
]


def sweep(slowdown):
    """Build a table of each layout: few implementations or many, over one size or several."""
    wider = {"kernel_operation_mode": "backward", "extra_benchmark_config_str": '{"M": 4096, "dtype": "torch.float32"}'}
    rows = [timed("liger", 64, slowdown, gpu_name="NVIDIA B200"), timed("liger", 64, 1, **wider)]
    for size in (64, 128, 65536):
        rows += [timed(name, size, size / 10) for name in ("liger", "huggingface", LONG_NAME)]
        rows += [timed(name, size, size, kernel_operation_mode="backward") for name in ("liger", LONG_NAME)]
        rows += [timed(name, size, size, metric_name="memory", metric_unit="MB") for name in ("liger", LONG_NAME)]
    return rows


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder, site = tmp_path_factory.mktemp("pages"), small_site(kernels=3)
    long = site.submit(1, 77, 0.9, username=LONG_NAME)
    with serving(site) as url:
        tool = Tool(folder / "store.db", url)
        tool.backfill()
        long.update(site.figures(1, 0.8))
        site.submissions[1][0].update(is_disqualified=True, disqualification_reason="cached outputs")
        site.submissions[2].clear()
        site.submissions[3].clear()
        tool.backfill(expect=4)
    tool("reject", 2, "--reason", "an outage")
    tool("retract", key(site.best(1)[1]), "--reason", "its author asked")
    systems = sources.mlperf_folder()
    systems["inference_results_v6.0/summary_results.json"].append(
        sources.mlperf_row(6, 100310.0, Submitter="MadeUpSystems")
    )
    tool("backfill", "--source", "mlperf-inference", "--from", sources.write_folder(folder, systems))
    tool("backfill", "--source", "kernelbench", "--from", sources.write_folder(folder, sources.kernelbench_folder()))
    for slowdown in (1, 2):
        files = sources.write_folder(folder, {sources.LIGER_MAIN: sources.liger_table(sweep(slowdown))})
        tool("backfill", "--source", "liger-kernel", "--from", files)
    tool("retract", tool.json("board", "rms_norm")["rows"][0]["key"], "--reason", "a bad clock")
    tool("report", folder / "public/mirror")
    return tool


@pytest.fixture(scope="module")
def homes(store):
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    public = store.db.with_name("public")
    static = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=public))
    with served(store) as live, running(static) as copy:
        yield {
            "served": f"http://127.0.0.1:{live}/",
            "static": f"http://127.0.0.1:{copy}/mirror/",
            "file": f"{(public / 'mirror').as_uri()}/",
        }


@pytest.mark.parametrize("page", sampled(PAGES, quick=5))
def test_every_kind_of_page_is_accessible_and_fits(tab, homes, page):
    assert problems_of(tab, homes["static"], f"{page}.html") == []


@pytest.mark.parametrize("page", sampled(PAGES, quick=1))
def test_a_served_page_loads_and_fits(tab, homes, page):
    """It has the same bytes as the static one, so its accessibility is not checked again."""
    assert problems_of(tab, homes["served"], f"{page}.html", schemes={}) == []


@pytest.mark.parametrize("way", sampled(["file", "served", "static"], quick=1))
@pytest.mark.parametrize(
    "query, link, heading",
    [("1031", "sol-execbench/1/1031", LONG_NAME), ("team 7", "Made-up Team 7", "Team 7"), ("Up-C2", "102_", "up_c2")],
    ids=["a submission", "a user", "a benchmark"],
)
def test_a_search_finds_it_and_is_kept_on_the_way_back(tab, homes, way, query, link, heading):
    tab.goto(f"{homes[way]}benchmarks.html")
    tab.get_by_role("searchbox").fill(query)
    tab.get_by_role("link", name=link).press("Enter")
    expect(tab.locator("h1")).to_contain_text(heading)
    tab.go_back()
    expect(tab.get_by_role("searchbox")).to_have_value(query)
    expect(tab.get_by_role("link", name=link)).to_be_visible()


def test_the_list_can_be_filtered_by_source_and_collection(tab, homes):
    tab.goto(f"{homes['served']}benchmarks.html?source=mlperf-inference")
    expect(tab.locator("tbody tr:visible")).to_have_count(1)
    tab.get_by_label("Source").select_option("")
    tab.get_by_label("Collection").select_option("L1")
    expect(tab.locator("tbody tr:visible")).to_have_count(3)


def test_a_static_copy_says_how_old_it_is_and_is_not_fresh_for_ever(tab, homes):
    tab.clock.set_fixed_time(datetime.now(UTC) + timedelta(days=5, hours=1))
    tab.goto(f"{homes['file']}index.html")
    expect(tab.locator(".copy")).to_contain_text("5 days ago")
    expect(tab.locator(".source h3 .badge")).to_have_text(["stale"] * 4)


def test_a_static_copy_can_be_read_without_scripts(browser, homes):
    with browser.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        tab.goto(f"{homes['static']}benchmarks.html")
        expect(tab.locator(".copy")).to_be_visible()
        tab.get_by_role("link", name="101_").click()
        expect(tab.get_by_role("img")).to_have_count(2)


def test_a_gpu_is_chosen_without_scripts_and_kept_in_the_address(browser, homes):
    with browser.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        tab.goto(f"{homes['file']}benchmarks/liger-kernel/rms_norm.html")
        expect(tab.locator("h2.place:visible")).to_have_text("NVIDIA A100-SXM4-80GB")
        tab.get_by_role("link", name="B200").press("Enter")
        tab.reload()
        expect(tab.locator("h2.place:visible")).to_have_text("NVIDIA B200")
        expect(tab.get_by_role("heading", name="Measured again")).to_be_visible()


def test_a_board_on_a_phone_keeps_each_name_on_one_line_beside_its_score(tab, homes):
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(f"{homes['file']}benchmarks/mlperf-inference/llama3.1-8b.html")
    row = tab.locator("tbody tr").first
    name, score, details = (row.locator(part).bounding_box() for part in (".who", ".score", ".sub"))
    assert name["y"] == score["y"] and name["height"] < 30 and details["width"] > 280
    expect(row).to_contain_text("8 chips", use_inner_text=True)


def test_the_keyboard_starts_with_a_way_past_the_menu(tab, homes):
    tab.goto(homes["served"])
    tab.keyboard.press("Tab")
    expect(tab.locator(":focus")).to_have_text("Skip to the content")
