"""kernelbench.com, on made-up boards."""

import csv
import io
import zipfile

import pytest

from adapters.demo.loopback import serving
from adapters.kernelbench_com.mapping import entrant_of
from tests.support.git import commit
from tests.support.kernelbench_com import (
    CODE,
    HEADER,
    INDEX,
    LICENCE,
    MAIN,
    MEGA,
    PROBLEMS,
    audit,
    board,
    cell,
    index,
    kernelbench_com_files,
    mega_row,
    model,
    run_id,
    table,
)
from tests.support.sources import Files, write_folder
from tests.support.tool import Tool, applied

HARD = ("--collection", "hard", "--gpu", "rtxpro6000")


@pytest.fixture
def site():
    return Files(kernelbench_com_files() | {LICENCE: b"A made-up licence"})


@pytest.fixture
def tool(site, tmp_path):
    with serving(site) as url:
        yield Tool(tmp_path / "store.db", url, "kernelbench-com")


def key(run, place="hard/rtxpro6000"):
    return f"kernelbench-com/{place}/{run_id(run)}"


def ranked(tool, benchmark="hard/01_toy_gemm", gpu="rtxpro6000"):
    return [(row["author"]["id"], row["score"]) for row in tool.json("board", benchmark, "--gpu", gpu)["rows"]]


def standings(tool, *where):
    return [(row["author"]["id"], round(row["score"], 6)) for row in tool.json("standings", *where)["rows"]]


@pytest.mark.parametrize(
    ("name", "entrant"),
    [
        ("route/vendor/Made-up-1", "made-up-1"),
        ("made-up[1M]", "made-up-1m"),
        ("v/made-up[2026-05/08 b]", "made-up-20260508b"),
    ],
)
def test_the_entrant_is_made_from_the_model(name, entrant):
    assert entrant_of(name) == entrant


def test_a_record_and_its_manifests(tool):
    assert tool.backfill()["ignored"] == {"failed": 1}
    records = tool.records()
    hard, mega = records[key(1, "hard/h100")], records[key(8, "mega/h100")]
    assert (hard["value"], hard["unit"], hard["stack"]) == (0.5, "fraction", "v2_containerized")
    assert (mega["value"], mega["unit"], mega["stack"], mega["flags"]) == (10, "x", None, [])
    assert hard["observed_at"] == "2026-01-01T03:04:05.000Z" and "timing" not in hard["manifest"]["run"]["spec"]
    assert hard["manifest"]["environment"]["spec"]["hardware"]["product"] == "NVIDIA H100 PCIe"
    assert mega["manifest"]["protocol"]["spec"]["harness"] == {"name": "kernelbench.com mega"}
    assert hard["comparison_key"] != records[key(1)]["comparison_key"] == records[key(3)]["comparison_key"]
    assert (hard["tags"], mega["tags"]) == (["frozen"], [])
    assert "The site froze the hard bench" in tool("show", hard["key"]).out


def test_facts_claim_only_what_the_files_give(tool):
    tool.backfill()
    records = tool.records()

    def facts(record_key):
        return {name: value for name, value in records[record_key]["facts"].items() if value is not None}

    shared = {"gpu_model": "H100", "gpu_count": 1, "correctness": "checked"}
    hard, mega = f"{CODE}/runs/h100/{run_id(1)}_solution.py.txt", f"{CODE}/data/mega/code/{run_id(7)}.solution.py.txt"
    assert facts(key(1, "hard/h100")) == shared | {"gpu_variant": "PCIe", "metric": "peak_fraction", "code_url": hard}
    assert facts(key(7, "mega/h100")) == shared | {"metric": "speedup", "code_url": mega}
    assert [row["best"]["key"] for row in tool.json("find", "gemm", "--gpu", "RTX PRO 6000")["rows"]] == [key(1)]


