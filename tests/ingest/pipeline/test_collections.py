"""A benchmark joins or leaves a collection only with the change that implies it. The data is made up."""

import pytest

from adapters.demo.loopback import serving
from tests.support.kernelbench_com import LICENCE, MAIN, PROBLEMS, board, cell, kernelbench_com_files, model
from tests.support.sources import Files
from tests.support.tool import Tool, applied


def listing(problems):
    """One model has the only result of the first problem, and five others share the second."""
    models = [model("made-up-0", cell(1, 0.8))]
    for number in range(1, 6):
        other = model(f"made-up-{number}", cell(10 + number, 0.1), cell(20 + number, 0.5))
        other["results"] = {name: result for name, result in other["results"].items() if name in problems}
        models.append(other)
    return board(*models, problems=problems, name="RTX PRO 6000")


@pytest.fixture
def site():
    return Files(kernelbench_com_files() | {LICENCE: b"A made-up licence", MAIN: listing(PROBLEMS[:2])})


@pytest.fixture
def tool(site, tmp_path):
    """A store that holds the retirement of the second problem."""
    with serving(site) as url:
        tool = Tool(tmp_path / "store.db", url, "kernelbench-com")
        tool.backfill()
        assert score(tool) == 0.5
        site.files[MAIN] = listing(PROBLEMS[:1])
        tool.sync(expect=4)
        yield tool


def score(tool):
    rows = tool.json("standings", "--collection", "hard", "--gpu", "rtxpro6000")["rows"]
    return next(row["score"] for row in rows if row["author"]["id"] == "made-up-0")


def rebuilt(tool):
    tool("rebuild", "--into", "new.db")
    return tool.other("new.db")


def test_a_held_retirement_takes_effect_when_it_is_approved(tool):
    assert score(tool) == 0.5
    tool("approve", "--all")
    assert score(tool) == score(rebuilt(tool)) == 1


def test_a_rejected_retirement_never_does(tool):
    tool("reject", "--all", "--reason", "a test")
    for again in (tool.sync, tool.replay, lambda: tool.replay("--all")):
        assert applied(again()) == {} and score(tool) == 0.5
    assert score(rebuilt(tool)) == 0.5


def test_a_retirement_that_the_source_takes_back_is_forgotten(tool, site):
    site.files[MAIN] = listing(PROBLEMS[:2])
    tool.sync()
    assert score(tool) == 0.5
