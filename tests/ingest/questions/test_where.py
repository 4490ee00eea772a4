"""`--gpu`, by model."""

import pytest

CARDS = {"a": "NVIDIA H100 PCIe", "b": "NVIDIA H100 80GB HBM3", "c": "B200", "d": "NVIDIA B200-SXM-180GB", "e": "GB200"}


@pytest.fixture
def tool(kernels):
    rows = {name: {"value": 1, "gpu": gpu} for name, gpu in CARDS.items()}
    kernels.read(rows | {"f": {"value": 1, "gpu": "pool 7", "facts": {"gpu_model": "H100"}}})
    return kernels.tool


@pytest.mark.parametrize(
    ("gpu", "names"),
    [("h100", "abf"), ("H100 PCIe", "a"), ("nvidia h100 80gb hbm3", "b"), ("B200", "cd"), ("Pool 7", "f")],
)
def test_an_export_has_every_card_that_fits(tool, gpu, names):
    assert list(tool.records("--gpu", gpu)) == [f"made-up/{name}" for name in names]
    assert tool.json("benchmarks", "--gpu", gpu)["rows"][0]["results"] == len(names)
    assert tool.json("find", "--gpu", gpu)["total"] == len(names)
    assert tool.json("show", f"made-up/{names[-1]}", "--gpu", gpu)["state"] == "active"


def test_a_board_takes_an_exact_spelling_first_and_ranks_each_card_alone(tool):
    assert [row["gpu"] for row in tool.json("board", "rms_norm", "--gpu", "b200")["rows"]] == ["B200"]
    rows = tool.json("board", "rms_norm", "--gpu", "H100")["rows"]
    assert {row["key"][-1]: row["rank"] for row in rows} == {"a": 1, "b": 1, "f": 1}
    assert "GB200" in tool("board", "rms_norm", "--gpu", "L4", expect=1).err


def test_spaces_and_quotes_around_a_name_are_ignored(tool):
    assert list(tool.records("--gpu", " pool 7 ", "--benchmark", "“RMS_norm” ")) == ["made-up/f"]
    assert tool.json("find", "--gpu", "'H100 PCIe'", "--dtype", " ")["total"] == 1
    assert tool.json("show", '"made-up/a"')["key"] == "made-up/a"


def test_an_empty_name_does_not_choose_the_only_benchmark(tool):
    assert "name is empty" in tool("board", " ", expect=1).err


def test_a_long_list_of_cards_is_cut_down_to_models(kernels):
    names = [f"NVIDIA {model} {variant}" for model in ("A100", "H100", "H200", "B200") for variant in ("PCIe", "SXM")]
    kernels.read({str(number): {"value": 1, "gpu": name} for number, name in enumerate(names)})
    error = kernels.tool("board", "rms_norm", "--gpu", "H100 NVL", expect=1).err
    assert "choose from A100, B200, H200, NVIDIA H100 PCIe, NVIDIA H100 SXM\n" in error


def test_a_short_unknown_name_gets_no_far_fetched_suggestion(kernels):
    kernels.read({"a": {"value": 1, "benchmark": "vision_patch_merger_spatial_shuffle"}})
    assert "did you mean" not in kernels.tool("board", "rgat", expect=1).err
    assert "did you mean vision" in kernels.tool("board", "patch_mreger", expect=1).err
