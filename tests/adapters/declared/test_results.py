"""Keys, dates, repeats and boards of made-up declared sources, and the commands that read them."""

import zipfile
from pathlib import Path

import pytest

from adapters.demo.loopback import serving
from tests.support.declared import CONTEST, TIMES, declare, findings, times, values, write
from tests.support.git import commit
from tests.support.sources import Files
from tests.support.tool import applied, clock_at


def test_an_undated_result_keeps_its_digest_and_the_time_when_its_value_was_first_seen():
    tool = declare(**TIMES)
    write(times("sort,a,1 ms", "sort,b,2 ms"))
    with clock_at("2026-01-01"):
        tool("sync")
    write(times("sort,b,3 ms", "sort,a,1000 us"))
    with clock_at("2026-02-01"):
        assert applied(tool.json("sync")) == {"changed": 1}
    seen = {line["author"]["name"]: line["observed_at"][:10] for line in tool.records().values()}
    assert seen == {"a": "2026-01-01", "b": "2026-02-01"}
    tool.other("later.db")("sync")
    tool("rebuild", "--into", "rebuilt.db")
    assert tool.other("later.db").outcome() == tool.outcome()
    assert tool.other("rebuilt.db").records() == tool.records()


def test_what_a_key_comes_from():
    facts = {"mode": "{mode}", "dtype": "{dtype}", "language": "CUDA", "licence": "MIT", "code_url": "{url}"}
    tool = declare(**TIMES, gpu="{gpu}", sizes={"n": "{n}"}, facts=facts)
    first = ["sort", "a", "1 ms", "H100", "8", "forward", "float16", "https://example.org/a"]
    others = ["scan", "b", "1 GB/s", "B200", "16", "backward", "bf16"]
    rows = [first, *([*first[:at], other, *first[at + 1 :]] for at, other in enumerate(others))]
    write("kernel,who,time,gpu,n,mode,dtype,url\n" + "\n".join(map(",".join, rows)))
    assert applied(tool.json("sync")) == {"added": 8}
    lines = tool.records().values()
    assert len({line["comparison_key"] for line in lines}) == 7
    expected = {"gpu_model": "H100", "axes": {"n": 8}, "metric": "latency", "mode": "forward", "dtypes": ["fp16"]}
    expected |= {"implementation": "b", "language": "CUDA", "licence": "MIT", "code_url": "https://example.org/a"}
    assert sum(line["facts"].items() >= expected.items() for line in lines) == 1


@pytest.mark.parametrize(("repeats", "value"), [("best", 1), ("median", 2.5), ("last", 3)])
def test_repeats(repeats, value):
    tool = declare(**TIMES, unit="ns", repeats=repeats)
    write(times("sort,a,2", "sort,a,9", "sort,a,1", "sort,a,3"))
    tool("sync")
    write(times("sort,a,2", "sort,a,9", "sort,a,?", "sort,a,?"))
    assert applied(tool.json("sync", expect=3)) == {}
    assert values(tool) == {("sort", "a"): value}


def test_repeats_that_differ_are_bad_rows_and_equal_ones_are_a_finding():
    tool = declare(**TIMES, unit="ns")
    write(times("sort,a,2", "sort,a,2"))
    assert tool.json("sync")["findings"] == {"duplicate-row": 1}
    write(times("sort,a,3", "sort,a,2"))
    tool("sync", expect=3)
    assert "`repeats`" in findings(tool)[0][1] and values(tool) == {("sort", "a"): 2}


def test_an_accent_typed_in_two_ways_is_one_name():
    tool = declare(**TIMES)
    for name, changes in (("Zo\u00eb", {"added": 1}), ("Zoe\u0308", {})):
        write(times(f"sort,{name},1 ms"))
        assert applied(tool.json("sync")) == changes


def test_files_that_differ_only_in_a_date_are_one_table():
    tool = declare(**TIMES, files=["{gpu}/{day}.csv"], gpu="{gpu}", date="{day}", repeats="last")
    write(times("sort,a,1 ns"), "H100/2026-01-01.csv")
    write(times("sort,a,2 ns"), "H100/2026-01-02.csv")
    write(times("sort,b,3 ns"), "RTX 4090/2026-01-01.csv")
    assert tool.json("sync")["partitions"]["read"] == 2
    assert values(tool) == {("sort", "a"): 2, ("sort", "b"): 3}
    for broken in ("", times("sort,a")):  # the day before's figure must not come back
        write(broken, "H100/2026-01-02.csv")
        assert applied(tool.json("sync", expect=3)) == {}