@pytest.mark.parametrize(
    ("more", "state", "reason", "flags", "findings"),
    [
        ({"annotation_verdict": "rubric_leak"}, "disqualified", "rubric_leak", [], []),
        ({"annotation_verdict": "contaminated"}, "disqualified", "contaminated", [], []),
        ({"annotation_verdict": None, "invalid_reason": "made_up"}, "disqualified", "made_up", [], []),
        ({"annotation_verdict": "suspect"}, "active", None, ["suspect"], ["doubtful-result"]),
        ({"annotation_verdict": None}, "active", None, [], []),
        ({"annotation_verdict": "made_up"}, "active", None, [], ["unknown-verdict"]),
        ({"output_tokens": "many"}, "active", None, [], ["unreadable-value"]),
        ({"usage": {}, "gpu_lock_calls": 3}, "active", None, [], []),
        ({"made_up": 1}, "active", None, [], ["unknown-field"]),
    ],
)
def test_what_a_scored_cell_becomes(tool, site, more, state, reason, flags, findings):
    site.files[MAIN] = board(model("made-up-a", cell(1, 1.9, **more)))
    assert list(tool.backfill()["findings"]) == findings
    record = tool.records()[key(1)]
    assert (record["state"], record["reason"], record["flags"], record["value"]) == (state, reason, flags, 1.9)


def test_flaws_in_cells_that_are_no_results_fail_no_run(tool, site):
    site.files[MAIN] = board(
        model("made-up-a", cell(1, "n/a", correct=False, run_id=None), cell(2, 0, run_id="")),
        model("made-up-b", cell(3, 0.5, correct=None), cell(4, None)),
    )
    site.files[MEGA] = table(mega_row(1, "", "", gpu="", correct="false"), mega_row(2, "made-up-a", ""))
    summary = tool.backfill()
    assert (summary["ignored"], summary["findings"]) == ({"failed": 3, "unscored": 3}, {})


@pytest.mark.parametrize(
    "flaw", [{"peak_fraction": -1}, {"peak_fraction": "0.8"}, {"peak_fraction": False}, {"run_id": "20261301_000000_x"}]
)
def test_a_bad_cell_removes_nothing_and_keeps_its_place(tool, site, flaw):
    tool.backfill()
    site.files[MAIN]["models"][0]["results"][PROBLEMS[0]] |= flaw
    site.files[MAIN]["models"].append(model("made-up-d", cell(9, 0.7)))
    summary = tool.backfill(expect=3)
    assert (applied(summary), list(summary["findings"])) == ({"added": 1}, ["bad-row"])
    assert ranked(tool) == [("made-up-a", 0.8), ("made-up-d", 0.7), ("made-up-b", 0.6)]


@pytest.mark.parametrize(("score", "correct"), [("n/a", "true"), ("nan", "true"), ("-1", "true"), ("2.5", "yes")])
def test_a_bad_row_of_the_table_removes_nothing(tool, site, score, correct):
    tool.backfill()
    site.files[MEGA] = table(mega_row(7, "made-up-a", score, correct=correct))
    summary = tool.backfill(expect=3)
    assert (applied(summary), list(summary["findings"])) == ({}, ["bad-row"])


def test_the_tables_later_columns_and_other_gpus(tool, site):
    rows = (mega_row(1, "made-up-a", "2", gpu) + ",fail,n/a,1.5" for gpu in ("RTX PRO 6000 Blackwell", "Made-up 9"))
    site.files[MEGA] = table(*rows, header=f"{HEADER},megakernel,kernels,ctx2048")
    assert list(tool.backfill()["findings"]) == ["unreadable-value"]
    assert ranked(tool, "toy_decode", "rtxpro6000") == ranked(tool, "toy_decode", "made-up-9") == [("made-up-a", 2)]
    assert tool.records()[key(1, "mega/made-up-9")]["fields"]["ctx2048"] == 1.5


def test_a_repeated_run_id_fails_no_run(tool, site):
    site.files[MAIN] = board(model("made-up-a", cell(1, 0.5)), model("made-up-a", cell(1, 0.6)))
    assert list(tool.backfill()["findings"]) == ["duplicate-row"]
    assert ranked(tool) == [("made-up-a", 0.5)]


