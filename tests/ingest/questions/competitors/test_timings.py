import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.sol_execbench.scores import read_trace
from ingest.errors import UsageError
from ingest.questions.competitors.timings import Subject, latencies_from
from manifests.board import Case
from tests.support.mangling import wrong_bytes, wrong_value

CASES = [Case({"batch_size": batch, "N": 4096, "k": k}, 1, 0.01) for batch, k in ((1, 8), (2, 8), (2, 16))]
EXPECTED = [0.125, 0.5, 1500.25]
ROWS = [
    {"batch_size": 2, "k": 16, "latency_ms": 1500.25},
    {"batch_size": 1, "k": 8, "latency_ms": 0.125},
    {"batch_size": 2, "k": 8, "latency_ms": 0.5},
]
TRACES = [
    {
        "workload": {"uuid": "made-up", "axes": {"batch_size": row["batch_size"], "k": row["k"]}},
        "evaluation": {"status": "PASSED", "performance": {"latency_ms": row["latency_ms"], "reference_latency_ms": 9}},
    }
    for row in ROWS
]
CSV = "batch_size,k,latency_ms\n2,16,1500.25\n1,8,0.125\n2,8,0.5\n"


@pytest.fixture
def read(tmp_path):
    def read(content, cases=CASES, unit=None, column=None):
        file = tmp_path / "timings"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return latencies_from(file, cases, read_trace, unit=unit, column=column).latencies_ms

    return read


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        *(CSV.replace(",", separator) for separator in ("\t", ";", "|", " ", ", ")),
        *(
            CSV.replace("\n", ending).encode(encoding)
            for ending in ("\r\n", "\r")
            for encoding in ("utf-8-sig", "utf-16")
        ),
        CSV.upper(),
        f"sep=,\nMy timings, 2026\n,,\n\n{CSV}\n,,\nTotal,,1500.875\nMade on a laptop\n",
        f"# a comment\n{CSV}",
        "Batch Size;K;Time (µs)\n1;8;125\n2;8;500,0\n2;16;1.500.250,0\n".encode("cp1252"),
        'batchSize,k,N,Latency [ms]\n1,8,"4,096","0,125"\n2,8,4096.0,"0,5"\n2,16,4096,"1500,25"\n',
        "batch_size,k,baseline_ms,mine (s)\n1,8,9,1.25e-4\n2,8,9,5E-4\n2,16,9,1.50025\n",
        "batch_size,k,time\n,,ms\n1,8,0.125\n2,8,0.5\n2,16,1500.25\n",
        "| batch_size | k | ms |\n|---|---|---|\n| 1 | 8 | 0.125 |\n| 2 | 8 | 0.5 |\n| 2 | 16 | 1500.25 |\n",
        "batch_size,latency_ms\n1,0.125\n2,0.5\n2,1500.25\n",
        "case,ms\n3,1500.25\n1,0.125\n2,0.5\n",
        "latency (ms)\n0,125\n0,5\n1500,25\n",
        "125 us\n0.5 ms\n1.50025 s\n",
        'case,ms\n"batch_size=2, k=16",1500.25\n"batch_size=1, k=8",0.125\n"batch_size=2, k=8",0.5\n',
        "Workload,ms\nbatch_size=2, k=16,1500.25\nbatch_size=1, k=8,0.125\nbatch_size=2, k=8,0.5\n",
        "#\tCase\tms\n1\tk=16, batch_size=2\t1500.25\n2\tk=8, batch_size=1\t0.125\n3\tk=8, batch_size=2\t0.5",
        '{"2": 1500.25, "0": 0.125, "1": 0.5}',
        json.dumps(ROWS),
        json.dumps({"unit": "ms", "timings": EXPECTED}),
        json.dumps({"latency_ms": EXPECTED}, indent=2),
        json.dumps({name: [row[name] for row in ROWS] for name in ROWS[0]}),
        json.dumps(
            {
                "results": [
                    {"axes": {"batch_size": row["batch_size"], "k": row["k"]}, "ms": row["latency_ms"]} for row in ROWS
                ]
            }
        ),
        json.dumps(TRACES),
        f"```json\n// a comment\n{json.dumps(TRACES)}\n```\n",
        "\r\n\r\n".join(map(json.dumps, TRACES)),
    ],
)
def test_timings_as_people_save_them(read, content):
    assert read(content) == pytest.approx(EXPECTED)


