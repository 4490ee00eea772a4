import http.client
import re
import shutil
import threading
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.config import Config
from ingest.web.paths import decoded, encoded
from ingest.web.server import review_server
from tests.support.tool import Tool


@pytest.fixture
def demo(tmp_path):
    tool = Tool(tmp_path / "demo.db")
    tool("demo")
    return tool


@pytest.fixture
def port(demo):
    with review_server(Config(None, demo.db), 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_port
        server.shutdown()


def fetch(port, path, method="GET", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read()


def test_every_link_of_the_static_site_resolves_and_every_page_gives_credit(demo, tmp_path, port):
    demo("report", "site")
    pages = list((tmp_path / "site").rglob("*.html"))
    assert len(pages) == len(demo.records()) + 6 + 4 + 1 + 3
    for page in pages:
        text = page.read_text()
        assert "Data: Made up" in text
        for target in re.findall(r'(?:href|src)="([^"#]+)"', text):
            assert target == "data:," or (page.parent / target).is_file(), (page, target)
    for path in ("runs/4.html", "holds/1.html", "benchmarks/demo/1.html", "records/demo/1/1001.json"):
        assert fetch(port, f"/{path}") == (200, (tmp_path / "site" / path).read_bytes())
    assert "ingest approve 1" in (tmp_path / "site/holds/1.html").read_text()


def test_report_leaves_another_site_alone(demo, tmp_path):
    (tmp_path / "index.html").write_text("somebody's")
    assert "another site" in demo("report", ".", expect=1).err


def test_the_server_is_read_only_and_local(port):
    assert fetch(port, "/")[0] == fetch(port, "/", Host=f"localhost:{port}")[0] == 200
    assert fetch(port, "/", Host="other.invalid")[0] == 403
    assert fetch(port, "/", "POST")[0] == 501
    assert {
        fetch(port, path)[0] for path in ("/../demo.db", "/runs/99.html", "/records/none.json", "/holds/9.html")
    } == {404}


@given(st.text(min_size=1) | st.text("./~-é", min_size=1, max_size=400) | st.just("é" * 300))
def test_any_name_has_a_safe_path_of_its_own(name):
    path = encoded(name)
    assert decoded(path) == name
    assert all(re.fullmatch(r"[\w~-][\w.~-]{0,230}", step) for step in path.split("/"))


def test_a_walk_in_a_browser(port):
    browser_path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not browser_path:
        pytest.skip("there is no Chromium on the PATH")
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path)
        page = browser.new_page(viewport={"width": 375, "height": 700}, color_scheme="dark")
        asked, errors, home = [], [], f"http://127.0.0.1:{port}/"
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: errors.append(message.text))

        def arrive(heading):
            expect(page.locator("h1")).to_contain_text(heading)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "it is wider than a phone"

        page.goto(home)
        arrive("Overview")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != "rgb(255, 255, 255)"
        page.keyboard.press("Tab")
        expect(page.locator(":focus")).to_have_text("Skip to the content")
        page.get_by_role("link", name="4", exact=True).press("Enter")
        arrive("Run 4")
        page.get_by_role("link", name="demo/1/1289").press("Enter")
        arrive("Made-up Team 31")
        expect(page.locator(".bad")).to_contain_text("cached outputs")
        page.get_by_role("link", name="Benchmarks").click()
        page.get_by_label("Search").fill("gelu")
        expect(page.locator("tbody tr:visible")).to_have_count(1)
        page.get_by_role("link", name="toy_gelu").click()
        arrive("toy_gelu")
        expect(page.get_by_role("img")).to_have_count(2)
        browser.close()
    assert all(url.startswith(home) for url in asked) and errors == []
