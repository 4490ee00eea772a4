import pytest

from adapters.demo.loopback import Answer, serving
from tests.support.sources import Files, gpumode_board
from tests.support.tool import Tool, applied

ANN, BO = (1, "Made-up A", 0.001), (2, "Made-up B", 0.002)


@pytest.fixture
def tool(tmp_path):
    site = Files({})
    with serving(site) as url:
        tool = Tool(tmp_path / "store.db", url, "gpumode")

        def day(*board, expect=0, faults=(), **named):
            site.files = gpumode_board(*board, **named) | dict.fromkeys(faults, Answer(500))
            return tool.sync(expect=expect)

        tool.day, tool.site = day, site
        yield tool


def test_a_ranking_and_a_trend_give_one_manifest(tool):
    tool.day([], [(*ANN, "100000000000000000001")])
    assert applied(tool.day([ANN], [(*ANN, "100000000000000000001")])) == {}
    (record,) = tool.records().values()
    assert (record["key"], record["author"]["id"]) == ("gpumode/vectoradd_v2/H100/1", "100000000000000000001")
    suite = tool.json("show", 1, "--manifest")["workload"]["manifest"]["spec"]
    assert suite["cases"] == [{"externalId": "1 false", "axes": {"size": 64, "seed": 2}}]


def test_an_unknown_board_has_no_statistic_until_the_config_gives_one(tool, tmp_path):
    assert tool.day([ANN], name="new_board")["findings"] == {"statistic-unknown": 1}
    (tmp_path / "ingest.toml").write_text('[sources.gpumode.ranking_by]\nnew_board = "geom"\n')
    tool.day([ANN], name="new_board")
    assert tool.json("show", 1)["manifest"]["run"]["spec"]["measurements"][0]["statistic"] == "geomean"


@pytest.mark.parametrize(
    "then, removed",
    [
        ([ANN], 1),
        ([ANN, (3, "Made-up B", 0.003)], 1),
        ([ANN, (3, "Made-up B", 0.002)], 0),
        ([ANN, (3, "Made-up B", 0.0005)], 0),
        ([ANN, (3, "Could be B renamed", 0.0005)], 0),
        ([ANN, (3, "A newcomer", 0.0005), (4, "Made-up B", 0.003)], 1),
        ([(1, "A renamed", 0.001)], 1),
        ([(3, "Made-up A", 0.0005)], 1),
    ],
)
def test_a_result_is_removed_only_if_its_author_has_nothing_as_good(tool, then, removed):
    tool.day([ANN, BO])
    assert tool.day(then)["changes"]["removed"] == removed
    assert applied(tool.replay()) == {}


def test_a_rename_is_followed_to_the_authors_older_results(tool):
    tool.day([BO])
    tool.day([(3, "Made-up B", 0.001)])
    summary = tool.day([(3, "B renamed", 0.001)])
    assert applied(summary) == {} and summary["findings"] == {"author-renamed": 1}
    assert {record["author"]["name"] for record in tool.records().values()} == {"B renamed"}
    assert applied(tool.day([])) == {"removed": 2}


def test_the_unnamed_are_not_removed_for_leaving_the_ranking(tool):
    trend = [(5, None, 0.005, "55")]
    tool.day([(1, None, 0.001)], trend)
    assert tool.json("show", 5)["author"] == {"id": "55", "name": None}
    assert applied(tool.day([], trend)) == {}


def test_a_trend_does_not_restore_what_left_the_ranking(tool):
    trend = [(*ANN, "11")]
    tool.day([ANN, BO], trend)
    assert applied(tool.day([BO], trend, faults=["leaderboard/1/fastest_trend"], expect=3)) == {}
    assert applied(tool.day([BO], trend)) == {"removed": 1}
    assert applied(tool.replay()) == {}
    assert applied(tool.day([ANN, BO], trend)) == {"restored": 1}


