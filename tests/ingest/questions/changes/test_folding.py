"""Diffs and holds as a person reads them. All figures are made up."""

import re
import shlex

import pytest

from ingest import cli
from ingest.opening import opened
from ingest.questions.changes.change_words import per_cent, rounded_edits
from store import ledger
from store.locks import lock
from tests.support.git import commit
from tests.support.pages import page, section, text
from tests.support.sources import LIGER_MAIN, liger_row, liger_table, write_folder
from tests.support.tool import Tool, key, small_site
from tests.support.toy import Toy

HASHED_KEY = re.compile(r"/[0-9a-f]{16}\b")
SIZES = (64, 128, 256, 512, 1024, 4096)


def sweep(median=lambda size: 1.0, **cells):
    return [liger_row(x_value=size, y_value_50=median(size), **cells) for size in SIZES]


class History:
    """A made-up Liger repository, and a store to import it into."""

    def __init__(self, folder):
        self.repository, self.tool, self.commits = folder / "made up", Tool(folder / "liger.db"), []

    def add(self, *tables):
        for rows in tables:
            write_folder(self.repository, {LIGER_MAIN: liger_table(rows)})
            self.commits.append(commit(self.repository, f"2026-01-{len(self.commits) + 3:02}T00:00:00Z"))

    def take(self, *flags, expect=4):
        return self.tool("import", self.repository, "--source", "liger-kernel", *flags, expect=expect).out

    def hold(self, before, after):
        self.add(before, after)
        self.take()
        return self.tool("review", 1).out


@pytest.fixture
def liger(tmp_path):
    return History(tmp_path)


@pytest.mark.parametrize(
    "ratio, shown",
    [
        (0.4, "−60%"),
        (1.013, "+1.3%"),
        (0.99953, "−0.047%"),
        (54.73, "+5,373%"),
        (1.00001, "under 0.01%"),
        (0.001, "−99.9%"),
        (1e-6, "−99.9%"),
        (0, "−100%"),
        (1, "0%"),
        (1.0999, "+10%"),
    ],
)
def test_per_cents(ratio, shown):
    assert per_cent(ratio) == shown


def test_rounding_never_hides_an_edit():
    fields = {"a": [7.217120170593262, 7.213727951049805], "b": [1.00000001, 1.00000002]}
    assert rounded_edits(fields) == "a 7.21712 → 7.21373, b 1.00000001 → 1.00000002"


def test_an_edit_is_named_by_its_facts_with_the_largest_first(liger):
    medians = {64: 1.0123456789, 128: 0.5, 256: 3.0}
    liger.add(sweep(), sweep(lambda size: medians.get(size, 1.0)))
    liger.take(expect=0)
    shown = liger.tool("diff", 2).out
    name = "  liger on rms_norm (A100 SXM4-80GB, forward, 2048x{} bf16): latency 1.000 ms → "
    assert shown.splitlines()[-3:] == [
        name.format(256) + "3.000 ms (+200%, worse)",
        name.format(128) + "500.0 µs (−50%, better)",
        name.format(64) + "1.012 ms (+1.2%, worse)",
    ]
    assert len(HASHED_KEY.findall(liger.tool("diff", 2, "--all").out)) == 3


def test_one_factor_is_said_once(liger):
    shown = liger.hold(
        sweep(lambda size: size / 7), sweep(lambda size: round(size / 7 * 0.4, 3), liger_version="0.0.2")
    )
    summary = "6 results × 0.40 in latency (−60%, better), all on A100 SXM4-80GB"
    assert f"rms_norm: {summary}" in shown and shown.count("liger_version 0.0.1 → 0.0.2") == 1
    assert summary in text(section(page(liger.tool, "holds/1.html"), "Would be changed"))
    assert summary in liger.tool("review", 1, "--format", "md").out and summary in liger.tool("diff").out
    assert not HASHED_KEY.search(shown) and len(HASHED_KEY.findall(liger.tool("review", 1, "--all").out)) == 6


def test_an_exception_is_not_hidden_in_a_factor(liger):
    shown = liger.hold(sweep(), sweep(lambda size: 2.0 if size == 512 else 0.4))
    assert "×" not in shown and "latency: 5 better, 1 worse, −60% to +100%" in shown
    assert shown.index("2048x512") < shown.index("2048x64")


def test_each_implementations_change_is_told_apart(liger):
    other = {"kernel_provider": "huggingface"}
    shown = liger.hold(sweep() + sweep(**other), sweep(lambda size: 0.5) + sweep(lambda size: 1.01, **other))
    assert "liger, 6 results × 0.50 in latency (−50%, better)" in shown
    assert "huggingface, 6 results × 1.01 in latency (+1%, worse)" in shown


def test_removals_say_where_they_are_and_what_is_left(liger):
    shown = liger.hold(sweep() + sweep(kernel_name="layer_norm"), sweep(gpu_name="NVIDIA B200"))
    assert "12 removed, in 2 benchmarks, all on A100 SXM4-80GB" in shown
    assert re.search("rms_norm: 6 removed.* leaving 6 on B200 in main", shown)
    assert re.search("layer_norm: 6 removed.* leaving none in main", shown)
    assert shown.count("its row is no longer in the table") == 1
    assert len(section(page(liger.tool, "holds/1.html"), "Would be removed").css('a[href*="records/"]')) == 12


