"""KernelIndex's catalog: loading it, and its twins."""

import copy
import hashlib
import shutil
from dataclasses import replace

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters import kernelindex
from adapters.demo.loopback import serving
from adapters.kernelindex import export, normalise
from manifests.canonical import digest_of
from tests.support.catalog import catalog_of, export_files, runs_in
from tests.support.mangling import wrong_value
from tests.support.sources import (
    SERVED,
    Files,
    catalog_lines,
    flashinfer_folder,
    gpumode_board,
    mlperf_files,
    write_folder,
)
from tests.support.tool import Tool, applied, key


@pytest.fixture
def lines():
    return copy.deepcopy(catalog_lines())


def load(tool, lines, /, expect=0, **pointer):
    folder = write_folder(tool.db.with_name("catalog"), export_files(lines, **pointer))
    return tool.json("backfill", "--source", "kernelindex", "--from", folder, expect=expect)


def copy_key(run):
    return f"kernelindex/sol-execbench/{run['runDigest'][7:23]}"


def test_a_run_keeps_its_digest_its_manifest_and_both_credits(tool, lines):
    assert applied(load(tool, lines)) == {"added": 10}
    run = runs_in(lines)[0]
    record = tool.records()[copy_key(run)]
    assert (record["digest"], record["manifest"]) == (run["runDigest"], run["manifest"])
    assert (record["credit"], record["stack"]) == ("KernelIndex and Made-up Credit", "v1.1")
    assert tool.json("show", record["key"])["page"] == f"https://kernelindex.com/runs/{run['id']}"


def test_a_sync_with_the_same_pointer_is_one_request(tool, lines):
    site = Files(export_files(lines))
    with serving(site) as url:
        catalog = replace(tool, url=url, source="kernelindex")
        assert (catalog.sync()["requests"], catalog.sync()["requests"]) == (2, 1)


@pytest.mark.parametrize("pointer", [{"lines": 3}, {"sha256": "0" * 64}])
def test_an_export_that_is_not_the_pointers_is_refused_whole(tool, lines, pointer):
    assert applied(load(tool, lines, expect=1, **pointer)) == {}


@pytest.mark.parametrize("limit, words", [("MOST_INFLATED", "1 GiB"), ("LONGEST_LINE", "16 MiB")])
def test_an_export_over_a_limit_is_refused(tool, lines, monkeypatch, limit, words):
    monkeypatch.setattr(export, limit, 50)
    assert words in load(tool, lines, expect=1)["error"]


def test_an_export_in_several_frames_is_read_whole():
    packed = zstandard.compress(b"one\ntw") + zstandard.compress(b"o\n")
    pointer = export.Pointer(file="a", sha256=hashlib.sha256(packed).hexdigest(), lines=2)
    assert list(export.lines_in(packed, pointer)) == [b"one", b"two"]


@pytest.mark.parametrize("table, lost", [("benchmark_runs", 1), ("implementations", 1), ("operations", 5)])
def test_an_edited_manifest_spoils_each_run_that_rests_on_it(tool, lines, table, lost):
    manifest = next(line["row"]["manifest"] for line in lines if line["table"] == table)
    manifest.get("run", manifest)["spec"]["edited"] = True
    summary = load(tool, lines, expect=3)
    assert (applied(summary), summary["findings"]) == ({"added": 10 - lost}, {"bad-row": lost})


def test_a_run_is_removed_when_retracted_superseded_or_dropped(tool, lines):
    load(tool, lines)
    retracted, superseded, dropped, *_, successor = runs_in(lines)
    retracted.update(retractedAt="2026-09-01T00:00:00Z", retractionReason="a made-up reason")
    successor["supersedesId"] = superseded["id"]
    assert applied(load(tool, [line for line in lines if line["row"] is not dropped])) == {"removed": 3}
    assert tool.records()[copy_key(retracted)]["reason"] == "a made-up reason"


def test_an_export_with_an_unreadable_line_proves_nothing_gone(tool, lines):
    load(tool, lines)
    assert applied(load(tool, [*lines[:-1], b"{cut off"], expect=3)) == {}


def test_mangled_rows_give_findings_and_never_a_crash(tool, lines):
    load(tool, lines)
    mangled = tool.other("mangled.db")

    @settings(max_examples=60)
    @given(st.integers(0, len(lines) - 1), st.data())
    def check(at, draws):
        shutil.copy(tool.db, mangled.db)
        summary = load(mangled, [*lines[:at], draws.draw(wrong_value(lines[at])), *lines[at + 1 :]], expect=(0, 3, 4))
        assert "adapter-error" not in summary["findings"], mangled.json("findings")
        mangled("verify")

    check()


