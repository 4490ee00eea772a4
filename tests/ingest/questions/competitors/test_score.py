"""What local timings would score."""

import json
from pathlib import Path

import pytest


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
