"""A competitor's brief, progress and estimates."""

import csv
import io
import json
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ingest.render import axes
from tests.support.tool import small_site


def test_the_brief_puts_the_largest_gain_first(tool, site):
    site.add_kernel(3, "made_up_and_not_entered")
    site.submit(3, 1, 0.6)
    site.submit(2, 9, 0.7)
    tool.backfill()
    brief = tool.json("user", 9)
    assert [(row["benchmark_id"], row["rank"], row["gain"]) for row in brief["rows"]] == [
        *(("3", None, pytest.approx(0.2)), ("1", 2, pytest.approx(0.01 / 3)), ("2", 1, 0))
    ]
    assert [row["next"] and row["next"]["author"]["id"] for row in brief["rows"]] == [None, "10", None]
    assert [(s["collection"], s["rank"], s["score"]) for s in brief["standings"]] == [("L1", 2, pytest.approx(0.43))]
    assert brief["moves"] == []


def test_the_latency_to_pass_is_the_one_that_would_score_as_the_rival_does(tool, site):
    tool.backfill()
    row = tool.json("user", 9)["rows"][0]
    assert row["latency_to_pass_ms"] == pytest.approx(site.figures(1, 0.6)["latency_ms"], rel=1e-4)
    assert "estimate" in tool("user", 9).out


def test_a_retracted_rival_is_no_rival(tool):
    tool.backfill()
    tool("retract", "--user", 10, "--reason", "made-up")
    assert {(row["rank"], row["next"]) for row in tool.json("user", 9)["rows"]} == {(1, None)}


@pytest.mark.parametrize(
    "event, expected",
    [
        (lambda site: site.submit(1, 3, 0.595), (3, "overtaken", ["3"])),
        (lambda site: site.submit(1, 9, 0.9), (1, "improved", [])),
        (lambda site: site.best(1)[1].update(is_disqualified=True), (None, "disqualified", [])),
        (lambda site: site.best(1)[1].update(sol_score=0.575), (3, "changed", ["8"])),
        (lambda site: site.best(1)[0].update(is_disqualified=True), (1, "rival-left", [])),
    ],
)
def test_a_move_has_its_cause_and_who_passed(tool, site, event, expected):
    tool.backfill()
    event(site)
    tool.backfill()
    (move,) = tool.json("user", 9, "--since", 1)["moves"]
    assert (move["old_rank"], move["new_rank"], move["cause"], [a["id"] for a in move["by"]]) == (2, *expected)


def test_a_brief_of_many_kernels_fits_a_screen_and_leads_with_what_to_do(tool, site):
    vars(site).update(vars(small_site(kernels=30, users=3)))
    tool.backfill()
    for kernel in site.kernels:
        site.submit(kernel, 1, 0.525)
    tool.backfill()
    lines = tool("user", 2, "--since", 1).out.splitlines()
    assert len(lines) <= 30 and lines[2] == "Most to gain" and "3rd of 3 (was 2nd)" in "".join(lines)


def test_an_added_result_shows_its_score_and_rank(tool, site):
    tool.backfill()
    site.submit(1, 11, 0.595)
    assert "0.5950, 2nd on its board" in tool("sync", *tool.where).out


def test_progress_counts_active_results_by_their_day_of_submission(tool, site):
    site.add_kernel(3, "made_up_and_late")
    site.submit(3, 1, 0.3, submitted_at="2026-02-01T23:59:59", finished_at="2026-02-02T00:01:00")
    site.submit(1, 1, 0.4, submitted_at="2026-02-05T10:00:00")
    site.submit(1, 2, 0.99, is_disqualified=True)
    tool.backfill()
    rows = tool.json("progress", "--collection", "L1")["rows"]
    assert [(row["date"], row["score"]) for row in rows] == [("2026-01-01", pytest.approx(0.4)), ("2026-02-01", 0.5)]
    assert [row["score"] for row in tool.json("progress", 1, "--user", 3)["rows"]] == [0.53]


def test_the_figure_is_sound_svg_with_labels_and_credit(tool, site):
    site.best(1)[0]["username"] = "<Made-up & \x1b odd>"
    tool.backfill("--only", 1)
    figure = ElementTree.fromstring(tool("progress", 1, "--user", 10, "--format", "svg").out)
    texts = " ".join(figure.itertext())
    assert all(part in texts for part in ("Best SOL score", "Day of submission", "NVIDIA SOL-ExecBench", "<Made-up &"))


@pytest.mark.parametrize(
    "low, high, expected",
    [
        (0.512, 0.87, ["0.5", "0.6", "0.7", "0.8", "0.9"]),
        (3, 1234, ["0", "500", "1,000", "1,500"]),
        (0, 0, ["-1.0", "-0.5", "0.0", "0.5", "1.0"]),
    ],
)
def test_ticks_are_round(low, high, expected):
    assert [label for _, label in axes.labelled(axes.round_values(low, high))] == expected


