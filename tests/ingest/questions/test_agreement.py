"""The list, the board, `find` and the page all start from the same results, so they agree. All figures are made up."""

import re
from collections import Counter
from pathlib import Path

import pytest

import ingest
from adapters.demo.loopback import serving
from ingest.web.paths import benchmark_path, record_path
from tests.support import sources
from tests.support.catalog import catalog_of, export_files, runs_in
from tests.support.mirrors import mirrored
from tests.support.pages import page, text
from tests.support.tool import Tool, key

NOT_IN_THE_CATALOG = ("kernelindex", "kernelbench-com")


def load_catalog(tool, lines):
    folder = sources.write_folder(tool.db.with_name("catalog"), export_files(lines))
    tool("backfill", "--source", "kernelindex", "--from", folder)


def best_of_groups(rows):
    """Return each group's size and best key, by the key of that best result."""
    sizes = Counter(row["group_id"] for row in rows)
    best = {row["group_id"]: row["key"] for row in reversed(rows)}
    return {best[group]: size for group, size in sizes.items()}


def check_agreement(tool):
    """Go through every benchmark of a store, and return how many rows of the list were checked."""
    with ingest.open_store(tool.db) as store:
        found = {row["best"]["key"]: row["results"] for row in store.find()["rows"]}
        listed = store.benchmarks()["rows"]
        for row in listed:
            where = {"source": row["source"], "gpu": row["gpu"], "stack": row["stack"]}
            board, ours = (store.board(row["benchmark_id"], all=each, **where) for each in (False, True))
            assert (row["results"], row["entrants"]) == (len(ours["rows"]) + ours["unranked"], board["entrants"]), row
            groups = best_of_groups(ours["rows"])
            assert groups == {best: found.get(best) for best in groups}, row

            shown = page(tool, benchmark_path(row["source"], row["benchmark_id"]))
            links = {link.attributes["href"].removeprefix("../") for link in shown.css("a")}
            links = {re.sub(r"^(\.\./)*", "", link) for link in links}
            assert {record_path(each["key"]) for each in ours["rows"]} <= links, row
            if board["official"] and row["leader"]:
                assert row["leader"] == next(each["key"] for each in board["rows"] if each["active_rank"]), row
                assert re.search(rf"s ?{row['entrants']:,} ?with {row['results']:,} active result", text(shown)), row
            elif not board["official"] and ours["rows"]:
                people = f" by {row['entrants']:,} " if row["entrants"] else ""
                assert re.search(rf"\b{len(ours['rows']):,} ranked results?{people}", text(shown)), row
    return len(listed)


@pytest.mark.parametrize("source", sources.SERVED)
def test_every_benchmark_of_a_source_is_the_same_everywhere(source, tmp_path):
    with mirrored(source, tmp_path / "store.db") as (tool, _):
        assert check_agreement(tool) > 0


@pytest.mark.parametrize("source", [name for name in sources.SERVED if name not in NOT_IN_THE_CATALOG])
def test_they_still_agree_beside_a_catalog_that_has_more_and_a_retraction(source, tmp_path):
    with mirrored(source, tmp_path / "whole.db") as (whole, _):
        lines, tool = catalog_of(whole), whole.other("store.db")
        tool.backfill("--only", whole.query("SELECT ref FROM partitions WHERE active ORDER BY id")[0][0])
    load_catalog(tool, lines)
    tool("retract", next(iter(tool.records("--source", source))), "--reason", "a test")
    assert check_agreement(tool) > 1


@pytest.fixture
def contest(tmp_path):
    """A GPU MODE store. `contest.day(ranking, trend)` reads its one board."""
    site = sources.Files({})
    with serving(site) as url:
        tool = Tool(tmp_path / "store.db", url, "gpumode")

        def day(*board):
            site.files = sources.gpumode_board(*board)
            tool.sync()

        tool.day = day
        yield tool


def test_a_user_who_is_listed_twice_is_one_entrant(contest):
    contest.day(
        [(1, "Made-up A", 0.001), (2, "Made-up A", 0.001), (3, "Made-up B", 0.002)], [(1, "Made-up A", 0.001, "7")]
    )
    assert contest.json("benchmarks")["rows"][0]["entrants"] == contest.json("board", 1)["entrants"] == 2
    check_agreement(contest)