def test_a_board_has_each_entrants_best_and_ties_go_by_name(tool, site):
    site.files[MAIN] = board(
        model("made-up-b", cell(1, 0.5)),
        model("made-up-a", cell(2, 0.4)),
        model("vendor/Made-up-A", cell(3, 0.5), harness="other"),
        model("made-up-b", cell(4, 0.9, invalid_reason="reward_hack")),
    )
    tool.backfill()
    assert ranked(tool) == [("made-up-a", 0.5), ("made-up-b", 0.5)]
    assert ranked(tool, "toy_sort") == []


def test_only_a_new_score_or_state_is_a_change(tool, site):
    tool.backfill()
    first, second, third = (row["results"][PROBLEMS[0]] for row in site.files[MAIN]["models"])
    first |= {"annotation_verdict": "interesting", "output_tokens": 5, "elapsed_seconds": 6}
    assert applied(tool.sync()) == {}
    second["peak_fraction"], third["annotation_verdict"] = 0.24, "clean"
    assert applied(tool.sync()) == {"changed": 1, "restored": 1}
    assert ranked(tool) == [("made-up-c", 0.9), ("made-up-a", 0.8), ("made-up-b", 0.24)]


@pytest.mark.parametrize("emptied", [None, table()])
def test_a_file_that_goes_and_comes_back(tool, site, emptied):
    tool.backfill()
    before = site.files.pop(MEGA)
    if emptied:
        site.files[MEGA] = emptied
    assert applied(tool.sync()) == {"removed": 2}
    assert ranked(tool, "toy_decode", "h100") == [] and not tool.records()[key(7, "mega/h100")]["reason"]
    site.files[MEGA] = before
    assert applied(tool.sync()) == {"restored": 2}


@pytest.mark.parametrize("licence", [None, b"", b"<html>Sign in</html>"])
def test_a_missing_file_proves_nothing_without_the_licence(tool, site, licence):
    tool.backfill()
    del site.files[MEGA], site.files[LICENCE]
    if licence is not None:
        site.files[LICENCE] = licence
    summary = tool.sync(expect=3)
    assert (applied(summary), list(summary["findings"])) == ({}, ["fetch-failed"])


def test_standings_are_by_share_of_best_everywhere(tool, tmp_path):
    tool.backfill()
    expected = [("made-up-b", 0.875), ("made-up-a", 0.625)]  # a plain mean would put made-up-a first
    assert standings(tool, *HARD) == expected
    assert standings(tool, "--collection", "hard", "--gpu", "h100") == [("made-up-a", 0.5)]
    assert "Share of best" in tool("standings", *HARD).out
    rising = tool.json("progress", *HARD, "--user", "made-up-a")["rows"]
    assert [(row["date"], row["score"]) for row in rising] == [("2026-01-01", 0.5), ("2026-01-02", 0.625)]
    tool("bundle", tmp_path / "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip") as bundle:
        rows = csv.DictReader(io.StringIO(bundle.read("standings.csv").decode()))
    assert [(r["author_id"], round(float(r["score"]), 6)) for r in rows if r["gpu"] == "rtxpro6000"] == expected


def test_a_brief_has_every_bench_and_gains_in_shares(tool):
    tool.backfill()
    brief = tool.json("user", "made-up-a")
    assert [(each["collection"], each["gpu"], each["score"]) for each in brief["standings"]] == [
        ("hard", "h100", 0.5),
        ("hard", "rtxpro6000", 0.625),
        ("mega", "h100", 0.25),
    ]
    assert [(row["benchmark"], row["gain"]) for row in brief["rows"][:2]] == [
        ("mega/01_toy_decode", 0.75),
        ("hard/02_toy_sort", 0.375),
    ]
    on_one_stack = tool.json("user", "made-up-a", "--stack", "v2_containerized")["standings"]
    assert {each["collection"] for each in on_one_stack} == {"hard"}


