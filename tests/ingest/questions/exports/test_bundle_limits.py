"""Small bundles that unpack to a great deal of work."""

import pytest

from tests.ingest.questions.exports.test_bundle import members, repacked


@pytest.fixture
def files(tool):
    tool.backfill()
    tool("bundle", "paper.zip")
    return members("paper.zip")


@pytest.mark.parametrize("member", ["records.jsonl", "manifests.jsonl"])
def test_the_check_stops_after_100_faults(tool, files, member):
    first_line = files[member].splitlines(keepends=True)[0]
    for body in (b"\n" * 2**24, first_line * 200):
        edited = repacked(files | {member: body})
        found = tool.json("verify", edited, expect=1)
        assert len(found["faults"]) == found["total"] == 100
        assert "100 faults or more" in tool("verify", edited, expect=1).err


@pytest.mark.parametrize(
    "member, repeated, times, limit",
    [
        ("boards.csv", b"\n", 500_001, "500,000 rows in boards.csv"),
        ("standings.csv", b"a\r", 500_001, "500,000 rows in standings.csv"),
        ("boards.csv", b",", 8_000_001, "8,000,000 cells in boards.csv"),
        ("records.jsonl", b"[],", 500_001, "1,000,000 values in records.jsonl, line 21"),
    ],
)
def test_a_member_over_a_limit_is_refused(tool, files, member, repeated, times, limit):
    assert limit in tool("verify", repacked(files | {member: files[member] + repeated * times}), expect=2).err
