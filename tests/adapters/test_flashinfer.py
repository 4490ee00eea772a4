import codecs

import pytest

from adapters.demo.loopback import Answer, serving
from adapters.flashinfer_bench import ADAPTER
from ingest.http.addresses import is_within
from tests.support.sources import HUB, REVISION, Files, encode, flashinfer_files, flashinfer_folder, trace, write_folder
from tests.support.tool import Tool, applied

TRACES = "traces/baseline/norm/toy_norm.jsonl"


@pytest.fixture
def read(tool, tmp_path):
    def read(files, revision=REVISION, expect=0):
        where = ("--from", write_folder(tmp_path / "copy", files), "--revision", revision)
        return tool.json("backfill", "--source", "flashinfer-bench", *where, expect=expect)

    return read


def test_failed_runs_are_kept_and_never_ranked(tool, read):
    files = flashinfer_folder()
    errors = {"max_absolute_error": "Infinity", "max_relative_error": 0.5}
    files[TRACES] += [
        trace("plain", 1, 0.0001, status="INCORRECT_NUMERICAL", correctness=errors, timestamp="2026-02-01T00:00:00"),
        trace("plain", 4, 1, status="COMPILE_ERROR", correctness=None, performance=None, log="made-up log"),
        trace(None, 5, 1) | {"evaluation": None},
    ]
    assert applied(read(files)) == {"added": 8}
    wrong, broken = (record for record in tool.records().values() if "failed" in record["flags"])
    assert wrong["manifest"]["run"]["spec"]["correctness"] == {
        "comparator": "sol_execbench_eval",
        "maximumRelativeError": 0.5,
    }
    assert "timing" not in broken["manifest"]["run"]["spec"] and "logs" in broken["manifest"]["run"]["spec"]["evidence"]
    assert tool.json("show", wrong["key"])["group_rank"] is None
    board = tool.json("board", "toy_norm")
    assert board["unranked"] == 2
    assert [(row["rank"], row["flags"]) for row in board["rows"]] == [(1, ["machine-written"]), (2, [])] * 3


def test_a_record_keeps_its_revision_until_its_own_content_changes(tool, read):
    files = flashinfer_folder()
    read(files)
    manifests = tool("export", "--manifests").out
    assert applied(read(files, "b" * 40)) == {} and tool("export", "--manifests").out == manifests
    files[TRACES][0]["evaluation"]["performance"]["latency_ms"] = 0.5
    assert applied(read(files, "c" * 40)) == {"changed": 1}
    assert sorted(record["details"]["revision"][0] for record in tool.records().values()) == list("aaaaac")


def test_a_folder_as_people_have_it(tool, read):
    files = flashinfer_folder()
    lines = encode(TRACES, [*files[TRACES], trace("of_another_definition", 4, 1)]).splitlines()
    files[TRACES] = codecs.BOM_UTF8 + b"\r\n".join([lines[0], b"", lines[1], b"{cut off", *lines[2:]])
    files["traces/made-up-model/norm/toy_norm.jsonl"] = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n"
    files |= dict.fromkeys(["traces/.DS_Store", "definitions/norm/._toy_norm.json", "solutions/README.md"], b"\xff")
    summary = read(files, expect=3)
    assert applied(summary) == {"added": 3}
    assert summary["findings"] == {"bad-row": 1, "solution-missing": 1, "fetch-failed": 1}
    printed = tool("diff").out
    assert f"{TRACES}, line 4" in printed and "Git LFS pointer" in printed


def test_a_boolean_is_no_scalar_and_an_unbound_axis_spoils_its_line(tool, read):
    files = flashinfer_folder()
    files[TRACES][0]["workload"]["inputs"]["eps"]["value"] = True
    files[TRACES][1]["workload"]["axes"] = {}
    assert applied(read(files, expect=3)) == {"added": 5}
    first = next(key for key in tool.records() if "plain/made-up-1" in key)
    assert "scalars" not in tool.json("show", first, "--manifest")["workload"]["manifest"]["spec"]


def test_the_hub_is_asked_for_nothing_while_its_revision_stands(tmp_path):
    site = Files(flashinfer_files())
    large = f"{HUB}/resolve/{REVISION}/{TRACES}"
    site.files["large.jsonl"], site.files[large] = site.files[large], Answer(302, headers={"Location": "/large.jsonl"})
    with serving(site) as url:
        tool = Tool(tmp_path / "store.db", url, "flashinfer-bench")
        assert applied(tool.backfill()) == {"added": 6}
        assert [run()["requests"] for run in (tool.sync, tool.backfill)] == [1, 1]
        site.files = flashinfer_files("b" * 40)
        summary = tool.sync()
        assert (summary["requests"], applied(summary)) == (6, {})
        site.files |= flashinfer_files("c" * 40) | {f"api/{HUB}/revision/{'b' * 40}": site.files[f"api/{HUB}"]}
        assert tool.sync("--revision", "b" * 40)["partitions"]["skipped"] == 1
        assert not any("blob" in path for path in site.requests)


def test_which_hosts_may_hold_large_files():
    allowed = [
        is_within(url, ADAPTER.redirect_origins)
        for url in ("https://cdn.hf.co/x", "http://cdn.hf.co/x", "https://nothf.co/x")
    ]
    assert allowed == [True, False, False]


def test_a_held_change_keeps_its_hold_through_later_commits(read):
    files = flashinfer_folder()
    read(files)
    files["definitions/norm/toy_norm.json"]["axes"]["width"]["value"] = 128
    assert [read(files, letter * 40, expect=4)["holds"] for letter in "bc"] == [[1], [1]]


def test_links_are_followed_and_a_broken_copy_of_a_definition_blocks_nothing(read, tmp_path):
    folder = write_folder(tmp_path / "copy", flashinfer_folder() | {"definitions/backup/toy_norm.json": b"{"})
    (folder / "traces/baseline").rename(tmp_path / "elsewhere")
    (folder / "traces/baseline").symlink_to(tmp_path / "elsewhere")
    (folder / "traces/loop").symlink_to(folder / "traces")
    summary = read({}, expect=3)
    assert applied(summary) == {"added": 6} and summary["findings"] == {"fetch-failed": 1}