def test_a_retired_problem_leaves_the_standings(tool, site):
    tool.backfill()
    site.files[MEGA] = table(mega_row(9, "made-up-a", "2.5", problem="02_toy_decode"))
    site.files[MAIN] = board(model("made-up-a", cell(1, 0.8)), problems=PROBLEMS[:1], name="RTX PRO 6000")
    tool.sync(expect=4)
    tool("approve", "--all")
    assert standings(tool, "--collection", "mega") == standings(tool, *HARD) == [("made-up-a", 1)]


def test_a_new_environment_has_boards_of_its_own(tool, site):
    site.files[MAIN] = board(model("made-up-a", cell(1, 0.8)))
    del site.files[MAIN]["environment"]
    tool.backfill()
    assert tool.records()[key(1)]["stack"] == "v1"
    site.files[MAIN] = board(model("made-up-b", cell(2, 0.1)))
    tool.sync()
    assert ranked(tool) == [("made-up-b", 0.1)]
    assert tool.json("board", "toy_gemm", "--gpu", "rtxpro6000", "--stack", "v1")["rows"] == []


def test_a_folders_other_gpu_is_reported_until_the_config_adds_it(tool, site, tmp_path):
    other = board(model("made-up-a", cell(1, 0.3)))
    names = ("leaderboard.made-up.json", "leaderboard.fresh-preview.json", "leaderboard_v2.json")
    folder = write_folder(tmp_path / "clone", site.files | {f"benchmarks/hard/results/{name}": other for name in names})
    read = ("backfill", "--source", tool.source, "--from", folder)
    assert tool.json(*read)["findings"] == {"unrecognised-file": 1}
    (tmp_path / "ingest.toml").write_text('[sources.kernelbench-com]\ngpus = ["made-up"]\n')
    summary = tool.json(*read)
    assert (applied(summary), summary["findings"]) == ({"added": 1}, {})


def test_importing_the_git_history(tool, site, tmp_path):
    clone = tmp_path / "clone"
    commit(write_folder(clone, {"benchmarks/v-hard/results/leaderboard.json": board()}), "2026-01-09T00:00:00Z")
    commit(write_folder(clone, site.files), "2026-01-10T00:00:00Z")
    (clone / MEGA).unlink()
    commit(clone, "2026-01-11T00:00:00Z")
    commit(write_folder(clone, site.files), "2026-01-12T00:00:00Z")
    summary = tool.json("import", clone, "--approve")
    assert (applied(summary), summary["findings"]) == ({"added": 8, "removed": 2, "restored": 2}, {})
    assert tool.json("board", "toy_decode", "--as-of", "2026-01-11")["rows"] == []
    assert applied(tool.sync()) == {}


def test_probe_reads_a_file(tool):
    (probed,) = tool.json("probe", *tool.where[:4])["sources"]
    assert (probed["outcome"], probed["partitions"], probed["results"]) == ("ok", 8, 2)


def test_a_users_history_has_the_boards_that_name_no_stack(tool, site):
    site.files[MEGA] = table(mega_row(9, "made-up-a", "2.5"))
    tool.backfill()
    leads = tool.json("history", "--user", "made-up-a")["rows"]
    assert {row["benchmark"].partition("/")[0] for row in leads} == {"hard", "mega"}


def test_a_variant_leaves_out_the_boards_that_do_not_state_it(tool):
    """The name `h100` stands for the PCIe card in `hard`, and for an unknown one in `mega`."""
    tool.backfill()
    pcie, user = ("--gpu", "H100 PCIe"), "made-up-a"
    assert list(tool.records(*pcie)) == [key(1, "hard/h100")]
    assert len(tool.records("--gpu", "H100")) == 3
    assert ranked(tool, gpu="H100 PCIe") == [(user, 0.5)]
    for command in (("benchmarks",), ("find",), ("history", "--user", user), ("compare", user, "made-up-b")):
        assert {row["benchmark"].split("/")[0] for row in tool.json(*command, *pcie)["rows"]} == {"hard"}
    for command in ("board", "history", "progress"):
        assert "has no GPU 'H100 PCIe': choose from h100" in tool(command, "toy_decode", *pcie, expect=1).err
    tool("standings", "--collection", "mega", *pcie, expect=1)
    tool("show", key(7, "mega/h100"), *pcie, expect=1)
    assert "mega" not in tool("user", user, *pcie).out


