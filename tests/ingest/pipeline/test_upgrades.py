"""After an adapter's version changes, the next run corrects the store by itself. All the data is made up."""

from dataclasses import replace
from unittest import mock

import pytest

from adapters import sol_execbench
from adapters.demo.loopback import Answer
from tests.support.tool import applied, key, older_adapter


def origins(tool):
    return {change["key"]: change["origin"] for change in tool.json("diff")["changes"]}


def test_the_next_sync_corrects_a_part_that_it_need_not_fetch(tool, site):
    wrong = key(site.submissions[1][0])
    with older_adapter(wrong):
        tool.backfill()
    new = site.submit(2, 50, 0.3)
    assert applied(tool.sync("--dry-run")) == {"added": 1, "changed": 1}
    summary = tool.sync()
    assert applied(summary) == {"added": 1, "changed": 1}
    assert summary["partitions"] == {"read": 1, "failed": 0, "skipped": 1}
    assert origins(tool) == {wrong: "adapter", key(new): "source"}
    fresh = tool.other("fresh.db")
    fresh.backfill()
    assert tool.records()[wrong]["value"] == fresh.records()[wrong]["value"]


def test_a_large_correction_is_held_and_counted_once(tool, site):
    with older_adapter(*map(key, site.submissions[1][:6])):
        tool.backfill()
    summary = tool.sync(expect=4)
    assert (applied(summary), summary["held"], summary["holds"]) == ({}, 6, [1])
    assert [change["origin"] for change in tool.json("review", 1)["changes"]] == ["adapter"] * 6
    assert applied(tool.json("approve", 1)) == {"changed": 6}
    tool("rebuild", "--into", "new.db")


def test_a_hold_that_the_same_run_replaces_is_not_reported(tool, site):
    with older_adapter(*map(key, site.submissions[1][:6])):
        tool.backfill()
    site.submissions[1][7]["is_disqualified"] = True
    summary = tool.sync(expect=4)
    assert (summary["held"], summary["holds"]) == (7, [2])
    assert [hold["id"] for hold in tool.json("diff")["holds"]] == [2]


def test_an_upgrade_that_changes_nothing_is_silent_and_done_once(tool):
    with older_adapter():
        tool.backfill()
    normalise = mock.Mock(wraps=sol_execbench.ADAPTER.normalise)
    with mock.patch.object(sol_execbench, "ADAPTER", replace(sol_execbench.ADAPTER, normalise=normalise)):
        for _ in range(2):
            done = tool("sync", *tool.where, "--quiet")
            assert (done.out, done.err, normalise.call_count) == ("", "", 2)


@pytest.mark.parametrize("command", ["sync with the source down", "import"])
def test_a_correction_needs_no_network(tool, site, command):
    wrong, laptop = key(site.submissions[1][0]), tool.other("laptop.db")
    with older_adapter(wrong):
        tool.backfill()
    laptop.backfill()
    site.faults["kernels"] = Answer(503)
    summary = tool.json("import", laptop.db) if command == "import" else tool.sync(expect=1)
    assert applied(summary) == {"changed": 1} and origins(tool) == {wrong: "adapter"}


def test_a_mistyped_filter_corrects_nothing_yet(tool, site):
    with older_adapter(key(site.submissions[1][0])):
        tool.backfill()
    tool("sync", *tool.where, "--only", "no such kernel", expect=2)
    assert applied(tool.sync("--only", 2)) == {"changed": 1}


def test_a_part_whose_stored_replies_no_longer_suffice_is_fetched_again(tool):
    with older_adapter():
        tool.backfill()
    tool.sql("UPDATE replies SET body = x'00' WHERE hash IN (SELECT hash FROM set_replies WHERE path = 'kernels/1')")
    summary = tool.sync()
    assert (summary["partitions"], summary["findings"]) == ({"read": 1, "failed": 0, "skipped": 1}, {})
    assert tool.json("verify")["ok"]
