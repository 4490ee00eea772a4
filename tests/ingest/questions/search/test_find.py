"""`ingest find`."""

import pytest

import ingest
from ingest.questions.search.layout import arrange
from tests.support.catalog import catalog_of, export_files
from tests.support.sources import flashinfer_folder, mlperf_row, trace, write_folder
from tests.support.tool import Tool, key


def timing(value, hidden, implementation="mine", **more):
    facts = {"implementation": implementation, "shape": [64, hidden], "dtypes": ["bf16"], **more.pop("facts", {})}
    return {"value": value, "gpu": "H100", "axes": {"rows": 64, "hidden_size": hidden}, "facts": facts, **more}


ROWS = {
    "small": timing(5, 512),
    "best": timing(10, 1024),
    "again": timing(11, 1024),
    "rival": timing(30, 1024, "theirs", facts={"licence": "MIT"}),
    "large": timing(40, 4096),
    "huge": timing(80, 8192),
    "fused": timing(1, 1024, benchmark="fused_add_rms_norm"),
}


@pytest.fixture
def made_up(kernels):
    kernels.read(ROWS)
    return kernels.tool


def bests(tool, *terms):
    return [(row["match"], row["best"]["key"].partition("/")[2]) for row in tool.json("find", *terms)["rows"]]


def test_the_closest_name_comes_first_and_next_is_another_implementation(made_up):
    first, second = made_up.json("find", "RMSNorm", "hidden=1024")["rows"]
    assert (first["best"]["value"], first["next"]["value"], first["results"]) == (10, 30, 3)
    assert (second["benchmark"], second["next"]) == ("fused_add_rms_norm", None)


@pytest.mark.parametrize(("size", "name"), [("hidden=2048", "hidden"), ("64x2048", "shape[1]")])
def test_an_unmeasured_size_is_bracketed(made_up, size, name):
    rows = made_up.json("find", size, "--top", 3)["rows"]
    assert {(row["match"], *row["differences"][name]) for row in rows} == {
        ("nearest", 2048, 1024),
        ("nearest", 2048, 4096),
    }
    assert bests(made_up, "32x2048") == []


def test_an_implementation_or_its_code_narrows_the_results(made_up):
    assert bests(made_up, "theirs") == bests(made_up, "--with-code") == [("exact", "rival")]


def test_only_what_was_active_then_is_found(made_up):
    made_up("retract", "made-up/best", "--reason", "made up")
    made_up("retract", "made-up/large", "--reason", "made up")
    assert bests(made_up, "rmsnorm", "hidden=2048")[:2] == [("nearest", "again"), ("nearest", "huge")]
    assert bests(made_up, "rmsnorm", "hidden=2048", "--as-of", 1)[:2] == [("nearest", "best"), ("nearest", "large")]


def test_a_held_edit_is_not_found(kernels, made_up):
    kernels.read({name: row | {"value": 0.9} for name, row in ROWS.items()}, expect=4)
    row = made_up.json("find", "rmsnorm", "hidden=1024")["rows"][0]
    assert (row["best"]["value"], row["results"]) == (10, 3)


def test_higher_can_win(kernels):
    scores = {"a": ("Made-up A", 5), "b": ("Made-up B", 9), "c": ("Made-up B", 8)}
    rate = {"unit": "TFLOPS", "metric": "throughput", "higher_wins": True}
    kernels.read({name: rate | {"author_name": team, "value": value} for name, (team, value) in scores.items()})
    (row,) = kernels.tool.json("find")["rows"]
    assert (row["best"]["value"], row["next"]["value"]) == (9, 5)


def test_a_suite_says_that_its_value_is_over_all_cases(tool):
    tool.backfill()
    for size in ("rows=256", "256x512"):
        assert tool.json("find", "101_made", size)["rows"][0]["match"] == "suite"
    assert "over 4 cases" in tool("find", "101_made", "rows=256").out
    assert "rows=64" in tool("find", "101_made", "rows=7").out