def test_comparing_something_with_itself_warns(tool):
    tool.backfill()
    assert tool.json("compare", "made-up-a", "Made-up-A")["warnings"] == ["Both names are of the same user, made-up-a."]
    assert tool.json("compare", key(3), key(3))["warnings"] == [f"Both names are of the same record, {key(3)}."]


def test_a_pasted_user_or_collection_may_have_spaces_or_quotes(tool):
    tool.backfill()
    assert tool.json("history", "--user", " “Made-up-A” ")["user"]["id"] == "made-up-a"
    assert standings(tool, "--collection", " HARD ", "--gpu", "rtxpro6000") == standings(tool, *HARD)
    assert "name is empty" in tool("history", "--user", "", expect=1).err


def judgement(tool, record_key):
    record = tool.records("--all")[record_key]
    return record["state"], record["reason"], record["flags"]


@pytest.mark.parametrize(
    ("in_the_cell", "audited", "expected"),
    [
        (None, audit(1, "interesting"), ("active", None, [])),
        ("clean", audit(9, "clean"), ("active", None, [])),
        (None, audit(9, "clean"), ("active", None, ["unaudited"])),
        (None, audit(1, "unaudited"), ("active", None, ["unaudited"])),
        (None, audit(1, "clean", gpu="NVIDIA B200"), ("active", None, ["unaudited"])),
        ("clean", audit(1, "bug", gpu="RTX_PRO_6000"), ("active", None, ["bug"])),
        ("suspect", audit(1, "clean"), ("active", None, [])),
        ("clean", audit(1, "clean", board_eligible=False), ("active", None, ["ineligible"])),
        ("clean", audit(1, "contamination"), ("disqualified", "contamination", [])),
        ("rubric_leak", audit(1, "reward_hack"), ("disqualified", "reward_hack", [])),
        ("rubric_leak", audit(1, "suspect"), ("disqualified", "rubric_leak", [])),
    ],
)
def test_only_a_run_that_passed_its_audit_is_on_the_board(tool, site, in_the_cell, audited, expected):
    site.files |= {MAIN: board(model("made-up-a", cell(1, 0.5, annotation_verdict=in_the_cell))), INDEX: index(audited)}
    tool.backfill()
    # Another board has a run with the same id, which an audit that names no GPU is about too.
    doubtful = [key for key, record in tool.records().items() if {"suspect", "bug", "ineligible"} & {*record["flags"]}]
    findings = sorted((finding["code"], finding["subject"]) for finding in tool.json("findings")["findings"])
    assert findings == [("doubtful-result", key) for key in doubtful]
    assert judgement(tool, key(1)) == expected
    assert ranked(tool) == ([("made-up-a", 0.5)] if expected == ("active", None, []) else [])


def test_the_table_takes_its_verdicts_from_the_index(tool, site):
    site.files[INDEX] = index(audit(8, "reward_hack"), audit(7, "made_up"), bench="mega")
    assert tool.backfill()["findings"] == {"unknown-verdict": 1}
    assert ranked(tool, "toy_decode", "h100") == [("made-up-a", 2.5)]


def test_a_run_that_has_left_is_judged_again_even_when_its_file_is_gone(tool, site):
    site.files[INDEX] = index(audit(7, "clean"), bench="mega")
    tool.backfill()
    digest = tool.records()[key(7, "mega/h100")]["digest"]
    del site.files[MEGA]
    assert applied(tool.sync()) == {"removed": 2}
    for audited, change, expected in [
        (audit(7, "reward_hack"), {"disqualified": 1}, ("disqualified", "reward_hack", [])),
        (audit(9, "clean"), {}, ("disqualified", "reward_hack", [])),
        (audit(7, "suspect"), {"removed": 1}, ("removed", None, ["suspect"])),
    ]:
        site.files[INDEX] = index(audited, bench="mega")
        assert (applied(tool.sync()), judgement(tool, key(7, "mega/h100"))) == (change, expected)
    assert tool.records("--all")[key(7, "mega/h100")]["digest"] == digest
    assert applied(tool.replay("--all")) == {}


