import codecs

import pytest

from adapters.demo.loopback import Answer, serving
from adapters.flashinfer_bench import ADAPTER
from ingest.fetch.http.limits import is_within
from tests.support.sources import (
    HUB,
    REVISION,
    Files,
    encode,
    flashinfer_files,
    flashinfer_folder,
    trace,
    tree_path,
    write_folder,
)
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
    assert [row["rank"] for row in board["rows"]] == [1, 2] * 3


def test_a_solution_with_the_generators_mark_is_machine_written(tool, read):
    files = flashinfer_folder()
    files["solutions/made-up-model/norm/toy_norm/clever.json"]["description"] = (
        "m optimized kernel for toy_norm (round 3)"
    )
    read(files)
    assert [row["flags"] for row in tool.json("board", "toy_norm")["rows"]] == [["machine-written"], []] * 3


def test_an_authors_folder_is_no_sign_of_a_machine(tool, read):
    read(flashinfer_folder())
    assert [record["flags"] for record in tool.records().values()] == [[]] * 6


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
    assert summary["findings"] == {"bad-row": 1, "solution-missing": 1, "fetch-failed": 1, "unrecognised-file": 1}
    printed = tool("diff").out
    assert f"{TRACES}, line 4" in printed and "Git LFS pointer" in printed


def test_a_boolean_is_no_scalar_and_an_unbound_axis_spoils_its_line(tool, read):
    files = flashinfer_folder()
    files[TRACES][0]["workload"]["inputs"]["eps"]["value"] = True
    files[TRACES][1]["workload"]["axes"] = {}
    assert applied(read(files, expect=3)) == {"added": 5}
    first = next(key for key in tool.records() if "plain/made-up-1" in key)
    assert "scalars" not in tool.json("show", first, "--manifest")["workload"]["manifest"]["spec"]


@pytest.fixture
def hub(tmp_path):
    site = Files(flashinfer_files())
    with serving(site) as url:
        yield site, Tool(tmp_path / "store.db", url, "flashinfer-bench")


def test_each_file_is_fetched_once_and_then_only_the_revision(hub):
    site, tool = hub
    assert [run()["requests"] for run in (tool.backfill, tool.sync, tool.backfill)] == [2 + 5, 1, 1]
    assert len(tool.records()) == 6 and not any("blob" in path for path in site.requests)


def test_a_commit_costs_its_listing_and_the_files_that_it_changed(hub):
    site, tool = hub
    tool.backfill()
    site.files, files = flashinfer_files("b" * 40), flashinfer_folder()
    assert (tool.sync()["requests"], tool.backfill()["requests"]) == (2, 1)
    files[TRACES].append(trace("plain", 4, 0.1))
    site.files = flashinfer_files("c" * 40, files)
    summary = tool.sync()
    assert (summary["requests"], applied(summary)) == (3, {"added": 1})


def test_a_large_file_is_followed_to_where_it_is_kept(hub):
    site, tool = hub
    large = f"{HUB}/resolve/{REVISION}/{TRACES}"
    site.files["large.jsonl"], site.files[large] = site.files[large], Answer(302, headers={"Location": "/large.jsonl"})
    assert applied(tool.backfill()) == {"added": 6}


def in_two_pages(site, url, link="{url}/page-2"):
    """The solutions are on the second."""
    entries = site.files[tree_path()]
    site.files["page-2"] = [entry for entry in entries if entry["path"].startswith("solutions/")]
    first = encode("", [entry for entry in entries if entry not in site.files["page-2"]])
    links = f'<{url}/first>; rel="first", <{link.format(url=url)}>; rel="next"'
    site.files[tree_path()] = Answer(200, first, {"Link": links})


def test_the_listing_goes_on_while_there_is_a_next_link(hub):
    site, tool = hub
    in_two_pages(site, tool.url)
    assert applied(tool.backfill()) == {"added": 6}


@pytest.mark.parametrize("link", ["{url}/missing", "http://elsewhere.invalid/page-2", f"{{url}}/{tree_path()}"])
def test_a_cut_off_listing_proves_nothing_and_is_tried_again(hub, link):
    site, tool = hub
    in_two_pages(site, tool.url, link)
    assert tool.backfill(expect=3)["findings"] == {"fetch-failed": 1}
    site.files = flashinfer_files()
    assert applied(tool.sync()) == {"added": 6}