def test_lower_wins_and_a_wipe_is_held(tool):
    field = [(n, f"Made-up {n}", n / 1000) for n in range(2, 8)]
    tool.day(field)
    tool.day([*field, ANN])
    assert [(lead["new"][-1], lead["cause"]) for lead in tool.json("diff")["leaders"]] == [("1", "overtaken")]
    assert tool.day([], expect=4)["held"] == 7
    assert "gpumode has no collections" in tool("standings", "--collection", "L1", "--source", "gpumode", expect=2).err


def test_a_board_that_comes_back_brings_its_trend_with_it(tool):
    tool.day([ANN], [(*BO, "22")])
    tool.site.files["leaderboard-summaries"]["data"]["leaderboards"].clear()
    tool.sync(expect=4)
    tool("approve", "--all")
    assert applied(tool.day([ANN], [(*BO, "22")])) == {"restored": 2}


def test_an_author_who_loses_their_name_loses_no_result(tool):
    tool.day([BO])
    tool.day([(3, "Made-up B", 0.001)])
    assert applied(tool.day([(3, None, 0.001)])) == {}


def test_a_renamed_board_keeps_its_keys_and_digests(tool):
    tool.day([ANN, BO])
    summary = tool.day([ANN, BO], name="another_name")
    assert applied(summary) == summary["findings"] == {}


CHEAT, EARLIER_CHEAT = (11, "Made-up C", 0.0001), (10, "Made-up C", 0.0005)


def in_trend(*rows):
    return [(*row, row[1][-1]) for row in rows]


def test_a_hidden_cheats_earlier_record_is_removed_too_and_can_come_back(tool):
    tool.day([ANN, CHEAT], in_trend(ANN, EARLIER_CHEAT, CHEAT))
    assert applied(tool.day([ANN], in_trend(ANN))) == {"removed": 2}
    assert applied(tool.day([ANN, CHEAT], in_trend(ANN, EARLIER_CHEAT, CHEAT))) == {"restored": 2}


def test_a_record_that_an_earlier_entry_pushes_out_of_the_trend_stays(tool):
    tool.day([CHEAT], in_trend(EARLIER_CHEAT, CHEAT))
    assert applied(tool.day([CHEAT], in_trend((9, "Made-up C", 0.0004), CHEAT))) == {"added": 1}


def test_a_trend_that_is_empty_beside_a_ranking_removes_nothing(tool):
    tool.day([CHEAT], in_trend(EARLIER_CHEAT, CHEAT))
    assert applied(tool.day([CHEAT], [])) == {}


def test_a_score_of_zero_is_no_result_and_the_board_goes_on(tool):
    tool.day([ANN, BO])
    summary = tool.day([(3, "Made-up D", 0.0), ANN])
    assert (applied(summary), summary["findings"]) == ({"removed": 1}, {"impossible-score": 1})
    assert [(row["rank"], row["active_rank"]) for row in tool.json("board", 1)["rows"]] == [(2, 1)]


def test_a_result_that_its_own_users_zero_has_replaced_stays(tool):
    tool.day([ANN, BO])
    assert applied(tool.day([(3, "Made-up B", 0.0), ANN])) == {}


@pytest.mark.parametrize("score", [0.001, 0.003, 0.0])
def test_a_submission_that_is_listed_twice_keeps_its_best_time_and_the_read_is_whole(tool, score):
    tool.day([ANN, BO])
    summary = tool.day([ANN, (*ANN[:2], score)])
    assert (applied(summary), summary["findings"]) == ({"removed": 1}, {"duplicate-row": 1})
    assert [record["value"] for record in tool.records().values() if record["state"] == "active"] == [0.001]
    assert len(tool.json("board", 1)["rows"]) == 1


def test_a_trend_that_repeats_a_submission_or_contradicts_the_ranking_says_so(tool):
    summary = tool.day([BO], in_trend(ANN, (*ANN[:2], 0.004), (*BO[:2], 0.005)))
    assert summary["findings"] == {"duplicate-row": 2}
    assert sorted(record["value"] for record in tool.records().values()) == [0.001, 0.002]


def test_one_id_under_two_users_proves_nothing_gone(tool):
    tool.day([ANN, BO])
    summary = tool.day([ANN, (ANN[0], *BO[1:])], expect=3)
    assert (applied(summary), summary["findings"]) == ({}, {"bad-row": 1})
