"""Importing saved replies, folders and git repositories."""

import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.fetch.saved import date_in
from tests.support.git import commit
from tests.support.mangling import wrong_bytes, wrong_value
from tests.support.sources import flashinfer_folder, write_folder
from tests.support.tool import age_out, applied, key
from tests.support.toy import Toy


@pytest.mark.parametrize(
    "path, expected",
    [
        ("a/board.2026-09-06.json", "2026-09-06T00:00:00"),
        ("2025-01-01/20260906T081530Z.json", "2026-09-06T08:15:30"),
        ("2026-09-06T08-15-30/b.json", "2026-09-06T08:15:30"),
        ("2026-09-06 08:15+02:00.json", "2026-09-06T06:15:00"),
        ("2026-09-06_10.json", "2026-09-06T00:00:00"),
        ("2026-09-06T16:36.json", "2026-09-06T16:36:00"),
        ("b-20260906-163600.json", "2026-09-06T16:36:00"),
        ("2026-09-06-16-36.json", "2026-09-06T16:36:00"),
        ("2026-09-06/1636.json", "2026-09-06T16:36:00"),
        ("20260906163600.json", "2026-09-06T16:36:00"),
        ("2026-09-06/1636/board-2026-09-06.json", "2026-09-06T16:36:00"),
        ("2026-09-06/2026-09-07.json", "2026-09-07T00:00:00"),
        ("20260906/20260907.json", "2026-09-07T00:00:00"),
        ("2026-09-06/2026.json", "2026-09-06T20:26:00"),
        ("2026-09-06/2501.json", "2026-09-06T00:00:00"),
        ("2026-09-06/235.json", "2026-09-06T00:00:00"),
        ("2026-13-06/submission-120260906.json", None),
    ],
)
def test_the_date_in_a_path(path, expected):
    assert date_in(path) == (expected and f"{expected}.000Z")


@pytest.fixture
def saved(site, tmp_path):
    return write_folder(
        tmp_path / "saved",
        {
            "2026-03-01/deep/a.json": {"data": site.kernels[1]},
            "2026-03-01/b.txt": site.board(1),
            "README.md": b"# Made-up notes",
            "2026-03-01/package.json": {"name": "unrelated"},
        },
    )


def test_saved_replies_are_known_by_content_and_other_files_are_named(tool, saved):
    summary = tool.json("import", saved)
    assert (applied(summary), summary["findings"]) == ({"added": 10}, {"unrecognised-file": 2})
    assert "package.json" in tool("findings").out
    assert len(tool.json("board", 1, "--as-of", "2026-03-01")["rows"]) == 10


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_replies_as_powershell_saves_them_are_imported_and_replayed(tool, site, tmp_path, encoding):
    replies = {"2026-03-01/a.json": {"data": site.kernels[1]}, "2026-03-01/b.json": site.board(1)}
    folder = write_folder(tmp_path / "s", {name: json.dumps(body).encode(encoding) for name, body in replies.items()})
    assert applied(tool.json("import", folder)) == {"added": 10}
    summary = tool.replay("--all")
    assert (applied(summary), summary["findings"], summary["partitions"]["read"]) == ({}, {}, 1)


def test_a_renamed_copy_changes_nothing(tool, saved):
    tool("import", saved)
    reads = tool.query("SELECT count(*) FROM reads")
    tool("import", saved.rename(saved.with_name("renamed")))
    assert tool.query("SELECT count(*) FROM reads") == reads


def test_a_saved_window_gives_the_digests_of_a_backfill(tool, site, saved):
    window = site.data("submissions?kernel_id=1")
    window["submissions"] += site.window(2)  # as the site's page of all kernels would have
    write_folder(saved, {"2026-03-01/c.json": window, "2026-03-01/d.json": site.kernels[2]})
    tool("import", saved)
    live = tool.other("live.db")
    live.backfill()
    assert tool.outcome() == live.outcome()


@pytest.mark.parametrize("name, more", [("b.json", []), ("2099-01-01.json", []), ("b.json", ["--at", "2099-01-01"])])
def test_a_file_with_no_believable_date_is_refused(tool, site, tmp_path, name, more):
    assert "--at" in tool("import", write_folder(tmp_path / "s", {name: site.board(1)}), *more, expect=2).err
    assert not tool.db.exists()


