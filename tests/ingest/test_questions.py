import csv
import io
import json

import pyarrow.parquet
import pytest

from adapters.demo.loopback import Answer
from tests.support.tool import key


def test_the_board_ranks_by_score_and_all_by_latency(tool, site):
    quickest = site.submit(1, 1, 0.45, latency_ms=0.06)
    site.submit(1, 2, 0.44, latency_ms=0.06)
    site.submit(1, 3, 0.99, evaluation_stack_version="v1.0")
    tool.backfill()
    board = tool.json("board", "made_up_b")
    assert [row["author"]["id"] for row in board["rows"]] == [str(user) for user in range(10, 0, -1)]
    assert (board["benchmark"], board["stack"], len(board["references"])) == ("101_made_up_b1", "v1.1", 2)
    assert [row["rank"] for row in tool.json("board", 1, "--all")["rows"]][:3] == [1, 1, 2]
    shown = tool.json("show", f"submission/{quickest['id']}")
    assert (shown["group_rank"], shown["official_rank"]) == (1, None)


def test_an_older_stack_can_be_asked_for(tool, site):
    old_stack = site.submit(1, 3, 0.99, evaluation_stack_version="v1.0")
    tool.backfill()
    assert [row["key"] for row in tool.json("board", 1, "--stack", "v1.0")["rows"]] == [key(old_stack)]
    assert list(tool.records("--stack", "1.0", "--gpu", "b200")) == [key(old_stack)]


def test_show_reads_well(tool, site):
    row = site.submit(1, 11, 0.603309, latency_ms=0.245198, avg_speedup=1.5572)
    tool.backfill()
    page, record = tool("show", row["id"]).out, tool.records()[key(row)]
    for text in (
        "245.2 µs",
        "SOL 0.6033 · 1.56× baseline · 4/4 cases faster",
        "1 of 11",
        "11 of 11",
        record["comparison_key"],
    ):
        assert text in page
    assert record["digest"] in tool("show", record["digest"][:15], "--cite").out
    assert len(tool("show", row["id"], "--manifest").out.splitlines()) == 6


@pytest.mark.parametrize(
    "arguments, code, words",
    [
        (["board", "made_up"], 2, "102_made_up_c2"),
        (["board", "101"], 1, "no benchmark"),
        (["board", "101_made_pu_b1"], 1, "did you mean 101_made_up_b1"),
        (["board", "1", "--stack", "v9"], 1, "v1.0, v1.1"),
        (["board", "1", "--as-of", "yesterday"], 2, "7d"),
        (["board", "1", "--as-of", "9"], 1, "no run 9"),
        (["show", "sha256:"], 2, "hex"),
        (["show", "9" * 30], 1, "no record"),
        (["standings", "--collection", "L9"], 1, "L1"),
        (["export", "--source", "sol-execbnch"], 2, "did you mean sol-execbench"),
        (["history", "--user", "Made-up Taem 3"], 1, "did you mean Made-up Team 3"),
        (["sync", "--base-url", "127.0.0.1"], 2, "--base-url: must be an http"),
        (["bord"], 2, "did you mean board"),
        (["reject", "--all"], 2, "--reason"),
    ],
)
def test_a_mistake_is_one_line_with_a_remedy(tool, arguments, code, words):
    tool.backfill()
    done = tool(*arguments, expect=code)
    assert words in done.err and done.err.count("\n") == 1 and done.out == ""


def test_standings_count_a_kernel_not_entered_or_not_read_as_zero(tool, site):
    site.submit(1, 11, 0.9)
    site.add_kernel(3, "unread")
    site.add_kernel(4, "elsewhere", "L2")
    tool.backfill("--only", 1, "--only", 2)
    answer = tool.json("standings", "--collection", "l1")
    rows = {row["author"]["id"]: (row["rank"], row["score"], row["entered"], row["wins"]) for row in answer["rows"]}
    assert rows["10"] == (1, pytest.approx(0.4), 2, 1) and rows["11"] == (11, pytest.approx(0.3), 1, 1)
    assert answer["warnings"] == ["1 of 3 partitions have never been read."]


@pytest.fixture
def overtaken(tool, site):
    """User 9 has passed user 10 on kernel 1."""
    tool.backfill()
    site.submit(1, 9, 0.9)
    tool.backfill()


def test_a_boards_history_says_who_led_and_why(tool, overtaken):
    assert [(row["new_author"]["id"], row["cause"]) for row in tool.json("history", 1)["rows"]] == [
        ("10", "first"),
        ("9", "overtaken"),
    ]


def test_a_users_history_says_which_leads_they_took_and_lost(tool, overtaken):
    assert [row["event"] for row in tool.json("history", "--user", 10)["rows"]] == ["took", "took", "lost"]


def test_two_users_are_compared_board_by_board(tool, overtaken):
    assert {row["benchmark_id"]: row["ahead"] for row in tool.json("compare", 9, "Made-up Team 10")["rows"]} == {
        "1": "a",
        "2": "b",
    }


def test_two_records_are_ranked_only_under_one_comparison_key(tool):
    tool.backfill()
    assert tool.json("compare", 1001, 1002)["winner"] == "sol-execbench/1/1002"
    apart = tool.json("compare", 1001, 1011)
    assert (apart["comparable"], apart["winner"]) == (False, None) and "can't be ranked" in tool(
        "compare", 1001, 1011
    ).out