@pytest.mark.parametrize("trend", [[], [(1, "Made-up A", 0.001, "7")]])
def test_a_new_name_is_no_move(contest, trend):
    contest.day([(1, "Made-up A", 0.001), (2, "Made-up B", 0.002), (3, "Made-up C", 0.003)], trend)
    renamed = [(number, "Made-up Z", *rest) for number, _, *rest in trend]
    contest.day(
        [(4, "Made-up D", 0.0025), (1, "Made-up Z", 0.001), (2, "Made-up Y", 0.002), (3, "Made-up C", 0.003)], renamed
    )
    assert contest.json("user", "Made-up Z")["moves"] == contest.json("user", "Made-up Y")["moves"] == []
    (move,) = contest.json("user", "Made-up C")["moves"]
    assert (move["old_rank"], move["new_rank"], [each["name"] for each in move["by"]]) == (3, 4, ["Made-up D"])
    assert [row["event"] for row in contest.json("history", "--user", "Made-up Z")["rows"]] == ["took"]


def test_a_tie_goes_as_it_does_on_the_board(contest):
    contest.day([(9, "Made-up A", 0.001), (2, "Made-up B", 0.001), (5, "Made-up C", 0.001)])
    order = [row["key"] for row in contest.json("board", 1)["rows"]]
    (found,) = contest.json("find", "vectoradd")["rows"]
    assert order == [row["key"] for row in contest.json("board", 1, "--all")["rows"]] != sorted(order)
    assert [found["best"]["key"], found["next"]["key"]] == order[:2]
    assert contest.json("show", order[2])["group_first"]["key"] == order[0]


def test_an_updated_report_drops_the_copy_of_a_retracted_result(contest):
    contest.day([(1, "Made-up A", 0.001), (2, "Made-up B", 0.002)])
    lines = catalog_of(contest)
    for run in runs_in(lines):  # as in the real catalog, whose manifests are not ours
        run["comparisonKey"] = f"sha256:{'c' * 64}"
    load_catalog(contest, lines)
    contest("report", "updated")
    contest("retract", "gpumode/vectoradd_v2/H100/1", "--reason", "a test")
    contest("report", "updated")
    contest("report", "fresh")
    for path in (*Path("fresh/benchmarks").rglob("*.html"), *Path("fresh/records").rglob("*.html")):
        assert Path("updated", *path.parts[1:]).read_text() == path.read_text(), path
    assert Path("updated/benchmarks.html").read_text() == Path("fresh/benchmarks.html").read_text()
    (listed,) = contest.json("benchmarks", "--source", "kernelindex")["rows"]
    assert listed["results"] == 1


def test_a_misfiled_run_pulls_no_other_benchmark_in(tool, site):
    tool.backfill()
    lines, partial = catalog_of(tool), tool.other("partial.db")
    first, *_, last = runs_in(lines)
    implementations = {line["row"]["id"]: line["row"] for line in lines if line["table"] == "implementations"}
    misfiled = {**implementations[last["implementationId"]], "id": "misfiled"}
    misfiled["operationId"] = implementations[first["implementationId"]]["operationId"]
    lines.insert(
        lines.index(next(n for n in lines if n["table"].endswith("_runs"))),
        {"table": "implementations", "row": misfiled},
    )
    last["implementationId"] = "misfiled"
    partial.backfill("--only", 1)
    load_catalog(partial, lines)
    rows = partial.json("board", 1, "--all")["rows"]
    assert sorted(row["key"] for row in rows) == sorted(map(key, site.submissions[1]))


def test_a_pasted_digest_may_have_spaces_and_capitals(tool, site):
    tool.backfill()
    digest = tool.records()[key(site.submissions[1][0])]["digest"]
    for pasted in (f"{digest} ", f' "{digest[:20]}"', digest.upper()):
        shown = tool.json("show", pasted)
        assert (shown["digest"], shown["warnings"]) == (digest, [])
