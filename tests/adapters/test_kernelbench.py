import hashlib

import pytest

from adapters.demo.loopback import Answer, serving
from adapters.kernelbench import files as kernelbench
from manifests.source import Partition
from tests.support.git import commit
from tests.support.sources import (
    KERNELBENCH_FILES,
    Files,
    kernelbench_entry,
    kernelbench_files,
    kernelbench_folder,
    write_folder,
)
from tests.support.tool import Tool, applied

EAGER = KERNELBENCH_FILES[0]
RELU = "kernelbench/H100_Modal/torch/level1/19_ReLU.py"
LATER = "b" * 40
MODULE = "KernelBench/level1/19_ReLU.py"


@pytest.fixture
def read(tool, tmp_path):
    def read(files, expect=0):
        return tool.json("backfill", "--source", "kernelbench", "--from", write_folder(tmp_path, files), expect=expect)

    return read


@pytest.fixture
def later(tmp_path):
    """Another commit than the table's, whose modules are not the table's either."""
    modules = {f"{LATER}/KernelBench/level1/{name}.py": b"# made up" for name in ("19_ReLU", "20_LeakyReLU")}
    site = Files(kernelbench_files(LATER) | modules | {f"{LATER}/LICENSE": b"MIT"})
    with serving(site) as url:
        (tmp_path / "ingest.toml").write_text(f'[sources.kernelbench]\nrevision = "{LATER}"\ndate = "2026-06-01"')
        yield site, Tool(tmp_path / "store.db", url, "kernelbench")


def test_a_real_entry_has_the_manifests_that_kernelindexs_importer_computes(tool, read):
    """The figures are from Stanford's KernelBench."""
    entry = {
        "mean": 10.1,
        "std": 0.0705,
        "min": 10.1,
        "max": 10.8,
        "num_trials": 100,
        "hardware": "NVIDIA H100 80GB HBM3",
        "device": "cuda:0",
    }
    read({EAGER: {"level2": {"3_ConvTranspose3d_Sum_LayerNorm_AvgPool_GELU.py": entry}}})
    (record,) = tool.records().values()
    assert record["manifest"]["run"]["spec"]["timing"]["latencyNs"]["confidence95"] == [10100000, 10113818]
    assert record["digest"] == "sha256:581422d6c6fc0ba62701113f2f1b81af41333dcd1f3c94e0e1bf33bad65c395e"
    assert record["comparison_key"] == "sha256:d8cb7c2ed2b0962e2af8719c7e83c4b3723884cd9ad66e477a7382f0487c42d1"


def test_eager_and_compiled_rank_together(tool, read):
    read({path: entries for path, entries in kernelbench_folder().items() if "Modal" in path})
    rows = tool.json("board", "19_ReLU")["rows"]
    assert [(row["rank"], row["author"]["name"]) for row in rows] == [(1, "torch"), (2, "torch-compile-inductor")]


def test_an_entry_that_becomes_null_is_removed_and_can_come_back(read):
    files = kernelbench_folder()
    read(files)
    files[EAGER]["level1"]["19_ReLU.py"] = None
    assert applied(read(files)) == {"removed": 1} and applied(read(kernelbench_folder())) == {"restored": 1}


@pytest.mark.parametrize("fields", [{"mean": 0}, {"std": -1}, {"num_trials": 1.5}, {"hardware": ""}])
def test_a_bad_entry_proves_nothing_gone(read, fields):
    read(kernelbench_folder())
    summary = read({EAGER: {"level1": {"19_ReLU.py": kernelbench_entry() | fields}}}, expect=3)
    assert (applied(summary), summary["findings"]) == ({}, {"bad-row": 1})


def test_a_file_that_a_folder_lacks_proves_nothing(read, tmp_path):
    read(kernelbench_folder())
    (tmp_path / EAGER).unlink()
    assert applied(read({})) == {}


def test_a_record_keeps_its_date_until_its_entry_changes(tool, read, tmp_path):
    files = kernelbench_folder()
    read(files)
    (tmp_path / "ingest.toml").write_text('[sources.kernelbench]\ndate = "2026-06-01"')
    files[EAGER]["level1"]["19_ReLU.py"]["std"] = 0.2
    assert applied(read(files)) == {"changed": 1}
    assert [key for key, record in tool.records().items() if record["observed_at"] >= "2026-06"] == [RELU]


def test_a_result_that_is_older_than_its_module_says_so(tool, read):
    entries = {"level1": {"92_cumsum_exclusive.py": kernelbench_entry()}}
    read(dict.fromkeys((EAGER, KERNELBENCH_FILES[2]), entries))
    assert [record["flags"] for record in tool.records().values()] == [[], ["module-changed-since-timing"]]