@pytest.mark.parametrize(
    "content, words",
    [
        (CSV.replace("latency_ms", "latency"), "unit of latency is ambiguous"),
        (json.dumps(EXPECTED), "--unit"),
        ("batch_size,ms\n2,1\n1,1\n2,1\n", "ambiguous, as several cases have it: add k"),
        ("ms\n1\n2\n", "2 timings for 3 cases"),
        ("k,batch_size,min_ms,max_ms\n8,1,1,2\n8,2,1,2\n16,2,1,2\n", "could be min_ms or max_ms"),
        (
            "batch_size;k;us\n1;8;1,250\n2;8;2,500\n2;16;5,000\n",
            "line 2: 1,250 could have a decimal or a thousands comma",
        ),
        (CSV.replace("0.5", "0,5"), "line 4 has more cells"),
        (CSV.replace("0.5", "n/a"), "line 4: latency_ms is 'n/a'"),
        (CSV.replace("0.5", "-1"), "above 0"),
        (CSV.replace("2,8", "3,8"), "line 4: batch_size=3, k=8 is no case"),
        (CSV + "1,8,0.2\n", "once too often"),
        (CSV.replace("2,8,0.5\n", ""), "1 of 3 cases have no timing"),
        ('{"0": 1, "2": 1, "5": 1}', "not numbered from 0 or 1"),
        ("", "no timings"),
        ("batch_size,k,latency_ms\n", "no timings"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(read, content, words):
    with pytest.raises(UsageError, match=words):
        read(content)


def test_flags_settle_what_the_file_does_not(read):
    assert read("[125, 500, 1500250]", unit="us") == pytest.approx(EXPECTED)
    assert read("min_ms,max_ms\n1,4\n2,5\n3,6\n", column="Max (ms)") == [4, 5, 6]
    with pytest.raises(UsageError, match="--unit says s"):
        read(CSV, unit="s")


def test_repeated_cases_take_their_rows_in_order(read):
    cases = [Case({"n": n}) for n in (1, 2, 1)]
    assert read("n,ms\n2,20\n1,10\n1,11\n", cases) == [10, 20, 11]


def test_a_mangled_file_is_read_or_clearly_refused(read):
    texts = [CSV.encode(), json.dumps(ROWS).encode(), "\n".join(map(json.dumps, TRACES)).encode()]
    values = [ROWS, TRACES, {"unit": "ms", "timings": EXPECTED}]

    @settings(max_examples=1500)
    @given(
        st.one_of(
            *map(wrong_bytes, texts),
            *(wrong_value(value).map(json.dumps) for value in values),
            st.text(',;"\n1. ms', max_size=30),
        )
    )
    def check(content):
        try:
            latencies = read(content)
        except UsageError as error:
            assert "timings" in str(error)
        else:
            assert len(latencies) == 3 and all(latency > 0 for latency in latencies)

    check()


def test_score_says_where_timings_would_rank_and_what_to_work_on(tool, tmp_path):
    tool.backfill()
    (tmp_path / "mine.csv").write_text("rows,us\n64,6.4\n256,76.8\n1024,307.2\n4096,2867.2\n")
    answer = tool.json("score", 1, "mine.csv")
    assert answer["score"] == pytest.approx((1 + 0.5 + 0.5 + 0.25) / 4)
    assert (answer["rank"], answer["most_to_gain"]["case"]) == (5, 4)
    assert "estimate" in tool("score", 1, "mine.csv").out


def warnings_of(content, tmp_path, subject=Subject()):  # noqa: B008
    (file := tmp_path / "timings").write_text(content)
    return " ".join(latencies_from(file, CASES, read_trace, unit=None, column=None, subject=subject).warnings)


def test_nested_timings_with_one_name_must_be_chosen_between(read):
    content = json.dumps([{"mine": {"latency_ms": n}, "torch": {"latency_ms": 9}} for n in (1, 2, 3)])
    with pytest.raises(UsageError, match="mine_latency_ms or torch_latency_ms"):
        read(content)
    assert read(content, column="mine_latency_ms") == [1, 2, 3]


def test_a_column_that_was_passed_over_is_named(tmp_path):
    assert "from torch_ms, not mine" in warnings_of("torch_ms,mine\n1.5,0.5\n2.5,0.5\n3.5,0.5", tmp_path)


def test_a_kernel_that_is_named_once_for_a_whole_json_file_is_checked(tmp_path):
    content = json.dumps({"kernel": "made_up_other", "latency_ms": [1, 2, 3]})
    assert "timed on made_up_other" in warnings_of(content, tmp_path, Subject("made_up_own"))


@pytest.mark.parametrize(
    "column, good, bad", [("correct", "True", "False"), ("result", "fine", "FAILED"), ("status", "done", "OOM")]
)
def test_a_failure_can_be_marked_in_several_ways(read, column, good, bad):
    assert read(f"latency_ms,{column}\n1,{good}\n2,{bad}\n3,{good}") == [1, float("inf"), 3]


def test_a_column_headed_by_a_number_sign_numbers_the_cases(read):
    assert read("#,latency_ms\n3,30\n2,20\n1,10") == [10, 20, 30]


@pytest.mark.parametrize(
    "content, why",
    [("case,latency_ms\n1,1\n1,2\n3,3", "a number twice"), ("latency_ns\n11.500\n25.250\n90.125", "thousands point")],
)
def test_what_would_be_misread_is_refused(read, content, why):
    with pytest.raises(UsageError, match=why):
        read(content)


@pytest.mark.parametrize("header, first", [("ms_per_iter,total_s", "ms_per_iter"), ("latency,total_s", "latency")])
def test_two_columns_that_are_named_like_times_must_be_chosen_between(read, header, first):
    content = f"{header}\n1,7\n2,8\n3,9"
    with pytest.raises(UsageError, match=f"could be {first} or total_s: name their column with --column"):
        read(content)
    assert read(content, column=first, unit="ms") == [1, 2, 3]


@pytest.mark.parametrize("header", ["ms_per_iter,tokens_per_s", "ms/iter,it/s", "Time / ms,GB/s"])
def test_a_rate_is_not_a_timing(read, header):
    assert read(f"{header}\n1,7\n2,8\n3,9") == [1, 2, 3]
    with pytest.raises(UsageError, match="--column"):
        read(f"{header.partition(',')[2]}\n7\n8\n9")


@pytest.mark.parametrize("good, bad", [(True, False), ("correct", "incorrect"), ("Passed", "WRONG_ANSWER")])
def test_a_status_means_the_same_in_json_and_csv(read, good, bad):
    rows = [{"ms": number, "status": status} for number, status in enumerate((good, bad, good), 1)]
    table = "ms,status\n" + "".join(f"{row['ms']},{row['status']}\n" for row in rows)
    assert read(json.dumps(rows)) == read(table) == [1, float("inf"), 3]


@pytest.mark.parametrize("status", [0, 1, "Green", "?"])
def test_a_status_that_could_mean_either_is_refused(read, status):
    for content in (json.dumps([{"ms": 1, "status": status}] * 3), "ms,status" + f"\n1,{status}" * 3):
        with pytest.raises(UsageError, match=re.escape(f"status '{status}' could mean either")):
            read(content)


def test_an_unknown_result_is_named(tmp_path):
    assert "whose result is 'fine' were taken to have passed" in warnings_of("ms,result" + "\n1,fine" * 3, tmp_path)


def test_a_unit_field_must_agree_with_the_name_of_the_column(read):
    with pytest.raises(UsageError, match="the name latency_ms says ms, and its unit field says us"):
        read(json.dumps({"unit": "us", "latency_ms": [1, 2, 3]}))


@pytest.mark.parametrize(
    "parts, limit",
    [
        (("", "1\n", 2**22, ""), "500,000 lines"),
        (("", "1\n", 20_001, ""), "20,000 rows"),
        (("", "1," * 100 + "\n", 5_001, ""), "500,000 values"),
        (("[", "[],", 2**21, "1]"), "500,000 values"),
        (("[", "1,", 20_000, "1]"), "20,000 rows"),
        (("", '{"ms": 1}\n', 20_001, ""), "20,000 rows"),
        (("n,ms\n", "1,", 1_000, "1"), "1,000 columns"),
    ],
)
def test_a_file_over_a_limit_is_refused(read, parts, limit):
    start, repeated, times, end = parts
    with pytest.raises(UsageError, match=f"over the limit of {limit}"):
        read(start + repeated * times + end)


def test_a_file_with_as_many_rows_as_are_allowed_is_read(read):
    assert read("2 ms\n" * 20_000, cases=[Case({}, 1, 0.01)] * 20_000) == [2] * 20_000