def test_a_copy_counts_once_and_never_outlives_its_original(tool, tmp_path):
    tool.backfill()
    (before,) = tool.json("find", "101_made")["rows"]
    folder = write_folder(tmp_path / "catalog", export_files(catalog_of(tool)))
    tool("backfill", "--source", "kernelindex", "--from", folder)
    assert tool.json("find", "101_made")["rows"] == [before]
    tool("retract", before["best"]["key"], "--reason", "made up")
    for source in ((), ("--source", "kernelindex")):
        (row,) = tool.json("find", "101_made", *source)["rows"]
        assert (row["results"], row["best"]["value"]) == (before["results"] - 1, before["next"]["value"])


@pytest.mark.parametrize(
    ("terms", "hint"),
    [
        ("frobnicating rmsnorm MI355X", "has “frobnicating” in its name"),
        ("fused theirs", "No benchmark has all of “fused”, “theirs”"),
        ("rmsnorm MI355X", "No results on MI355X. There are some on H100."),
        ("rmsnorm 8xH100", "There are some with gpus=1"),
        ("rmsnorm fp8", "No results in fp8. There are some in bf16."),
        ("rmsnorm heads=1", "no axis heads. They have hidden_size, rows"),
        ("fused --with-code", "None of the results has a licence or a link"),
    ],
)
def test_an_empty_answer_says_why(made_up, terms, hint):
    assert bests(made_up, *terms.split()) == []
    assert hint in made_up("find", *terms.split()).out


def test_a_broad_question_fits_a_screen(kernels):
    kernels.read({f"{n}": timing(1, 64 * (n + 1), benchmark=f"norm_{n % 40}") for n in range(200)})
    text = kernels.tool("find", "norm").out
    assert len(text.splitlines()) < 45 and "hidden_size=64…12800" in text
    assert "made-up/199" in kernels.tool("find", "norm", "--top", 200).out


def test_benchmarks_and_python_take_the_same_terms(made_up):
    assert [row["benchmark"] for row in made_up.json("benchmarks", "Fused", "h100")["rows"]] == ["fused_add_rms_norm"]
    assert "find norm`" in made_up("board", "norm", expect=2).err
    with ingest.open_store(made_up.db) as store:
        assert store.find("rmsnorm", "hidden=2048", gpu="h100") == made_up.json("find", "rmsnorm hidden=2048 H100")


def test_the_wording_makes_no_difference(made_up):
    exact = bests(made_up, "rmsnorm", "hidden=1024", "H100")
    for question in ("What is the fastest RMS norm kernel for hidden size 1024 on an H100?", "rmsnrom 1024, hopper"):
        assert bests(made_up, question) == exact == [("exact", "best"), ("exact", "fused")]
    assert "Took “rmsnrom” for “rmsnorm”" in made_up("find", "rmsnrom").out


def test_a_bare_number_is_on_any_axis_and_a_shape_can_be_sizes(made_up):
    assert (
        bests(made_up, "rmsnorm 4096")
        == bests(made_up, "4096x64")
        == bests(made_up, "d=4k")[:1]
        == [("exact", "large")]
    )
    assert bests(made_up, "rmsnorm 2048") == [("nearest", "best"), ("nearest", "large")]
    assert bests(made_up, "rmsnorm 64, batch 64") != bests(made_up, "rmsnorm 64")


@pytest.mark.parametrize(
    ("question", "without", "closest"),
    [
        ("frobnicating rmsnorm 512", ["frobnicating"], "rmsnorm 512"),
        ("fused rmsnorm theirs", ["fused"], "rmsnorm theirs"),
        ("fused add rmsnorm 8 heads fp8", ["heads=8", "fp8"], "fused add rmsnorm"),
        ("rmsnorm on B200", ["B200"], "rmsnorm"),
        ("rmsnorm 8 heads hidden 2048", ["heads=8"], "rmsnorm hidden=2048"),
    ],
)
def test_the_closest_question_leaves_out_least(made_up, question, without, closest):
    answer = made_up.json("find", question)
    assert (answer["rows"], answer["instead"]["without"], answer["instead"]["question"]) == ([], without, closest)
    assert answer["instead"]["rows"] == made_up.json("find", closest)["rows"] != []
    assert without[0] in made_up("find", question).out.splitlines()[0]