def test_dates_are_ticked_at_the_starts_of_months():
    assert [label for _, label in axes.round_dates(date(2026, 3, 17), date(2026, 12, 2), 5)] == [
        *("May 2026", "Jul 2026", "Sep 2026", "Nov 2026")
    ]


def trace(site, kernel=1, hardware="NVIDIA B200", factor=1, failed=()):
    lines = [
        {
            "definition": site.kernels[kernel]["name"],
            "workload": {"axes": case["axes"]},
            "evaluation": {
                "status": "RUNTIME_ERROR" if number in failed else "PASSED",
                "environment": {"hardware": hardware},
                "performance": None if number in failed else {"latency_ms": case["baseline_latency_ms"] * factor},
            },
        }
        for number, case in enumerate(site.kernels[1]["workloads"], 1)
    ]
    return "".join(json.dumps(line) + "\n" for line in lines)


def scored(tool, text, *flags):
    tool.backfill()
    Path("mine").write_text(text)
    return tool.json("score", 1, "mine", *flags)


def test_an_estimate_has_the_boards_other_figures_and_the_effect_on_a_standing(tool, site):
    answer = scored(tool, trace(site, factor=0.5), "--user", 1)
    assert (answer["score"], answer["speedup"], answer["cases_faster"]) == pytest.approx((0.8, 2, 4))
    assert [(s["rank"], s["new_rank"], s["new_score"]) for s in answer["standings"]] == [(10, 1, pytest.approx(0.655))]
    assert answer["warnings"] == []


def test_a_worse_result_leaves_a_standing_as_it_is(tool, site):
    (effect,) = scored(tool, trace(site), "--user", 9)["standings"]
    assert (effect["new_rank"], effect["new_score"]) == (effect["rank"], effect["score"])


def test_a_failed_case_scores_zero_with_a_warning(tool, site):
    answer = scored(tool, trace(site, failed=[2]))
    assert answer["score"] == pytest.approx(0.375) and "scores 0" in answer["warnings"][0]
    assert "failed" in tool("score", 1, "mine").out


@pytest.mark.parametrize("other, named", [({"kernel": 2}, "102_made_up_c2"), ({"hardware": "NVIDIA GB200"}, "GB200")])
def test_another_kernel_or_gpu_is_named(tool, site, other, named):
    assert named in scored(tool, trace(site, **other))["warnings"][0]


def test_a_trace_of_several_kernels_is_narrowed_to_this_one(tool, site):
    assert scored(tool, trace(site, kernel=2, factor=0.5) + trace(site))["score"] == pytest.approx(0.5)


def test_several_files_are_compared(tool, site):
    scored(tool, trace(site))
    Path("faster").write_text(trace(site, factor=0.5))
    assert ["SOL", "score", "0.5000", "0.8000"] in map(str.split, tool("score", 1, "mine", "faster").out.splitlines())
    lines = tool("score", 1, "mine", "faster", "--format", "json").out.splitlines()
    assert [json.loads(line)["file"] for line in lines] == ["mine", "faster"]


def test_several_boards_are_one_table_in_csv(tool):
    tool.backfill()
    rows = list(csv.DictReader(io.StringIO(tool("board", 1, 2, "--format", "csv").out)))
    assert [row["benchmark"][:3] for row in rows] == ["101"] * 10 + ["102"] * 10


def test_boards_not_entered_leave_room_for_those_that_were(tool, site):
    for kernel in range(3, 9):
        site.add_kernel(kernel, f"not_entered_{kernel}")
        site.submit(kernel, 1, 0.9)
    tool.backfill()
    most_to_gain = tool("user", 5).out.partition("Moves since")[0]
    assert (most_to_gain.count("not_entered"), most_to_gain.count("_made_up_")) == (3, 2)
    assert "Closest to passing" not in most_to_gain


def test_a_young_store_says_since_when_it_knows_of_moves(tool):
    tool.backfill()
    assert "Moves since the store's first run" in tool("user", 5).out
    assert "knows of no moves" in tool.json("user", 5, "--since", "7d")["warnings"][0]


def test_a_name_among_the_watched_ids_is_pointed_out(tool, site):
    name = site.best(1)[0]["username"]
    Path("ingest.toml").write_text(f'[notify]\nwatch = ["{name}"]')
    assert "is not watched: write '10'" in tool("backfill", *tool.where).err


def test_progress_goes_by_the_day_of_submission_with_the_adapter_uninstalled(tool, site, monkeypatch):
    site.submit(1, 11, 0.9, submitted_at="2026-03-01T23:59:00", finished_at="2026-03-02T00:05:00")
    tool.backfill()
    monkeypatch.setattr("adapters.common.registry.find", lambda name: None)
    assert tool.json("progress", 1)["rows"][-1]["date"] == "2026-03-01"


def test_a_tiny_lead_is_not_shown_as_none(tool, site):
    site.submit(1, 11, 0.59999)
    tool.backfill()
    assert "(under 0.1%)" in tool("user", 11).out
