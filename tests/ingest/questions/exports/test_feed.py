"""A consumer of the feed holds exactly the export."""

import shutil
from dataclasses import replace
from unittest import mock

import pytest

import ingest
from adapters import sol_execbench
from ingest.pipeline.intake import Intake
from tests.support.consumer import Consumer
from tests.support.sources import write_folder
from tests.support.tool import key


@pytest.fixture
def consumer(tool):
    tool.backfill()
    consumer = Consumer(tool)
    assert len(consumer.pull()) == 20
    return consumer


def test_a_run_that_changes_nothing_sends_nothing(tool, consumer):
    tool.backfill()
    assert consumer.pull() == []


def test_another_history_with_the_same_commit_numbers_and_times_is_told_apart(tool, site, tmp_path):
    for user, name in enumerate(("first", "wrong", "right"), 50):
        site.submit(1, user, 0.7)
        write_folder(tmp_path / name, {"kernel.json": site.data("kernels/1"), "board.json": site.board(1)})
    tool("import", "first", "--at", "2026-09-02")
    tool("backup", "early.db")
    tool("import", "wrong", "--at", "2026-09-03")
    (consumer := Consumer(tool)).pull()
    tool("backup", "late.db")
    tool("report", "site")
    shutil.copy("early.db", tool.db)
    tool("import", "right", "--at", "2026-09-03")
    assert tool.query("SELECT id, at FROM commits") == tool.other("late.db").query("SELECT id, at FROM commits")

    assert "a restore has undone" in tool("feed", "--after", consumer.cursor, expect=1).err
    assert "has history that" in tool("backup", "late.db", expect=1).err
    tool("report", "site")
    assert "Made-up Team 52" in (tmp_path / "site/benchmarks/sol-execbench/1.html").read_text()


def test_a_new_name_reaches_all_of_its_users_records(tool, site, consumer):
    for rows in site.submissions.values():
        rows[0]["username"] = "Made-up and renamed"
    tool.backfill()
    assert consumer.pull() == [key(rows[0]) for rows in site.submissions.values()]
    assert consumer.records == tool.records()


def test_a_retraction_is_sent(tool, consumer):
    tool("retract", 1001, "--reason", "made-up")
    assert consumer.pull() == ["sol-execbench/1/1001"] and consumer.records == tool.records()


def test_a_new_tag_reaches_its_benchmarks_records(tool, site, consumer):
    site.kernels[1]["tags"].append("model:made-up")
    tool.backfill()
    assert len(consumer.pull()) == 10 and consumer.records == tool.records()


def test_an_upgrade_that_rewords_the_credit_sends_the_source_again(tool, consumer):
    with mock.patch.object(sol_execbench, "ADAPTER", replace(sol_execbench.ADAPTER, credit="Reworded")):
        assert len(consumer.pull()) == 20 and consumer.records == tool.records()


def test_a_pull_during_a_run_loses_nothing_and_a_diff_warns(tool, site, consumer):
    for kernel in site.kernels:
        site.submit(kernel, 11, 0.7)
    apply, warnings = Intake.apply, []

    def apply_and_pull(*arguments, **named):
        consumer.pull()
        assert consumer.records == tool.records()
        warnings.append(tool("diff", "1..2", "--format", "json").err)
        return apply(*arguments, **named)

    with mock.patch.object(Intake, "apply", apply_and_pull):
        ingest.backfill(tool.source, db=tool.db, base_url=tool.url, rate=0)
    consumer.pull()
    assert consumer.records == tool.records() and all("Run 2 has not finished" in text for text in warnings)


def test_a_cursor_from_a_future_that_a_restore_undid_is_refused(tool, site, consumer):
    tool("backup", "copy.db")
    site.submit(1, 11, 0.7)
    tool.backfill()
    consumer.pull()
    shutil.copy("copy.db", tool.db)
    tool.backfill()
    done = tool("feed", "--after", consumer.cursor, expect=1)
    assert "restore" in done.err and done.out == ""


@pytest.mark.parametrize("cursor", ["", "nonsense", "WzEsMl0", "e30"])
def test_what_is_no_cursor_is_refused(tool, consumer, cursor):
    assert "not a cursor" in tool("feed", "--after", cursor, expect=1).err


def test_another_stores_cursor_is_refused(tool, consumer):
    other = tool.other("other.db")
    other.backfill()
    assert "another store's" in other("feed", "--after", consumer.cursor, expect=1).err


def test_one_sources_cursor_does_not_pass_for_all(tool, consumer):
    narrow = Consumer(tool, "--source", tool.source)
    narrow.pull()
    assert "same --source" in tool("feed", "--after", narrow.cursor, expect=1).err