def test_two_listed_files_that_disagree_on_a_result_make_no_edit():
    tool = declare(**TIMES, files=["one", "two"])
    write(times("sort,a,1 ns"), "one")
    write(times("sort,b,1 ns"), "two")
    tool("sync")
    write(times("sort,a,2 ns", "sort,b,1 ns"), "two")
    for _ in range(2):
        assert applied(tool.json("sync", expect=3)) == {}
        assert "is in the file one too" in findings(tool)[0][1]
    write(times("scan,a,1 ns"), "one")
    assert applied(tool.json("sync")) == {"added": 1, "changed": 1}
    assert values(tool) == {("sort", "a"): 2, ("sort", "b"): 1, ("scan", "a"): 1}


def test_a_changed_declaration_takes_effect():
    write(times("sort,a,1"))
    declare(**TIMES, unit="ms")("sync")
    tool = declare(**TIMES, unit="us")
    assert applied(tool.json("sync")) == {"changed": 1} and values(tool) == {("sort", "a"): 1000}


@pytest.mark.parametrize(
    ("keys", "held"),
    [(TIMES, 0), (CONTEST, 6), (TIMES | {"hold_edits": True}, 6), (CONTEST | {"hold_edits": False}, 0)],
)
def test_only_a_contests_edits_are_held_by_default_and_removals_always_are(keys, held):
    tool = declare(**keys, unit="ms")
    for figure in (1, 2):
        write(times(*(f"sort,{name},{figure}" for name in "abcdef")))
        run = tool.json("sync", expect=4 if held and figure == 2 else 0)
    assert run["held"] == held
    write(times("sort,a,2"))
    assert applied(tool.json("sync", expect=4)) == {}


def leaders(tool):
    return {(each["benchmark"], each["new_author"]["name"], each["cause"]) for each in tool.json("diff")["leaders"]}


def test_each_board_ranks_in_its_own_unit_and_direction():
    tool = declare(**CONTEST)
    rows = ["sort,a,2 ms", "sort,b,3 ms", "gemm,a,80 TFLOPS", "gemm,b,90 TFLOPS"]
    write(times(*rows))
    tool("sync")
    assert leaders(tool) == {("sort", "a", "first"), ("gemm", "b", "first")}
    write(times(*rows, "sort,c,900 us", "gemm,c,95 TFLOPS"))
    tool("sync")
    assert leaders(tool) == {("sort", "c", "overtaken"), ("gemm", "c", "overtaken")}
    for command in (
        ["diff"],
        ["benchmarks"],
        ["user", "c", "--all"],
        ["history", "--user", "c"],
        ["compare", "a", "c"],
    ):
        shown = tool(*command).out
        assert "900.0 µs" in shown and "95.000 TFLOPS" in shown
    assert [row["ahead"] for row in tool.json("compare", "a", "c")["rows"]] == ["b", "b"]
    assert tool.json("progress", "gemm")["rows"][-1]["score"] == 95
    assert "900.0 µs" in tool("board", "sort").out and "igher" in tool("board", "gemm").out
    write(times(*rows, "sort,c,900 us", "gemm,c,95 TFLOPS", "gemm,d,1 ms"))
    tool("sync", expect=3)
    assert "its unit is not that of the rest of its board" in findings(tool)[0][1]


@pytest.mark.parametrize("files", [["{who}.csv"], ["a.csv", "b.csv"]])
def test_entrants_with_a_file_each_share_a_board(files):
    tool = declare(**CONTEST, files=files, better="higher")
    for name, score in (("a", 0), ("b", 0.5)):
        write(times(f"sort,{name},{score}"), f"{name}.csv")
    tool("sync")
    assert [(row["author"]["name"], row["rank"]) for row in tool.json("board", "sort")["rows"]] == [("b", 1), ("a", 2)]


def test_a_git_history_in_which_the_file_was_missing_and_had_other_columns():
    tool, folder = declare(**TIMES), Path("results").absolute()
    commit(folder, "2026-01-01T00:00:00Z")
    for day, text in enumerate(["name,ms\na,9", times("sort,a,1 ms"), times("sort,a,2 ms")], 2):
        write(text)
        revision = commit(folder, f"2026-01-0{day}T00:00:00Z")
    run = tool.json("import", folder)
    assert (applied(run), run["findings"]) == ({"added": 1, "changed": 1}, {"early-commit": 1})
    assert [(row["revision"], row["ratio"]) for row in tool.json("history", "sort")["rows"]] == [(revision, 2)]
    assert [line["observed_at"][:10] for line in tool.records().values()] == ["2026-01-04"]
    assert applied(tool.json("sync")) == {}


def committed(*texts):
    for day, text in enumerate(texts, 1):
        write(text)
        commit(Path("results").absolute(), f"2026-01-0{day}T00:00:00Z")


def test_commits_before_the_table_raise_no_alarm_in_a_late_import_or_a_replay():
    tool = declare(**TIMES)
    committed("", times("sort,a,1 ms", "sort,b,1 ms"), times("sort,a,2 ms"))
    tool("sync")
    assert tool.json("import", "results")["findings"] == {"early-commit": 1}
    assert applied(tool.json("replay", "--all", "--source", "mine")) == {}


