import pytest

from adapters.common.contract import SourceError
from adapters.demo.loopback import Answer, serving
from adapters.mlperf_inference.pages import read_page
from manifests.source import Reply
from tests.support.sources import (
    Files,
    mlperf_files,
    mlperf_folder,
    mlperf_later_row,
    mlperf_page,
    mlperf_row,
    write_folder,
)
from tests.support.tool import Tool, applied

SUMMARY = "inference_results_v6.0/summary_results.json"
LATER = "inference_results_v6.1/summary.json"
PAGE = "inference_results_v6.0/closed/MadeUp1/results/rack1/summary.html"
FIRST = "mlperf-inference/v6.0/6.0-0001/llama3.1-8b/offline"


@pytest.fixture
def read(tool, tmp_path):
    def read(files, expect=0, folder="copy"):
        return tool.json(
            "backfill", "--source", "mlperf-inference", "--from", write_folder(tmp_path / folder, files), expect=expect
        )

    return read


def test_higher_throughput_wins(tool, read):
    assert applied(read(mlperf_folder())) == {"added": 5}
    board = tool.json("board", "llama3.1-8b")
    assert [row["author"]["name"] for row in board["rows"]] == [f"MadeUp{n}" for n in (5, 4, 3, 2, 1)]
    shown = tool.json("show", FIRST)
    assert shown["group_rank"] == 5 and shown["author"] == {"id": None, "name": "MadeUp1"}


def test_a_result_has_the_facts_that_its_page_states(tool, read):
    read(mlperf_folder())
    shown = tool.json("show", FIRST)
    assert shown["details"]["accelerator_memory_capacity"] == "96 GB" and "cooling" not in shown["details"]


def test_what_gets_published_has_the_footnote_and_a_terminal_one_line(tool, read):
    read(mlperf_folder())
    for text in (
        tool("show", FIRST, "--format", "md").out,
        tool("board", "8b", "--format", "md").out,
        tool("board", "8b", "--format", "latex").out,
        tool("board", "8b", "--format", "json").out,
        tool("board", "8b", "--format", "csv").err,
        tool("export").out,
        tool("show", FIRST, "--cite").out,
    ):
        assert all(word in text for word in ("v6.0", "Closed", "Offline", "6.0-0001", "Retrieved", "trademark"))
    for question in (("show", FIRST), ("board", "8b")):
        assert tool(*question).out.endswith(" UTC. Data: MLCommons, MLPerf® Inference.\n")


def test_other_topologies_are_not_ranked_together(tool, read):
    files = mlperf_folder()
    files[SUMMARY][0]["Nodes"] = 2
    read(files)
    assert tool.json("show", FIRST)["group_rank"] == 1


def test_rows_are_skipped_before_they_are_validated(read, tool):
    files = mlperf_folder()
    files[SUMMARY][0]["a#"] = "8"
    files[SUMMARY] += [mlperf_row(6, None, Category="open"), mlperf_row(7, 1.0, Accelerator=""), mlperf_row(8, -1.0)]
    summary = read(files, expect=3)
    assert applied(summary) == {"added": 5} and summary["findings"] == {"bad-row": 1}
    assert summary["ignored"] == {"not in the closed division": 1, "no accelerator": 1}
    assert "5 added · 2 rows left out by rule" in tool("diff").out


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


def test_v6_1_has_no_entry_id_and_says_so(tool, read):
    rows = {"0": mlperf_later_row(), "7": mlperf_later_row(accelerator_model_name=None, accelerators_per_node=0)}
    summary = read({"inference_results_v6.1/summary.json": rows})
    assert (summary["findings"], summary["ignored"]) == ({}, {"no accelerator": 1})
    shown = tool.json("show", "mlperf-inference/v6.1/Made Up/rack/llama3.1-8b/offline")
    assert "submission Made Up/rack (MLCommons' summary file gives no entry ID)" in shown["footnote"]
    assert shown["flags"] == ["preview", "not-in-kernelindex"] and "ID" not in shown["fields"]
    assert shown["page"].endswith("/closed/Made%20Up/results/rack")


def test_a_later_round_may_have_the_file_of_v6_1(read, tmp_path):
    (tmp_path / "ingest.toml").write_text(
        f'[sources.mlperf-inference.rounds."v7.0"]\ncommit = "{"b" * 40}"\ndate = "2027-03-01"'
    )
    assert applied(read({"inference_results_v7.0/summary.json": {"0": mlperf_later_row()}})) == {"added": 1}


@pytest.mark.parametrize("round_name, kept", [("v5.1", 1), ("v6.0", 0)])
def test_the_mislabelled_unit_is_excused_in_one_round_alone(tool, read, round_name, kept):
    row = mlperf_row(1, 102903, Scenario="Interactive", Performance_Units="Queries/s")
    read({f"inference_results_{round_name}/summary_results.json": [row]})
    assert [r["flags"] for r in tool.records().values()] == [["unit-mislabelled", "not-in-kernelindex"]] * kept


def test_a_count_may_be_a_whole_float(tool, read):
    files = mlperf_folder()
    files[SUMMARY][0]["a#"], files[SUMMARY][1]["a#"] = 8.0, 1.5
    summary = read(files, expect=3)
    assert summary["findings"] == {"bad-row": 1} and tool.json("show", FIRST)["group_size"] == 4


