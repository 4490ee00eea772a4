"""A diff and an alert say all that happened, and only that, on made-up data."""

import json

import pytest

from adapters.demo.loopback import Answer, serving
from tests.support.sources import flashinfer_folder, liger_files, trace, write_folder
from tests.support.tool import applied, key

DOUBT = "doubtful: faster than the hardware bound"


@pytest.fixture
def alerts(tool, tmp_path):
    """The text of each alert since a first backfill, with users 9 and 71 watched."""
    texts = []

    def hook(request):
        texts.append(json.loads(request.rfile.read(int(request.headers["Content-Length"])))["text"])
        return Answer(204)

    def start():
        tool.backfill()
        (tmp_path / "ingest.toml").write_text(f'[notify]\nwebhook = "{url}"\nwatch = ["9", "71"]\n')
        return texts

    with serving(hook) as url:
        yield start


def ban(row):
    row.update(is_disqualified=True, disqualification_reason="cached outputs")


def lines_naming(name, text):
    return [line for line in text.splitlines() if name in line]


def test_a_doubt_is_found_once_and_is_in_every_line_that_names_its_result(tool, site, alerts):
    texts = alerts()
    cheat = site.submit(1, 66, 0.99, latency_ms=1e-6, username="Too Fast")
    summary = tool.backfill()
    assert (summary["outcome"], summary["findings"]) == ("ok", {"doubtful-result": 1})
    assert [each["key"] for each in tool.json("diff")["doubtful"]] == [key(cheat)]
    for text, lines in ((tool("diff").out, 4), (texts[0], 3)):
        assert [DOUBT in line for line in lines_naming("Too Fast", text)] == [True] * lines
    cheat["sol_score"] = 0.98
    summary = tool.backfill()
    assert (applied(summary), summary["findings"]) == ({"changed": 1}, {})
    assert [DOUBT in line for line in lines_naming("Too Fast", tool("diff").out)] == [True]


def test_a_retracted_users_new_result_is_announced_though_it_leads_nothing(tool, site, alerts):
    texts = alerts()
    tool("retract", "--user", 1, "--reason", "made up")
    site.submit(1, 1, 0.4)
    assert tool.backfill()["findings"] == {"doubtful-result": 1}
    assert "doubtful: by a user whose earlier results were retracted" in lines_naming("Team 1 ", texts[-1])[0]


def test_a_failed_run_is_called_one_and_casts_a_doubt_on_the_one_before(tool, tmp_path):
    files, read = flashinfer_folder(), ("backfill", "--source", "flashinfer-bench", "--from", tmp_path / "traces")
    write_folder(tmp_path / "traces", files)
    tool(*read)
    failure = trace("clever", 1, 0, timestamp="2026-02-01T10:00:00", status="RUNTIME_ERROR", performance=None)
    files["traces/made-up-model/norm/toy_norm.jsonl"].append(failure)
    write_folder(tmp_path / "traces", files)
    summary = tool.json(*read)
    assert (applied(summary), summary["findings"]) == ({"added": 1}, {"doubtful-result": 1})
    doubted, added = lines_naming("clever", tool("diff").out)
    assert doubted.endswith("10.00 µs · doubtful: has since failed on this workload")
    assert added.endswith(": the run failed")
    assert "7 results, in toy_norm · 1 of them failed or gave no measurement" in tool("diff", "0..2").out


def test_a_range_lists_what_its_net_change_covers(tool, site):
    cheat, gone = site.submit(1, 66, 0.9), site.best(2)[3]
    tool.backfill()
    ban(cheat)
    gone["submission_mode"] = "private"
    tool.backfill()
    gone["submission_mode"] = "release"
    tool.backfill()

    def between(*span):
        return sorted((each["kind"], each["key"], each["run"]) for each in tool.json("diff", *span)["between"])

    removal = ("removed", key(gone), 2)
    assert between("--since", "7d") == [("disqualified", key(cheat), 2), ("leader", "sol-execbench/1/1010", 2), removal]
    assert (between("1..3"), between(2)) == ([removal], [])
    text = tool("diff", "--since", "7d").out
    assert "Run 2: Disqualified: Made-up Team 66" in text and "1 of them no longer active" in text


