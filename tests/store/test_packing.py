"""Large replies and boards are stored as differences from earlier ones."""

import pytest

from store.packing import pack, unpack
from tests.support.tool import clock_at, small_site

DIFFERENCES = "SELECT (SELECT count(base) FROM replies WHERE body NOT NULL), (SELECT count(base_id) FROM board_log)"
TEXT = "".join(f"made-up line {n * n}\n" for n in range(5000)).encode()


@pytest.fixture
def site():
    site = small_site(kernels=1, users=0)
    for user in range(1, 500):
        site.submit(1, user, 0.3 + user / 1013)
    return site


@pytest.fixture
def newcomers(tool, site):
    """Add two entrants, each in a run of its own."""
    tool.backfill()
    rows = []
    for user in (600, 601):
        rows.append(site.submit(1, user, 0.5))
        tool.backfill()
    return rows


def test_a_difference_unpacks_with_its_base_alone():
    packed, needs_base = pack(b"new\n" + TEXT, TEXT)
    assert needs_base and len(packed) < 200 and unpack(packed, TEXT) == b"new\n" + TEXT
    assert unpack(packed) is None and unpack(b"damaged", TEXT) is None


def test_unlike_data_is_stored_whole():
    packed, needs_base = pack(TEXT, bytes(len(TEXT)))
    assert not needs_base and unpack(packed) == TEXT


def test_each_version_of_a_large_board_can_be_read(tool, newcomers):
    assert tool.query(DIFFERENCES) == [(2, 2)]
    assert [len(tool.json("board", 1, "--as-of", run)["rows"]) for run in (1, 2, 3)] == [499, 500, 501]


def test_pruning_keeps_a_base_that_nothing_else_needs(tool, newcomers):
    tool.sql("DELETE FROM set_replies WHERE hash IN (SELECT base FROM replies)")
    with clock_at("2099-01-01"):
        tool("prune", "--older-than", "1d")
    assert tool.query(DIFFERENCES) == [(2, 2)] and tool.json("verify")["ok"]


def test_a_damaged_base_is_named_and_the_next_backfill_does_without_it(tool, newcomers):
    tool.sql("UPDATE replies SET body = x'00' WHERE hash IN (SELECT base FROM replies)")
    assert [fault["code"] for fault in tool.json("verify", expect=1)["faults"]] == ["edited-reply"] * 3
    tool.backfill()
    assert len(tool.json("verify", expect=1)["faults"]) == 2