@pytest.fixture
def both(tool, site):
    """The catalog saw kernel 1 before the source banned one result, rescored one and forgot one."""
    earlier = tool.other("earlier.db")
    earlier.backfill()
    banned, rescored, forgotten = site.submissions[1][-3:]
    banned["is_disqualified"] = True
    rescored.update(site.figures(1, 0.4))
    site.submissions[1].remove(forgotten)
    tool.backfill()
    load(tool, catalog_of(earlier))
    copies = {record["external_id"]: name for name, record in tool.records("--source", "kernelindex").items()}
    return [(key(row), copies[str(row["id"])]) for row in (banned, rescored, forgotten)]


def test_only_a_run_with_no_twin_is_ranked(tool, both):
    rows = tool.json("board", 1, "--all", "--gpu", "B200")["rows"]
    assert [(row["rank"], row["key"]) for row in rows if row["source"] == "kernelindex"] == [(1, both[2][1])]
    assert [tool.json("show", copy_)["group_rank"] for _, copy_ in both] == [None, None, 1]
    assert tool.json("show", both[1][0])["group_size"] == len(rows) == 9


def test_the_catalogs_own_board_ranks_the_twins_in_its_copies_place(tool, both):
    theirs = tool.json("board", "101_made", "--source", "kernelindex", "--gpu", "B200")["rows"]
    assert [row["key"] for row in theirs] == [row["key"] for row in tool.json("board", 1, "--all")["rows"]]


def test_no_run_of_the_catalog_is_on_an_official_board_or_standing(tool, both):
    assert {row["source"] for row in tool.json("board", 1)["rows"]} == {"sol-execbench"}
    assert all(row["author"]["id"] for row in tool.json("standings", "--collection", "L1")["rows"])


def test_the_audit_lists_what_the_source_now_contradicts(tool, both):
    found = {(row["twin"], row["key"], row["why"]) for row in tool.json("audit")["rows"]}
    assert found == {(*both[0], "disqualified"), (*both[1], "changed")}
    assert "now disqualified" in tool("show", both[0][1]).out


def test_a_name_that_fits_both_means_the_other_source(tool, both):
    ours = tool.json("show", 1001)
    assert ours["source"] == tool.json("show", ours["digest"])["source"] == "sol-execbench"
    assert tool.json("show", ours["digest"], "--source", "kernelindex")["twin"]["key"] == ours["key"]
    assert tool.json("board", "101_made")["source"] == "sol-execbench"
    assert tool.json("sync", "--base-url", tool.url, "--rate", 0)["source"] == "sol-execbench"


def test_a_serving_run_has_our_comparison_key_and_mlperfs_footnote(tool):
    with serving(Files(mlperf_files())) as url:
        mlperf = Tool(tool.db.with_name("mlperf.db"), url, "mlperf-inference")
        mlperf.backfill()
    load(tool, catalog_of(mlperf))
    ours, theirs = ({r["digest"]: r for r in each.records().values()} for each in (mlperf, tool))
    assert ours.keys() == theirs.keys()
    for digest, record in theirs.items():
        assert (record["comparison_key"], record["higher_wins"]) == (ours[digest]["comparison_key"], True)
        assert "MLCommons Association" in record["footnote"]


def republished(lines):
    """Give each run another digest, as a reading at another commit or by another importer has."""
    for run in runs_in(lines):
        document = run["manifest"]["run"]
        document["spec"]["sourceNative"].setdefault("metrics", {})["made_up"] = 1
        run["runDigest"] = digest_of({part: document[part] for part in ("apiVersion", "kind", "spec")})
    return lines


def test_a_copy_with_the_same_time_and_value_is_ranked_once(tool, tmp_path):
    tool("backfill", "--source", "flashinfer-bench", "--from", write_folder(tmp_path / "traces", flashinfer_folder()))
    ours = {name: record for name, record in tool.records().items() if record["value"]}
    (benchmark, *_) = (record["benchmark"] for record in ours.values())
    before = [row["key"] for row in tool.json("board", benchmark)["rows"]]
    load(tool, republished(catalog_of(replace(tool, source="flashinfer-bench"))))
    assert before and [row["key"] for row in tool.json("board", benchmark)["rows"]] == before


