"""The best score to date, and its figure."""

from xml.etree import ElementTree

import pytest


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


def test_progress_goes_by_the_day_of_submission_with_the_adapter_uninstalled(tool, site, monkeypatch):
    site.submit(1, 11, 0.9, submitted_at="2026-03-01T23:59:00", finished_at="2026-03-02T00:05:00")
    tool.backfill()
    monkeypatch.setattr("adapters.common.registry.find", lambda name: None)
    assert tool.json("progress", 1)["rows"][-1]["date"] == "2026-03-01"
