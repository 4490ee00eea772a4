"""`ingest find`."""

import pytest

import ingest
from tests.support.catalog import catalog_of, export_files
from tests.support.sources import write_folder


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
        ("rmsnrom", "did you mean rmsnorm"),
        ("fused theirs", "there are fused_add_rms_norm"),
        ("rmsnorm MI355X", "GPUs that were: H100"),
        ("rmsnorm 8xH100", "Numbers of GPUs that were: 1"),
        ("rmsnorm fp8", "there are: bf16"),
        ("rmsnorm batch=1", "no axis batch. It has hidden_size, rows"),
        ("fused --with-code", "--with-code"),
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
