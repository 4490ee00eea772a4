import pytest

from adapters.demo.loopback import Answer, serving
from tests.support.sources import SERVED, Files
from tests.support.tool import key, small_site


def causes(diff):
    return [lead["cause"] for lead in diff["leaders"]]


def test_consequences_come_first_with_their_reasons(tool, site):
    tool.backfill()
    site.submissions[1][-1].update(is_disqualified=True, disqualification_reason="cached outputs")
    site.submissions[2][0]["sol_score"] = 0.505
    site.submit(2, 11, 0.4)
    tool.backfill()
    text = tool("diff").out
    edit = "SOL score 0.5100 → 0.5050 (−0.98%, worse)"
    order = ["New leader on 101_made_up_b1", "was disqualified: cached outputs", edit, "Added"]
    assert sorted(order, key=text.index) == order


@pytest.mark.parametrize(
    "row, edit, cause",
    [
        (-1, {"sol_score": 0.2}, "rescored"),
        (0, {"sol_score": 0.9}, "rescored"),
        (-1, {"submission_mode": "private"}, "removed"),
    ],
)
def test_causes(tool, site, row, edit, cause):
    tool.backfill()
    assert causes(tool.json("diff")) == ["first", "first"]
    site.submissions[1][row].update(edit)
    tool.backfill()
    assert causes(tool.json("diff")) == [cause]


def test_a_range_gives_the_net_change(tool, site):
    tool.backfill()
    leader, other = site.submissions[1][-1], site.submissions[1][0]
    leader["submission_mode"], other["sol_score"] = "private", 0.2
    newcomer = site.submit(2, 11, 0.8)
    tool.backfill()
    leader["submission_mode"], other["sol_score"], newcomer["sol_score"] = "release", 0.3, 0.9
    tool.backfill()
    net = tool.json("diff", "1..3")
    assert {c["key"]: (c["kind"], c["fields"]) for c in net["changes"]} == {
        key(other): ("changed", {"sol_score": [0.51, 0.3]}),
        key(newcomer): ("added", {}),
    }
    assert net["changes"][1]["new_digest"] == tool.records()[key(newcomer)]["digest"]
    assert causes(net) == ["overtaken"] and net["changes"] == tool.json("diff", "--since", 1)["changes"]
    assert causes(tool.json("diff", 3)) == ["restored"]
    assert len(tool.json("diff", "--since", "1h")["changes"]) == 21
    assert "backwards" in tool("diff", "3..1", expect=2).err


def test_going_back_is_a_third_change_over_two_manifests(tool, site):
    row = site.submissions[1][0]
    for score in (0.51, 0.505, 0.51):
        row["sol_score"] = score
        tool.backfill()
    first, second, third = tool.json("show", row["id"])["versions"]
    assert first["digest"] == third["digest"] != second["digest"] and first["reply"]["hash"] != second["reply"]["hash"]
    assert "--as-of 2" in tool("show", second["digest"][:20]).out
    assert '"sol_score": 0.505' in tool("show", row["id"], "--raw", "--as-of", 2).out


def test_a_large_first_backfill_fits_on_a_screen(tool, site):
    vars(site).update(vars(small_site(kernels=40)))
    for rows in site.submissions.values():
        rows[0]["new_field"] = 1
    tool.backfill()
    text = tool("diff").out
    assert len(text.splitlines()) <= 12 and "400 results" in text and "40 times" in text
    assert len(tool("diff", "--all").out.splitlines()) > 440


def test_a_dry_run_shows_the_real_diff_and_writes_nothing(tool, site, tmp_path):
    assert "20 results" in tool("backfill", *tool.where, "--dry-run").out and list(tmp_path.iterdir()) == []
    tool.backfill()
    site.submit(1, 11, 0.9)
    site.submissions[2].clear()
    before = tool.db.read_bytes()
    dry = tool.backfill("--dry-run", expect=4)
    assert tool.db.read_bytes() == before and dry["run"] is None
    tool.backfill(expect=4)
    assert dry["diff"]["changes"] == tool.json("diff")["changes"] and dry["held"] == 10


def test_a_rescored_leader_is_shown_with_its_new_score(tool, site):
    tool.backfill()
    site.submissions[1][-1]["sol_score"] = 0.2
    assert "ahead of Made-up Team 10 (0.6000 → 0.2000) after a rescoring" in tool("backfill", *tool.where).out