def test_another_number_of_trials_is_another_protocol(tool, read):
    read({EAGER: {"level1": {"19_ReLU.py": kernelbench_entry(num_trials=7)}}})
    record = tool.records()[RELU]
    assert "Mean of 7 " in record["manifest"]["protocol"]["spec"]["comparability"]["notes"]
    assert record["flags"] == ["not-in-kernelindex"]


def test_at_another_commit_each_module_is_fetched_once_and_hashed(later):
    site, tool = later
    summary = tool.backfill()
    assert (applied(summary), summary["requests"], summary["findings"]) == ({"added": 8}, 4 + 2, {"unknown-problem": 8})
    assert "/blob/main/" in tool.json("show", RELU)["page"] and "made up" not in tool("export", "--manifests").out
    site.requests.clear()
    assert applied(tool.backfill()) == {} and site.requests == []


def test_a_module_that_does_not_arrive_makes_the_read_partial(later):
    site, tool = later
    site.files[f"{LATER}/KernelBench/level1/19_ReLU.py"] = Answer(503)
    assert applied(tool.backfill(expect=3)) == {"added": 4}


def test_a_404_is_a_deleted_file_only_if_the_commit_is_there(later):
    site, tool = later
    tool.backfill()
    site.files = {path.replace(LATER, "c" * 40): value for path, value in site.files.items() if EAGER not in path}
    licence = site.files.pop(f"{'c' * 40}/LICENSE")
    assert applied(tool.sync("--revision", "c" * 40, expect=3)) == {}
    site.files[f"{'c' * 40}/LICENSE"] = licence
    assert applied(tool.sync("--revision", "c" * 40)) == {"removed": 2}


def timings(**means):
    return {EAGER: {"level1": {f"{name[1:]}.py": kernelbench_entry(mean) for name, mean in means.items()}}}


def axes(tool, key=RELU):
    return tool.json("show", key, "--manifest")["workload"]["manifest"]["spec"]["axes"]


def dates(tool):
    return {key.rpartition("/")[2]: record["observed_at"][:10] for key, record in tool.records().items()}


def test_a_folders_own_modules_get_no_shapes_and_one_that_is_missing_gets_the_tables(tool, read):
    modules = {MODULE: b"# made up", "KernelBench/level1/900_Own.py": b"# made up too"}
    summary = read(timings(_19_ReLU=1, _20_LeakyReLU=2, _900_Own=3) | modules)
    assert summary["findings"] == {"unknown-problem": 2, "module-missing": 1, "date-assumed": 1}
    assert axes(tool) == {} and axes(tool, RELU.replace("19_", "20_Leaky"))
    assert tool.json("show", RELU)["facts"]["code_url"] is None
    mark = f"another_module=sha256:{hashlib.sha256(modules[MODULE]).hexdigest()[:8]}"
    assert mark in tool("board", "19_ReLU").out and mark in tool("board", "19_ReLU", "--all").out
    assert "file_committed_on" not in tool.records()[RELU]["details"]


def test_an_unknown_problem_without_a_module_is_a_bad_entry(read):
    assert read(timings(_19_ReLU=1, _900_Own=3), expect=3)["findings"] == {"bad-row": 1}


@pytest.mark.parametrize("code", [b"# made\n# up\n", b"# made\r\n# up\r\n"])
def test_the_tables_module_has_its_shapes_whatever_its_line_ends(tool, read, monkeypatch, code):
    listed = kernelbench.TABLE["problems"]["level1/19_ReLU.py"]
    monkeypatch.setitem(listed, "sha256", hashlib.sha256(b"# made\n# up\n").hexdigest())
    assert "unknown-problem" not in read(timings(_19_ReLU=1) | {MODULE: code})["findings"]
    assert axes(tool) == listed["axes"]


def test_a_configured_date_is_not_an_assumed_one(tool, read, tmp_path):
    (tmp_path / "ingest.toml").write_text('[sources.kernelbench]\ndate = "2025-02-03"')
    assert read(timings(_19_ReLU=1))["findings"] == {} and dates(tool) == {"19_ReLU.py": "2025-02-03"}


def test_files_that_hold_no_timings_or_would_share_keys_are_skipped(tool, read):
    other = timings(_19_ReLU=9)[EAGER]
    strays = {"loose.json": other, "H100_Modal/Torch.json": other, "H100_Modal/empty.json": {"level1": {}}}
    summary = read(timings(_19_ReLU=1) | {f"results/timing/{path}": value for path, value in strays.items()})
    assert summary["findings"]["unrecognised-file"] == 3
    assert [record["value"] for record in tool.records().values()] == [1_000_000]