@pytest.mark.parametrize("flags", [(), ("--only", "toy_norm")])
def test_a_file_that_is_shorter_than_listed_is_a_fault_and_is_asked_for_again(hub, flags):
    site, tool = hub
    site.files[f"{HUB}/resolve/{REVISION}/{TRACES}"] = flashinfer_folder()[TRACES][:1]
    summary = tool.backfill(*flags, expect=3)
    assert (applied(summary), summary["findings"]) == ({"added": 4}, {"fetch-failed": 1})
    assert "shorter than the listing says" in tool("findings").out
    site.files = flashinfer_files()
    assert applied(tool.sync(*flags)) == {"added": 2}


def test_a_file_of_several_definitions_that_arrives_only_the_second_time_is_a_fault(hub):
    site, tool = hub
    files = flashinfer_folder()
    files["definitions/other.json"] = files["definitions/norm/toy_norm.json"] | {"name": "other"}
    files["solutions/x.json"] = files["solutions/baseline/norm/toy_norm/plain.json"] | {"definition": "other"}
    files[TRACES].append(trace("plain", 1, 0.5) | {"definition": "other"})
    path, failures = f"{HUB}/resolve/{REVISION}/{TRACES}", [b"{"]

    class Flaky(dict):
        def get(self, key, default=None):
            return failures.pop() if key == path and failures else super().get(key, default)

        def __getitem__(self, key):
            return self.get(key)

    site.files = Flaky(flashinfer_files(files=files))
    assert applied(tool.backfill(expect=3)) == {"added": 6}
    assert applied(tool.sync()) == {"added": 1}


@pytest.mark.parametrize(
    "line, findings",
    [
        (trace("lost", 4, 1), {"solution-missing": 1}),
        (trace("plain", 4, 1) | {"definition": "lost"}, {"definition-missing": 1}),
        (trace("plain", 4, 0), {"impossible-score": 1}),
        (trace("plain", 1, 9.9), {"duplicate-row": 1}),
        (trace(None, 4, 1) | {"workload": {"uuid": "unbound", "axes": {}}}, {}),
    ],
)
def test_a_lasting_flaw_in_a_line_fails_no_run(tool, read, line, findings):
    files = flashinfer_folder()
    files[TRACES].append(line)
    summary = read(files)
    assert (applied(summary), summary["findings"]) == ({"added": 6}, findings)
    assert 9_900_000 not in [record["value"] for record in tool.records().values()]


@pytest.mark.parametrize("lost", ["solutions/baseline/norm/toy_norm/plain.json", "definitions/norm/toy_norm.json"])
def test_a_trace_that_loses_its_solution_or_definition_keeps_its_records(tool, read, tmp_path, lost):
    files = flashinfer_folder()
    read(files | {"definitions/other.json": files["definitions/norm/toy_norm.json"] | {"name": "other"}})
    (tmp_path / "copy" / lost).unlink()
    assert applied(read({})) == {} and len(tool.records()) == 6


def test_traces_that_were_saved_as_one_array_are_a_fault(tool, read):
    files = flashinfer_folder()
    assert applied(read(files | {"traces/mine.jsonl": encode("", files[TRACES])}, expect=3)) == {"added": 6}
    assert "one JSON object a line" in tool("findings").out


def test_a_folder_without_any_definition_is_a_fault(read):
    assert read({TRACES: flashinfer_folder()[TRACES]}, expect=3)["findings"] == {"definition-missing": 1}


def test_an_invalid_solution_or_definition_is_a_fault_only_if_a_trace_needs_it(read):
    files = flashinfer_folder()
    files["solutions/x.json"] = {"name": "x", "definition": "toy_norm"}
    files["definitions/other.json"] = {"name": "other"}
    assert read(files)["findings"] == {"unrecognised-file": 2}
    files[TRACES].append(trace("x", 1, 1))
    files["traces/other.jsonl"] = [trace("x", 1, 1) | {"definition": "other"}]
    assert read(files, expect=3)["findings"] == {"fetch-failed": 2, "solution-missing": 1}


def test_of_two_solutions_with_one_name_the_first_is_used(read):
    files = flashinfer_folder()
    read(files)
    files["solutions/z.json"] = files["solutions/baseline/norm/toy_norm/plain.json"] | {"spec": {"language": "cuda"}}
    summary = read(files)
    assert (applied(summary), summary["findings"]) == ({}, {"duplicate-definition": 1})


