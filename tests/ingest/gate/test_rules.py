"""The gate's rules, on plain values."""

from copy import deepcopy
from dataclasses import replace

import pytest

from adapters.common.contract import Normalised
from adapters.common.scoring import Metric
from ingest.gate import holding
from ingest.gate.decision import STILL_STANDS, Gate
from ingest.gate.sighting import sighting_of, sighting_of_absence, take_in
from ingest.gate.state import Journal, PartitionState
from ingest.settings import Thresholds
from manifests.board import Board, BoardId, BoardRow
from manifests.record import Record
from manifests.source import Read

GATE = Gate(Thresholds(), Metric("score", "Score", higher_wins=True))
BOARD = BoardId("b", "", "")
READ = Read(source="toy", fetched_at="", replies={})


def result(number, score=0.5, *, state="active", endpoint="window", user=None):
    return Record(
        key=f"toy/{number}",
        external_id=str(number),
        benchmark="b",
        benchmark_id="b",
        digest=f"{number} {score} {endpoint}",
        comparison_key="k",
        observed_at="",
        value=1 / score,
        author_id=user or str(number),
        state=state,
        fields={"score": score},
    )


def results(numbers, *arguments, **named):
    return [result(number, *arguments, **named) for number in numbers]


def board_of(records):
    rows = [BoardRow(n, r.key, r.author_id, r.fields["score"], r.fields) for n, r in enumerate(records, 1)]
    return Board(BOARD, rows)


class Partition(PartitionState):
    reads = 0

    def read(self, records, *, gone=(), board=None, whole=True, detail_only=()):
        """Returns the kinds of change that were applied."""
        self.reads += 1
        shown = Normalised(records=records, whole=whole, boards=[] if board is None else [board_of(board)])
        shown.gone, shown.detail_only = {f"toy/{n}": "proof" for n in gone}, {f"toy/{n}" for n in detail_only}
        return self.see(sighting_of(self, READ, shown, self.reads, "source"))

    def see(self, sighting):
        self.journal = Journal()
        sighting = take_in(self, sighting)
        holding.carry_out(self, sighting, GATE.decide(self, sighting))
        return [change.kind for change in self.journal.applied]

    def held(self):
        return {int(change.new.external_id): change.kind for change in self.held_changes().values()}


@pytest.fixture
def ten():
    partition = Partition()
    partition.read(results(range(10)), board=results(range(10)))
    return partition


@pytest.fixture
def banned(ten):
    ten.read(results(range(4), state="disqualified") + results(range(4, 10)))
    assert ten.held() == dict.fromkeys(range(4), "disqualified")
    return ten


@pytest.fixture
def rejected(ten):
    ten.read(results(range(10), 0.9), board=results(range(10), 0.9))
    holding.reject(ten)
    return ten


@pytest.mark.parametrize("edit", [{"score": 0.9}, {"state": "disqualified"}, {"user": "someone"}])
@pytest.mark.parametrize("count, held", [(3, 0), (4, 4)])
def test_more_than_three_and_a_fifth_of_those_in_sight_are_held(ten, edit, count, held):
    ten.read(results(range(100, 500)))
    ten.read(results(range(count), **edit) + results(range(count, 10)))
    assert len(ten.held()) == held


def test_a_fifth_of_those_in_sight_is_applied(ten):
    ten.read(results(range(10, 20)))
    assert ten.read(results(range(4), 0.9) + results(range(4, 20))) == ["changed"] * 4


@pytest.mark.parametrize(
    "edited, gone, reason",
    [
        (0, 10, "it would remove all 10 results"),
        (0, 6, "it would remove 6 of the 10 results that the source showed before"),
        (4, 6, "it would remove 6 and edit 4 of the 10 results that the source showed before"),
    ],
)
def test_a_hold_says_how_many_results_it_would_change(ten, edited, gone, reason):
    ten.read(results(range(edited), 0.9) + results(range(edited, 10 - gone)), gone=range(10 - gone, 10))
    assert ten.hold.reason == reason


def test_deciding_changes_nothing(ten):
    sighting = take_in(ten, sighting_of_absence(ten, 99))
    before = deepcopy(ten)
    assert GATE.decide(ten, sighting).proposal.removals == 10 and ten == before


def test_a_new_value_under_the_same_digest_is_an_edit(ten):
    assert ten.read([replace(result(1), value=7.0)]) == ["changed"]