def test_a_file_that_has_been_emptied_removes_nothing(read):
    read(timings(_19_ReLU=1))
    assert applied(read(timings(), expect=1)) == {}


@pytest.fixture
def fork(tmp_path):
    """A repository of three commits: timings and modules, a changed module, and a new timing."""
    steps = [
        timings(_19_ReLU=1, _20_LeakyReLU=2) | {MODULE: b"N = 1", "KernelBench/level1/20_LeakyReLU.py": b"N = 1"},
        {MODULE: b"N = 2"},
        timings(_19_ReLU=1, _20_LeakyReLU=2, _900_Own=3) | {"KernelBench/level1/900_Own.py": b"N = 1"},
    ]
    folder = tmp_path / "fork"
    return [commit(write_folder(folder, files), f"2025-0{n}-05T00:00:00Z") for n, files in enumerate(steps, 1)]


FORK_DATES = {"19_ReLU.py": "2025-02-05", "20_LeakyReLU.py": "2025-01-05", "900_Own.py": "2025-03-05"}


def test_an_import_dates_a_result_by_the_commit_that_last_changed_its_entry_or_module(tool, fork):
    assert applied(tool.json("import", "fork")) == {"added": 3, "changed": 1}
    assert dates(tool) == FORK_DATES and axes(tool) == {}
    assert (
        applied(tool.json("import", "fork")) == applied(tool.json("replay", "--source", "kernelbench", "--all")) == {}
    )


def test_importing_again_corrects_an_import_that_read_no_modules(tool, fork, monkeypatch):
    released = {"root": "", "date": "2026-03-05T08:38:15.000Z", "hash_modules": False}
    with monkeypatch.context() as patch:
        patch.setattr(kernelbench, "Partition", lambda ref, name, **fields: Partition(ref, name, data=released))
        tool("import", "fork", expect=3)
    assert axes(tool)
    tool("import", "fork", "--approve")
    assert dates(tool) == FORK_DATES and axes(tool) == {}


def test_a_revision_and_a_dated_folder_give_their_own_dates(tool, fork, tmp_path):
    tool("backfill", "--source", "kernelbench", "--from", "fork", "--revision", fork[0])
    write_folder(tmp_path / "copy", timings(_21_Sigmoid=1))
    assert set(dates(tool).values()) == {"2025-01-05"}
    other = tool.other("other.db")
    other("import", "copy", "--at", "2025-06-07T12:00Z")
    assert dates(other) == {"21_Sigmoid.py": "2025-06-07"}


def test_a_file_that_an_imported_commit_deletes_is_removed(tool, tmp_path):
    commit(write_folder(tmp_path / "repo", kernelbench_folder()), "2025-01-05T00:00:00Z")
    (tmp_path / "repo" / EAGER).unlink()
    commit(tmp_path / "repo", "2025-02-05T00:00:00Z")
    assert applied(tool.json("import", "repo", "--approve")) == {"added": 8, "removed": 2}


def test_importing_a_folder_with_its_date_corrects_an_assumed_one(tool, read, tmp_path):
    assert read(timings(_19_ReLU=1))["findings"] == {"date-assumed": 1}
    assert "file_committed_on" not in tool.records()[RELU]["details"]
    tool("import", tmp_path, "--at", "2026-04-05T12:00Z")
    assert dates(tool) == {"19_ReLU.py": "2026-04-05"} and applied(read({})) == {}


def relu_in(precision, host="lab", mean=2.0):
    entry = kernelbench_entry(mean) | ({"precision": precision} if precision else {})
    return {f"results/timing/{host}/baseline_time_torch.json": {"level1": {"19_ReLU.py": entry}}}


@pytest.mark.parametrize("module", [{}, {MODULE: b"# made up"}])
def test_a_timing_in_another_precision_ranks_apart(tool, read, module):
    run = read(
        relu_in(None, "a") | relu_in("fp32", "b") | relu_in("bf16", "c") | relu_in("torch.bfloat16", "d") | module
    )
    plain, wide, narrow, spelled_out = tool.records().values()
    assert plain["comparison_key"] == wide["comparison_key"] != narrow["comparison_key"]
    assert narrow["comparison_key"] == spelled_out["comparison_key"]
    assert narrow["facts"]["dtypes"] == ["bf16"] and "unknown-field" not in run["findings"]


def test_a_timing_that_only_gains_its_precision_keeps_its_date(tool, tmp_path):
    for day, precision in ((1, None), (2, "bf16")):
        tool("import", write_folder(tmp_path / "lab", relu_in(precision)), "--at", f"2026-04-0{day}T00:00:00Z")
    (record,) = tool.records().values()
    assert (record["facts"]["dtypes"], record["observed_at"][:10]) == (["bf16"], "2026-04-01")