def test_files_belong_to_the_definition_that_they_name(hub):
    site, tool = hub
    files = flashinfer_folder()
    files["definitions/other.json"] = files["definitions/norm/toy_norm.json"] | {"name": "other"}
    files["solutions/baseline/norm/other/x.json"] = files.pop("solutions/baseline/norm/toy_norm/plain.json")
    files["solutions/flat.json"] = files["solutions/baseline/norm/other/x.json"] | {"definition": "other"}
    files["traces/mixed.jsonl"] = [*files.pop(TRACES), trace("plain", 1, 0.5) | {"definition": "other"}]
    site.files = flashinfer_files(files=files)
    summary = tool.backfill()
    assert (applied(summary), summary["findings"], summary["requests"]) == ({"added": 7}, {}, 2 + len(files))


def test_a_speed_up_of_zero_is_in_the_manifest_and_is_never_shown(tool, read):
    files = flashinfer_folder()
    files[TRACES][0]["evaluation"]["performance"]["speedup_factor"] = 0.0
    read(files)
    record = next(record for key, record in tool.records().items() if "plain/made-up-1" in key)
    assert record["manifest"]["run"]["spec"]["sourceNative"]["metrics"]["speedup_factor"] == 0
    assert "0.00×" not in tool("show", record["key"]).out + tool("board", "toy_norm").out


def test_an_amd_gpu_is_shown_as_one(tool, read):
    files = flashinfer_folder()
    files[TRACES][0]["evaluation"]["environment"]["hardware"] = "AMD Instinct MI300X"
    read(files)
    (record,) = tool.records("--gpu", "MI300X").values()
    assert (record["gpu"], record["details"]["vendor"]) == ("AMD Instinct MI300X", "amd")
    assert "NVIDIA" not in tool("show", record["key"]).out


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


def licences_and_links(tool):
    return {(record["facts"]["licence"], bool(record["facts"]["code_url"])) for record in tool.records().values()}


def test_only_a_solution_from_the_hub_has_a_licence_and_a_link(tool, read):
    read(flashinfer_folder())
    assert licences_and_links(tool) == {(None, False)}
    with serving(Files(flashinfer_files())) as url:
        assert applied(Tool(tool.db, url, "flashinfer-bench").sync()) == {}
    assert licences_and_links(tool) == {("Apache-2.0", True)}


def test_a_definitions_tags_are_its_benchmarks(tool, read):
    files = flashinfer_folder()
    (path,) = (path for path in files if path.startswith("definitions/"))
    read(files | {path: files[path] | {"tags": ["model:made-up-8b", 7, "fused"]}})
    assert [row["tags"] for row in tool.json("benchmarks", "--tag", "model:")["rows"]] == [
        ["model:made-up-8b", "fused"]
    ]


@pytest.mark.parametrize(
    ("days", "warns"),
    [
        (("2026-01-05", "2026-03-05"), True),
        (("2026-02-01", "2026-02-28"), True),
        (("2026-02-10", "2026-02-10"), False),
        (("2025-10-05", "2026-01-31"), False),
        (("2026-03-01", "2026-08-05"), False),
    ],
)
def test_a_figure_that_spans_the_change_of_timer_says_so(tool, read, days, warns):
    first, second = (f"{day}T0{hour}:00:00" for hour, day in enumerate(days))
    timed = [("plain", 3.0, first), ("clever", 1.0, first), ("plain", 2.0, second)]
    lines = [trace(name, 1, ms, timestamp=at) for name, ms, at in timed]
    unrelated = trace("plain", 2, 1.0, timestamp="2025-01-01T00:00:00")
    read(
        {path: each for path, each in flashinfer_folder().items() if "traces/" not in path}
        | {TRACES: [*lines, unrelated]}
    )
    best = [row["key"] for row in tool.json("board", "toy_norm")["rows"][:2]]
    for question in (
        ("compare", "clever", "plain"),
        ("compare", *best),
        ("board", "toy_norm"),
        ("find", "toy_norm"),
        ("show", best[0]),
        ("history", "toy_norm"),
    ):
        assert ("changed its timer in February 2026" in tool(*question).out) is warns, question
