"""Who led when, and what was known at a past moment."""

import pytest

from adapters.demo.loopback import Answer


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