def test_the_table_marks_previews_and_gives_chip_counts(tool, read):
    cluster = mlperf_row(1, 5.0, Nodes=11, Accelerator="AMD Made-up (x87)", Availability="preview")
    read({SUMMARY: [cluster, mlperf_row(2, 6.0, Nodes=11, Accelerator="AMD Made-up")]})
    first, second = (line for line in tool("board", "8b").out.splitlines() if "MadeUp" in line)
    assert "88 chips" in first and "preview" not in first and "87 chips" in second and "preview" in second


def test_under_a_rate_limit_each_run_asks_only_for_what_is_missing(tmp_path):
    site = Files(mlperf_files())
    pages = [path for path in site.files if path.endswith(".html")]
    del site.files[pages[0]]
    good, site.files[pages[1]] = site.files[pages[1]], Answer(429)
    with serving(site) as url:
        tool = Tool(tmp_path / "store.db", url, "mlperf-inference")
        assert applied(tool.backfill(expect=3)) == {"added": 6}
        site.files[pages[1]], site.requests = good, []
        tool.sync()
        tool.backfill()
    assert site.requests == [pages[1]]


def test_a_web_page_that_came_in_a_pinned_files_place_is_not_kept(tmp_path):
    site = Files(mlperf_files())
    summary = next(path for path in site.files if "v6.0" in path)
    site.files[summary] = b"<!doctype html><title>Sign in</title>"
    with serving(site) as url:
        tool = Tool(tmp_path / "store.db", url, "mlperf-inference")
        tool.backfill(expect=3)
        assert "web page" in tool("findings").out
        site.files = mlperf_files()
        assert applied(tool.sync()) == {"added": 5}


@pytest.mark.parametrize(
    "accelerator, nodes, chips",
    [
        ("AMD Alpha (x32), AMD Beta (x16)", 6, 48),
        ("AMD Alpha (x16), AMD Beta (x7)", 3, 23),
        ("AMD Alpha (x8) and AMD Beta (x8) and AMD Gamma (x8)", 3, 24),
        ("AMD Alpha (x2x8) and AMD Beta (x2x7)", 4, 30),
        ("NVIDIA Alpha + AMD Beta", 2, 16),
        ("NVIDIA Alpha + AMD Beta (x4)", 2, 16),
        ("AMD Alpha, 288GB (x87) (Power Cap 1000 W)", 11, 87),
        ("AMD Alpha (x8)", 2, 16),
    ],
)
def test_the_chips_of_every_model_are_counted(tool, read, accelerator, nodes, chips):
    read({SUMMARY: [mlperf_row(1, 5.0, Nodes=nodes, Accelerator=accelerator)]})
    record = tool.records()[FIRST]
    assert record["fields"]["Chips"] == record["facts"]["gpu_count"] == chips


@pytest.mark.parametrize("again", [1234.5, 99.0])
def test_a_repeated_row_is_a_finding_and_the_first_is_kept(tool, read, again):
    summary = read({LATER: {"0": mlperf_later_row(), "1": mlperf_later_row(Result=again)}})
    assert summary["findings"] == {"duplicate-row": 1}
    assert [record["value"] for record in tool.records().values()] == [1234.5]


def test_a_language_model_in_another_unit_is_reported(read):
    summary = read({LATER: {"0": mlperf_later_row(Units="Queries/s"), "1": mlperf_later_row(Units=None)}})
    assert (summary["findings"], summary["ignored"]) == ({"unknown-unit": 2}, {"not in tokens a second": 2})


def test_a_renamed_column_of_units_is_not_taken_for_another_unit(read):
    files = mlperf_folder()
    files[SUMMARY][0]["Unit"] = files[SUMMARY][0].pop("Performance_Units")
    assert read(files, expect=3)["findings"] == {"bad-row": 1}


def test_an_odd_cell_costs_no_result(tool, read):
    row = mlperf_later_row(Accuracy=99.5, inferred=1.0, SystemName=None, Scenario="offline")
    summary = read({LATER: {"0": row, "1": mlperf_later_row(accelerators_per_node=None)}})
    assert (summary["findings"], summary["ignored"]) == ({"unreadable-value": 1}, {"no accelerator": 1})
    (record,) = tool.records().values()
    assert "inferred" in record["flags"] and "accuracy" not in record["details"]
    assert record["fields"]["Scenario"] == "Offline"


@pytest.mark.parametrize(
    ("written", "dtypes"),
    [
        ("fp8,fp4", ["fp4", "fp8"]),
        ("MXFP4", ["mxfp4"]),
        ("fp4 weights, fp8 KV cache", ["fp4", "fp8"]),
        ("BF16/F32/F8_E4M3/U8", ["bf16", "fp32", "fp8_e4m3", "uint8"]),
        ("{'part1': 'bfloat16', 'part2': 'INT8'}", ["bf16", "int8"]),
        ("made up", None),
    ],
)
def test_each_dtype_of_a_system_is_one_of_its_facts(tool, read, written, dtypes):
    files = mlperf_folder()
    files[SUMMARY][0]["weight_data_types"] = written
    read(files)
    assert tool.records()[FIRST]["facts"]["dtypes"] == dtypes
