"""The Python API does what the commands do, with declared types."""

import inspect
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import ingest
from ingest.cli import cli
from tests.support.tool import ROOT, applied

_SHELL_ONLY = {"completion"}


def commands(group=cli, start=""):
    for name, command in group.commands.items():
        yield from commands(command, f"{name}_") if hasattr(command, "commands") else [start + name]


@pytest.mark.parametrize("command", sorted(set(commands()) - _SHELL_ONLY))
def test_every_command_has_a_documented_counterpart(command):
    public = [getattr(ingest, name) for name in ingest.__all__ if name.rstrip("_") == command]
    (counterpart,) = public or [getattr(ingest.Reader, command)]
    assert inspect.isfunction(counterpart) and counterpart.__doc__


@pytest.mark.thorough
def test_mypy_rejects_a_misspelt_key(tmp_path):
    (tmp_path / "use.py").write_text(
        "import ingest\n"
        "s = ingest.open_store()\n"
        'name: str | None = s.board(1)["rows"][0]["author"]["name"]\n'
        's.board(1)["rowz"]\n'
        's.history(user=1)["rows"][0]["autor"]\n'
    )
    command = [sys.executable, "-m", "mypy", "--no-error-summary", tmp_path / "use.py"]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    errors = [line for line in said.splitlines() if ": error:" in line]
    assert len(errors) == 2 and '"rowz"' in errors[0] and '"autor"' in errors[1]


@pytest.fixture
def store(tool, site):
    tool.backfill()
    site.best(1)[0].update(site.figures(1, 0.4))
    site.submissions[2].clear()
    tool.backfill(expect=4)
    with ingest.open_store(tool.db) as store:
        yield store


def test_each_question_returns_what_its_command_prints(tool, store):
    asked = {
        "show 1001": store.show(1001),
        "benchmarks --tag made-up": store.benchmarks(tags=["made-up"]),
        "workloads 1": store.workloads(1),
        "board 1 --all": store.board(1, all=True),
        "standings --collection l1": store.standings("l1"),
        "history 1": store.history(1),
        "history --user 10": store.history(user=10),
        "compare 1001 1002": store.compare(1001, 1002),
        "compare 1 2": store.compare(1, 2),
        "diff": store.diff(),
        "findings": store.findings(),
        "review": store.review(),
        "review 1": store.review(1),
        "runs": store.runs(),
        "audit": store.audit(),
        "verify": ingest.verify(db=tool.db),
        "sources": ingest.sources(),
    }
    for command, answer in asked.items():
        assert answer == tool.json(*command.split()), command
    assert list(store.export(manifests=True)) == tool.json("export", "--manifests")


def test_a_list_of_timings_can_be_scored(store):
    baselines = [case["baseline_ms"] for case in store.workloads(1)["rows"]]
    assert store.score(1, baselines)["score"] == pytest.approx(0.5)


def test_an_old_digest_comes_with_its_warning(store):
    old = store.show(1010, as_of=1)["digest"]
    assert "earlier version" in store.show(old)["warnings"][-1]


def test_other_threads_can_ask_at_once(store):
    with ThreadPoolExecutor(4) as pool:
        assert {len(board["rows"]) for board in pool.map(store.board, [1] * 40)} == {10}


def test_a_closed_reader_says_so(store):
    store.close()
    with pytest.raises(ingest.UsageError, match="closed"):
        store.runs()


def test_verdicts_and_backups(tool, store):
    (approval,) = ingest.approve(1, by="me", db=tool.db)
    assert (applied(approval), approval["actor"]) == ({"removed": 10}, "me")
    ingest.retract(user=3, reason="made-up", db=tool.db)
    ingest.note(1003, "a made-up note", db=tool.db)
    with ingest.open_store(ingest.backup("copy.db", db=tool.db)["file"]) as copy:
        assert (copy.show(1003)["state"], len(copy.show(1003)["notes"])) == ("retracted", 1)


def test_dir_shows_every_public_name_and_each_one_exists():
    assert set(ingest.__all__) <= set(dir(ingest))
    assert all(getattr(ingest, name) for name in ingest.__all__)