def test_a_disqualification_is_not_the_cause_if_the_new_leader_beat_the_old_anyway(tool, site):
    tool.backfill()
    site.submissions[1][-1]["is_disqualified"] = True
    site.submit(1, 11, 0.9)
    assert "overtaking Made-up Team 10 (0.6000), which was also disqualified" in tool("backfill", *tool.where).out
    assert causes(tool.json("diff")) == ["overtaken"]


def test_a_leader_after_a_wipe_is_not_the_first(tool, site):
    tool.backfill()
    site.submissions[1].clear()
    tool.backfill(expect=4)
    tool("approve", "--all")
    site.submit(1, 11, 0.4)
    assert "the first" not in tool("backfill", *tool.where).out
    assert causes(tool.json("diff")) == causes(tool.json("diff", "3..4")) == ["added"]


def test_the_default_is_every_run_of_the_last_command(tool, site, tmp_path):
    files = Files(SERVED["gpumode"]())
    with serving(files) as url:
        tables = (
            f'[sources.{name}]\nbase_url = "{at}"\nrate = 0\nretries = 0\n'
            for name, at in (("sol-execbench", tool.url), ("gpumode", url))
        )
        (tmp_path / "ingest.toml").write_text("".join(tables))
        tool("sync")
        row = site.submit(1, 77, 0.9)
        site.submit(2, 77, 0.1)
        site.faults["kernels/2"] = Answer(500)
        tool("sync", expect=3)
    diff = tool.json("diff")
    assert [change["key"] for change in diff["changes"]] == [key(row)] and causes(diff) == ["overtaken"]
    assert [(run["run"], run["outcome"]) for run in diff["runs"]] == [(3, "partial"), (4, "ok")]
    assert "Run 3, sol-execbench sync, partial: 1 added" in tool("diff").out
    assert [finding["code"] for finding in tool.json("findings")["findings"]] == ["fetch-failed"]
    assert tool.json("diff", "--source", "gpumode")["title"] == "Run 4"
    tool("retract", row["id"], "--reason", "made-up")
    assert tool.json("diff")["title"] == "Run 5"


def test_a_leading_result_that_passes_to_another_user_is_a_change_of_leader(tool, site):
    tool.backfill()
    site.submissions[1][-1].update(user_id=52, username="Made-up Team 52", sol_score=0.9)
    tool.backfill()
    tool.backfill()

    def owners(lead):
        return lead["old_author"] and lead["old_author"]["id"], lead["new_author"]["id"], lead["cause"]

    for span in ("2", "1..3"):
        assert list(map(owners, tool.json("diff", span)["leaders"])) == [("10", "52", "changed")]
    first, second = tool.json("history", 1)["rows"]
    assert (owners(first), first["new_score"], first["new_score_now"]) == ((None, "10", "first"), 0.6, None)
    assert (owners(second), second["new_score_now"]) == (("10", "52", "changed"), 0.9)
    assert [row["event"] for row in tool.json("history", "--user", 10)["rows"]] == ["took", "took", "lost"]
    assert [row["event"] for row in tool.json("history", "--user", 52)["rows"]] == ["took"]
    assert tool.query("SELECT author_id FROM leaders WHERE benchmark_id = '1' ORDER BY id") == [("10",), ("52",)]
    assert "passed to another user" in tool("user", 10, "--since", 1).out


@pytest.mark.parametrize("first_event", ["overtaken", "rescored"])
def test_a_board_that_is_left_empty_says_that_its_leader_left(tool, site, first_event):
    del site.submissions[1][1:]
    tool.backfill()
    if first_event == "overtaken":
        site.submit(1, 11, 0.9)
    else:
        site.submissions[1][0]["sol_score"] = 0.6
    tool.backfill()
    site.submissions[1].clear()
    site.faults["kernel_id=1"] = Answer(401)  # a partial read can't prove the results gone
    tool.backfill(expect=3)
    assert [(lead["new"], lead["cause"]) for lead in tool.json("diff", "1..3")["leaders"]] == [(None, "left-board")]
    assert "has left the board" in tool("diff", "1..3").out
