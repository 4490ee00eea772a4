"""Boards of a few implementations over many shapes. All figures are made up."""

import pytest

import ingest
from ingest.questions.boards.sweep import sweep_tables
from tests.support.catalog import catalog_of, export_files
from tests.support.sources import LIGER_MAIN, flashinfer_folder, liger_row, liger_table, mlperf_row, trace, write_folder
from tests.support.tool import Tool


def read(tmp_path, source, files):
    tool, folder = Tool(tmp_path / "store.db", source=source), write_folder(tmp_path / source, files)
    tool("backfill", "--source", source, "--from", folder)
    return tool


def timed(name, size, ms, **cells):
    return liger_row(kernel_provider=name, x_value=size, y_value_50=ms, **cells)


def liger(tmp_path, *rows):
    return read(tmp_path, "liger-kernel", {LIGER_MAIN: liger_table(rows)})


def tables(tool, benchmark):
    with ingest.open_store(tool.db) as store:
        return sweep_tables(store.board(benchmark))


def cells(text):
    return [line.split() for line in text.splitlines()]


def test_a_table_has_a_row_for_each_shape_and_the_ratio_of_the_first_two(tmp_path):
    tool = liger(
        tmp_path,
        *(timed("liger", 1024, 2), timed("huggingface", 1024, 5), timed("liger", 512, 1)),
        *(timed("liger", 512, 7, kernel_operation_mode="backward"), timed("liger", 512, 9, gpu_name="NVIDIA B200")),
    )
    backward, forward, other_gpu = tables(tool, "rms_norm")
    assert (backward.mode, forward.mode, other_gpu.gpu) == ("backward", "forward", "NVIDIA B200")
    assert (forward.implementations, forward.varying) == (["liger", "huggingface"], ["hidden"])
    assert forward.fixed == {"rows": 2048, "eps": 1e-06, "dtype": "bf16"}
    assert [(shape.settings, shape.ratio) for shape in forward.shapes] == [
        ({"hidden": 512}, None),
        ({"hidden": 1024}, 2.5),
    ]
    assert (forward.measure.unit, forward.measure.higher_wins) == ("ns", False)
    text = tool("board", "rms_norm").out
    assert ["1024", "2.000", "ms", "5.000", "ms", "2.50×"] in cells(text) and "2026-01-02, Liger 0.0.1" in text
    assert "liger-kernel/main/rms_norm/" in tool("board", "rms_norm", "--all").out


def test_options_that_are_no_axes_tell_rows_and_series_apart(tmp_path):
    rows = [
        timed("liger", size, 1, kernel_name="made_up", x_name="T", extra_benchmark_config_str=f'{{"bias": {bias}}}')
        for size in (16, 8)
        for bias in ("true", "false")
    ]
    (table,) = tables(liger(tmp_path, *rows), "made_up")
    assert table.varying == ["seq", "bias"]
    assert [(each.axis, each.fixed, [size for size, _ in each.points]) for each in table.series] == [
        ("seq", {"bias": "false"}, [8, 16]),
        ("seq", {"bias": "true"}, [8, 16]),
    ]


def test_the_same_sizes_under_other_comparison_keys_get_no_ratio(tmp_path):
    files = flashinfer_folder()
    newer = {"hardware": "NVIDIA B200", "libs": {"torch": "2.9.0"}}
    files["traces/baseline/norm/toy_norm.jsonl"] = [trace("plain", 1, 0.02, environment=newer)]
    (table,) = tables(read(tmp_path, "flashinfer-bench", files), "toy_norm")
    assert [shape.ratio for shape in table.shapes] == [None] * 4
    assert len({shape.settings["key"] for shape in table.shapes if shape.settings["rows"] == 1}) == 2


def test_higher_wins_and_the_best_of_several_results_stands_for_an_implementation(kernels):
    def rate(name, value):
        rising = {"unit": "tokens/s", "metric": "throughput", "higher_wins": True}
        return {"value": value, "axes": {"n": 8}, "facts": {"implementation": name}, **rising}

    kernels.read({"a": rate("mine", 30), "b": rate("mine", 20), "c": rate("theirs", 10)})
    (table,) = tables(kernels.tool, "rms_norm")
    assert (table.implementations, table.shapes[0].ratio, table.shapes[0].results) == (["mine", "theirs"], 3, 3)


def test_every_one_of_many_implementations_is_shown(tmp_path):
    text = liger(tmp_path, *(timed(f"made_up_{n}", 8, n) for n in range(1, 10)))("board", "rms_norm").out
    assert all(f"made_up_{n}" in text and f"{n}.000 ms" in text for n in range(1, 10))


