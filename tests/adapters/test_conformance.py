"""What every adapter must do."""

import copy
import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters import registry
from adapters.contract import Known
from adapters.demo.loopback import Answer, serving
from ingest.apply.partition_writer import load_state
from ingest.opening import opened
from store import partitions, reads, replies
from store.timeline import Timeline
from tests.support.mangling import wrong_bytes, wrong_value
from tests.support.sources import SERVED, Files, encode
from tests.support.tool import Tool, applied

CAN_LOSE_A_ROW_UNSEEN = ("liger-kernel", "kernelbench")
"""Their files are their whole state, so one that is cut at a row's end, or has lost a figure, is a true removal."""


@contextmanager
def mirrored(name, db):
    site = Files(SERVED[name]())
    with serving(site) as url:
        tool = Tool(db, url, name)
        summary = tool.backfill()
        assert summary["changes"]["added"] >= 5 and summary["findings"] == {}
        yield tool, site


@pytest.fixture(params=SERVED)
def mirror(request, tmp_path):
    with mirrored(request.param, tmp_path / "store.db") as both:
        yield both


def forget_what_was_read(tool):
    """So that nothing is skipped, or taken from the store without asking."""
    tool.sql(
        "UPDATE partitions SET settled = 0, finished = 0; UPDATE reply_sets SET whole = 0;"
        " UPDATE set_replies SET immutable = 0, content_id = NULL; DELETE FROM listing_memory"
    )


def test_every_built_in_adapter_is_here():
    assert set(SERVED) == set(registry.names())


def test_normalising_is_pure_and_deterministic(mirror):
    tool, site = mirror
    site.requests.clear()
    with opened(tool.db) as store:
        for partition in partitions.of_source(store, tool.source).values():
            fetched = replies.load(store, reads.of_partition(Timeline(store), partition.id)[-1])
            for known in (Known(), load_state(store, partition.id).known()):
                given_ = (fetched.partition, fetched.replies, known)
                untouched = copy.deepcopy(given_)
                normalise = registry.find(tool.source).normalise
                assert normalise(*given_) == normalise(*copy.deepcopy(given_))
                assert given_ == untouched
                assert normalise(*given_).gone == {}
    assert site.requests == []


def test_a_second_run_changes_nothing(mirror):
    tool, _ = mirror
    history = tool.query("SELECT count(*) FROM change_log"), tool.query("SELECT count(*) FROM board_log")
    for again in (tool.backfill, tool.sync, tool.replay):
        assert applied(again()) == {}
    forget_what_was_read(tool)
    assert applied(tool.sync()) == applied(tool.replay("--all")) == {}
    assert (tool.query("SELECT count(*) FROM change_log"), tool.query("SELECT count(*) FROM board_log")) == history


def test_every_reference_resolves(mirror):
    assert mirror[0].json("verify")["ok"]


@pytest.mark.parametrize(
    "broken", [Answer(500), Answer(404), Answer(200, b""), Answer(200, b"<html>Back soon</html>"), Answer(200, b"{}")]
)
def test_a_broken_reply_removes_nothing(mirror, broken):
    tool, site = mirror
    before = {key: (record["state"], record["digest"], record["details"]) for key, record in tool.records().items()}
    for path, good in list(site.files.items()):
        site.files[path] = broken
        forget_what_was_read(tool)
        assert applied(tool.backfill(expect=(0, 1, 3))) == {}, path
        site.files[path] = good
    assert {
        key: (record["state"], record["digest"], record["details"]) for key, record in tool.records().items()
    } == before
    assert tool.holds() == []


def test_every_command_answers_or_says_why_not(mirror, tmp_path):
    tool, _ = mirror
    first, second = list(tool.records().values())[:2]
    (tmp_path / "timings.csv").write_text("ms\n1\n2\n3\n4\n")
    for form in ("text", "md"):
        assert first["digest"] in tool("show", first["key"], "--format", form).out
    for form in ("text", "json", "csv", "md", "latex"):
        for command in (
            ["board", first["benchmark"]],
            ["board", first["benchmark"], "--all"],
            ["benchmarks"],
            ["diff"],
        ):
            assert tool(*command, "--format", form).out
        assert first["key"] in tool("compare", first["key"], second["key"], "--format", form).out.replace("\\", "")
    for command in (["history"], ["workloads"], ["score", "timings.csv"]):
        done = tool(command[0], first["benchmark"], *command[1:], expect=(0, 2))
        assert tool.source in done.err if done.code else first["benchmark"] in done.out
    tool("bundle", "all.zip")
    tool("verify", "all.zip")
    tool("report", "site")
    assert len(list((tmp_path / "site/records").rglob("*.html"))) == len(tool.records())


@pytest.mark.parametrize("name", SERVED)
def test_mangled_replies_give_findings_and_never_a_crash_or_a_false_removal(name, tmp_path):
    with mirrored(name, tmp_path / "good.db") as (good, site):
        originals, tool = dict(site.files), replace(good, db=tmp_path / "mangled.db")
        forget_what_was_read(good)

        @settings(max_examples=150)
        @given(st.data())
        def check(draws):
            path = draws.draw(st.sampled_from(sorted(originals)))
            damage = wrong_bytes(encode(path, originals[path]))
            if not isinstance(originals[path], str | bytes):
                damage |= wrong_value(originals[path]).filter(
                    lambda v: isinstance(v, list) or not path.endswith(".jsonl")
                )
            site.files = originals | {path: draws.draw(damage)}
            shutil.copy(good.db, tool.db)
            summary = tool.backfill(expect=(0, 1, 3, 4))
            assert "adapter-error" not in summary["findings"], tool.json("findings")
            assert summary["outcome"] in ("ok", "held") or summary["findings"]
            for change in tool.json("diff")["changes"]:
                # A row that now carries another id is, as far as anyone can tell, another result.
                assert change["kind"] != "removed" or summary["changes"]["added"] or name in CAN_LOSE_A_ROW_UNSEEN
            tool("diff")
            tool("verify")

        check()
