"""Checking in Chromium that a page fits a phone and a desktop, and is accessible in light and dark."""

from importlib.resources import files

from playwright.sync_api import expect

LONG_NAME = "Made_up_and_very_long_" * 12
AXE = files("axe_playwright_python").joinpath("axe.min.js").read_text(encoding="utf-8")
SCHEMES = {"light": {}, "dark": {"runOnly": ["color-contrast", "link-in-text-block"]}}
OUT_OF_VIEW = """[...document.querySelectorAll("main td, main th, main .n, main .badge")]
    .filter((cell) => cell.getBoundingClientRect().right > innerWidth).length"""
ALIKE_BUTTONS = """[...document.querySelectorAll("button")]
    .map((button) => button.getAttribute("aria-label") ?? button.textContent)
    .filter((name, at, names) => names.indexOf(name) < at)"""


def problems_of(tab, home, page, schemes=SCHEMES):
    """Open a page, unfold all of it, and list what is wrong with it."""
    problems = []
    tab.on("request", lambda request: request.url.startswith(home) or problems.append(request.url))
    tab.on("console", lambda message: problems.append(message.text))
    tab.on("pageerror", problems.append)
    if schemes:
        tab.add_init_script(AXE)
    assert tab.goto(home + page).ok
    expect(tab.get_by_text("Searching…")).to_have_count(0)
    tab.evaluate("document.querySelectorAll('details').forEach((fold) => fold.open = true)")
    tab.evaluate("document.querySelectorAll('.panel').forEach((panel) => panel.style.display = 'block')")
    problems += [f"two buttons are named {name!r}" for name in tab.evaluate(ALIKE_BUTTONS)]
    for width in (390, 1280):
        tab.set_viewport_size({"width": width, "height": 800})
        if tab.evaluate("document.documentElement.scrollWidth") > width or tab.evaluate(OUT_OF_VIEW):
            problems.append(f"it is wider than {width} px")
        for scheme, rules in schemes.items():
            tab.emulate_media(color_scheme=scheme)
            found = tab.evaluate("(o) => axe.run(o)", rules | {"resultTypes": ["violations"], "preload": False})
            problems += [(width, scheme, each["id"], each["nodes"][0]["html"]) for each in found["violations"]]
    return problems
