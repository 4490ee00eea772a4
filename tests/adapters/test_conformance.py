"""What every adapter must do."""

import copy

import pytest

from adapters.common import registry
from adapters.common.contract import Known
from adapters.demo.loopback import Answer
from ingest.opening import opened
from ingest.pipeline.partition_writer import load_state
from store import partitions, reads, replies
from store.timeline import Timeline
from tests.support.mirrors import forget_what_was_read, mirrored
from tests.support.sources import SERVED
from tests.support.tool import applied


@pytest.fixture(params=SERVED)
def mirror(request, tmp_path):
    with mirrored(request.param, tmp_path / "store.db") as both:
        yield both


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
    answered = {
        "sol-execbench": {"history", "workloads", "score"},
        "gpumode": {"history", "workloads"},
        "flashinfer-bench": {"workloads"},
        "kernelbench": {"workloads"},
    }.get(tool.source, set())
    for command, *rest in (["history"], ["workloads"], ["score", "timings.csv"]):
        if command in answered:
            assert first["benchmark"] in tool(command, first["benchmark"], *rest, expect=0).out
        else:
            assert tool.source in tool(command, first["benchmark"], *rest, expect=2).err
    tool("bundle", "all.zip")
    tool("verify", "all.zip")
    tool("report", "site")
    assert len(list((tmp_path / "site/records").rglob("*.html"))) == len(tool.records())
