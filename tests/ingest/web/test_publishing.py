"""What `report` and `bundle` write has nothing of the operator's, unless it is asked for."""

import zipfile
from pathlib import Path

import pytest

from store import privacy
from tests.support.sources import LIGER_MAIN, liger_row, liger_table, write_folder
from tests.support.tool import Tool, key


def files_in(folder):
    return "".join(path.read_text() for path in Path(folder).rglob("*") if path.is_file()).replace("<wbr>", "")


def members_of(bundle):
    with zipfile.ZipFile(bundle) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist())


@pytest.fixture
def operated(tool, site, tmp_path):
    """A store with a decided hold, an open one, a retraction, a note, a watched user, and runs that failed."""
    Path("ingest.toml").write_text('[notify]\nwatch = ["9"]\n')
    tool.backfill()
    site.submit(1, 50, 0.595)
    kept, site.submissions[2][:] = list(site.submissions[2]), []
    site.submit(2, 60, 0.1)
    tool.backfill(expect=4)
    tool("reject", "--all", "--reason", "hush-verdict", "--by", "hush-operator")
    site.submissions[2][:] = kept
    tool("retract", key(site.submissions[1][0]), "--reason", "hush-retraction", "--by", "hush-operator")
    tool("note", key(site.submissions[1][1]), "hush-note")
    for row in site.submissions[1][2:8]:
        row["is_disqualified"] = True
    tool.backfill(expect=4)
    (tmp_path / "my hush-folder").mkdir()
    tool("backfill", "--source", "liger-kernel", "--from", "my hush-folder", expect=1)
    tool("backfill", "--source", "gpumode", "--base-url", f"{tool.url}/hush-address", "--rate", 0, expect=1)
    return tool


PRIVATE = ("hush-verdict", "hush-operator", "hush-retraction", "hush-note", "hush-folder", "hush-address", "Watched")


def test_a_report_is_private_only_with_notes(operated, tmp_path):
    private = (*PRIVATE, str(tmp_path), operated.url)
    operated("report", "site", "--with-notes")
    written = files_in("site")
    assert [text for text in private if text not in written] == []

    operated("report", "site")
    written = files_in("site")
    assert [text for text in (*private, "store.db", "ingest.toml") if text in written] == []
    assert "This result is retracted. It was" in written and "It was rejected on" in written
    assert "The last run of liger-kernel failed: can&#39;t read [path]: " in written


def test_a_bundle_has_the_reason_for_a_retraction_only_with_notes(operated):
    operated("bundle", "public.zip")
    operated("bundle", "private.zip", "--with-notes")
    assert "hush" not in members_of("public.zip") and '"state":"retracted","reason":null' in members_of("public.zip")
    assert [text for text in PRIVATE if text in members_of("private.zip")] == ["hush-retraction"]
    assert operated.json("verify", "public.zip")["ok"]


def test_the_operators_own_commands_keep_everything_after_a_report(operated, site):
    operated("report", "site")
    assert operated.records()[key(site.submissions[1][0])]["reason"] == "hush-retraction"


def test_a_name_in_a_bundles_readme_stays_text(tool, site):
    site.kernels[1]["name"] = "<b>[x](y)\n# Title\x1b[0m"
    tool.backfill()
    for row in site.submissions[1][:6]:
        row["is_disqualified"] = True
    tool.backfill(expect=4)
    tool("bundle", "results.zip")
    with zipfile.ZipFile("results.zip") as archive:
        assert r"board of &lt;b&gt;\[x\](y) # Title\[0m has been kept back" in archive.read("README.md").decode()


@pytest.mark.parametrize(
    ("message", "published"),
    [
        ("can't read /home/me/my data: no such file", "can't read [path]: no such file"),
        ("can't read https://mirror.test/a?b=1: HTTP 500", "can't read [address]: HTTP 500"),
        (
            "can't read https://source.test/api/kernels: HTTP 500",
            "can't read https://source.test/api/kernels: HTTP 500",
        ),
        ("can't read https://source.test/api-copy: HTTP 500", "can't read [address]: HTTP 500"),
        ("it was /srv/a b, and is now /srv/c: review it", "it was [path], and is now [path]: review it"),
        ("certificate is not valid for 'mirror.test'.", "certificate is not valid for [address]."),
        ("copies/old.db is damaged: run `ingest --db 'a b.db' verify`", "[path] is damaged: run `ingest verify`"),
        ("fetch the rest with `git -C /srv/x fetch`", "fetch the rest with `git -C [path]`"),
        ("leaderboard/kernel/4: 3 / 4 rows, in tokens/s", "leaderboard/kernel/4: 3 / 4 rows, in tokens/s"),
    ],
)
def test_a_published_message_names_no_private_place(message, published):
    with privacy.publishing(["/srv/a b", "/srv/c", "https://mirror.test/a"], ["https://source.test/api"]):
        assert privacy.message(message) == published
    assert privacy.message(message) == message


def test_no_folder_that_a_source_was_read_from_is_published(tmp_path):
    """The names are ones that a pattern for paths would cut short."""
    tool = Tool(tmp_path / "store.db")
    for name, value, code in (("a: hush-fork", 1, 0), ("b' hush-upstream", 2, 4)):
        folder = write_folder(tmp_path / name, {LIGER_MAIN: liger_table([liger_row(y_value_50=value)])})
        tool("backfill", "--source", "liger-kernel", "--from", folder, expect=code)
    (tmp_path / "c: hush-empty").mkdir()
    tool("backfill", "--source", "liger-kernel", "--from", "c: hush-empty", expect=1)
    tool("report", "site", "--with-notes")
    assert all(name in files_in("site") for name in ("hush-fork", "hush-upstream", "hush-empty"))
    tool("report", "site")
    tool("bundle", "results.zip")
    assert "hush" not in files_in("site") + members_of("results.zip")
    assert "it was read from [path], but last time from [path]: a fork" in files_in("site")
