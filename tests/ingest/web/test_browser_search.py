"""The search and the find page in Chromium, on made-up data from several sources."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import ingest
from adapters.demo.loopback import serving
from ingest.names import squashed
from ingest.web import paths, search_index
from tests.support import sources
from tests.support.browser import LONG_NAME, problems_of
from tests.support.catalog import catalog_of, export_files
from tests.support.pages import served
from tests.support.tool import Tool, key, sampled, small_site
from tests.support.words import MATCHES

PAGES = [
    ("file", "benchmarks.html?q=verylong"),
    *(("served", f"find.html{query}") for query in ("?q=norm+hidden=2048", "", "?q=", "?q=b1", "?q=n=")),
    *(("file", page) for page in ("find.html", "benchmarks.html?q=6.0-0001")),
]
LIGER_ROWS = [
    sources.liger_row(),
    sources.liger_row(kernel_provider="huggingface", y_value_50=0.6),
    sources.liger_row(kernel_operation_mode="backward", gpu_name="NVIDIA H100 PCIe"),
    sources.liger_row(kernel_name="layer_norm", kernel_provider=LONG_NAME, gpu_name="NVIDIA GeForce RTX 4090"),
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder, site = tmp_path_factory.mktemp("search"), small_site(kernels=12, users=3)
    site.submissions[12].clear()
    rescored = site.submit(1, 77, 0.9, username=LONG_NAME)
    with serving(site) as url:
        tool = Tool(folder / "store.db", url)
        tool.backfill()
        tool.rescored, tool.first_digest = key(rescored), tool.json("show", key(rescored))["digest"]
        rescored.update(site.figures(1, 0.8))
        tool.backfill()
    for source, files in {
        "kernelindex": export_files(catalog_of(tool)),
        "liger-kernel": sources.liger_files() | {sources.LIGER_MAIN: sources.liger_table(LIGER_ROWS)},
        "mlperf-inference": sources.mlperf_files(),
    }.items():
        with serving(sources.Files(files)) as url:
            Tool(tool.db, url, source).backfill()
    tool.retracted = key(site.best(2)[0])
    tool("retract", tool.retracted, "--reason", "its author asked")
    return tool


@pytest.fixture(scope="module")
def homes(store):
    with pytest.MonkeyPatch.context() as patch, served(store) as port:
        patch.setattr(search_index, "_SHARD_SIZE", 2)
        store("report", store.db.with_name("site"))
        yield {"served": f"http://127.0.0.1:{port}/", "file": f"{store.db.with_name('site').as_uri()}/"}


def search(tab, home, **asked):
    tab.goto(f"{home}benchmarks.html?{urlencode(asked)}")
    expect(tab.locator("output")).not_to_have_text("Searching…")


def links(tab, selector):
    return tab.locator(selector).evaluate_all("(links) => links.map((link) => link.getAttribute('href'))")


def listed(tab):
    return {link.partition("#")[0] for link in links(tab, "[data-collections]:not([hidden]) a")}


def test_the_script_squashes_words_as_python_does(tab, homes):
    words = ["RMS-Norm", "qk_norm", "Straße", "STRAẞE", "ΟΔΟΣ", "参赛者 五", "é²", "ﬁt", "µs", "a.b/c(1)", "🙂"]
    search(tab, homes["file"])
    assert tab.evaluate("(words) => words.map(squashed)", words) == list(map(squashed, words))


def test_the_script_matches_words_as_find_does(tab, homes):
    search(tab, homes["file"])
    found = tab.evaluate("(cases) => cases.map(([word, name]) => wordOf([word]).isIn(tokenised(name)))", MATCHES)
    assert found == [expected for _, _, expected in MATCHES]


def test_the_search_puts_the_closest_name_first_and_says_what_it_passed_over(tab, homes):
    search(tab, homes["file"], q="frobnicating norm 4096", source="liger-kernel")
    expect(tab.locator("tbody a:visible")).to_have_text(["rms_norm", "layer_norm"])
    expect(tab.locator("output")).to_contain_text("not narrowed by “frobnicating” or “4096”")


def test_the_search_lists_the_benchmarks_that_find_has(tab, homes, store):
    questions = ["rmsnorm", "RMS-Norm", "norm", "huggingface", "hugging rms", "huggingface layer", "backward", "backw"]
    questions += ["huggingface backward", "norm a100", "norm H100 PCIe", "RTX 4090", "4090", "NVIDIA A100", "norm B200"]
    questions += [
        "norm bfloat16",
        "norm fp8",
        "fp8",
        "huggingface H100",
        "llama3.1 offline",
        "offline 8b",
        "constructor",
    ]
    questions += ["RMSNorm kernel", "What is the fastest layer normalization?", "norm on hopper", "norm bwd"]
    questions += ["llama 3.1 8b", "hf rms norm", "norm H100 PCIe, bf16"]
    with ingest.open_store(store.db) as reader:
        expected = {
            question: {
                paths.benchmark_path(row["source"], row["benchmark_id"]) for row in reader.find(question)["rows"]
            }
            for question in questions
        }
    assert {0, 1, 2} <= set(map(len, expected.values()))
    for question in questions:
        search(tab, homes["file"], q=question)
        assert listed(tab) == expected[question], question


@pytest.mark.parametrize(
    ("asked", "names"),
    [
        ({"gpu": "H100"}, ["rms_norm"]),
        ({"source": "liger-kernel", "dtype": "bf16"}, ["layer_norm", "rms_norm"]),
        ({"dtype": "fp8"}, ["llama3.1-8b"]),
        ({"gpu": "H100", "q": "huggingface"}, []),
        ({"source": "elsewhere"}, []),
    ],
)
def test_filters(tab, homes, asked, names):
    search(tab, homes["file"], **asked)
    expect(tab.locator("tbody a:visible")).to_have_text(names)


def test_an_implementation_and_a_submitter_say_what_they_are(tab, homes):
    search(tab, homes["file"], q="huggingface")
    expect(tab.locator("#implementations li")).to_have_text(["huggingfaceImplementation at Liger-Kernelon rms_norm"])
    search(tab, homes["file"], q="MadeUp1")
    expect(tab.locator("#users li", has_text="Submitter at MLPerf")).to_contain_text("MadeUp1")
    assert "benchmarks/mlperf-inference/llama3.1-8b.html" in listed(tab)


@pytest.mark.parametrize("way", sampled(["file", "served"], quick=1))
def test_a_result_is_found_by_number_or_digest_before_its_copy(tab, homes, store, way):
    shown = store.json("show", store.retracted)
    for question in (shown["external_id"], store.retracted, shown["digest"], shown["digest"][7:19], shown["citation"]):
        search(tab, homes[way], q=question)
        first = tab.locator("#results li").first
        expect(first.locator("a")).to_have_text(store.retracted)
        expect(first.locator(".badge")).to_have_text("retracted")
        assert ("its author asked" in first.text_content()) == (way == "served")
    search(tab, homes[way], q=shown["digest"])
    expect(tab.locator("#results li").last).to_contain_text("copied into")
    search(tab, homes[way], q=store.first_digest)
    assert links(tab, "#results li:has-text('once had') a") == [paths.record_path(store.rescored)]
    search(tab, homes[way], q=f"{shown['digest'][:-8]}00000000")
    expect(tab.locator("output")).to_have_text("Nothing found")


def test_a_long_list_leads_on_and_benchmarks_without_results_are_folded(tab, homes):
    search(tab, homes["file"])
    section = tab.locator("section[data-source=sol-execbench]")
    section.get_by_role("link", name="and 3 more").click()
    expect(section.locator("tbody tr:visible")).to_have_count(11)
    expect(section.locator("summary")).to_have_text("1 with no results")
    expect(section.locator("details a")).to_be_hidden()
    tab.get_by_role("searchbox").fill(section.locator("details a").text_content())
    expect(section.locator("details a")).to_be_visible()


def test_find_works_without_scripts_and_a_copy_leads_to_the_search(browser, homes):
    with browser.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        for way, address in (("file", "benchmarks.html?q=rms+A100"), ("served", "find.html?q=rms+A100&source=")):
            tab.goto(f"{homes[way]}index.html")
            tab.get_by_role("link", name="Find", exact=True).click()
            tab.get_by_role("searchbox").fill("rms A100")
            tab.keyboard.press("Enter")
            expect(tab).to_have_url(homes[way] + address)
        tab.get_by_role("link", name="500.0 µs").first.click()
        expect(tab.locator("main")).to_contain_text("rms_norm")


@pytest.mark.parametrize(("way", "page"), sampled(PAGES, quick=2))
def test_the_pages_are_accessible_and_fit(tab, homes, way, page):
    assert problems_of(tab, homes[way], page) == []
