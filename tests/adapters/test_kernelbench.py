import pytest

from adapters.demo.loopback import Answer, serving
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
