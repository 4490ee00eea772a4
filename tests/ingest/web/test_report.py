"""The site as files, and over HTTP."""

import os
import re
import subprocess
import sys

import pytest

from ingest.errors import IngestError
from ingest.process import running_as_cli
from ingest.web import search_pages, writers
from tests.support.pages import fetch, served
from tests.support.tool import ROOT, Tool, key, wait_for
from tests.support.toy import Toy

UNCOMPARED = {".ingest-report", ".ingest-files", ".nojekyll", "copy.css", "index.html", "last-day.html"}


def files(folder):
    return {str(file.relative_to(folder)): file for file in folder.rglob("*") if file.is_file()}


def pages(folder):
    """Return a report's pages, without the times at which they were written and their data was read."""
    return {
        name: re.sub(rb'"read_at":"[^"]*"', b"", file.read_bytes())
        for name, file in files(folder).items()
        if name not in UNCOMPARED
    }


@pytest.fixture
def reported(tool, tmp_path):
    tool.backfill()
    tool("report", "site")
    return tmp_path / "site"


def test_every_link_resolves_and_the_server_gives_the_same_pages(tmp_path):
    demo = Tool(tmp_path / "demo.db")
    demo("demo")
    demo("report", "site", "--with-notes")
    for name, file in files(tmp_path / "site").items():
        if name.endswith(".html"):
            assert "Data: Made up" in file.read_text(), name
            for target in set(re.findall(r'(?:href|src)="([^"#?]+)', file.read_text())):
                assert target == "data:," or (file.parent / target).is_file(), (name, target)
    with served(demo) as port:
        for path in ("runs/4.html", "holds/1.html", "benchmarks/demo/1.html", "records/demo/1/1001.json"):
            assert fetch(port, f"/{path}") == (200, (tmp_path / "site" / path).read_bytes())


@pytest.mark.parametrize("name", ["index.html", "style.css", "benchmarks.html", "runs/1.html", "records"])
def test_a_file_of_somebody_elses_is_refused_before_anything_is_written(tool, tmp_path, name):
    tool.backfill()
    (tmp_path / "site" / name).parent.mkdir(parents=True)
    (tmp_path / "site" / name).write_text("mine")
    assert name in tool("report", "site", expect=1).err
    assert [(found, file.read_text()) for found, file in files(tmp_path / "site").items()] == [(name, "mine")]


def test_a_page_that_somebody_has_replaced_is_theirs(tool, reported):
    (reported / "benchmarks.html").write_text("mine")
    tool("report", "site", expect=1)
    assert (reported / "benchmarks.html").read_text() == "mine"


def test_a_copy_of_a_page_is_theirs_too(tool, reported):
    (reported / "runs/7.html").write_bytes((reported / "runs/1.html").read_bytes())
    tool("report", "site")
    assert (reported / "runs/7.html").exists()


def test_deleting_the_stamps_has_every_page_made_again(tool, reported, monkeypatch):
    (reported / ".ingest-report").unlink()
    monkeypatch.setattr(writers, "content", lambda *_: b"made again")
    for _ in range(2):
        tool("report", "site")
    assert {body for name, body in pages(reported).items() if "/" in name} == {b"made again"}


def test_a_report_that_was_stopped_owns_only_what_it_wrote(tool, tmp_path, monkeypatch):
    def stopping(view, config, path):
        if path == "runs/1.html":
            raise IngestError("stopped")
        return b"half a report"

    tool.backfill()
    with monkeypatch.context() as patch:
        patch.setattr(writers, "content", stopping)
        tool("report", "site", expect=1)
    (tmp_path / "site/index.html").write_text("mine")
    assert "index.html" in tool("report", "site", expect=1).err
    (tmp_path / "site/index.html").unlink()
    tool("report", "site")
    tool("report", "fresh")
    assert pages(tmp_path / "site") == pages(tmp_path / "fresh")


OUTSIDE_ADAPTER = """
from dataclasses import replace
from tests.support.toy import ADAPTER
from made_up_library import HOST
ADAPTER = replace(ADAPTER, page=lambda record: f"https://{HOST}/first")
"""