def test_a_damaged_reply_is_named_and_the_rest_goes_in(tool, site, saved):
    write_folder(saved, {"2026-03-02/cut.json": json.dumps({"data": site.board(1)}).encode()[:400]})
    done = tool("import", saved, expect=3)
    assert "cut.json" in done.out and len(tool.records()) == 10


def test_a_board_waits_for_its_definition(tool, site, tmp_path):
    folder = write_folder(tmp_path / "2026-03-01", {"b.json": site.board(1)})
    assert tool.json("import", folder, expect=3)["findings"] == {"definition-missing": 1}
    write_folder(tmp_path / "2026-04-01", {"k.json": site.kernels[1]})
    assert applied(tool.json("import", folder, tmp_path / "2026-04-01")) == {"added": 10}


def test_a_board_takes_the_definition_nearest_in_time(tool, site, tmp_path):
    old = json.loads(json.dumps(site.kernels[1]))
    old["workloads"].pop()
    files = {"2026-01-20.json": old, "2026-02-01.json": site.board(1), "2026-06-01.json": site.kernels[1]}
    tool("import", write_folder(tmp_path / "s", files))
    assert "3 cases" in tool("show", 1001).out


def test_an_old_board_adds_a_struck_cheat_as_removed(tool, site, tmp_path):
    cheat, beaten = site.submit(1, 77, 0.99), site.submissions[1][0]
    folder = write_folder(tmp_path / "2026-03-01", {"b.json": site.board(1)})
    site.submissions[1].remove(cheat)
    site.submit(1, beaten["user_id"], 0.55)
    age_out(site, 1)
    tool.backfill()
    tool("import", folder)
    assert (tool.states()[key(cheat)], tool.states()[key(beaten)]) == ("removed", "active")
    assert key(cheat) not in [row["new"] for row in tool.json("history", 1)["rows"]]


def test_mangled_saved_replies_give_findings_and_never_a_crash(tool, site, saved):
    originals = [site.board(1), site.kernels[1], site.data("submissions?kernel_id=1")]

    @settings(max_examples=80)
    @given(st.sampled_from(originals), st.data())
    def check(original, draws):
        tool.db.unlink(missing_ok=True)
        damaged = draws.draw(wrong_value(original) | wrong_bytes(json.dumps(original).encode()))
        summary = tool.json("import", write_folder(saved, {"2026-03-02/x.json": damaged}), expect=(0, 3, 4))
        assert "adapter-error" not in summary["findings"] and summary["changes"]["removed"] == 0

    check()


def test_a_repository_of_saved_boards_is_read_from_git(tool, site, tmp_path):
    repository = write_folder(tmp_path / "scraped", {"k.json": site.kernels[1], "b.json": site.board(1)})
    commit(repository, "2026-03-01T08:00:00Z")
    leader = site.submit(1, 77, 0.9)
    commit(write_folder(repository, {"b.json": site.board(1)}), "2026-03-08T08:00:00Z")
    (repository / "b.json").write_text("not committed")
    tool("import", repository)
    assert [(row["at"][:10], row["new"]) for row in tool.json("history", 1)["rows"]][1] == ("2026-03-08", key(leader))


@pytest.fixture
def toy(tmp_path):
    with Toy(tmp_path) as toy:
        yield toy


def test_a_folder_needs_a_date_and_its_source_is_recognised(tool, tmp_path):
    folder = write_folder(tmp_path / "traces", flashinfer_folder())
    assert "--at" in tool("import", folder, expect=2).err
    assert tool.json("import", folder, "--at", "2026-03-01")["source"] == "flashinfer-bench"
    assert len(tool.records("--as-of", "2026-03-01")) == 6


def test_only_commits_that_change_the_source_are_runs(toy):
    commit(write_folder(toy.folder, {"README": b"made up"}), "2026-01-01T00:00:00Z")
    toy.write({"a": [(1, "A", 100)]})
    commit(toy.folder, "2026-02-01T00:00:00Z")
    commit(write_folder(toy.folder, {"README": b"still made up"}), "2026-03-01T00:00:00Z")
    toy.write({"a": [(1, "A", 200)]})
    commit(toy.folder, "2026-04-01T00:00:00Z")
    assert applied(toy.tool.json("import", toy.folder, "--source", "toy")) == {"added": 1, "changed": 1}
    assert [run["started_at"][:10] for run in toy.tool.json("runs")["runs"]] == ["2026-04-01", "2026-02-01"]
    assert applied(toy.tool.json("import", toy.folder, "--source", "toy")) == {}


