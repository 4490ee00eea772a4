"""Which results have a doubt, on made-up data."""

import re

import pytest

from ingest.opening import opened
from ingest.questions.results import pick_best, results_with_keys
from ingest.questions.view import View
from tests.support.catalog import catalog_of, export_files
from tests.support.sources import flashinfer_folder, trace, write_folder
from tests.support.tool import ROOT, Tool, key


def doubts(tool, as_of=None):
    with opened(tool.db) as store, View.opened(store, as_of) as view:
        results = results_with_keys(view, tool.records())
        return {key: [doubt["code"] for doubt in each.doubts] for key, each in results.items() if each.doubts}


def test_the_best_result_with_no_doubt_is_picked(tool, site):
    cheat, other = (key(site.submit(1, user, 0.99, latency_ms=1e-6)) for user in (66, 67))
    honest = key(site.best(1)[2])
    tool.backfill()
    assert doubts(tool) == {cheat: ["below-sol-bound"], other: ["below-sol-bound"]}
    with opened(tool.db) as store, View.opened(store) as view:
        results = results_with_keys(view, [cheat, other, honest])
        ranked = [results[cheat], results[other], results[honest]]
        assert pick_best(ranked) == (ranked[2], ranked[:2])
        assert pick_best(ranked[:2]) == (ranked[0], [])
        assert pick_best([]) == (None, [])


def test_a_solution_is_doubted_from_its_failure_until_it_passes_again(tmp_path):
    tool, files = Tool(tmp_path / "store.db"), flashinfer_folder()

    def read(day, gpu="NVIDIA B200", rows=1, **outcome):
        run = trace(
            "clever", rows, 0.5, timestamp=f"2026-02-{day:02}T10:00:00", environment={"hardware": gpu}, **outcome
        )
        files["traces/made-up-model/norm/toy_norm.jsonl"].append(run)
        tool("backfill", "--source", "flashinfer-bench", "--from", write_folder(tmp_path / "traces", files))
        return {key.split("/", 2)[2].rpartition("/")[0]: codes for key, codes in doubts(tool).items()}

    failed = {"status": "INCORRECT_NUMERICAL", "performance": None}
    assert read(1, "NVIDIA H100", **failed) == {}
    assert read(2, **failed) == {"clever/made-up-1": ["failed-since"]}
    assert read(3) == {}
    assert (len(doubts(tool, 1)), len(doubts(tool, 2))) == (0, 1)


@pytest.mark.parametrize("how, doubted", [(("--user", 10), True), ((1010,), False)])
def test_a_new_result_is_doubted_only_if_its_user_was_retracted(tool, site, how, doubted):
    tool.backfill()
    tool("retract", *how, "--reason", "made up")
    new = key(site.submit(1, 10, 0.7))
    tool.backfill()
    expected = {new: ["retracted-user"]} if doubted else {}
    assert doubts(tool) == expected
    rebuilt = tool.other("rebuilt.db")
    tool("rebuild", "--into", rebuilt.db)
    assert doubts(rebuilt) == expected
    tool("reinstate", *how)
    assert (doubts(tool), doubts(tool, 3)) == ({}, expected)


def test_a_user_can_be_retracted_after_all_of_their_results_were(tool, site):
    only = key(site.submit(1, 66, 0.9))
    tool.backfill()
    tool("retract", only, "--reason", "made up")
    tool("retract", "--user", 66, "--reason", "made up")
    tool("reinstate", only)
    new = key(site.submit(2, 66, 0.9))
    tool.backfill()
    assert doubts(tool) == {new: ["retracted-user"]}


def test_a_catalogs_copy_has_the_doubt_with_or_without_its_original(tmp_path):
    tool, alone, files = (
        Tool(tmp_path / "store.db", source="flashinfer-bench"),
        Tool(tmp_path / "alone.db"),
        flashinfer_folder(),
    )
    failure = trace("clever", 1, 0, timestamp="2026-02-01T10:00:00", status="RUNTIME_ERROR", performance=None)
    files["traces/made-up-model/norm/toy_norm.jsonl"].append(failure)
    tool("backfill", "--source", "flashinfer-bench", "--from", write_folder(tmp_path / "traces", files))
    read = (
        "backfill",
        "--source",
        "kernelindex",
        "--from",
        write_folder(tmp_path / "catalog", export_files(catalog_of(tool))),
    )
    assert (tool.json(*read)["findings"], alone.json(*read)["findings"]) == ({}, {"doubtful-result": 1})
    assert list(doubts(tool).values()) == [["failed-since"]] * 2
    assert list(doubts(alone).values()) == [["failed-since"]]


def test_an_earlier_format_is_taken_to_have_retracted_a_user_if_it_retracted_several_results(tool, site):
    tool.backfill()
    for verdict in (("retract", "--user", 10), ("retract", 1009), ("retract", "--user", 8), ("reinstate", "--user", 8)):
        tool(*verdict, "--reason", "made up")
    tool("reinstate", 1010)
    script = (ROOT / "store/formats/4.sql").read_text(encoding="utf-8")
    tool.sql("DELETE FROM user_verdict_log;" + re.search(r"(?s)INSERT INTO user_verdict_log.*?END;", script)[0])
    new = [key(site.submit(1, user, 0.7)) for user in (10, 9, 8)]
    tool.backfill()
    assert doubts(tool) == {new[0]: ["retracted-user"]}


def test_an_updated_report_drops_the_doubts_of_a_reinstated_user(tool, site, tmp_path):
    def files_with_the_doubt():
        tool("report", tmp_path / "site")
        files = (file for file in (tmp_path / "site").rglob("*") if file.is_file())
        return [file for file in files if b"This result is doubtful" in file.read_bytes()]

    site.submit(1, 66, 0.9)
    tool.backfill()
    tool("retract", "--user", 66, "--reason", "made up")
    site.submit(2, 66, 0.9)
    tool.backfill()
    assert tmp_path / "site/records/sol-execbench/2/1022.html" in files_with_the_doubt()
    tool("reinstate", "--user", 66)
    assert files_with_the_doubt() == []