def test_a_higher_throughput_is_better_and_zero_has_no_per_cent(tmp_path):
    with Toy(tmp_path) as toy:
        toy.read({"a": [(1, "Made-up A", 10.0), (2, "Made-up B", 0.0)]})
        toy.read({"a": [(1, "Made-up A", 12.0), (2, "Made-up B", 5.0)]})
        shown = toy.tool("diff").out
    assert "10.000 TFLOPS → 12.000 TFLOPS (+20%, better)" in shown and "→ 5.0000 TFLOPS (better)" in shown


@pytest.fixture
def six_kernels(tool, site):
    vars(site).update(vars(small_site(kernels=6)))
    tool.backfill()
    return [row for rows in site.submissions.values() for row in rows]


@pytest.mark.parametrize(
    "rescore, summary",
    [
        (lambda score: score * 0.9, "60 results × 0.90 in SOL score (−10%, worse), in 6 benchmarks, all on B200"),
        (lambda score: score - 0.3, "60 rescored, in 6 benchmarks, all on B200 · SOL score: 60 worse, −59% to −50%"),
    ],
)
def test_a_source_wide_rescoring_is_one_line(tool, six_kernels, rescore, summary):
    for row in six_kernels:
        row["sol_score"] = round(rescore(row["sol_score"]), 6)
    held = tool("backfill", *tool.where, expect=4).out
    (line,) = held.partition("Held for review\n")[2].splitlines()
    assert line.startswith(f"  Holds 1 to 6 at sol-execbench: {summary}") and line in tool("review").out
    assert summary in text(section(page(tool, "runs/2.html"), "Held for review"))
    assert tool("review", "--all").out.count("it would edit all 10 results") == 6
    assert "5 other open holds" in tool("review", 1).out
    approved = tool("approve", "--all").out
    (line,) = approved.partition("Changed\n")[2].splitlines()
    assert summary in line and "Holds 1 to 6 at sol-execbench: approved" in approved
    assert all(key(row) in tool("diff", "--all").out for row in six_kernels[:2])


def test_a_hold_of_another_kind_is_not_lost_among_many(tool, site, six_kernels):
    for row in six_kernels:
        row["sol_score"] /= 2
    site.submissions[3].clear()
    lines = tool("backfill", *tool.where, expect=4).out.partition("Held for review\n")[2].splitlines()
    assert "it would remove all 10 results" in lines[0] and "50 results × 0.50" in lines[2]


def test_a_run_from_git_names_its_commit_and_so_do_its_hold_and_verdict(liger):
    shown, tool = liger.hold(sweep(), sweep(lambda size: 2.0)), liger.tool
    first, second = liger.commits
    assert f"commit {second[:12]}" in shown and tool.json("review", 1)["hold"]["revision"] == second
    assert f"commit {second[:12]}" in tool("approve", 1).out
    tool("retract", next(iter(tool.records())), "--reason", "made-up")
    assert [run["revision"] for run in tool.json("runs")["runs"]] == [None, second, second, first]
    assert first[:12] in tool("runs").out and f"commit {first[:12]}" in text(page(tool, "runs/1.html"))
    assert tool.json("diff", "0..4")["revisions"] == liger.commits


def test_an_import_with_holds_suggests_the_command_that_approves_them(liger):
    liger.add(sweep(), sweep(lambda size: 2.0))
    command = re.findall("`ingest (.*?)`", liger.take())[-1]
    assert cli.run(shlex.split(command)) == 0 and liger.tool.holds() == []


def test_an_approved_hold_is_not_listed_as_held(liger):
    liger.add(sweep(), sweep(lambda size: 2.0))
    for shown in (liger.take("--approve", expect=0), liger.tool("diff", 2).out):
        assert "Held for review" not in shown and "Hold 1 on main: approved in run 3" in shown
    assert "Held for review" not in text(page(liger.tool, "runs/2.html"))


def test_a_run_in_progress_has_no_changes_so_far(tool):
    tool.backfill()
    with lock(tool.db, tool.source):
        with opened(tool.db, create=True) as store, store.writing():
            ledger.start_run(store, tool.source, "sync", None)
        for shown in (tool("diff").out, tool("diff", "--since", 1).out, text(page(tool, "runs/2.html"))):
            assert "changes so far" in shown and "Nothing changed" not in shown


def test_many_cards_of_one_model_are_named_by_it(liger):
    cards = ("SXM4-40GB", "SXM4-80GB", "PCIE-40GB", "PCIE-80GB")
    lost = [row for card in cards for row in sweep(gpu_name=f"NVIDIA A100-{card}")]
    assert "24 removed, all on A100 · " in liger.hold(lost, sweep(gpu_name="NVIDIA B200"))


def test_removals_of_results_that_were_not_active_are_counted_and_explained(tool, site):
    site.submissions[1][0]["is_disqualified"] = True
    tool.backfill()
    site.submissions[1].clear()
    tool.backfill(expect=4)
    shown = tool("review", 1).out
    assert "remove 10 results, which affects 9 of the 9 active ones" in shown
    assert "10 removed" in shown and "already disqualified (1)" in shown


def test_a_backfill_of_one_commit_names_it(liger):
    liger.add(sweep())
    flags = ("--source", "liger-kernel", "--from", liger.repository, "--revision", liger.commits[0])
    assert liger.tool.json("backfill", *flags)["revision"] == liger.commits[0]
