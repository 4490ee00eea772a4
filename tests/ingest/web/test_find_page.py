"""The find page gives the command's answer."""

import re
from urllib.parse import urlencode

import pytest
from selectolax.lexbor import LexborHTMLParser

import ingest
from tests.ingest.questions.search.test_find import ROWS, timing
from tests.support.pages import fetch, section, served, text, texts


@pytest.fixture
def ask(kernels):
    many = {f"wide-{size}": timing(size, size, benchmark="softmax", gpu=f"H{size % 2 + 1}00") for size in range(1, 41)}
    kernels.read(ROWS | many)
    with served(kernels.tool) as port:

        def ask(address=None, **fields):
            status, body = fetch(port, f"/{address or f'find.html?{urlencode(fields)}'}")
            assert status == 200
            return LexborHTMLParser(body.decode()).css_first("main")

        yield ask


def links(within, selector):
    return [link.attributes["href"] for link in within.css(selector)]


@pytest.mark.parametrize("terms", ["RMS-Norm hidden=1024", "rmsnorm 64x2048 H100", "theirs"])
def test_the_rows_are_the_commands_and_link_to_their_records(kernels, ask, terms):
    rows, printed, shown = kernels.tool.json("find", terms)["rows"], kernels.tool("find", terms).out, ask(q=terms)
    assert links(shown, "td.n a") == [f"records/{row['best']['key']}.html" for row in rows] != []
    assert links(shown, "td.runner-up a") == [f"records/{row['next']['key']}.html" for row in rows if row["next"]]
    assert all(words in printed for words in texts(shown, "h2.place, .kind, td a"))
    assert links(shown, "h3 a")[0] == f"benchmarks/made-up/{rows[0]['benchmark_id']}.html#gpu-h100"
    assert shown.css_first("input[name=q]").attributes["value"] == terms


def test_a_broad_question_can_be_narrowed_or_shown_in_full(ask):
    shown = ask(q="softmax", source="made-up")
    assert (len(shown.css("td.n a")), texts(shown, ".actions a")[0]) == (11, "and 29 more groups")
    assert len(ask(links(shown, ".actions a")[0]).css("td.n a")) == 40
    narrowed = ask(links(section(shown, "To narrow"), "a")[0])
    assert text(narrowed, "h2.place") == "Best results for “softmax”, on H100"
    assert len(narrowed.css("td.n a")) == 20 and narrowed.css_first("option[selected]").attributes["value"] == "made-up"


def test_a_note_is_explained_under_its_table(kernels, ask):
    kernels.install(flags={"preview": ingest.Flag("The system was not yet available when it was submitted.")})
    kernels.read(
        ROWS | {"odd": timing(1, 8, benchmark="gelu", flags=["preview"], facts={"correctness": "unchecked"})}, 4
    )
    assert texts(ask(q="gelu"), ".legend li") == [
        "preview The system was not yet available when it was submitted.",
        "unchecked It ran, but its source did not check its output.",
    ]


def test_only_results_with_code_can_be_asked_for(ask):
    assert links(ask(q="", with_code="on"), "td.n a") == ["records/made-up/rival.html"]


@pytest.mark.parametrize(("terms", "code"), [("hidden=<b>", 2), ("n=1 n=2", 2), ("cholesky", 0)])
def test_bad_terms_get_the_commands_message(kernels, ask, terms, code):
    done, shown = kernels.tool("find", terms, expect=code), ask(q=terms)
    assert text(shown, ".notice") and text(shown, ".notice") in " ".join((done.out + done.err).split())
    assert not shown.css("table, b") and "`" not in text(shown, ".notice")


def test_what_there_is_instead_is_shown_and_linked(kernels, ask):
    shown = ask(q="softmax on A100")
    assert texts(shown, ".notice p") == kernels.tool("find", "softmax on A100").out.splitlines()[:2]
    assert links(shown, ".actions a")[:2] == ["find.html?q=softmax+H200", "find.html?q=softmax+H100"]
    assert links(shown, "td.n a") == links(ask(q="softmax"), "td.n a")


@pytest.mark.parametrize(("field", "value"), [("top", "0"), ("top", "many"), ("source", "nowhere")])
def test_an_edited_address_is_refused_by_name(ask, field, value):
    assert value in text(ask(q="softmax", **{field: value}), ".notice.bad")


@pytest.mark.parametrize("terms", ["cholesky", "softmax", "softmax on A100", "rmsnorm depth=3", "n=1 n=2", ""])
def test_the_page_names_no_command_or_flag(ask, terms):
    assert not re.search(r"`|ingest |\s--[a-z]", text(ask(q=terms)))
