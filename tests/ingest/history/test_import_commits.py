"""Importing a repository commit by commit, whatever else the store has. All figures are made up."""

import shutil
import signal
from unittest import mock

import pytest

from ingest.history.playback import Playback
from ingest.process import Stopped
from tests.support.git import commit
from tests.support.liger_repository import Repository, sweep
from tests.support.sources import write_folder


@pytest.fixture(params=["a new store", "a store with another source"])
def repository(request, tool, tmp_path):
    """Make a repository whose second and third commits each change enough to be held."""
    if request.param != "a new store":
        tool.backfill()
    repository = Repository(tmp_path, tool)
    for ms in (10, 5, 6):
        repository.commit(*sweep(ms))
    commit(write_folder(repository.path, {"README": b"made up"}), "2026-03-02T00:00:00Z")
    return repository


def steps(tool):
    rows = tool.json("history", "--source", "liger-kernel")["rows"]
    return [(row["revision"], row["at"][:10], round(row["ratio"], 6)) for row in rows]


def every_step(repository):
    return [(repository.revisions[1], "2026-02-01", 0.5), (repository.revisions[2], "2026-03-01", 1.2)]


def test_only_the_last_commit_of_a_first_import_is_held(repository, tool):
    assert "rebuild" not in tool("import", repository.path, expect=4).out
    assert steps(tool) == every_step(repository)[:1]
    tool("import", repository.path, "--approve")
    assert steps(tool) == every_step(repository)
    assert "rebuild" not in repository.text()
    tool("verify")


def test_approving_at_once_ends_the_same(repository, tool):
    tool("import", repository.path, "--approve")
    assert steps(tool) == every_step(repository)


def test_a_second_clone_does_not_let_the_last_commit_through(repository, tool, tmp_path):
    tool("import", repository.path, shutil.copytree(repository.path, tmp_path / "clone"), expect=4)
    assert steps(tool) == every_step(repository)[:1]


def test_a_first_import_that_was_killed_goes_on_as_one(repository, tool):
    with mock.patch.object(Playback, "hold_nothing", side_effect=Stopped(signal.SIGINT)):
        tool("import", repository.path, expect=130)
    tool("import", repository.path, expect=4)
    assert steps(tool) == every_step(repository)[:1]


def test_later_commits_pass_the_gate(repository, tool):
    tool("import", repository.path, "--approve")
    repository.commit(*sweep(60))
    repository.commit(*sweep(61))
    tool("import", repository.path, expect=4)
    assert steps(tool) == every_step(repository)


def test_a_replay_and_a_rebuild_keep_each_step_and_the_open_hold(repository, tool, tmp_path):
    tool("import", repository.path, "--approve")
    for ms in (12, 36):
        repository.commit(*sweep(ms))
    tool("import", repository.path, "--approve")
    repository.commit(*sweep(1))
    tool("import", repository.path, expect=4)
    before = steps(tool)
    assert [ratio for _, _, ratio in before] == [0.5, 1.2, 2, 3]
    tool("rebuild", "--into", tmp_path / "new.db")
    new = tool.other("new.db")
    assert (steps(new), new.outcome(), len(new.json("review")["holds"])) == (before, tool.outcome(), 1)
    assert len(new.json("history", "rms_norm", "--as-of", "2026-04-15")["rows"]) == 3
    assert not any(tool.json("replay", "--source", "liger-kernel", "--all", expect=4)["changes"].values())
    assert steps(tool) == before


def test_commits_older_than_the_sources_reads_need_a_rebuild(repository, tool, tmp_path):
    tool("backfill", "--source", "liger-kernel", "--from", repository.path)
    assert "rebuild --into" in tool("import", repository.path).out
    assert "rebuild --into" in repository.text()
    tool("rebuild", "--into", tmp_path / "new.db")
    new = tool.other("new.db")
    assert steps(new) == every_step(repository)
    assert "rebuild" not in new("history", "rms_norm").out


def test_a_contests_history_has_each_commit_and_its_date(kernels, site, tmp_path):
    kernels.read({"a": {"value": 1}})
    folder = write_folder(tmp_path / "scraped", {"k.json": site.kernels[1], "b.json": site.board(1)})
    first = commit(folder, "2026-03-01T08:00:00Z")
    site.submit(1, 77, 0.9)
    second = commit(write_folder(folder, {"b.json": site.board(1)}), "2026-03-08T08:00:00Z")
    kernels.tool("import", folder)
    rows = kernels.tool.json("history", 1, "--source", "sol-execbench")["rows"]
    assert [(row["revision"], row["at"][:10]) for row in rows] == [(first, "2026-03-01"), (second, "2026-03-08")]
