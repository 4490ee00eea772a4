"""A store of each released format opens whole, and answers as it did."""

import base64
import json
import re
import subprocess
import sys

import pytest

from store.database import FORMAT
from tests.support.consumer import Consumer
from tests.support.dump import FORMATS
from tests.support.kernelbench_com import CODE
from tests.support.tool import Tool, applied

WORDING = ("footnote", "citation")
LIGER = "https://github.com/linkedin/Liger-Kernel/blob/ead96b618e5c67bddc6a6e9bcb99bfe6b5ab661c/"


def corrected_facts(line):
    """Return the facts of an exported line that format 3's release had wrong, or lacked."""
    if line["key"].startswith("liger-kernel/cutile/") and line["facts"]["implementation"] == "liger":
        return {"language": None, "licence": None}
    if line["key"].startswith("liger-kernel/main/"):
        files = {"liger": "src/liger_kernel/ops/rms_norm.py", "huggingface": "benchmark/scripts/benchmark_rms_norm.py"}
        return {"licence": "BSD-2-Clause", "code_url": LIGER + files[line["facts"]["implementation"]]}
    if line["source"] == "kernelbench-com":
        place, _, run = line["key"].removeprefix("kernelbench-com/").rpartition("/")
        stems = {
            "hard/rtxpro6000": f"runs/{run}_",
            "hard/h100": f"runs/h100/{run}_",
            "mega/h100": f"data/mega/code/{run}.",
        }
        return {"code_url": f"{CODE}/{stems[place]}solution.py.txt"}
    return {}


def still_holds(then, now):
    """Later releases may add keys, and correct the wording of a notice, and nothing else."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(
            name in now and (name in WORDING or still_holds(value, now[name])) for name, value in then.items()
        )
    if isinstance(then, list):
        return isinstance(now, list) and len(then) == len(now) and all(map(still_holds, then, now))
    return then == now


def restored(number, db):
    tool = Tool(db)
    tool.sql((FORMATS / f"{number}.sql").read_text(encoding="utf-8"))
    return tool


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_released_format_opens_whole(number, tmp_path):
    tool = restored(number, tmp_path / "old.db")
    assert tool.json("verify")["ok"]
    answers = json.loads((FORMATS / f"{number}.json").read_text())
    if number == 1:  # it blamed the old leaders' loss, though the new one's 0.9 beat their scores anyway
        answers["diff 1..7"]["leaders"][0]["cause"] = answers["history 101_made"]["rows"][2]["cause"] = "overtaken"
    for question in ("diff 1..7", "review 3"):  # CHANGELOG.md lists these keys as removed
        answers[question].pop("run", None)
    answers["review 3"]["hold"].pop("leaving", None)
    for line in answers["export --all"] if number >= 3 else ():
        line["facts"] |= corrected_facts(line)
    for question, answer in answers.items():
        assert still_holds(answer, tool.json(*question.split())), question
    assert applied(tool.json("approve", "--all")) == {"removed": 4}
    for source in ("mlperf-inference", "flashinfer-bench", "gpumode"):
        assert applied(tool.json("replay", "--source", source)) == {}
    assert applied(tool.replay()) == applied(tool.replay("--all", expect=3)) == {}
    assert tool.json("verify")["ok"]


def test_the_schema_has_not_changed_without_a_new_format(tool, tmp_path):
    tool.backfill()
    schema = "SELECT name, sql FROM sqlite_schema WHERE tbl_name != '_sqlite_migrations' ORDER BY name"
    assert tool.query(schema) == restored(FORMAT, tmp_path / "dumped.db").query(schema)


def test_format_1_links_each_read_to_its_replies(tmp_path):
    tool = restored(1, tmp_path / "old.db")
    sets, reads = tool.query("SELECT id FROM reply_sets"), tool.query("SELECT count(*) FROM read_log")
    tool("note", 1001, "a first write")
    assert tool.query("SELECT DISTINCT reply_set_id FROM reads ORDER BY 1") == sorted(sets)
    assert tool.query("SELECT count(*) FROM reads WHERE partition_id IS NOT NULL") == reads


def test_format_1_gains_units_and_says_which_boards_are_kept_back(tmp_path):
    tool = restored(1, tmp_path / "old.db")
    assert "an operator rejected" in tool("board", "103_made").out and "awaits review" in tool("board", "102_made").out
    tool("note", 1001, "a first write")
    assert tool.query("SELECT DISTINCT unit, higher_wins FROM change_log ORDER BY 1") == [
        *(("ns", 0), ("s", 0), ("tokens/s", 1))
    ]


def test_a_migrated_store_replaces_its_own_earlier_backup(tmp_path):
    tool, backup = restored(1, tmp_path / "old.db"), restored(1, tmp_path / "backup.db")
    tool("approve", "--all")
    tool("backup", backup.db)
    assert backup.records() == tool.records()


KILLED_IN_THE_MIDDLE = """
import os, sys
from ingest import cli
from store import upgrade_to_2
upgrade_to_2._share_findings = lambda db: db.execute("PRAGMA shrink_memory") and os._exit(9)
cli.run(["--db", sys.argv[1], "note", "1001", "a first write"])
"""


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_a_migration_that_is_killed_loses_nothing(tmp_path, journal):
    tool = restored(1, tmp_path / "old.db")
    tool.sql(f"PRAGMA journal_mode = {journal}")
    assert subprocess.run([sys.executable, "-c", KILLED_IN_THE_MIDDLE, tool.db], check=False).returncode == 9
    assert tool.query("PRAGMA user_version") == [(1,)]
    assert tool.json("verify")["ok"] and tool.records() == restored(1, tmp_path / "undisturbed.db").records()


def test_a_cursor_of_format_2_goes_on_working(tmp_path):
    tool = restored(2, tmp_path / "old.db")
    ((identity,),) = tool.query("SELECT id FROM identity")
    (commit,) = tool.query("SELECT id, at FROM commits WHERE partition_id IS NOT NULL ORDER BY id DESC LIMIT 1")
    consumer = Consumer(tool)
    consumer.cursor = base64.urlsafe_b64encode(json.dumps([identity, *commit, None, {}]).encode()).decode()
    consumer.pull()
    assert consumer.records == tool.records()


@pytest.mark.parametrize("number", range(1, 4))
def test_an_earlier_format_learns_where_its_runs_read(number, tmp_path):
    tool = restored(number, tmp_path / "old.db")
    tool("note", 1001, "a first write")
    places = dict(tool.query("SELECT id, place FROM runs LEFT JOIN run_places ON run_id = id WHERE mode = 'backfill'"))
    assert [run for run, place in places.items() if not re.fullmatch(r"http://127.0.0.1:\d+", place or "")] == []