def test_gaining_detail_is_no_edit(ten):
    assert ten.read(results(range(10), endpoint="richer"), detail_only=range(10)) == ["changed"] * 10


def test_learning_an_authors_id_is_no_edit():
    partition = Partition()
    partition.read([replace(result(1), author_id=None)])
    assert partition.read([result(1)]) == ["annotated"]


def test_a_held_change_stands_out_of_sight(banned):
    assert banned.read([]) == [] and len(banned.held()) == 4


def test_a_held_disqualification_is_not_turned_into_a_removal(banned):
    banned.read([], gone=range(10))
    assert banned.held() == dict.fromkeys(range(4), "disqualified") | dict.fromkeys(range(4, 10), "removed")


def test_a_missing_partition_cancels_no_held_change(banned):
    banned.see(sighting_of_absence(banned, 99))
    banned.read([])
    assert banned.held() == dict.fromkeys(range(4), "disqualified")


def test_a_successor_is_held_while_one_change_stands(banned):
    assert banned.read(results(range(1, 10))) == [] and banned.held() == {0: "disqualified"}


def test_a_hold_closes_when_the_source_takes_it_all_back(banned):
    assert banned.read(results(range(10))) == [] and banned.journal.closed[1] == "recovered" and not banned.pending


def test_the_same_figures_under_another_digest_are_still_held(ten):
    ten.read(results(range(4), 0.9))
    assert ten.read([result(0, 0.9, endpoint="richer"), *results(range(1, 4))], detail_only=[0]) == []
    assert ten.held() == {0: "changed"}


def test_a_partial_read_under_a_hold_only_adds(banned):
    assert banned.read([result(5, 0.9), result(11)], whole=False) == ["added"] and len(banned.held()) == 4


def test_what_a_partial_read_showed_is_proposed_by_the_next_whole_one(banned):
    banned.read([result(5, 0.9)], whole=False)
    holding.approve(banned)
    assert banned.read([]) == ["changed"]


def test_what_was_taken_back_in_a_partial_read_outlives_an_approval(banned):
    banned.read([result(0)], whole=False)
    holding.approve(banned)
    assert banned.read([]) == ["restored"]


def test_held_removals_stand_after_their_proof_has_aged_out(ten):
    ten.read([], gone=range(5))
    assert ten.read([]) == [] and ten.held() == dict.fromkeys(range(5), "removed")


def test_held_removals_must_be_proved_again_once_one_of_them_is_back(ten):
    ten.read([], gone=range(5))
    ten.read([result(0)], gone=[1])
    assert ten.held() == {1: "removed"}


def test_an_edit_is_kept_when_its_record_is_then_removed(ten):
    ten.read(results(range(4), 0.9))
    ten.read([], gone=[0])
    holding.approve(ten)
    assert (ten.accepted["toy/0"].state, ten.accepted["toy/0"].fields) == ("removed", {"score": 0.9})
    assert ten.read([]) == []


def test_rejected_figures_stay_out_under_any_digest(rejected):
    assert rejected.read([result(0, 0.9, endpoint="board")]) == [] and rejected.hold is None


def test_a_disqualification_goes_ahead_without_the_rejected_figures(rejected):
    assert rejected.read([result(0, 0.9, state="disqualified")]) == ["disqualified"]
    assert rejected.accepted["toy/0"].fields == {"score": 0.5}


def test_a_board_with_rejected_figures_is_kept_back(rejected):
    rejected.read([result(11, 0.95)], board=[result(11, 0.95), *results(range(10), 0.9)])
    assert rejected.boards[BOARD] == board_of(results(range(10))) and rejected.kept_back == {BOARD: "rejected"}


def test_a_rejection_lapses_when_a_whole_read_shows_otherwise(rejected):
    rejected.read(results(range(10)), board=results(range(10)))
    assert not rejected.rejections and not rejected.kept_back
    assert rejected.read([result(0, 0.9)]) == ["changed"]


def test_a_rejection_does_not_lapse_out_of_sight(rejected):
    rejected.read([])
    assert len(rejected.rejections) == 10


def test_a_board_alone_stays_held_while_anyone_would_leave(ten):
    ten.read([], board=[])
    ten.read([], board=results(range(9)))
    assert ten.hold.reason == STILL_STANDS and len(ten.boards[BOARD].rows) == 10
