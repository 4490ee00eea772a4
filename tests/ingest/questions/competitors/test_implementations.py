"""Comparing two implementations. All figures are made up."""

import pytest

import ingest


def timing(name, n, value, gpu="H100", **more):
    return {"value": value, "gpu": gpu, "axes": {"n": n}, "facts": {"implementation": name}, **more}


@pytest.fixture
def made_up(kernels):
    rising = {"unit": "tokens/s", "metric": "throughput", "higher_wins": True}
    rows = [
        *(timing("mine", 1, 10), timing("mine", 1, 99), timing("theirs", 1, 20)),
        *(timing("mine", 2, 10), timing("theirs", 2, 80), timing("mine", 3, 1), timing("apart", 4, 1)),
        *(timing("mine", 1, 10, "B200", **rising), timing("theirs", 1, 20, "B200", **rising)),
    ]
    kernels.read(dict(enumerate(rows)))
    return kernels.tool


def ratios(tool, *arguments):
    return [(row["gpu"], row["pairs"], round(row["ratio"], 9)) for row in tool.json("compare", *arguments)["rows"]]


def test_best_results_are_paired_by_comparison_key(made_up):
    assert ratios(made_up, "mine", "theirs") == [("B200", 1, 0.5), ("H100", 2, 4)]
    assert ratios(made_up, "THEIRS", "min", "--gpu", "h100") == [("H100", 2, 0.25)]
    with ingest.open_store(made_up.db) as store:
        assert store.compare("mine", "theirs", kind="implementations") == made_up.json("compare", "mine", "theirs")
    for form in ("text", "md", "latex"):
        assert "4.00" in made_up("compare", "mine", "theirs", "--format", form).out


def test_cases_that_only_one_side_has_are_counted(kernels):
    both = [timing("mine", 1, 10), timing("theirs", 1, 20)]
    alone = [timing("mine", 2, 1), timing("theirs", 3, 1), timing("theirs", 4, 1), timing("theirs", 1, 1, "B200")]
    kernels.read(dict(enumerate([*both, *alone, timing("apart", 5, 1)])))
    answer = kernels.tool.json("compare", "mine", "theirs")
    assert [(row["gpu"], row["pairs"], row["unpaired"]) for row in answer["rows"]] == [("H100", 1, 3)]
    assert (answer["unpaired"], answer["only_a"], answer["only_b"]) == (4, 1, 3)
    text = " ".join(kernels.tool("compare", "mine", "theirs", "--gpu", "h100").out.split())
    assert "1 case that only mine has, and 2 cases that only theirs has" in text


def test_a_retracted_result_gives_way_from_then_on(made_up):
    made_up("retract", "made-up/0", "--reason", "a test")
    assert ratios(made_up, "mine", "theirs")[1][2] == pytest.approx((20 / 99 * 8) ** 0.5)
    assert ratios(made_up, "mine", "theirs", "--as-of", 1)[1][2] == 4


def test_what_cannot_be_compared_says_why(made_up):
    assert "mine was measured beside theirs" in made_up("compare", "mine", "apart").out
    assert "did you mean theirs" in made_up("compare", "mine", "thiers", expect=1).err
    assert "name two" in made_up("compare", "mine", "Mine", expect=2).err


def test_many_implementations_are_not_listed_in_an_error(kernels):
    kernels.read({n: timing(f"kernel{n}", 1, 10) for n in range(21)})
    assert "board BENCHMARK" in kernels.tool("compare", "kernel0", "zzz", "--implementations", expect=1).err
