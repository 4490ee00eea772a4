"""The times of saved replies, and clones that lack some history."""

import os
import re
import shlex
import subprocess
from contextlib import contextmanager
from unittest import mock

import pytest

from ingest.fetch import saved
from store import replies
from tests.support.git import clone, commit
from tests.support.sources import write_folder
from tests.support.tool import applied
from tests.support.toy import Toy


@pytest.fixture
def boards(site):
    """Two boards, on which the leader has 0.9 and then 0.8. The first has the latest submission."""
    leader, fleeting = site.submit(1, 77, 0.9), site.submit(1, 78, 0.4)
    early = site.board(1)
    leader.update(site.figures(1, 0.8))
    site.submissions[1].remove(fleeting)
    return early, site.board(1)


@pytest.fixture
def folder(site, tmp_path):
    return write_folder(tmp_path / "saved", {"kernel-2026-03-01.json": site.kernels[1]})


def best(tool, *flags):
    return tool.json("board", 1, *flags)["rows"][0]["metrics"]["sol_score"]


def test_boards_of_one_day_keep_their_order(tool, folder, boards):
    write_folder(folder, {"z-20260306-090000.json": boards[0], "a-20260306-163600.json": boards[1]})
    assert tool.json("import", folder)["findings"] == {}
    assert (best(tool, "--as-of", "2026-03-06T12:00"), best(tool)) == (0.9, 0.8)


@pytest.mark.parametrize("order, score, ties", [("01", 0.8, 1), ("10", 0.9, 1), ("010", 0.9, 1), ("11", 0.8, 0)])
def test_of_differing_boards_with_one_time_the_later_path_wins(tool, folder, boards, order, score, ties):
    write_folder(folder, {f"2026-03-06/{name}.json": boards[int(n)] for name, n in zip("abc", order, strict=False)})
    assert tool.json("import", folder)["findings"].get("same-time", 0) == ties
    assert applied(tool.json("import", folder)) == {}
    assert best(tool) == score


def test_a_rebase_moves_no_saved_reply(tool, folder, boards):
    for board, when in zip(boards, ("2026-03-06T09:00:00Z", "2026-04-06T09:00:00Z"), strict=True):
        commit(write_folder(folder, {"b.json": board}), when, committed="2026-06-01T00:00:00Z")
    tool("import", folder)
    assert (best(tool, "--as-of", "2026-03-07"), best(tool, "--as-of", "2026-04-07")) == (0.9, 0.8)


def test_a_paths_date_counts_in_git_only_if_it_is_an_earlier_day(tool, folder, boards):
    write_folder(folder, {"z-2026-03-06.json": boards[0], "a-2026-04-06.json": boards[1]})
    commit(folder, "2026-04-06T09:00:00Z")
    tool("import", folder)
    times = [run["started_at"][:16] for run in tool.json("runs")["runs"]]
    assert (times, best(tool)) == (["2026-04-06T09:00", "2026-03-06T00:00", "2026-03-01T00:00"], 0.8)


def test_an_author_date_in_the_future_takes_its_successors(tool, folder, boards):
    for board, when in zip(boards, ("2099-01-01T00:00:00Z", "2026-04-06T09:00:00Z"), strict=True):
        commit(write_folder(folder, {"b.json": board}), when)
    tool("import", folder)
    assert best(tool, "--as-of", "2026-04-07") == 0.8


@contextmanager
def former_dates():
    """Date files as the release with store format 2 did."""
    with mock.patch.multiple(
        saved, date_in=saved.former_date_in, _author_times=saved.times_of, _DATED_PASS=saved._FORMER_DATED_PASS
    ):
        yield


@pytest.mark.parametrize("early, late, changes", [("a", "b", {}), ("b", "a", {"changed": 1})])
def test_files_that_were_imported_at_midnight_change_only_a_wrong_winner(tool, folder, boards, early, late, changes):
    write_folder(folder, {f"{early}-20260306-090000.json": boards[0], f"{late}-20260306-163600.json": boards[1]})
    with former_dates():
        tool("import", folder)
    assert (applied(tool.json("import", folder)), best(tool)) == (changes, 0.8)
    assert applied(tool.json("import", folder)) == {}


def test_commits_that_were_imported_under_a_rebases_date_are_not_read_again(tool, folder, boards):
    for board, when in zip(boards, ("2026-03-06T09:00:00Z", "2026-04-06T09:00:00Z"), strict=True):
        commit(write_folder(folder, {"b.json": board}), when, committed="2026-06-01T00:00:00Z")
    with former_dates():
        tool("import", folder)
    count = "SELECT count(*) FROM reads WHERE imported_pass LIKE 'git %'"
    assert (applied(tool.json("import", folder)), tool.query(count)) == ({}, [(2,)])


