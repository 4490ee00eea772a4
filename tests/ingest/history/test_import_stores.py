"""Joining stores."""

import random
from contextlib import suppress
from dataclasses import replace
from itertools import count
from unittest import mock

import pytest

from adapters.demo.loopback import Answer
from ingest.history import playback
from ingest.pipeline.intake import Intake
from tests.store.test_formats import restored
from tests.support.tool import ANY, age_out, applied, clock_at, key, sampled


def something_happens(site, chance):
    kernel = chance.choice(list(site.kernels))
    rows, event = site.submissions[kernel], chance.choice(["submit", "flood", "edit", "ban", "hide", "upload"])
    row = chance.choice(rows[-60:])
    if event in ("submit", "flood"):
        for _ in range(1 if event == "submit" else 30):
            site.submit(kernel, chance.randint(1, 12), chance.uniform(0.2, 0.9))
    elif event == "edit":
        row.update(site.figures(kernel, chance.uniform(0.2, 0.9)))
    elif event == "ban":
        row["is_disqualified"] = not row["is_disqualified"]
    elif event == "hide":
        row["submission_mode"] = "release" if row["submission_mode"] == "private" else "private"
    else:
        user, parent = chance.randint(1, 12), chance.randint(10**5, 10**6)
        for each in site.kernels:
            site.submit(each, user, chance.uniform(0.5, 0.95), collection_submission_id=parent)


@pytest.mark.parametrize("seed", sampled(range(4, 10), quick=1))
def test_stores_joined_in_any_order_hold_what_one_that_saw_everything_does(tool, site, seed, tmp_path):
    (tmp_path / "ingest.toml").write_text("[gate]\npartition_count = 999\nboard_count = 999\nrun_count = 999\n")
    chance, parts = random.Random(seed), [tool.other(f"part{n}.db") for n in range(3)]
    for turn in range(10):
        for _ in range(chance.randint(1, 5)):
            something_happens(site, chance)
        fault = chance.choice([None, None, None, "kernel_id=1", "kernel/2/B200", "kernels/1"])
        site.faults = {fault: Answer(503)} if fault else {}
        for one in (parts[turn] if turn < 3 else chance.choice(parts), tool):
            one.backfill(expect=ANY)
    chance.shuffle(parts)
    at_once, (target, *others) = tool.other("new.db"), parts
    at_once("import", *(part.db for part in parts))
    for other in others:
        target("import", other.db)
    # An upload's result keeps the key that it first had in each store, so results are told by their digests.
    results = "SELECT digest, state FROM results ORDER BY 1"
    boards = (
        "SELECT b.benchmark_id, b.stack, rank, digest, score FROM boards b JOIN results USING (key) ORDER BY 1, 2, 3"
    )
    for joined in (at_once, target):
        assert joined.query(results) == tool.query(results)
        assert joined.query(boards) == tool.query(boards)
        assert applied(joined.json("import", *(other.db for other in others))) == {}
        joined("verify")
    assert applied(target.replay("--all")) == {}
    target("rebuild", "--into", "rebuilt.db")


@pytest.fixture
def laptop(tool, site):
    """It alone saw one result, in September. The tool's own store has read the source since."""
    laptop = tool.other("laptop.db")
    with clock_at("2026-09-01T08:00"):
        laptop.backfill()
    site.submit(1, 1, 0.3)
    with clock_at("2026-09-08T08:00"):
        laptop.backfill()
    age_out(site, 1)
    tool.backfill()
    return laptop


def test_a_new_store_gets_each_run_under_its_own_time(laptop):
    new = laptop.other("new.db")
    summary = new.json("import", laptop.db)
    assert (applied(summary), summary["runs"]) == ({"added": 21}, [1, 2])
    assert len(new.records("--as-of", "2026-09-02")) == 20


def test_older_reads_are_one_run_dated_now(tool, laptop):
    assert applied(tool.json("import", laptop.db)) == {"added": 1, "changed": 10}  # those gain the window's detail
    newer, older = tool.json("runs")["runs"]
    assert newer["mode"] == "import" and newer["started_at"] >= older["finished_at"]


def test_an_import_is_no_success_for_status_and_announces_nothing_old(laptop, tmp_path):
    (tmp_path / "ingest.toml").write_text('[notify]\nwebhook = "http://127.0.0.1:9/"\n')
    new = laptop.other("new.db")
    new("import", laptop.db)
    status = new.json("status", expect=1)
    assert (status["sources"][0]["last_success"], status["undelivered_notifications"]) == (None, 0)


def test_imported_reads_travel_on(tool, laptop):
    tool("import", laptop.db)
    third = tool.other("third.db")
    third("import", tool.db)
    assert third.outcome() == tool.outcome()
    reads = third.query("SELECT count(*) FROM reads")
    third("import", laptop.db)
    assert third.query("SELECT count(*) FROM reads") == reads


def test_the_other_store_is_not_altered_and_its_verdicts_stay_behind(tool, laptop, tmp_path):
    laptop("retract", 1001, "--reason", "made-up")
    before = laptop.db.read_bytes()
    assert "1 verdict and 0 notes stay behind" in tool("import", laptop.db).out
    assert laptop.db.read_bytes() == before and not list(tmp_path.glob("laptop.db-*"))
    assert tool.states()["sol-execbench/1/1001"] == "active"