@pytest.mark.parametrize("second", ["2026-02-01T00:00:00Z", "2099-01-01T00:00:00Z"])
def test_commits_keep_their_order_whatever_their_dates(toy, second):
    for value, when in ((100, "2026-02-01T00:00:00Z"), (200, second), (100, "2026-02-01T00:00:00Z")):
        toy.write({"a": [(1, "A", value)]})
        commit(toy.folder, when)
    assert applied(toy.tool.json("import", toy.folder, "--source", "toy")) == {"added": 1, "changed": 2}
    assert toy.tool.records()["toy/1"]["value"] == 100


@pytest.mark.parametrize("flags, code, state", [([], 4, "active"), (["--approve", "--by", "me"], 0, "removed")])
def test_a_hold_in_the_past_waits_unless_it_is_approved(toy, flags, code, state):
    toy.write({"a": [(1, "A", 100)], "b": [(2, "B", 100)]})
    commit(toy.folder, "2026-02-01T00:00:00Z")
    toy.write({"a": [(1, "A", 100)]})
    commit(toy.folder, "2026-03-01T00:00:00Z")
    toy.tool("import", toy.folder, "--source", "toy", *flags, expect=code)
    assert toy.tool.records("--as-of", "2026-03-02")["toy/2"]["state"] == state


def test_a_folder_inside_a_work_tree_is_no_repository(toy):
    toy.write({"a": [(1, "A", 100)]})
    commit(toy.folder.parent, "2026-02-01T00:00:00Z")
    assert "--at" in toy.tool("import", toy.folder, "--source", "toy", expect=2).err


@pytest.mark.parametrize("hash_", ["sha1", "sha256"])
def test_a_revision_is_read_from_git_and_not_from_the_working_tree(toy, hash_, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", hash_)
    toy.write({"a": [(1, "A", 100)]})
    revision = commit(toy.folder, "2026-02-01T00:00:00Z")
    toy.write({"a": [(1, "A", 999)]})
    assert len(revision) == {"sha1": 40, "sha256": 64}[hash_]
    where = "backfill", "--source", "toy", "--from", toy.folder, "--revision"
    assert "has no commit" in toy.tool(*where, "f" * 40, expect=2).err
    toy.tool(*where, revision)
    assert toy.tool.records()["toy/1"]["value"] == 100


def test_a_large_file_that_is_checked_out_stands_for_its_pointer(toy):
    body = json.dumps([(1, "A", 100)]).encode()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{hashlib.sha256(body).hexdigest()}\nsize 9\n"
    revision = commit(write_folder(toy.folder, {"boards/a.json": pointer.encode()}), "2026-02-01T00:00:00Z")
    write_folder(toy.folder, {"boards/a.json": body})
    assert applied(toy.tool.json("backfill", "--source", "toy", "--from", toy.folder, "--revision", revision)) == {
        "added": 1
    }


def test_a_date_before_what_a_file_shows_is_pointed_out(tool, site, tmp_path):
    folder = write_folder(tmp_path / "boards", {"k.json": site.kernels[1], "b.json": site.board(1)})
    assert "check its date" in tool("import", folder, "--at", "2020-01-01").err


@pytest.mark.parametrize(("sizes", "code"), [("sL", 3), ("L", 3), ("sLs", 0)])
def test_an_import_is_partial_if_its_newest_files_could_not_be_read(toy, monkeypatch, sizes, code):
    monkeypatch.setattr("ingest.fetch.git.MAX_BYTES", 100)
    for day, size in enumerate(sizes, 1):
        toy.write({"a": [(1, "A" * (200 if size == "L" else 1), day)]})
        commit(toy.folder, f"2026-02-0{day}T00:00:00Z")
    (toy.folder / "README").write_text("A later commit, which changes no result")
    commit(toy.folder, "2026-03-01T00:00:00Z")
    for _ in range(2):
        summary = toy.tool.json("import", toy.folder, "--source", "toy", expect=code)
        assert ("newest-unread" in summary["findings"]) == bool(code)


def test_an_import_of_a_folder_with_an_unreadable_file_is_partial(toy, monkeypatch):
    monkeypatch.setattr("ingest.fetch.folder.MAX_BYTES", 100)
    toy.write({"a": [(1, "A", 1)], "b": [(2, "B" * 200, 2)]})
    summary = toy.tool.json("import", toy.folder, "--source", "toy", "--at", "2026-02-01", expect=3)
    assert applied(summary) == {"added": 1}
