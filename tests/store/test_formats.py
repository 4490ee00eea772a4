"""A store of each released format opens whole, and answers as it did."""

import json

import pytest

from store.migrations import FORMAT
from tests.support.dump import FORMATS
from tests.support.tool import Tool, applied


def still_holds(then, now):
    """Later releases may add keys, and nothing else."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(
            name in now and still_holds(value, now[name]) for name, value in then.items()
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
    for question, answer in json.loads((FORMATS / f"{number}.json").read_text()).items():
        assert still_holds(answer, tool.json(*question.split())), question
    assert applied(tool.json("approve", "--all")) == {"removed": 4}
    for source in ("mlperf-inference", "flashinfer-bench", "gpumode"):
        assert applied(tool.json("replay", "--source", source)) == {}
    assert applied(tool.replay(expect=3)) == {} and tool.json("verify")["ok"]


def test_the_schema_has_not_changed_without_a_new_format(tool, tmp_path):
    tool.backfill()
    schema = "SELECT name, sql FROM sqlite_schema WHERE tbl_name != '_sqlite_migrations' ORDER BY name"
    assert tool.query(schema) == restored(FORMAT, tmp_path / "dumped.db").query(schema)