@pytest.mark.parametrize("into", ["store.db", "new.db"])
@pytest.mark.parametrize("step", range(3))
def test_an_import_that_is_killed_can_be_run_again(tool, laptop, into, step):
    target, calls = tool.other(into), count()
    owner, name = (Intake, "_apply_partition") if into == "new.db" else (playback, "store_partition_read")
    real = getattr(owner, name)

    def dying(*arguments):
        if next(calls) == step:
            raise KeyboardInterrupt
        return real(*arguments)

    with mock.patch.object(owner, name, dying), pytest.raises((KeyboardInterrupt, AssertionError)):
        target("import", laptop.db)
    target("import", laptop.db)
    assert target.outcome().items() >= laptop.outcome().items()
    assert into == "store.db" or len(target.records("--as-of", "2026-09-02")) == 20
    target("verify")


def test_what_an_import_would_change_passes_the_gate(tool, site):
    tool.backfill()
    site.submissions[1].clear()
    other = tool.other("other.db")
    other.backfill()
    assert tool.json("import", other.db, "--dry-run", "--approve")["changes"]["removed"] == 10
    assert tool.json("import", other.db, expect=4)["held"] == 10
    assert set(tool.states().values()) == {"active"}


def test_results_whose_replies_are_gone_are_counted(tool, laptop):
    laptop.sql("UPDATE replies SET body = NULL WHERE hash IN (SELECT hash FROM set_replies WHERE path = 'kernels/2')")
    assert "the replies of 10 results are gone" in tool("import", laptop.db, expect=3).out


def test_a_record_whose_replies_were_pruned_stays_as_it_is(tool, site, laptop):
    site.best(2)[0].update(site.figures(2, 0.9))
    tool.backfill()
    tool("prune", "--older-than", "0s")
    before = tool.outcome()[rescored := key(site.best(2)[0])]
    tool("import", laptop.db)
    assert tool.outcome()[rescored] == before


@pytest.mark.parametrize("damage", ["cut off", "foreign", "text"])
def test_a_file_that_is_no_sound_store_is_named_and_nothing_is_written(laptop, damage):
    bad, new = laptop.other("bad.db"), laptop.other("new.db")
    if damage == "foreign":
        bad.sql("CREATE TABLE mine (x)")
    else:
        bad.db.write_bytes(laptop.db.read_bytes()[:100_000] if damage == "cut off" else b"notes")
    assert "bad.db" in new("import", laptop.db, bad.db, expect=1).err
    assert not new.db.exists()


def test_a_store_of_format_1_is_imported_and_left_in_its_format(tool, tmp_path):
    old = restored(1, tmp_path / "old.db")
    lines = tool("import", old.db, "--format", "json", expect=3).out.splitlines()
    assert len(lines) == 4 and old.query("PRAGMA user_version") == [(1,)]
    assert tool.records().keys() == old.records().keys()


def test_a_stores_own_backup_of_format_1_brings_nothing_new(tmp_path):
    tool, backup = restored(1, tmp_path / "old.db"), restored(1, tmp_path / "backup.db")
    tool("note", 1001, "a first write")
    reads = tool.query("SELECT count(*) FROM reads")
    tool("import", backup.db)
    assert tool.query("SELECT count(*) FROM reads") == reads


def test_one_source_can_be_taken_alone(tool, tmp_path):
    tool("import", restored(1, tmp_path / "old.db").db, "--source", "gpumode")
    assert {record["source"] for record in replace(tool, source="gpumode").records().values()} == {"gpumode"}


def test_a_blank_line_sets_each_sources_run_apart(tool, tmp_path):
    out = tool("import", restored(1, tmp_path / "old.db").db, expect=3).out
    assert out.count("\n\nRun") == out.count(" · import · ") - 1 > 0


def test_approve_takes_up_the_holds_of_an_earlier_import_and_no_others(tool, site):
    theirs = tool.other("theirs.db")
    theirs.backfill()
    for row in site.submissions[1][:5]:
        row["is_disqualified"] = True
    theirs.backfill(expect=4)
    tool("import", theirs.db, expect=4)
    site.submissions[2].clear()
    tool.backfill(expect=4)
    assert applied(tool.json("import", theirs.db, "--approve")) == {"disqualified": 5}
    assert [hold["partition"] for hold in tool.json("review")["holds"]] == ["102_made_up_c2"]


def test_an_import_that_was_killed_before_an_approval_ends_as_if_it_had_not_been(tool, site):
    theirs, undisturbed = tool.other("theirs.db"), tool.other("undisturbed.db")
    for banned in (False, True, False):
        for row in site.submissions[1][:5]:
            row["is_disqualified"] = banned
        theirs.backfill(expect=(0, 4))
    with mock.patch("ingest.history.importer.decide_holds", side_effect=KeyboardInterrupt), suppress(BaseException):
        tool("import", theirs.db, "--approve")
    assert len(tool.holds()) == 1
    for each in (tool, undisturbed):
        each("import", theirs.db, "--approve")
    changes = "SELECT key, kind FROM changes ORDER BY id"
    assert tool.holds() == [] and tool.query(changes) == undisturbed.query(changes)
