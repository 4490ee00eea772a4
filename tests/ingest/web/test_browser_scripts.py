"""What the script of every page does in Chromium, and how the pages of a troubled store fit."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from adapters.demo.loopback import Answer, serving
from tests.support.browser import LONG_NAME, problems_of
from tests.support.pages import served
from tests.support.tool import Tool, key, sampled, small_site


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    folder, site = tmp_path_factory.mktemp("scripts"), small_site(kernels=3, users=40)
    cheat = site.submit(1, 77, 0.99, username=LONG_NAME)
    site.submit(2, 77, 0.3, username=LONG_NAME)
    with serving(site) as url:
        tool = Tool(folder / "store.db", url)
        tool.backfill()
        cheat.update(is_disqualified=True, disqualification_reason="cached outputs")
        site.submit(2, 78, 0.9)
        site.submissions[3].clear()
        tool.backfill(expect=4)
        tool("reject", "--all", "--reason", "an outage")
        site.faults["kernel_id=2"] = Answer(503)
        tool.backfill(expect=3)
    tool("report", folder / "site")
    with served(tool) as port:
        yield {"served": f"http://127.0.0.1:{port}/", "file": f"{(folder / 'site').as_uri()}/", "key": key(cheat)}


@pytest.mark.parametrize("path", sampled(["users/sol-execbench/77", "index"], quick=1))
def test_the_pages_of_a_troubled_store_are_accessible_and_fit(tab, homes, path):
    assert problems_of(tab, homes["file"], f"{path}.html") == []


@pytest.mark.parametrize("width", [320, 390])
def test_each_link_of_a_phones_menu_is_big_enough_to_tap(tab, homes, width):
    tab.set_viewport_size({"width": width, "height": 700})
    tab.goto(f"{homes['file']}index.html")
    boxes = [link.bounding_box() for link in tab.get_by_role("navigation", name="Site").get_by_role("link").all()]
    assert len(boxes) == 6 and min(min(box["width"], box["height"]) for box in boxes) >= 44
    assert max(box["x"] + box["width"] for box in boxes) <= width


def test_only_the_last_button_says_copied_and_only_for_a_moment(tab, homes):
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.clock.install(time=datetime(2026, 1, 1, tzinfo=UTC))
    tab.clock.pause_at(datetime(2026, 1, 2, tzinfo=UTC))
    tab.goto(f"{homes['served']}records/{homes['key']}.html")
    buttons = tab.locator(".copyable button:visible")
    for at in (0, 1):
        buttons.nth(at).click()
        expect(buttons.nth(at)).to_have_text("Copied")
    expect(buttons.first).to_have_text("Copy")
    tab.clock.run_for(3000)
    expect(buttons.nth(1)).to_have_text("Copy")


@pytest.mark.parametrize("way", ["served", "file"])
def test_an_unfolded_list_and_the_place_in_it_are_kept_on_the_way_back(tab, homes, way):
    tab.set_viewport_size({"width": 390, "height": 700})
    tab.goto(f"{homes[way]}collections/sol-execbench/L1.html")
    tab.locator("summary").first.click()
    link = tab.get_by_role("link", name="Made-up Team 2", exact=True)
    link.scroll_into_view_if_needed()
    place = tab.evaluate("scrollY")
    link.click()
    expect(tab.locator("h1")).to_have_text("Made-up Team 2")
    tab.go_back()
    expect(link).to_be_in_viewport()
    assert tab.evaluate("scrollY") == place > 1000