def test_a_copy_under_another_key_is_marked_once_our_own_record_is_removed(tool):
    ranked = [(number, f"Made-up {number}", number / 1000) for number in (1, 2, 3)]
    site = Files(gpumode_board(ranked))
    with serving(site) as url:
        gpumode = replace(tool, url=url, source="gpumode")
        gpumode.sync()
        lines = republished(catalog_of(gpumode))
        for run in runs_in(lines):
            run["comparisonKey"] = "sha256:" + "1" * 64
        load(tool, lines)
        copies = {record["external_id"]: name for name, record in tool.records("--source", "kernelindex").items()}
        assert tool.json("show", copies["submission/1"])["group_rank"] == 1
        site.files = gpumode_board(ranked[1:])
        assert applied(gpumode.sync()) == {"removed": 1}
    assert [tool.json("show", copies[f"submission/{number}"])["group_rank"] for number in (1, 2, 3)] == [None, 1, 2]
    assert [(row["key"], row["why"]) for row in tool.json("audit")["rows"]] == [(copies["submission/1"], "removed")]
    assert "now removed" in tool("show", copies["submission/1"]).out


AUGUST, NOVEMBER = "2026-08-16T15:58:34.248Z", "2026-11-16T00:00:00.000Z"


def newest_run(lines):
    return max(run["manifest"]["run"]["spec"]["observedAt"] for run in runs_in(lines))


def test_an_answer_gives_the_dates_of_the_export_and_of_its_newest_run(tool, lines):
    load(tool, lines, generatedAt=AUGUST)
    age = {"source": "kernelindex", "name": "KernelIndex", "generated_at": AUGUST}
    age["newest_runs"] = {"sol-execbench": newest_run(lines)}
    for question in (["board", "101_made"], ["show", copy_key(runs_in(lines)[0])], ["benchmarks"], ["audit"]):
        assert tool.json(*question)["catalogs"] == [age]
        for form in ("text", "md"):
            text = tool(*question, "--format", form).out
            assert f"export of 2026-08-16, whose newest run is of {newest_run(lines)[:10]}" in text
    assert "export of 2026-08-16" in tool("show", copy_key(runs_in(lines)[0]), "--cite").out


def test_the_date_is_that_of_the_export_that_a_benchmark_was_last_read_from(tool, lines):
    load(tool, lines, generatedAt=AUGUST)
    folder = write_folder(tool.db.with_name("catalog"), export_files(lines, generatedAt=NOVEMBER))
    assert applied(tool.json("backfill", "--source", "kernelindex", "--from", folder, "--only", "101_made")) == {}
    questions = [("board", "101_made"), ("board", "101_made", "--as-of", 1), ("board", "102_made"), ("benchmarks",)]
    assert [tool.json(*asked)["catalogs"][0]["generated_at"] for asked in questions] == [NOVEMBER, *[AUGUST] * 3]


def test_an_export_with_an_unreadable_date_is_loaded_and_says_so(tool, lines):
    assert load(tool, lines, generatedAt="last week")["findings"] == {"unreadable-value": 1}
    assert "export of unknown date" in tool("board", "101_made").out


def test_only_an_answer_that_ranks_a_copy_gives_the_catalogs_age(tool, both):
    assert tool.json("board", 1)["catalogs"] == tool.json("board", 2, "--all")["catalogs"] == []
    assert tool.json("board", 1, "--all")["catalogs"] == tool.json("show", both[1][0])["catalogs"] != []


def with_one_name(lines):
    for line in lines:
        if line["table"] == "operations":
            line["row"]["name"] = "Norm"
    return lines


def benchmark_ids(tool):
    return sorted(row["benchmark_id"] for row in tool.json("benchmarks")["rows"])


def test_operations_that_share_a_name_are_separate_benchmarks(tool, lines):
    load(tool, with_one_name(lines))
    ids = benchmark_ids(tool)
    assert [len(tool.json("board", id_)["rows"]) for id_ in ids] == [5, 5]
    assert all(id_ in tool("board", "Norm", expect=2).err for id_ in ids)


def test_a_new_namesake_leaves_the_first_operation_its_id(tool, lines):
    first = runs_in(with_one_name(lines))[0]["workloadId"]
    load(tool, [line for line in lines if line["row"].get("workloadId", first) == first])
    before = tool.records()
    assert applied(load(tool, lines)) == {"added": 5}
    assert applied(tool.json("replay", "--source", "kernelindex", "--all")) == {}
    assert {name: tool.records()[name] for name in before} == before
    assert {row["key"] for row in tool.json("board", "Norm")["rows"]} == before.keys()


def test_a_sync_parts_the_namesakes_that_an_earlier_release_lumped_together(tool, lines, monkeypatch):
    def as_released(get):
        listing = export.partitions(get)
        for partition in listing.partitions:
            del partition.data["namesakes"]
            partition.activity = partition.activity.split()[0]
        return listing

    with serving(Files(export_files(with_one_name(lines)))) as url:
        catalog, fresh = (replace(each, url=url, source="kernelindex") for each in (tool, tool.other("fresh.db")))
        with monkeypatch.context() as patch:
            patch.setattr(kernelindex, "ADAPTER", replace(kernelindex.ADAPTER, partitions=as_released))
            patch.setattr(normalise, "_part_namesakes", lambda *_: None)
            catalog.sync()
        assert benchmark_ids(tool) == ["Norm"]
        summary = catalog.sync()
        fresh.sync()
    assert (applied(summary), summary["held"], summary["findings"]) == ({}, 0, {})
    assert benchmark_ids(tool) == benchmark_ids(fresh) and tool.records() == fresh.records()
    assert len(tool.json("board", "Norm", "--as-of", 1)["rows"]) == 10
    tool("verify")


