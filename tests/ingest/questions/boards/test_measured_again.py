"""The history of results that were measured again. All figures are made up."""

import pytest

import ingest
from tests.ingest.questions.boards.test_sweep import read, timed
from tests.support.git import commit
from tests.support.liger_repository import Repository, sweep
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


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path, Tool(tmp_path / "store.db"))


def test_a_slower_pass_is_not_hidden_by_a_faster_one(repository):
    repository.commit(timed("liger", 8, 4), timed("liger", 8, 5, kernel_operation_mode="backward"))
    repository.commit(timed("liger", 8, 5), timed("liger", 8, 4, kernel_operation_mode="backward"))
    (row,) = repository.history()["rows"]
    assert row["ratio"] == pytest.approx(1)
    assert row["modes"] == {
        "forward": {"results": 1, "ratio": pytest.approx(1.25)},
        "backward": {"results": 1, "ratio": pytest.approx(0.8)},
    }
    assert "forward latency 1 +25.0% slower" in repository.text()


def test_only_lines_in_which_nothing_moved_are_left_out_of_the_text(repository):
    repository.commit(timed("liger", 8, 2), timed("liger", 16, 2), timed("torch", 8, 1))
    repository.commit(timed("liger", 8, 4), timed("liger", 16, 1), timed("torch", 8, 1.0001))
    assert [row["implementation"] for row in repository.history()["rows"]] == ["liger", "torch"]
    text = repository.text()
    assert "+100.0%" in text and "torch" not in text and "1 result measured again with no change" in text


def test_a_case_that_fails_or_is_gone_is_lost(repository):
    repository.commit(timed("liger", 8, 1), timed("liger", 16, 1), timed("torch", 8, 1))
    repository.commit(timed("liger", 8, 2), timed("liger", 16, "nan"))
    answer = repository.history()
    assert [(row["implementation"], row["results"], row["lost"]) for row in answer["rows"]] == [("liger", 1, 1)]
    lines = [(line["implementation"], line["ratio"], line["lost"]) for line in answer["by_mode"]]
    assert (lines, answer["lost"]) == ([("liger", 2, 1), ("torch", None, 1)], 2)
    assert "1 torch NVIDIA A100-SXM4-80GB forward 2026-02-01" in repository.text()


def test_a_retraction_is_no_loss(kernels):
    kernels.read({"a": {"value": 1}})
    kernels.tool("retract", "made-up/a", "--reason", "a test")
    assert kernels.tool.json("history", "rms_norm")["by_mode"] == []


def test_held_commits_are_summed_up_and_then_named(repository):
    repository.commit(*sweep(10), *sweep(1, range(11, 14)))
    repository.history()
    first = repository.commit(*sweep(5), *sweep(1, range(11, 14)))
    last = repository.commit(*sweep(20), timed("liger", 11, 1))
    answer = repository.history(expect=4)
    assert (answer["rows"], answer["held"]) == ([], 8)
    text = repository.text()
    assert "8 changes are held" in text and "+100.0% slower" in text and "2 cases would be lost" in text
    repository.tool("approve", "--all")
    (row,) = repository.history()["rows"]
    assert (row["first_revision"], row["revision"], row["at"][:10], row["lost"]) == (first, last, "2026-03-01", 2)
    assert f"{first[:10]} to {last[:10]}" in repository.text()


def test_a_held_change_stays_with_its_own_commit(repository):
    repository.commit(*sweep(10), timed("torch", 1, 1))
    repository.history()
    culprit = repository.commit(*sweep(20), timed("torch", 1, 1))
    later = repository.commit(*sweep(20), timed("torch", 1, 3))
    repository.history(expect=4)
    repository.tool("approve", "--all")
    rows = [(row["implementation"], row["first_revision"], row["revision"]) for row in repository.history()["rows"]]
    assert rows == [("liger", None, culprit), ("torch", None, later)]


def megatron(ms, config, **cells):
    case = {"kernel_name": "megatron_cross_entropy", "x_name": "V", "extra_benchmark_config_str": config}
    return sweep(ms, **case, **cells)


@pytest.mark.parametrize(
    "new, ratios, lost",
    [
        (megatron(3, '{"S": 8, "B": 4, "TP": 1}'), [3], 0),
        (megatron(3, '{"B": 4, "S": 8}'), [3], 0),
        (megatron(1, '{"B": 4, "S": 8}'), [], 0),
        (megatron(3, '{"S": 8, "B": 4, "TP": 8}'), [], 6),
        (megatron(3, '{"B": 4, "S": 8}', gpu_name="NVIDIA B200"), [], 6),
        (megatron(3, '{"B": 4, "S": 8}') + megatron(4, '{"S": 8, "B": 4, "TP": 1}'), [], 6),
    ],
)
def test_a_case_that_only_moved_to_a_new_key_is_paired(repository, new, ratios, lost):
    repository.commit(*megatron(1, '{"S": 8, "B": 4}'))
    repository.commit(*new)
    answer = repository.history("--approve")
    assert ([row["ratio"] for row in answer["rows"]], answer["lost"]) == (pytest.approx(ratios), lost)


def test_a_case_that_moves_back_is_compared_with_its_last_timing(repository):
    for ms, config in ((1, '{"S": 8, "B": 4}'), (2, '{"B": 4, "S": 8}'), (8, '{"S": 8, "B": 4}')):
        repository.commit(*megatron(ms, config))
    assert [row["ratio"] for row in repository.history("--approve")["rows"]] == pytest.approx([2, 4])


def test_an_edited_problem_is_no_new_timing_and_its_next_one_has_no_ratio(kernels):
    def counts(value, n, day):
        kernels.read({"a": {"value": value, "axes": {"n": n}, "observed_at": f"2026-01-0{day}"}})
        answer = kernels.tool.json("history", "rms_norm")
        return [row["ratio"] for row in answer["rows"]], answer["incomparable"]

    counts(1, n=1, day=1)
    assert counts(1, n=64, day=2) == ([], 0)
    assert counts(64, n=64, day=3) == ([], 1)
    assert counts(64, n=64, day=4) == ([1], 1)


def test_timings_with_other_settings_have_no_ratio(kernels):
    kernels.install(settings=lambda record: record.details)
    kernels.read({"a": {"value": 1, "details": {"threads": 8}}})
    kernels.read({"a": {"value": 8, "details": {"threads": 1}}})
    answer = kernels.tool.json("history", "rms_norm")
    assert (answer["rows"], answer["incomparable"]) == ([], 1)


def test_each_step_of_a_series_has_its_own_row(kernels):
    kernels.install(series=lambda record: "the same")
    timings = [(1, "H100"), (9, "B200"), (2, "H100"), (1, "H100")]
    days = {day: {"value": v, "gpu": gpu, "observed_at": f"2026-01-0{day}"} for day, (v, gpu) in enumerate(timings, 1)}
    kernels.read(days)
    assert [row["ratio"] for row in kernels.tool.json("history", "rms_norm")["rows"]] == pytest.approx([2, 0.5])


def test_a_solution_that_passed_and_now_fails_is_lost(tmp_path):
    files, failed = flashinfer_folder(), trace("plain", 1, 0.03, timestamp="2026-02-01T10:00:00")
    failed["evaluation"] |= {"status": "RUNTIME_ERROR", "performance": None, "correctness": None}
    files["traces/baseline/norm/toy_norm.jsonl"].append(failed)
    (line,) = read(tmp_path, "flashinfer-bench", files).json("history", "toy_norm")["by_mode"]
    assert (line["implementation"], line["results"], line["lost"]) == ("plain", 0, 1)
