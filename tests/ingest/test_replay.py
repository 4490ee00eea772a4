"""Recovering with `replay`, and what `prune` leaves for it."""

import pytest

from adapters.demo.loopback import Answer
from tests.support.tool import age_out, applied, broken_adapter, data, key


@pytest.fixture
def missed(tool, site):
    """A result that arrived while the adapter was broken, and has since left the source's sight."""
    tool.backfill()
    row = site.submit(1, 1, 0.2)
    with broken_adapter():
        tool.backfill(expect=3)
    age_out(site, 1)
    tool.backfill()
    return row


def test_replaying_every_read_recovers_a_result_that_aged_out(tool, missed):
    assert applied(tool.replay()) == {}
    assert applied(tool.replay("--all")) == {"added": 1} and tool.states()[key(missed)] == "active"
    assert applied(tool.replay("--all")) == applied(tool.backfill()) == {}


def test_prune_keeps_a_read_until_a_replay_has_understood_it(tool, missed):
    assert "Kept 1 read that the adapter did not understand" in tool("prune", "--older-than", "0s").out
    assert applied(tool.replay("--all")) == {"added": 1}
    assert tool.json("prune", "--older-than", "0s")["kept_not_understood"] == 0


def test_a_recovered_result_that_has_gone_since_is_added_as_removed(tool, site):
    tool.backfill()
    cheat = site.submit(1, 11, 0.99)
    with broken_adapter():
        tool.backfill(expect=3)
    cheat["submission_mode"] = "private"
    tool.backfill()
    tool.replay("--all")
    assert tool.states()[key(cheat)] == "removed" and tool.json("diff")["leaders"] == []


def test_replaying_every_read_undoes_nothing_whose_replies_were_pruned(tool, site):
    tool.backfill()
    site.submissions[1][0].update(site.figures(1, 0.4))
    tool.backfill()
    age_out(site, 1)
    tool.backfill()
    site.submissions[1][0].update(site.figures(1, 0.45))  # only the board shows this, so the finish time is inherited
    site.submissions[1][1]["submission_mode"] = "private"
    tool.backfill()
    assert tool.json("prune", "--older-than", "0s")["replies"] > 0
    assert applied(tool.replay("--all")) == {}


def test_replaying_every_read_does_not_revive_a_glitch_or_a_rejection(tool, site):
    age_out(site, 1)
    tool.backfill()
    site.submit(1, 99, 0.2)
    site.faults["kernel_id=1"] = data({"submissions": [], "total": 0})
    site.submissions[2].clear()
    tool.backfill(expect=4)
    site.faults.clear()
    tool.backfill(expect=4)
    tool("reject", "--all", "--reason", "an outage")
    assert applied(tool.replay("--all")) == {}


def test_plain_replay_passes_over_a_failed_request(tool, site):
    tool.backfill()
    site.faults["kernels/1"] = Answer(403)
    tool.backfill(expect=3)
    tool("prune", "--older-than", "0s")
    assert tool.replay()["partitions"] == {"read": 2, "failed": 0, "skipped": 0}


def test_a_request_that_failed_is_not_kept_from_pruning(tool, site):
    site.faults["kernels/1"] = site.faults["kernel_id=2"] = Answer(403)
    tool.backfill(expect=3)
    assert tool.json("prune", "--older-than", "0s")["kept_not_understood"] == 0


def test_the_same_bad_rows_are_stored_once(tool, site):
    for row in site.submissions[1]:
        row["is_correct"] = "yes"
    for _ in range(3):
        assert tool.sync(expect=3)["findings"] == {"bad-row": 10}
    assert tool.query("SELECT count(*) FROM findings") == [(10,)]
    assert all('"yes"' in finding["raw"] for finding in tool.json("findings")["findings"])
