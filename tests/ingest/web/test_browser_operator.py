"""The overview, holds and runs of a bad week in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.bad_week import bad_week
from tests.support.browser import problems_of
from tests.support.pages import served
from tests.support.tool import sampled


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("week")
    tool = bad_week(folder)
    tool("report", folder / "site")
    with served(tool) as port:
        yield {"served": f"http://127.0.0.1:{port}/", "file": f"{(folder / 'site').as_uri()}/"}


PAGES = ["index", "holds/13", "last-day", "holds", "runs", "runs/4", "runs/5", "runs/7"]


@pytest.mark.parametrize("path", sampled(PAGES, quick=2))
def test_the_pages_of_a_bad_week_are_accessible_and_fit(tab, homes, path):
    assert problems_of(tab, homes["served"], f"{path}.html") == []


def test_a_phones_first_screen_says_what_is_wrong_and_what_waits(tab, homes):
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(homes["served"])
    expect(tab.get_by_text("The last run of gpumode failed")).to_be_in_viewport()
    expect(tab.get_by_role("link", name="Open holds: 7")).to_be_in_viewport()


def test_the_overview_leads_to_one_command_for_a_runs_holds(tab, homes):
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.goto(homes["served"])
    tab.locator("#waiting").get_by_role("link", name="run 7").click()
    tab.get_by_role("button", name="approves all 6 open holds of run 7").click()
    expect(tab.get_by_role("button", name="Copied")).to_be_visible()
    assert tab.evaluate("navigator.clipboard.readText()").endswith("store.db approve --run 7")


@pytest.mark.parametrize("way", ["served", "file"])
def test_the_runs_are_filtered_and_the_filter_is_kept_on_the_way_back(tab, homes, way):
    tab.goto(f"{homes[way]}runs.html?source=sol-execbench")
    links = tab.locator(".ledger a:visible")
    expect(tab.get_by_role("status")).to_have_text("6 of 9 runs")
    tab.get_by_label("Outcome").select_option("held")
    expect(links).to_have_text(["Run 7", "Run 3"])
    links.first.click()
    expect(tab.locator("h1")).to_contain_text("Run 7")
    tab.go_back()
    expect(links).to_have_text(["Run 7", "Run 3"])
    tab.get_by_label("Outcome").select_option("")
    tab.get_by_label("Changes").select_option("disqualified")
    expect(links).to_have_text(["Run 6"])


def test_a_run_leads_to_the_next_and_the_last_to_none(tab, homes):
    tab.goto(f"{homes['file']}runs/8.html")
    tab.get_by_role("link", name="Run 9 →").click()
    expect(tab.locator(".paged .actions a")).to_have_text(["← Run 8"])


def test_the_runs_can_be_read_without_scripts(browser, homes):
    with browser.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        tab.goto(f"{homes['file']}runs.html")
        expect(tab.locator(".ledger a:visible")).to_have_count(9)
        expect(tab.locator("form")).to_be_hidden()
