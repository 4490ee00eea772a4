"""The history of results that were measured again. All figures are made up."""

import pytest

import ingest
from tests.ingest.questions.boards.test_sweep import read, timed
from tests.support.git import commit
from tests.support.sources import LIGER_MAIN, flashinfer_folder, liger_table, trace, write_folder
from tests.support.tool import ANY, Tool


def test_each_commit_gives_its_change_and_the_others_beside_it(tmp_path):
    repository, tool, revisions = tmp_path / "liger", Tool(tmp_path / "store.db"), []
    for month, (small, large, theirs) in enumerate([(1, 2, 4), (2, 16, 2), (1, 8, 2)], 1):
        rows = [timed("liger", 8, small), timed("liger", 16, large), timed("huggingface", 8, theirs)]
        write_folder(repository, {LIGER_MAIN: liger_table([*rows, timed("liger", 8, 1, gpu_name="NVIDIA B200")])})
        revisions.append(commit(repository, f"2026-0{month}-01T00:00:00Z"))
    tool("import", repository, "--source", "liger-kernel", "--approve")

    def history(*flags):
        rows = tool.json("history", "--source", "liger-kernel", *flags)["rows"]
        return [(r["revision"], r["implementation"], r["results"], r["ratio"], r["others"]) for r in rows]

    assert history() == [
        (revisions[1], "huggingface", 1, pytest.approx(0.5), pytest.approx(4)),
        (revisions[1], "liger", 2, pytest.approx(4), pytest.approx(0.5)),
        (revisions[2], "liger", 2, pytest.approx(0.5), None),
    ]
    assert history("--as-of", "2026-02-15") == history()[:2]
    assert (history("--gpu", "b200"), history("--gpu", "a100")) == ([], history())
    worst = tool("history", "--source", "liger-kernel").out.splitlines()[2].split()
    assert worst[0] == "liger" and {"+300.0%", "slower", "-50.0%", "+700.0%", revisions[1][:10]} <= set(worst)
    with ingest.open_store(tool.db) as store:
        assert store.history("rms_norm")["rows"] == store.history(source="liger-kernel")["rows"]
    for form in ("csv", "md", "latex"):
        assert "huggingface" in tool("history", "rms_norm", "--format", form).out


def test_a_held_change_counts_once_it_is_approved(kernels):
    def rows(value):
        return {str(n): {"value": value, "axes": {"n": n}, "facts": {"implementation": "mine"}} for n in range(30)}

    kernels.read(rows(10))
    kernels.read(rows(20), expect=4)
    assert kernels.tool.json("history", "rms_norm")["rows"] == []
    run = kernels.tool.json("approve", "--all")["run"]
    (row,) = kernels.tool.json("history", "rms_norm")["rows"]
    assert (row["run"], row["revision"], row["results"], row["ratio"]) == (run, None, 30, pytest.approx(2))


def test_a_fall_in_throughput_is_the_worst_and_another_problem_has_no_ratio(kernels):
    def rate(name, value, n=1):
        rising = {"unit": "tokens/s", "metric": "throughput", "higher_wins": True}
        return {"value": value, "axes": {"n": n}, "facts": {"implementation": name}, **rising}

    kernels.read({"a": rate("rose", 10), "b": rate("fell", 10), "c": rate("resized", 10)})
    kernels.read({"a": rate("rose", 20), "b": rate("fell", 5), "c": rate("resized", 1, n=2)}, expect=ANY)
    answer = kernels.tool.json("history", "--source", "made-up")
    assert ([row["implementation"] for row in answer["rows"]], answer["incomparable"]) == (["fell", "rose"], 1)
    first, second = kernels.tool("history", "--source", "made-up").out.splitlines()[2:4]
    assert "-50.0%  slower" in first and "+100.0%  faster" in second


def test_timings_that_a_source_keeps_side_by_side_are_paired(tmp_path):
    files = flashinfer_folder()
    read(tmp_path, "flashinfer-bench", files)
    files["traces/baseline/norm/toy_norm.jsonl"].append(trace("plain", 1, 0.03, timestamp="2026-02-01T10:00:00"))
    tool = read(tmp_path, "flashinfer-bench", files)
    (row,) = tool.json("history", "toy_norm")["rows"]
    assert (row["run"], row["implementation"], row["ratio"]) == (2, "plain", pytest.approx(1.5))
    assert tool.json("history", "toy_norm", "--as-of", 1)["rows"] == []


def test_a_whole_contest_has_no_history(tool):
    tool.backfill()
    assert "name a benchmark" in tool("history", "--source", "sol-execbench", expect=2).err