def test_tied_users_who_swap_places_are_no_news(tool, site, alerts):
    for user in (71, 72):
        site.submit(1, user, 0.9)
    texts = alerts()
    site.submissions[1].reverse()
    assert applied(tool.backfill()) == {}
    assert tool.json("board", 1)["rows"][0]["author"]["id"] == "72"
    assert (texts, tool.json("user", 71, "--since", 1)["moves"], len(tool.json("history", 1)["rows"])) == ([], [], 1)


def test_a_tied_rival_is_not_among_those_who_passed_a_user(tool, site):
    for user in (71, 72):
        site.submit(1, user, 0.9)
    tool.backfill()
    site.submissions[1].reverse()
    site.submit(1, 73, 0.95)
    tool.backfill()
    (move,) = tool.json("user", 71, "--since", 1)["moves"]
    assert [author["id"] for author in move["by"]] == ["73"]


def test_a_new_stack_is_announced_once(tool, site, alerts):
    texts = alerts()
    for kernel in (1, 2):
        site.submit(kernel, 77, 0.31, evaluation_stack_version="v1.2")
    assert tool.backfill()["findings"] == {"new-stack": 1}
    assert "New stack: v1.2 has its first board" in texts[0] and "--stack v1.1" in texts[0]
    site.submit(1, 78, 0.3, evaluation_stack_version="v1.2")
    assert tool.backfill()["findings"] == {}


def test_the_source_and_the_operator_each_keep_their_reason(tool, site):
    leader = site.best(1)[0]
    tool.backfill()
    tool("retract", key(leader), "--reason", "my own words")
    ban(leader)
    tool.backfill()
    reasons = [("retracted", "my own words"), ("disqualified", "cached outputs")]
    assert [(each["kind"], each["reason"]) for run in (2, 3) for each in tool.json("diff", run)["changes"]] == reasons
    assert tool.query("SELECT kind, reason FROM changes WHERE kind != 'added' ORDER BY id") == reasons
    assert [(each["kind"], each["reason"]) for each in tool.json("show", key(leader))["versions"][1:]] == reasons
    net = tool.json("diff", "1..3")
    assert [(each["kind"], each["reason"]) for each in (*net["changes"], *net["between"])] == reasons


def test_a_source_that_contradicts_a_run_or_a_hold_is_refused(tool, site, tmp_path):
    tool.backfill()
    site.submissions[1].clear()
    tool.backfill(expect=4)
    tool("backfill", "--source", "liger-kernel", "--from", write_folder(tmp_path / "liger", liger_files()))
    for command in ("diff", "findings", "review"):
        assert "1 is of sol-execbench, not liger-kernel" in tool(command, 1, "--source", "liger-kernel", expect=2).err
        assert tool(command, 1, "--source", "sol-execbench").out == tool(command, 1).out


def test_a_holds_reason_counts_all_that_it_would_do(tool, site):
    rows = list(site.submissions[1])
    ban(rows[0])
    ban(rows[1])
    tool.backfill()
    rows[0].update(is_disqualified=False, disqualification_reason=None)
    for row in rows[1:7]:
        row["submission_mode"] = "private"
    tool.backfill(expect=4)
    (hold,) = tool.json("review")["holds"]
    assert hold["reason"] == (
        "it would remove 6 results, which affects 5 of the 8 active ones that the source showed before; "
        "it would also restore 1 result that the source had disqualified"
    )
    assert "it had been disqualified: cached outputs" in tool("review", 1).out


def test_a_hold_for_the_runs_total_gives_its_own_count(tool, site, tmp_path):
    (tmp_path / "ingest.toml").write_text("[gate]\nrun_count = 2\n")
    tool.backfill()
    for row in (*site.submissions[1][:1], *site.submissions[2][:2]):
        row["submission_mode"] = "private"
    tool.backfill(expect=4)
    assert sorted(hold["reason"] for hold in tool.json("review")["holds"]) == [
        f"it would remove {own}, and this run and the open holds would remove 3 of the source's 20 results in all"
        for own in ("1 result", "2 results")
    ]
