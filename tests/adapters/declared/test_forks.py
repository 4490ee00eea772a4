"""Made-up forks of the built-in sources, beside their originals."""

import zipfile
from pathlib import Path

import pytest

from tests.support.sources import (
    LIGER_MAIN,
    SERVED,
    flashinfer_folder,
    kernelbench_folder,
    liger_row,
    liger_table,
    mlperf_folder,
    write_folder,
)
from tests.support.tool import Tool, applied

FOLDERS = {name: SERVED[name] for name in ("liger-kernel", "kernelbench-com", "kernelindex")} | {
    "mlperf-inference": mlperf_folder,
    "flashinfer-bench": flashinfer_folder,
    "kernelbench": kernelbench_folder,
}
UPSTREAM = [liger_row(x_value=size) for size in (1024, 2048)]
RETIMED = liger_row(x_value=1024, y_value_50=1.0, timestamp="2026-02-02 03:04:05")


def forked(original, upstream, fork, more=""):
    write_folder(Path("upstream"), upstream)
    write_folder(Path("fork"), fork)
    settings = f'[sources.{original}]\nfrom = "upstream"\n[sources.acme]\nformat = "{original}"\nfrom = "fork"\n{more}'
    Path("ingest.toml").write_text(settings)
    tool = Tool(Path("store.db"), source="acme")
    tool("sync")
    return tool


@pytest.fixture
def liger():
    """The fork has timed one size again, copies the other, and adds an implementation to that one."""
    fork = [RETIMED, UPSTREAM[1], liger_row(x_value=2048, kernel_provider="mine", y_value_50=0.25)]
    tool = forked("liger-kernel", {LIGER_MAIN: liger_table(UPSTREAM)}, {LIGER_MAIN: liger_table(fork)}, 'credit="Acme"')
    Path("ingest.toml").unlink()
    return tool


@pytest.mark.parametrize("original", FOLDERS)
def test_a_fork_has_the_originals_digests_under_its_own_keys(original):
    tool = forked(original, FOLDERS[original](), FOLDERS[original]())
    Path("ingest.toml").unlink()
    theirs, ours = (tool.records("--source", source) for source in (original, "acme"))
    assert theirs and {key.replace(original, "acme", 1): line["digest"] for key, line in theirs.items()} == {
        key: line["digest"] for key, line in ours.items()
    }
    assert applied(tool.replay()) == applied(tool.replay("--all")) == {}
    for command in (
        ["verify"],
        ["bundle", "b.zip", "--source", "acme"],
        ["verify", "b.zip"],
        ["show", next(iter(ours))],
    ):
        tool(*command)


def test_only_a_copy_has_the_originals_credit_licence_and_links(liger):
    lines = {line["value"]: line for line in liger.records("--source", "acme").values()}
    copy, own = lines.pop(500_000), lines.values()
    assert (copy["credit"], copy["facts"]["licence"]) == ("LinkedIn Liger-Kernel", "BSD-2-Clause")
    assert "github.com/linkedin" in liger("show", copy["key"], "--cite").out
    assert {(line["credit"], line["facts"]["licence"], line["facts"]["code_url"]) for line in own} == {
        ("Acme", None, None)
    }
    assert ["linkedin" in liger("show", line["key"]).out.lower() for line in own] == [False, False]
    liger("bundle", "b.zip", "--source", "acme")
    with zipfile.ZipFile("b.zip") as bundle:
        assert b"Redistribution and use" in bundle.read("README.md")


def test_a_source_picks_among_implementations_of_one_name(liger):
    def compared(*names):
        answer = liger.json("compare", *names)
        return [(row["pairs"], row["ratio"]) for row in answer["rows"]], answer["unpaired"]

    assert compared("acme:liger", "liger-kernel:liger") == ([(1, 0.5)], 0)
    assert compared("acme:mine", "acme:liger") == compared("mine", "liger") == ([(1, 2)], 1)
    assert "no implementation 'liger-kernel:mine'" in liger("compare", "liger-kernel:mine", "liger", expect=1).err
    assert "write both as SOURCE:NAME" in liger("compare", "acme:liger", "liger", expect=2).err


def test_a_board_keeps_a_forks_timing_apart_and_counts_a_copy_once(liger):
    assert len(liger.json("board", "rms_norm")["rows"]) == 4
    shown = liger("board", "rms_norm").out
    assert "acme:liger" in shown and "1.000 ms" in shown


def test_a_forks_changes_leave_the_original_alone(liger):
    before = liger.records("--source", "liger-kernel")
    write_folder(Path("fork"), {LIGER_MAIN: liger_table([RETIMED])})
    assert applied(liger.json("sync", "--source", "acme", "--from", "fork")) == {"removed": 2}
    assert liger.records("--source", "liger-kernel") == before


def test_find_gives_a_forks_copies_when_it_is_asked_for_by_name(liger):
    rows = liger.json("find", "rmsnorm acme:liger")["rows"]
    assert [(row["best"]["fork"], row["best"]["facts"]["axes"]["hidden"]) for row in rows] == [
        *(("acme", 1024), ("acme", 2048))
    ]