def test_a_reason_for_retraction_may_be_an_object(tool, lines):
    run = runs_in(lines)[0]
    run.update(retractedAt="2026-09-01T00:00:00Z", retractionReason={"reason": "a made-up reason", "by": "nobody"})
    load(tool, lines)
    assert tool.records()[copy_key(run)]["reason"] == "a made-up reason"


def test_flaws_that_hide_no_run_fail_no_load(tool, lines):
    nameless = {"table": "operations", "row": {"id": "unused", "name": None}}
    summary = load(tool, [*lines, lines[-1], nameless])
    assert (applied(summary), summary["findings"]) == ({"added": 10}, {"duplicate-row": 1, "unreadable-value": 1})


@pytest.mark.parametrize(
    "cells, finding",
    [
        ({"primaryValue": None}, "unreadable-value"),
        ({"primaryValue": 0}, "impossible-score"),
        ({"primaryValue": -1.5}, "impossible-score"),
        ({"primaryUnit": None}, "unknown-unit"),
        ({"primaryUnit": "tflops"}, "unknown-unit"),
    ],
)
def test_a_run_whose_value_cannot_be_ranked_is_kept_and_reported(tool, lines, cells, finding):
    run = runs_in(lines)[0]
    run.update(cells)
    assert load(tool, lines)["findings"] == {finding: 1}
    assert tool.json("show", copy_key(run))["group_rank"] is None


def test_a_missing_project_is_reported(tool, lines):
    summary = load(tool, [line for line in lines if line["table"] != "projects"])
    assert (applied(summary), list(summary["findings"])) == ({"added": 10}, ["unreadable-value"])


@pytest.mark.parametrize("source, slug", [("kernelbench", "kernelbench"), ("liger-kernel", "liger-kernel-bench")])
def test_a_copy_has_the_facts_that_tell_its_original_from_its_neighbours(tool, source, slug):
    with serving(Files(SERVED[source]())) as url:
        original = Tool(tool.db.with_name("original.db"), url, source)
        original.backfill()
    load(tool, catalog_of(replace(original, source=slug)))

    # KernelIndex has only the kernels whose inputs it knows.
    ours = {record["digest"]: record["facts"] for record in original.records().values() if record["facts"]["shape"]}
    theirs = {record["digest"]: record["facts"] for record in tool.records().values()}
    assert ours and all(facts["implementation"] for facts in ours.values())
    for name in ("implementation", "mode", "dtypes", "gpu_variant"):
        assert [theirs[digest][name] for digest in ours] == [facts[name] for facts in ours.values()]


def test_a_board_names_the_implementations_passes_and_dtypes_of_copies(tool):
    with serving(Files(SERVED["liger-kernel"]())) as url:
        original = Tool(tool.db.with_name("original.db"), url, "liger-kernel")
        original.backfill()
    load(tool, catalog_of(replace(original, source="liger-kernel-bench")))
    record = next(each for each in tool.records().values() if each["facts"]["dtypes"] and each["unit"] == "ns")
    text, facts = tool("board", record["benchmark_id"], "--all").out, record["facts"]
    assert f"Made-up Project ({facts['implementation']})" in text
    assert f"{','.join(facts['dtypes'])} · {facts['mode']} · key {record['comparison_key'][:19]}" in text


def test_find_gives_each_namesake_its_own_table(tool, lines):
    load(tool, with_one_name(lines))
    assert all(f"{id_} (kernelindex)" in tool("find", "norm").out for id_ in benchmark_ids(tool))


@pytest.mark.parametrize(
    ("url", "is_kept"),
    [
        ("https://huggingface.co/datasets/made/up", False),
        ("https://github.com/made/up/tree/main", False),
        ("https://huggingface.co/datasets/made/up/blob/main/kernel.json", True),
    ],
)
def test_a_front_page_is_no_link_to_code(tool, lines, url, is_kept):
    for line in lines:
        if line["table"] == "implementations":
            line["row"]["manifest"]["metadata"]["sourceRefs"] = [{"url": url}]
    load(tool, lines)
    assert tool.records()[copy_key(runs_in(lines)[0])]["facts"]["code_url"] == (url if is_kept else None)
