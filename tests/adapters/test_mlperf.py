import pytest

from adapters.contract import SourceError
from adapters.mlperf_inference.pages import read_page
from manifests.source import Reply
from tests.support.sources import mlperf_folder, mlperf_page, mlperf_row, write_folder
from tests.support.tool import applied

SUMMARY = "inference_results_v6.0/summary_results.json"
PAGE = "inference_results_v6.0/closed/MadeUp1/results/rack1/summary.html"
FIRST = "mlperf-inference/v6.0/6.0-0001/llama3.1-8b/offline"


@pytest.fixture
def read(tool, tmp_path):
    def read(files, expect=0, folder="copy"):
        return tool.json(
            "backfill", "--source", "mlperf-inference", "--from", write_folder(tmp_path / folder, files), expect=expect
        )

    return read


def test_higher_wins_and_results_carry_their_facts_and_footnote(tool, read):
    assert applied(read(mlperf_folder())) == {"added": 5}
    board = tool.json("board", "llama3.1-8b")
    assert [row["author"]["name"] for row in board["rows"]] == [f"MadeUp{n}" for n in (5, 4, 3, 2, 1)]
    shown = tool.json("show", FIRST)
    assert shown["group_rank"] == 5 and shown["author"] == {"id": None, "name": "MadeUp1"}
    assert shown["details"]["accelerator_memory_capacity"] == "96 GB" and "cooling" not in shown["details"]
    for text in (
        tool("show", FIRST).out,
        tool("board", "8b").out,
        tool("export").out,
        tool("show", FIRST, "--cite").out,
    ):
        assert all(word in text for word in ("v6.0", "Closed", "Offline", "6.0-0001", "Retrieved", "trademark"))


def test_other_topologies_are_not_ranked_together(tool, read):
    files = mlperf_folder()
    files[SUMMARY][0]["Nodes"] = 2
    read(files)
    assert tool.json("show", FIRST)["group_rank"] == 1


def test_rows_are_skipped_before_they_are_validated(read):
    files = mlperf_folder()
    files[SUMMARY][0]["a#"] = "8"
    files[SUMMARY] += [mlperf_row(6, None, Category="open"), mlperf_row(7, 1.0, Accelerator=""), mlperf_row(8, -1.0)]
    summary = read(files, expect=3)
    assert applied(summary) == {"added": 5} and summary["findings"] == {"bad-row": 1}
    assert summary["ignored"] == {"not in the closed division": 1, "no accelerator": 1}


def test_a_missing_or_disagreeing_page_is_a_finding_and_the_result_is_kept(read):
    files = mlperf_folder()
    del files[PAGE]
    files[SUMMARY][1]["Performance_Result"] += 0.01
    summary = read(files)
    assert applied(summary) == {"added": 5} and summary["findings"] == {"page-missing": 1, "page-disagrees": 1}


def test_a_row_short_of_one_slot_lacks_interactive():
    def values(cells):
        return read_page(Reply("", "", body=mlperf_page(cells).encode())).values

    slot = "<td>Tokens/s</td><td>{}</td>".format
    assert values(slot(1) + slot(2)) == {("llama3_1-8b", "Server"): 1, ("llama3_1-8b", "Offline"): 2}
    with pytest.raises(SourceError):
        values(slot(1))


def test_a_mass_edit_is_held_and_a_missing_row_is_only_reported(tool, read):
    files = mlperf_folder()
    read(files)
    for row in files[SUMMARY]:
        row["Software"] = "corrected"
    assert read(files, expect=4)["held"] == 5
    tool("approve", "--all")
    assert tool.json("diff")["changes"][0]["fields"] == {"Software": ["made-up 1.0", "corrected"]}
    files[SUMMARY].pop()
    summary = read(files)
    assert applied(summary) == {} and summary["findings"] == {"result-missing": 1}


def test_a_later_round_comes_from_the_config_and_an_absent_one_has_not_vanished(tool, read, tmp_path):
    read(mlperf_folder())
    (tmp_path / "copy/inference_results_v6.0").rename(tmp_path / "copy/inference_results_v7.0")
    (tmp_path / "ingest.toml").write_text(
        f'[sources.mlperf-inference.rounds."v7.0"]\ncommit = "{"b" * 40}"\ndate = "2027-03-01"\n'
    )
    assert applied(read({})) == {"added": 5}
    assert tool.json("show", FIRST.replace("v6.0", "v7.0"))["observed_at"] == "2027-03-01T00:00:00Z"
    assert tool.json("board", "8b")["stack"] == "v7.0"
