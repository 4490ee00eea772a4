"""A new store from an old one's reads, verdicts and notes."""

import pytest

from ingest.opening import opened
from store import partitions, records
from store.record_cache import RecordCache
from tests.store.test_formats import restored
from tests.support.sources import LIGER_MAIN, liger_row, liger_table, write_folder
from tests.support.tool import Tool, age_out, broken_adapter, clock_at, key

KNOWN_TO_FORMAT_1 = (
    "run, at, source, benchmark, key, kind, origin, reason, old_digest, new_digest, old_fields,"
    " json_remove(new_fields, '$.Chips')"
)
VERDICTS = "SELECT id, mode, actor, reason FROM runs WHERE actor IS NOT NULL"


def rebuilt(tool, expect=0):
    new = tool.other("new.db")
    tool("rebuild", "--into", new.db, expect=expect)
    new("verify")
    return new


@pytest.mark.parametrize("which", ["the demo", 1, 2])
def test_a_rebuild_gives_the_same_changes_and_verdicts(which, tmp_path):
    if which == "the demo":
        tool = Tool(tmp_path / "demo.db")
        tool("demo")
        tool("reject", 1, "--reason", "made-up outage")
    else:
        tool = restored(which, tmp_path / "old.db")
    new = rebuilt(tool)
    tool("runs")  # which migrates it
    # Format 1 wrote one commit's rows in another order, so their ids differ. It had no chip counts.
    changes = "SELECT * FROM changes" if which != 1 else f"SELECT {KNOWN_TO_FORMAT_1} FROM changes ORDER BY run, key"
    for query in (changes, VERDICTS, "SELECT id, state, signature FROM holds"):
        assert new.query(query) == tool.query(query)
    assert new.json("show", 1001)["notes"] == tool.json("show", 1001)["notes"]


def test_an_existing_file_is_refused_and_the_store_is_left_alone(tool, tmp_path):
    tool.backfill()
    before = tool.db.read_bytes()
    rebuilt(tool)
    assert "exists" in tool("rebuild", "--into", "new.db", expect=1).err
    assert tool.db.read_bytes() == before and not list(tmp_path.glob(".new.db*"))


def test_imported_reads_take_their_place_in_history(tool, site, tmp_path):
    cheat = site.submit(1, 77, 0.99)
    folder = write_folder(tmp_path / "2026-03-01", {"b.json": site.board(1)})
    site.submissions[1].remove(cheat)
    tool.backfill()
    tool("import", folder)
    new = rebuilt(tool)
    assert new.json("board", 1, "--as-of", "2026-03-02")["rows"][0]["key"] == key(cheat)
    assert new.outcome() == tool.outcome()


def test_a_change_that_was_merged_in_with_no_hold_needs_no_verdict(tool, site):
    laptop, weak = tool.other("laptop.db"), [site.submit(1, user, 0.2) for user in range(1, 9)]
    laptop.backfill()
    for row in weak:
        row["is_disqualified"] = True
    laptop.backfill(expect=4)
    age_out(site, 1)
    tool.backfill()
    tool("import", laptop.db)
    new = rebuilt(tool)
    assert (new.outcome(), new.holds()) == (tool.outcome(), [])


def test_a_stores_own_reads_keep_their_order_on_a_wrong_clock(tool, site):
    for when, score in (("2026-09-01", 0.7), ("2031-01-01", 0.8), ("2026-09-03", 0.9)):
        site.submissions[1][0].update(site.figures(1, score))
        with clock_at(when):
            tool.backfill()
    assert rebuilt(tool).outcome() == tool.outcome()


def test_what_did_not_carry_over_is_named(tool):
    tool.backfill()
    tool("retract", 1001, "--reason", "made-up")
    with broken_adapter():
        lost = tool.json("rebuild", "--into", "new.db", expect=3)["lost"]
    assert len(lost) == 21 and (lost[-1]["kind"], lost[-1]["subject"]) == ("verdict", "sol-execbench/1/1001")


def test_what_an_import_merged_in_as_already_removed_is_not_held_by_a_rebuild(tool, site):
    earlier = tool.other("earlier.db")
    earlier.backfill()
    site.submissions[1].clear()
    tool.backfill()
    tool("import", earlier.db)
    new = rebuilt(tool)
    assert new.outcome() == tool.outcome() and new.holds() == tool.holds()


@pytest.mark.parametrize("then, now, hidden", [(3, 1, 3), (1, 3, 3)])
def test_new_thresholds_do_not_judge_the_past(tool, site, tmp_path, then, now, hidden):
    (tmp_path / "ingest.toml").write_text(f"[gate]\npartition_count = {then}\n")
    tool.backfill()
    del site.submissions[1][:hidden]
    tool.backfill(expect=0 if hidden <= then else 4)
    (tmp_path / "ingest.toml").write_text(f"[gate]\npartition_count = {now}\n")
    new = rebuilt(tool)
    assert (new.outcome(), new.query("SELECT reason FROM holds")) == (
        tool.outcome(),
        tool.query("SELECT reason FROM holds"),
    )


def test_cached_records_follow_every_kind_of_change(tool, site):
    tool.backfill()
    with opened(tool.db) as store:
        cache = RecordCache(store)

        def is_current():
            cached, stored = cache.of_partition(1), records.of_partition(store, 1)
            return repr(cached) == repr(stored)  # `==` ignores authors' names and the order of the keys

        assert is_current()
        kernel = int(partitions.get(store, 1).ref)
        site.submissions[kernel][0]["is_disqualified"] = True
        site.submit(kernel, 50, 0.9, id=7)
        tool.backfill()
        assert is_current()
        for rows in site.submissions.values():
            rows[1]["username"] = "Made-up Renamed"
        tool.backfill("--only", 3 - kernel)
        tool("retract", key(site.submissions[kernel][2]), "--reason", "a test")
        assert is_current() and "Renamed" in repr(cache.of_partition(1))


@pytest.mark.parametrize(
    ("imported", "last"),
    [([range(5)], range(7)), ([range(5)], range(2, 10)), ([range(1, 10), range(5)], range(9))],
)
def test_what_the_store_removed_stays_removed_behind_a_late_imports_hold(tmp_path, imported, last):
    """The last imported read lacks half of the rows, and the store's own next read showed some of them again."""
    tool, laptop = Tool(tmp_path / "store.db"), Tool(tmp_path / "laptop.db")
    for each, rows in ((tool, range(10)), *((laptop, rows) for rows in imported), (tool, last)):
        folder = write_folder(tmp_path / "liger", {LIGER_MAIN: liger_table([liger_row(x_value=n + 1) for n in rows])})
        each(
            "backfill",
            "--source",
            "liger-kernel",
            "--from",
            folder,
            expect=4 if rows == range(5) and each.db.exists() else 0,
        )
    tool("import", laptop.db)
    new = rebuilt(tool)
    assert list(new.states().values()).count("active") == len(last)
    assert (new.outcome(), new.holds()) == (tool.outcome(), [])