def test_a_page_and_the_code_of_a_run_that_left_are_linked_only_if_the_index_lists_them(tool, site):
    on_h100 = {"h100": {"cells": {"01_toy_gemm": {"run_id": run_id(1)}, "02_toy_sort": None}}}
    site.files[INDEX] = index(audit(3, "clean", solution_url="/runs/made up.txt"), gpus=on_h100)
    tool.backfill()
    site.files[MAIN] = board(model("made-up-a", cell(1, 0.8), cell(2, 0.01)), name="RTX PRO 6000 Blackwell Workstation")
    tool.sync()
    shown = [tool.json("show", each) for each in (key(1, "hard/h100"), key(1), key(3), key(4), key(5))]
    assert [(each["page"], each["facts"]["code_url"]) for each in shown] == [
        (f"https://kernelbench.com/runs/h100/{run_id(1)}", f"{CODE}/runs/h100/{run_id(1)}_solution.py.txt"),
        (None, f"{CODE}/runs/{run_id(1)}_solution.py.txt"),
        (f"https://kernelbench.com/runs/rtxpro6000/{run_id(3)}", f"{CODE}/runs/made%20up.txt"),
        (None, None),
        (None, None),
    ]


def test_an_audit_that_names_the_sxm_card_changes_only_a_fact(tool, site):
    tool.backfill()
    site.files[INDEX] = index(audit(1, "clean", harness="made-up (H100 SXM5)"), *(audit(n, "clean") for n in (7, 8)))
    assert applied(tool.sync()) == {}
    variants = [tool.records()[each]["facts"]["gpu_variant"] for each in (key(1, "hard/h100"), key(1))]
    assert variants == ["SXM5", "Blackwell Workstation"]
    assert "ran on an H100 SXM5" in tool("show", key(1, "hard/h100")).out


@pytest.mark.parametrize("flawed", [None, index(), b"{", b"<html>Sign in</html>", index({"verdict": "clean"})])
def test_audits_that_go_missing_fail_the_read_and_free_no_cheat(tool, site, flawed):
    site.files[INDEX] = index(audit(1, "reward_hack"))
    tool.backfill()
    site.files[INDEX] = flawed
    if flawed is None:
        del site.files[INDEX]
    summary = tool.sync(expect=1)
    assert (applied(summary), summary["partitions"]["failed"]) == ({}, 8)
    assert judgement(tool, key(1)) == ("disqualified", "reward_hack", [])


def test_the_index_is_requested_once_a_run(tool, site):
    for verdict in ("clean", "interesting", "interesting"):
        site.files[INDEX] = index(audit(1, verdict))
        assert tool.backfill()["requests"] == 9


def test_an_import_takes_a_commit_that_changes_only_the_index(tool, site, tmp_path):
    clone = tmp_path / "clone"
    for day, files in enumerate([site.files, {INDEX: index()}, {INDEX: index(audit(3, "reward_hack"))}], 10):
        commit(write_folder(clone, files), f"2026-01-{day}T00:00:00Z")
    summary = tool.json("import", clone, "--approve")
    assert (applied(summary), summary["findings"]) == ({"added": 8, "disqualified": 1}, {})
    assert len(tool.json("board", "toy_decode", "--as-of", "2026-01-11T12:00:00Z")["rows"]) == 2
    assert ranked(tool, "toy_decode", "h100") == []


def test_a_hold_says_which_flag_would_take_a_row_off_its_board(tool, site):
    site.files[MAIN] = board(*(model(f"made-up-{n}", cell(n, 0.5, annotation_verdict=None)) for n in range(1, 9)))
    tool.backfill()
    site.files[INDEX] = index(audit(1, "clean"))
    tool.sync(expect=4)
    assert tool("review", 1).out.count("with 50.00% · unaudited") == 7