def test_a_gpu_is_left_out_last_and_never_blamed_for_a_word(kernels, made_up):
    kernels.read(
        ROWS
        | {
            "other": timing(1, 64, benchmark="fused_paged_softmax") | {"gpu": "B200"},
            "plain": timing(1, 64, benchmark="softmax"),
        },
        (0, 4),
    )
    assert made_up.json("find", "fused paged softmax H100")["instead"]["without"] == ["fused", "paged"]
    answer = made_up.json("find", "fused cholesky on H100")
    assert answer["instead"] is None and "H100" not in " ".join(answer["hints"])


def test_a_fact_filters_and_a_name_stands_in_for_one_that_is_not_stated(kernels):
    rows = {
        "stated": timing(
            1, 8, benchmark="gemm", facts={"mode": "backward", "language": "triton", "dtypes": ["fp8_e4m3"]}
        ),
        "named": timing(1, 8, benchmark="fp8_triton_gemm_backward", facts={"dtypes": None}),
        "other": timing(1, 8, benchmark="triton_gemm_backward", facts={"mode": "forward", "language": "cuda"}),
    }
    kernels.read(rows)
    for term in ("bwd", "in Triton", "float8"):
        assert {key for _, key in bests(kernels.tool, f"matmul {term}")} == {"stated", "named"}


def test_a_licence_says_what_it_left_out(made_up):
    (row,) = made_up.json("find", "rmsnorm with an MIT licence")["rows"]
    assert (row["best"]["key"], row["left_out"]["key"]) == ("made-up/rival", "made-up/best")
    assert "Left out a better result, 10" in made_up("find", "rmsnorm", "--with-code").out


def test_a_doubtful_result_is_passed_over_in_the_open(tool, site):
    cheat = site.submit(1, 666, 0.99, latency_ms=0.000001)
    tool.backfill()
    (row,) = tool.json("find", "101_made")["rows"]
    assert ([each["key"] for each in row["doubtful"]], row["best"]["doubts"]) == ([key(cheat)], [])
    (line,) = (line for line in tool("find", "101_made").out.splitlines() if key(cheat) in line)
    assert "doubtful" in line


def test_a_model_gives_its_operations_in_the_catalog_too(tmp_path):
    files = flashinfer_folder()
    (definition,) = (content for path, content in files.items() if path.startswith("definitions/"))
    definition["tags"] = ["model:llama-3.1-8b", "model:qwen3-70b"]
    whole, tool = Tool(tmp_path / "whole.db"), Tool(tmp_path / "store.db", source="flashinfer-bench")
    whole("backfill", "--source", "flashinfer-bench", "--from", write_folder(tmp_path / "whole", files))
    untraced = {path: content for path, content in files.items() if not path.startswith("traces/")}
    tool("backfill", "--source", "flashinfer-bench", "--from", write_folder(tmp_path / "part", untraced))
    catalog = export_files(catalog_of(whole))
    summary = {"inference_results_v6.0/summary_results.json": [mlperf_row(1, 1000.5)]}
    tool("backfill", "--source", "kernelindex", "--from", write_folder(tmp_path / "catalog", catalog))
    tool("backfill", "--source", "mlperf-inference", "--from", write_folder(tmp_path / "mlperf", summary))

    def found(question):
        return list(dict.fromkeys(row["benchmark"] for row in tool.json("find", question)["rows"]))

    assert found("llama 3.1 8b kernels") == ["toy_norm"]
    assert found("llama 3.1 8b") == ["llama3.1-8b", "toy_norm"]
    assert found("llama 2 kernels") == found("llama 3.1 70b kernels") == []
    (line,) = (line for line in tool("find", "llama 3.1 8b kernels").out.splitlines() if "toy_norm" in line)
    assert "kernelindex/" in line


def test_rows_under_one_heading_differ(tmp_path):
    files = flashinfer_folder()
    newer = {"hardware": "NVIDIA B200", "libs": {"torch": "2.9.0"}}
    files["traces/baseline/norm/toy_norm.jsonl"] = [trace("plain", 1, 0.02, environment=newer)]
    tool = Tool(tmp_path / "store.db")
    tool("backfill", "--source", "flashinfer-bench", "--from", write_folder(tmp_path / "traces", files))
    with ingest.open_store(tool.db) as store:
        (benchmark,) = arrange(store.find("toy_norm")).in_full
    assert len({tuple(line.setting.values()) for line in benchmark.lines}) == len(benchmark.lines) == 4