@pytest.mark.parametrize("flags", [[], ["--all"], ["--top", 2]])
def test_a_speed_up_against_several_references_is_not_shown(tmp_path, flags):
    files = flashinfer_folder()
    slower = {"latency_ms": 0.02, "speedup_factor": 41.98}
    files["traces/baseline/norm/toy_norm.jsonl"] = [trace("plain", 1, 0.02, performance=slower)]
    text = read(tmp_path, "flashinfer-bench", files)("board", "toy_norm", *flags).out
    assert "41.98" not in text and ("speed-up is left out" in text) == bool(flags)


def test_entrants_are_people_and_a_copy_adds_none(tmp_path):
    tool = read(tmp_path, "flashinfer-bench", flashinfer_folder())
    read(tmp_path, "kernelindex", export_files(catalog_of(tool)))
    liger(tmp_path, timed("liger", 8, 1))
    with ingest.open_store(tool.db) as store:
        assert (store.board("toy_norm", top=1)["entrants"], store.board("rms_norm")["entrants"]) == (2, 0)


def test_submitters_of_the_same_system_are_each_one_entrant(tmp_path):
    """MadeUp1 has an original and a copy. MadeUp2 has only a copy, and entered the same system."""
    rows = [mlperf_row(number, 1000.5 * number, System="Box", Submitter="MadeUp1") for number in (1, 2)]
    rows.append(mlperf_row(3, 500.5, System="Box", Submitter="MadeUp2"))
    summary = "inference_results_v6.0/summary_results.json"
    lines = catalog_of(read(tmp_path / "all", "mlperf-inference", {summary: rows}))
    for line in list(lines):
        if line["table"] == "serving_stack_revisions":
            name = line["row"]["projectId"] = line["row"]["manifest"]["spec"]["project"]["name"]
            lines.append({"table": "projects", "row": {"id": name, "name": name}})
    read(tmp_path, "mlperf-inference", {summary: rows[:1]})
    tool = read(tmp_path, "kernelindex", export_files(lines))
    for source in ("mlperf-inference", "kernelindex"):
        answer = tool.json("board", "llama3.1-8b", "--source", source)
        assert (len(answer["rows"]), answer["entrants"]) == (3, 2)
    assert tool("board", "llama3.1-8b", "--source", "kernelindex").out.count("MadeUp1 (Box)") == 2


def test_a_contest_is_no_sweep(tool):
    tool.backfill()
    with ingest.open_store(tool.db) as store:
        answer = store.board(1, all=True)
    assert (sweep_tables(answer), answer["entrants"]) == ([], 10)


def test_workloads_are_the_measured_shapes(tmp_path):
    rows = [timed("liger", 1024, 1), timed("huggingface", 1024, 1), timed("liger", 64, 1, gpu_name="NVIDIA B200")]
    tool = liger(tmp_path, *rows)
    shapes = [(r["axes"]["hidden"], r["results"], r["gpus"]) for r in tool.json("workloads", "rms_norm")["rows"]]
    assert shapes == [(64, 1, ["NVIDIA B200"]), (1024, 2, ["NVIDIA A100-SXM4-80GB"])]
    assert [row["axes"]["hidden"] for row in tool.json("workloads", "rms_norm", "--gpu", "a100")["rows"]] == [1024]


@pytest.mark.parametrize("files_read", [0, 1, 2])
def test_the_list_counts_what_the_board_ranks(tmp_path, files_read):
    files = flashinfer_folder()
    catalog = export_files(catalog_of(read(tmp_path / "whole", "flashinfer-bench", files)))
    for path in [path for path in files if path.startswith("traces/")][files_read:]:
        del files[path]
    tool = read(tmp_path, "flashinfer-bench", files)
    read(tmp_path, "kernelindex", catalog)
    rows = tool.json("benchmarks")["rows"]
    assert [(row["source"], row["results"]) for row in rows] == [("flashinfer-bench", 6), ("kernelindex", 6)]
    assert len(tool.json("board", "toy_norm")["rows"]) == 6


def test_a_long_list_opens_with_a_line_for_each_source_and_folds_empty_benchmarks(tmp_path):
    liger(tmp_path, *(timed("liger", 8, 1, kernel_name=f"made_up_{n}") for n in range(61)))
    files = {path: value for path, value in flashinfer_folder().items() if not path.startswith("traces/")}
    tool = read(tmp_path, "flashinfer-bench", files)
    assert cells(tool("benchmarks").out)[1:3] == [
        ["flashinfer-bench", "0", "1", "0"],
        ["liger-kernel", "61", "61", "made_up_0"],
    ]
    assert len(tool.json("benchmarks")["rows"]) == 62
    assert "No results for 1 benchmark: toy_norm." in tool("benchmarks", "--source", "flashinfer-bench").out