def test_as_of_gives_exactly_what_the_store_said_then(tool, site, tmp_path):
    (tmp_path / "mine.csv").write_text("ms\n0.01\n0.05\n0.2\n0.9\n")
    questions = [
        *(["board", 1], ["board", 1, "--all"], ["board", 2], ["benchmarks"], ["workloads", 1], ["history", 1]),
        *(["standings", "--collection", "L1"], ["history", "--user", 10], ["compare", 1, 10], ["compare", 1001, 1010]),
        *(["show", 1010], ["show", 1001], ["score", 1, "mine.csv"], ["export", "--all"], ["export", "--manifests"]),
    ]

    def answers(*more):
        return [tool(*question, *more, "--format", "json").out for question in questions]

    def change_everything():
        site.submissions[1][-1]["is_disqualified"] = True
        for rows in site.submissions.values():
            rows[0].update(username="Renamed", sol_score=0.2)
        site.kernels[1]["workloads"][0]["sol_ms"] /= 2
        site.submit(1, 11, 0.9, evaluation_stack_version="v1.2")
        site.submissions[2].clear()
        site.add_kernel(3, "new")
        return tool.backfill(expect=4)

    def partial_read():
        site.faults["kernel_id=1"] = Answer(500)
        return tool.backfill(expect=3)

    steps = [tool.backfill, change_everything, lambda: tool.json("approve", "--all"), partial_read]
    steps.append(lambda: tool.json("retract", 1001, "--reason", "a test"))
    then = {step()["run"]: answers() for step in steps}
    tool("note", 1001, "later")
    for run, expected in then.items():
        assert answers("--as-of", run) == expected
    assert "not whole" in tool("board", 1).out and "not whole" not in tool("board", 1, "--as-of", 3).out
    today = tool.json("runs")["runs"][0]["finished_at"]
    assert tool.records("--as-of", today[:10]) == tool.records("--as-of", today) == tool.records()
    assert tool.records("--as-of", "1d") == {}


def test_source_text_stays_text(tool, site):
    name = "=1+1 | <script>*x*</script> [a](b)\x1b[2J\x9b\u202e\nnext"
    site.submit(1, 11, 0.9, username=name)
    tool.backfill()
    for command in (["board", 1], ["diff"], ["show", 1021], ["standings", "--collection", "L1"], ["history", 1]):
        assert not set(tool(*command).out + tool(*command, "--format", "md").out) & set("\x1b\x9b\u202e")
    assert r"=1+1 \| &lt;script&gt;\*x\*&lt;/script&gt; \[a\](b)" in tool("board", 1, "--format", "md").out
    assert "<script>" not in tool("diff", "--format", "html").out
    for command in (["board", 1], ["export"]):
        cells = [cell for row in csv.reader(io.StringIO(tool(*command, "--format", "csv").out)) for cell in row]
        assert any(cell.startswith("'=1+1") for cell in cells) and not any(cell.startswith("=") for cell in cells)
    assert tool.json("board", 1)["rows"][0]["author"]["name"] == name


def test_every_format_of_export_agrees(tool, tmp_path):
    tool.backfill()
    records = tool.records()
    assert list(records) == sorted(records)
    tool("export", "--format", "parquet", "--output", "all.parquet")
    rows = pyarrow.parquet.read_table(tmp_path / "all.parquet").to_pylist()
    assert [(row["key"], row["value"], json.loads(row["manifest"])) for row in rows] == [
        (line["key"], line["value"], line["manifest"]) for line in records.values()
    ]
    assert [row["digest"] for row in csv.DictReader(io.StringIO(tool("export", "--format", "csv").out))] == [
        line["digest"] for line in records.values()
    ]
    manifests = {line["digest"]: line["manifest"] for line in tool.json("export", "--manifests")}
    assert all(manifests[line["digest"]] == line["manifest"]["run"] for line in records.values())


def test_an_export_that_fails_leaves_the_earlier_file(tool, tmp_path):
    tool.backfill()
    tool("export", "--output", "out.jsonl")
    before = (tmp_path / "out.jsonl").read_text()
    tool.sql("UPDATE manifests SET body = 'damaged' WHERE record = 'sol-execbench/2/1020'")
    assert "verify" in tool("export", "--output", "out.jsonl", expect=1).err
    assert (tmp_path / "out.jsonl").read_text() == before and not list(tmp_path.glob(".*part"))


def test_an_export_does_not_replace_the_store(tool):
    tool.backfill()
    assert "store itself" in tool("export", "--output", tool.db, expect=2).err


@pytest.mark.parametrize(
    "command, forms", [("status", "text json csv md latex prometheus"), ("export", "jsonl json csv parquet")]
)
def test_an_output_replaces_its_own_kind_in_any_format_and_nothing_else(tool, tmp_path, command, forms):
    tool.backfill()
    for form in [*forms.split(), "json"]:
        tool(command, "--format", form, "--output", "out")
    others = [tool("board", 1, "--format", "latex").out, tool("verify", "--format", "json").out, '{"key":"mine"}']
    for text in others:
        (tmp_path / "out").write_text(text)
        assert "left untouched" in tool(command, "--output", "out", expect=1).err


@pytest.mark.parametrize("flags, hint", [("--gpu H100", "no record has that GPU"), ("-o all.csv", "add --format csv")])
def test_an_export_points_out_a_likely_slip(tool, flags, hint):
    tool.backfill()
    assert hint in tool("export", *flags.split()).err