def test_a_board_that_returns_to_an_earlier_state_is_read(tool, tmp_path, folder, boards):
    tool("import", write_folder(folder, {"2026-03-06.json": boards[0]}))
    for name, board in (("20260306-0900", boards[1]), ("20260306-1636", boards[0])):
        tool("import", write_folder(tmp_path / name, {"b.json": board}))
    assert best(tool) == 0.9


def test_a_stored_read_is_searched_for_a_definition_only_once(tool, tmp_path, folder, boards):
    tool("import", write_folder(folder, {f"2026-04-{day:02}.json": boards[0] for day in range(1, 21)}))
    later = write_folder(tmp_path / "later", {f"2026-05-{day:02}.json": boards[1] for day in range(1, 21)})
    with mock.patch.object(replies, "one", wraps=replies.one) as searched:
        tool("import", later)
    assert (searched.call_count, best(tool)) == (40, 0.8)


def mend(message):
    """Run the git command that a message gives."""
    subprocess.run(shlex.split(re.search(r"`(git .*?)`", message)[1]), check=True, capture_output=True)


@pytest.fixture
def toy(tmp_path):
    with Toy(tmp_path) as toy:
        toy.commits = []
        for month in (1, 2, 3):
            toy.write({"a": [(1, "A", month), (month + 10, "B", 5)], "b": [(2, "C", 7)]})
            toy.commits.append(commit(toy.folder, f"2026-0{month}-01T00:00:00Z"))
        yield toy


@pytest.mark.parametrize("flag, code", [("--filter=blob:none", 3), ("--filter=tree:0", 3), ("--depth=1", 0)])
def test_a_clone_that_lacks_history_says_how_to_get_it(toy, flag, code):
    part, whole = clone(toy.folder, flag), toy.tool.other("whole.db")
    summary = toy.tool.json("import", part, "--source", "toy", expect=code)
    assert (list(summary["findings"]), summary["changes"]["removed"]) == (["history-missing"], 0)
    mend(toy.tool.query("SELECT message FROM findings")[0][0])
    assert toy.tool.json("import", part, "--source", "toy")["findings"] == {}
    whole("import", toy.folder, "--source", "toy")
    assert toy.tool.outcome() == whole.outcome()


def test_a_missing_version_at_a_revision_removes_nothing(toy):
    part = clone(toy.folder, "--filter=blob:none")
    where = "backfill", "--source", "toy", "--from", part, "--revision"
    toy.tool(*where, toy.commits[2])
    summary = toy.tool.json(*where, toy.commits[0], expect=3)
    assert (summary["findings"], applied(summary), summary["held"]) == ({"history-missing": 1}, {}, 0)


@pytest.mark.parametrize("flag, code", [("--filter=tree:0", 1), ("--depth=1", 2)])
def test_a_revision_that_a_clone_cannot_give_says_how_to_get_it(toy, flag, code):
    command = "backfill", "--source", "toy", "--from", clone(toy.folder, flag), "--revision", toy.commits[0]
    mend(toy.tool(*command, expect=code).err)
    assert applied(toy.tool.json(*command)) == {"added": 3}


@pytest.mark.parametrize(
    "flags, code", [("--filter=blob:none", 3), ("--depth=1", 0), ("--filter=blob:none -n", 1), ("--filter=tree:0", 1)]
)
def test_a_clone_of_saved_replies_that_lacks_history_says_so(tool, folder, boards, flags, code):
    for board, when in zip(boards, ("2026-03-06T09:00:00Z", "2026-04-06T09:00:00Z"), strict=True):
        commit(write_folder(folder, {"b.json": board}), when)
    part = clone(folder, *flags.split())
    done = tool("import", part, expect=code)
    assert code == 1 or "history-missing" in done.out
    mend(done.out + done.err)
    tool("import", part)
    assert (len(tool.records()), best(tool)) == (12, 0.8)


def test_a_git_that_is_too_old_is_named(toy, tmp_path, monkeypatch):
    script = f'#!/bin/sh\n[ "$3" = --version ] && echo git version 2.25.1 || PATH="{os.environ["PATH"]}" git "$@"\n'
    (write_folder(tmp_path / "bin", {"git": script.encode()}) / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "needs git 2.31 or later, not 2.25" in toy.tool("import", toy.folder, "--source", "toy", expect=1).err
