"""Mistakes in a declaration, and `probe`, which helps to write one. The files are made up."""

import pytest

from tests.support.declared import CONTEST, TIMES, declare, times, write


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"format": "cvs"}, "format: 'cvs' is no format of files: did you mean csv?"),
        ({"format": "gpumode"}, "format: 'gpumode' is no format of files: choose from csv"),
        ({"format": None}, "format is required"),
        ({"format": "liger-kernel"}, "files is not a setting"),
        ({"files": None}, "files: Field required"),
        ({"files": ["../table"]}, "files.1: must be a path below"),
        ({"files": ["*.csv"]}, "files.1: can't have a *"),
        ({"files": ["{a}.csv"], "from": None, "base_url": "http://127.0.0.1"}, "files: an address can't be searched"),
        ({"benchmrk": "sort"}, "benchmrk is not a setting: did you mean benchmark?"),
        ({"benchmark": None}, "benchmark is required"),
        ({"entrant": "{who}"}, "implementation or entrant is required, and only one"),
        ({"value": None}, "value is required without columns"),
        ({"value": "time"}, 'value names no field: write "{time}"'),
        ({"columns": ".+"}, "value can't go with columns"),
        ({"columns": "(", "value": None}, "columns: is not a regular expression"),
        ({"match": {"who": "["}}, "match.who: is not a regular expression"),
        ({"match": {"a": "(?P<b>.)", "b": "(?P<a>.)"}}, "match.a needs a field"),
        ({"rows": "*"}, "rows doesn't apply to csv"),
        ({"rows": "(", "format": "html"}, "rows: is not a regular expression"),
        ({"unit": "points"}, "better is required"),
        ({"better": "less"}, 'better must be "lower" or "higher"'),
        ({"date": "1 May"}, "date: date '1 May' is not ISO 8601"),
        ({"date_format": "%d"}, "date_format needs a date"),
        ({"sizes": {"n": 1.5}}, "sizes.n: size n is '1.5'"),
        (CONTEST | {"implementation": None, "sizes": {"n": "{n}"}}, "sizes.n must be a constant"),
        ({"facts": {"license": "MIT"}}, "facts.license is not a setting: did you mean licence?"),
        ({"facts": {"code_url": "here"}}, "facts.code_url must be"),
        ({"repeats": "mean"}, "repeats: Input should be 'best', 'median' or 'last'"),
    ],
)
def test_a_mistake_names_its_key(keys, message):
    tool = declare(**(TIMES | keys))
    assert f"sources.mine.{message}" in tool("sync", expect=2).err
    assert not tool.db.exists()


@pytest.mark.parametrize(("name", "message"), [("gpumode", "give yours another"), ("Mine", "lower-case letters")])
def test_a_name_is_refused(name, message):
    assert message in declare(name, **TIMES)("sync", expect=2).err


def test_an_address_is_read_at_most_once_a_second():
    tool = declare(**TIMES, base_url="https://example.invalid", rate=2, **{"from": None})
    assert "at most 1" in tool("sync", expect=2).err


def test_probe_lists_the_fields_of_a_draft_which_nothing_else_reads():
    tool = declare()
    write(times("sort,a,1 ms"))
    (probed,) = tool.json("probe", "--source", "mine")["sources"]
    sample = {"kernel": "sort", "who": "a", "time": "1 ms"}
    assert probed["tables"] == [{"file": "table", "under": "", "rows": 1, "sample": sample}]
    assert "sources.mine.benchmark is required" in tool("sync", expect=2).err and not tool.db.exists()


def test_probe_finds_the_paths_of_a_json_file():
    tool = declare(format="json")
    write({"host": "x", "runs": [{"t": {"mean": 1}}], "by": {"a": {"t": 1}, "b": {"t": 2}}})
    found = tool.json("probe", "--source", "mine")["sources"][0]["tables"]
    assert [(each["under"], each["rows"]) for each in found] == [("runs.*", 1), ("by.{key2}", 2)]
    assert found[0]["sample"].items() >= {"t.mean": "1", "host": "x"}.items()


def test_probe_shows_results_or_else_what_the_page_has():
    tool = declare(**TIMES, format="markdown")
    write("# A\n## B\n|kernel|who|time|\n|-|-|-|\n|sort|a|1 ms|\n|sort|b|OOM|")
    shown = tool("probe", "--source", "mine").out
    assert "1.000 ms  lower" in shown and "cells with no result (1)" in shown
    declare(**TIMES, format="markdown", rows="C")
    assert "A > B: 2 rows" in tool("probe", "--source", "mine", expect=1).out