@pytest.mark.parametrize("later", [[], [times("sort,a,1 ms"), "name,ms\na,8", times("sort,a,2 ms")]])
def test_an_import_is_partial_if_the_table_never_comes_or_has_a_gap(later):
    tool = declare(**TIMES)
    committed("name,ms\na,9", *later)
    assert tool.json("import", "results", expect=3)["findings"] == {"early-commit": 1, "fetch-failed": 1}


@pytest.mark.parametrize("keys", [TIMES, CONTEST])
def test_a_store_needs_no_settings_and_publishes_no_address(keys):
    with serving(Files({"secret-path/table": times("sort,a,1 ms", "sort,b,2 ms").encode()})) as url:
        tool = declare(**keys, base_url=f"{url}/secret-path", rate=0, credit="Made-up Lab", **{"from": None})
        tool("sync")
        Path("ingest.toml").unlink()
        assert "from` or `base_url" in tool("sync", expect=2).err
        tool("sync", "--base-url", f"{url}/secret-path/wrong", "--retries", 0, expect=1)
    assert applied(tool.replay()) == applied(tool.replay("--all")) == {}
    assert "Made-up Lab" in tool("board", "sort").out
    for command in (["verify"], ["rebuild", "--into", "new.db"], ["bundle", "b.zip"], ["verify", "b.zip"]):
        tool(*command)
    tool.other("copy.db")("import", tool.db)
    assert tool.other("copy.db").outcome() == tool.outcome()
    tool("report", "site")
    with zipfile.ZipFile("b.zip") as bundle:
        published = [*map(bundle.read, bundle.namelist())]
    published += [path.read_bytes() for path in Path("site").rglob("*") if path.is_file()]
    assert [text for text in published if b"secret-path" in text or url.encode() in text] == []


@pytest.mark.parametrize("others", [[], ["gemm,a,1x", "gemm,b,2x"]])
def test_a_pair_with_no_ratio_is_counted(others):
    tool = declare(**TIMES)
    write(times("sort,a,0x", "sort,b,2x", *others))
    tool("sync")
    text = tool("compare", "a", "b").out
    assert "No ratio can be given for 1 shared case" in text and "no results" not in text


def test_a_contest_has_no_standings_and_says_where_its_leaders_are():
    tool = declare(**CONTEST)
    write(times("sort,a,1 ms"))
    tool("sync")
    message = tool("standings", "--collection", "mine", expect=1).err
    assert f"have no collections. `ingest --db {tool.db} benchmarks` lists them" in message


@pytest.mark.parametrize("date", [None, "2026-01-01"])
def test_matching_a_leader_does_not_take_the_lead(date):
    tool = declare(**CONTEST, date=date)
    write(times("sort,c,1 ms", "sort,b,2 ms"))
    tool("sync")
    for more in ([], ["sort,d,3 ms"]):
        write(times("sort,a,1 ms", "sort,b,1 ms", "sort,c,1 ms", *more))
        tool("sync")
        assert leaders(tool) == set()
        assert [row["author"]["name"] for row in tool.json("board", "sort")["rows"]][:3] == ["c", "a", "b"]


def test_a_tie_goes_to_the_earlier_date():
    tool = declare(**CONTEST, date="{day}")
    write("kernel,who,time,day\nsort,a,1 ms,2026-01-02\nsort,b,1 ms,2026-01-01\n")
    tool("sync")
    assert leaders(tool) == {("sort", "b", "first")}


@pytest.mark.parametrize(
    ("gpu", "model", "number"),
    [("8x H100 SXM", "H100", 8), ("4×NVIDIA A100", "A100", 4), ("2x4090", "RTX 4090", 2), ("N/A", None, None)],
)
def test_a_gpu_with_a_count_and_cells_that_state_nothing(gpu, model, number):
    tool = declare(**TIMES, gpu="{gpu}", facts={"dtype": "{dtype}"})
    write(f"kernel,who,time,gpu,dtype\nsort,a,1 ms,{gpu},-\n")
    tool("sync")
    (facts,) = (line["facts"] for line in tool.records().values())
    assert (facts["gpu_model"], facts["gpu_count"], facts["dtypes"]) == (model, number, None)


def test_a_rate_that_falls_to_zero_is_lost():
    tool = declare(**TIMES, unit="TFLOPS")
    for value in (100, 0):
        write(times(f"sort,a,{value}", f"gemm,a,{value + 1}"))
        tool("sync")
    answer = tool.json("history", "sort")
    assert answer["incomparable"] == 0 and "Lost: cases that had a value" in tool("history", "sort").out


def test_a_bad_row_on_a_front_page_is_placed_there():
    with serving(Files({"": times("sort,a,fast").encode()})) as url:
        tool = declare(**TIMES, **{"from": None}, base_url=url, files=[""], rate=0)
        assert "(/, line 2)" in tool("sync", expect=3).out