@pytest.mark.parametrize("upgraded", ["adapter", "library"])
def test_pages_follow_an_upgrade_of_an_outside_adapter_or_its_library(tmp_path, upgraded):
    installed = {
        "made_up/__init__.py": OUTSIDE_ADAPTER,
        "made_up-1.dist-info/METADATA": "Name: made-up\nVersion: 1\n",
        "made_up-1.dist-info/entry_points.txt": "[ingest.adapters]\ntoy = made_up:ADAPTER\n",
        "made_up_library.py": "HOST = 'first.invalid'",
        "made_up_library-1.dist-info/METADATA": "Name: made-up-library\nVersion: 1\n",
    }

    def run(*arguments):
        for name, text in installed.items():
            (tmp_path / "lib" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "lib" / name).write_text(text)
        environment = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{tmp_path / 'lib'}"}
        subprocess.run([sys.executable, "-B", "-m", "ingest", *arguments], env=environment, check=True)

    toy = Toy(tmp_path)
    toy.write({"one": [(1, "Made-up team", 2.0)]})
    run("backfill", "--source", "toy", "--from", toy.folder)
    run("report", "site")
    if upgraded == "adapter":
        installed["made_up/__init__.py"] = OUTSIDE_ADAPTER.replace("/first", "/second")
    else:
        installed["made_up_library.py"] = "HOST = 'second.invalid'"
        installed["made_up_library-1.dist-info/METADATA"] = "Name: made-up-library\nVersion: 2\n"
    run("report", "site")
    link = {"adapter": "https://first.invalid/second", "library": "https://second.invalid/first"}[upgraded]
    assert link in next((tmp_path / "site/records").rglob("*.html")).read_text()


def test_a_report_turns_off_jekyll(reported):
    assert (reported / ".nojekyll").read_text() == ""


def test_a_marker_for_github_pages_that_was_there_before_stays(tool, tmp_path):
    tool.backfill()
    (tmp_path / "site").mkdir()
    (tmp_path / "site/.nojekyll").write_text("mine")
    tool("report", "site")
    assert (tmp_path / "site/.nojekyll").read_text() == "mine"


def test_an_empty_name_is_refused(tool):
    tool.backfill()
    assert "empty" in tool("report", "", expect=2).err


def test_another_stores_pages_go_and_other_files_stay(tool, site, reported):
    for name in ("CNAME", "records/sol-execbench/1/notes.html"):
        (reported / name).write_text("mine")
    del site.kernels[1]
    other = tool.other("other.db")
    other.backfill()
    other("report", "site")
    other("report", "fresh")
    mine = {"CNAME": b"mine", "records/sol-execbench/1/notes.html": b"mine"}
    assert pages(reported) == pages(reported.with_name("fresh")) | mine


def test_pages_whose_data_has_not_changed_are_left_alone(tool, site, reported):
    tool.backfill()  # run 1's page changes once, when it gains its link to the next run
    tool("report", "site")
    tool.backfill()  # the first run's page links to the second
    tool("report", "site")
    for file in files(reported).values():
        os.utime(file, (0, 0))
    new = site.submit(1, 3, 0.7)
    tool.backfill()
    tool("report", "site")
    rewritten = {name for name, file in files(reported).items() if file.stat().st_mtime}
    assert f"records/{key(new)}.html" in rewritten and "benchmarks/sol-execbench/1.html" in rewritten
    assert not [name for name in rewritten if "sol-execbench/2/" in name or name == "runs/1.html"]


def rename(tool, site):
    for row in site.submissions[1] + site.submissions[2]:
        row["username"] = "Made-up and renamed" if row["user_id"] == 10 else row["username"]
    tool.backfill("--only", 1)


def hold_and_reject(tool, site):
    site.submissions[1].clear()
    tool.backfill(expect=4)
    tool("report", "site")
    tool("reject", 1, "--reason", "an outage")


def restore(tool, site):
    tool("backup", "copy.db")
    site.submit(1, 3, 0.7)
    tool.backfill()
    tool("report", "site")
    site.submissions[1].pop()
    site.submit(1, 4, 0.8)
    tool.db.with_name("copy.db").replace(tool.db)
    tool.backfill()


def reported_with_a_worse_result(tool, site):
    """Add a result that is on no board, because its author has a better one."""
    row = site.submit(1, 3, 0.01)
    tool.backfill()
    tool("report", "site")
    return row


def retract_off_the_board(tool, site):
    tool("retract", key(reported_with_a_worse_result(tool, site)), "--reason", "asked")


def reinstate(tool, site):
    tool("retract", "--user", 3, "--reason", "a cheat")
    site.submit(2, 3, 0.95)
    tool.backfill()
    tool("report", "site")
    tool("reinstate", "--user", 3)


CHANGES = {
    "a new leader": lambda tool, site: (site.submit(1, 3, 0.7), tool.backfill()),
    "a rename": rename,
    "a note": lambda tool, site: tool("note", key(site.best(1)[0]), "a note"),
    "a retraction": lambda tool, site: tool("retract", key(site.best(2)[0]), "--reason", "asked"),
    "a retraction off the board": retract_off_the_board,
    "a user who is reinstated": reinstate,
    "a verdict": hold_and_reject,
    "a bad row": lambda tool, site: (site.submissions[1][0].update(status=5), tool.backfill(expect=3)),
    "a deleted page": lambda tool, site: tool.db.with_name("site").joinpath("users/sol-execbench/1.html").unlink(),
    "a restore": restore,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_report_that_is_brought_up_to_date_equals_a_new_one(tool, site, reported, change):
    CHANGES[change](tool, site)
    tool("report", "site")
    tool("report", "fresh")
    assert pages(reported) == pages(reported.with_name("fresh"))


def test_a_retraction_has_only_the_pages_that_show_it_made_again(tool, site, reported, monkeypatch):
    row, made, content = reported_with_a_worse_result(tool, site), [], writers.content
    tool("retract", key(row), "--reason", "asked")
    monkeypatch.setattr(writers, "content", lambda *asked: made.append(asked[-1]) or content(*asked))
    tool("report", "site")
    assert [path for path in made if path.startswith(("users/", "benchmarks/"))] == [
        *("benchmarks/sol-execbench/1.html", f"users/sol-execbench/{row['user_id']}.html")
    ]
    assert "search-index.js" not in made


def test_the_list_works_out_only_the_rows_of_the_benchmarks_that_changed(tool, site, reported, monkeypatch):
    asked, rows_of = [], search_pages.rows_of

    def noting(view, targets, where):
        asked.extend(target.id for target in targets)
        return rows_of(view, targets, where)

    monkeypatch.setattr(search_pages, "rows_of", noting)
    tool("retract", key(site.best(2)[0]), "--reason", "asked")
    tool("report", "site")
    assert asked == ["2"]


@pytest.mark.parametrize("other_process", ["works", "dies", "sees a later commit"])
def test_a_report_that_is_shared_between_processes_is_the_same(tool, reported, monkeypatch, other_process):
    made_here, content, shared = [], writers.content, reported.with_name("shared")

    def after_the_other_process(*asked):
        wait_for(lambda: other_process != "works" or (shared / "records").exists())
        made_here.append(asked[-1])
        return content(*asked)

    monkeypatch.setattr(writers, "_WORK_IN_A_TURN", 1)
    monkeypatch.setattr(writers, "content", after_the_other_process)
    monkeypatch.setattr(writers, "_WORK_FOR_A_PROCESS", 10)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    if other_process == "dies":
        monkeypatch.setattr(sys, "executable", "false")
    elif other_process == "sees a later commit":
        monkeypatch.setattr(writers, "mark_of_history", lambda view: (0, None))
    token = running_as_cli.set(True)
    try:
        tool("report", "shared")
    finally:
        running_as_cli.reset(token)
    assert pages(shared) == pages(reported) and not list(shared.glob(".*.part"))
    assert (set(made_here) >= {name for name in pages(shared) if "/" in name}) == (other_process != "works")
    tool("report", "shared")  # it would refuse a file that is not in its list


def test_the_server_is_read_only_and_local(tool):
    tool.backfill()
    with served(tool) as port:
        assert fetch(port, "/")[0] == fetch(port, "/", Host=f"localhost:{port}")[0] == 200
        assert fetch(port, "/", Host="other.invalid")[0] == 403
        assert fetch(port, "/", "POST")[0] == 501


def test_what_is_not_there_is_a_404(tool):
    tool.backfill()
    paths = ["../store.db", "runs/99.html", "runs/1/added-2.html", "records/none.json", "holds/9.html"]
    paths += [f"{kind}/{source}/x.html" for kind in ("users", "names", "collections") for source in ("x", tool.source)]
    with served(tool) as port:
        assert {fetch(port, f"/{path}")[0] for path in paths} == {404}


def test_the_server_follows_edits_to_the_settings(tool, tmp_path):
    tool.backfill()
    settings = tmp_path / "settings.toml"
    settings.write_text("")
    with served(tool, settings) as port:
        assert b"is stale" not in fetch(port, "/")[1]
        settings.write_text('[sources.sol-execbench]\nstale_after = "0s"')
        assert b"is stale" in fetch(port, "/")[1]
        settings.write_text("[")
        assert fetch(port, "/")[0] == 503
