"""From a made-up file of each format to results."""

import pytest

from adapters.declared import csv_tables, html_tables, json_tables, readings
from tests.support.declared import TIMES, declare, findings, times, values, write
from tests.support.tool import applied

HEADER = "<tr><th>kernel<th>who<th>time"
TWO = {("sort", "a"): 1500, ("sort", "b"): 2000}


def read(content, expect=0, **keys):
    tool = declare(**(TIMES | {"unit": "us"} | keys))
    write(content)
    return tool, tool.json("sync", expect=expect)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffkernel,who,time\r\nsort,a,1.5\r\n\r\nsort,b,2\r\n,,\r\n",
        "kernel;who;time\nsort;a;1.5\nsort;b;2\n",
        "kernel\twho\ttime\nsort\ta\t1.5\nsort\tb\t2\n",
        'kernel, who, time\nsort, a, 1.5\nsort, b, "2,000 ns"\n',
        "kernel,who,time\nsort,a,1.5,\nkernel,who,time\nsort,b,2\n",
    ],
)
def test_a_csv_file_as_it_is_really_saved(content):
    assert values(read(content)[0]) == TWO


def test_a_comma_may_be_a_decimal_point_between_semicolons():
    tool, _ = read("kernel;who;time\nsort;a;1,500\nsort;b;2\n", expect=3)
    assert values(tool) == {("sort", "b"): 2000}
    assert findings(tool) == [("bad-row", "its value '1,500' could be two numbers: write decimals with a point")]


@pytest.mark.parametrize("row", [b"sort,c", b"sort,c,1,5", b"sort,\xe9,1", b"sort,,1", b"sort,c,fast"])
def test_a_broken_row_spoils_only_itself(row):
    tool, run = read(times("sort,a,1.5", "sort,b,2").encode() + row, expect=3)
    assert (values(tool), run["findings"]) == (TWO, {"bad-row": 1})


def test_two_columns_of_one_name_are_not_guessed_between():
    tool, _ = read("kernel,who,time,time\nsort,a,1,2\n", expect=3)
    assert findings(tool) == [("bad-row", "two columns are named 'time', and their cells differ")]


def test_each_column_that_fits_is_a_result_but_for_those_that_are_fields():
    keys = {"columns": "(?P<who>.+)", "value": None, "benchmark": "{} {n}", "match": {"value": r"(?P<value>\S+).*"}}
    tool, run = read(",n,a,b,c\nsort,1,1.5 (2x),2,OOM\n", **keys)
    assert values(tool) == {("sort 1", "a"): 1500, ("sort 1", "b"): 2000}
    assert run["ignored"] == {"cells with no result": 1}


def test_match_makes_fields_and_leaves_rows_out():
    match = {"name": "(?P<kernel>.+)/(?P<rest>.+)", "rest": r"(?P<who>\w)_(?P<n>\d+)"}
    tool, run = read("name,time\nsort/a_8,1.5\nsort/b_8,2\nsort/mean,9\n", match=match, sizes={"n": "{n}"})
    assert values(tool) == TWO and run["ignored"] == {"rows that don't fit `match`": 1}
    assert [line["facts"]["axes"] for line in tool.records().values()] == [{"n": 8}] * 2
    write("name,time\nsort a 8,1.5\n")
    assert "none of its rows fits `match`" in tool("sync", expect=1).err and values(tool) == TWO


def test_a_json_row_has_the_fields_beside_its_path_and_its_own_win():
    runs = [{"who": "a", "stats": {"p.50": [1.5]}}, {"stats": {"p.50": [2]}}, {"who": "c"}]
    top = {"who": "b", "host": {"gpu": "H100"}, "v1.0": {"sort": {"runs": runs}}}
    tool, run = read(top, format="json", rows="v1.0.{kernel}.runs.*", value="{stats.p.50.0}", gpu="{host.gpu}")
    assert values(tool) == TWO and run["ignored"] == {"cells with no result": 1}
    assert {line["gpu"] for line in tool.records().values()} == {"H100"}


def test_a_parents_field_that_the_row_hides_has_a_longer_name():
    states = [{"name": who, "summaries": [{"name": "GPU Time", "time": time}]} for who, time in (("a", 1.5), ("b", 2))]
    keys = {"rows": "benchmarks.*.states.*.summaries.*", "benchmark": "{benchmarks.name}"}
    top = {"benchmarks": [{"name": "sort", "states": states}]}
    assert values(read(top, format="json", implementation="{states.name}", **keys)[0]) == TWO


def test_a_map_of_bare_numbers():
    text = '{"sort": {"a": 1.5, "b": "2 us", "c": NaN, "d": null}}'
    tool, run = read(text, format="json", rows="{kernel}.{who}", value="{value}")
    assert values(tool) == TWO and run["ignored"] == {"cells with no result": 2}


@pytest.mark.parametrize("form", ["csv", "jsonl", "html", "markdown"])
def test_a_file_in_utf_16_is_named_as_such(form):
    _, run = read('{"kernel":"sort","who":"a","time":1.5}\n'.encode("utf-16"), expect=1, format=form)
    assert "it is UTF-16, not UTF-8 text: save it as UTF-8" in run["error"]


def test_a_broken_json_line_spoils_only_itself():
    lines = ['{"kernel":"sort","who":"a","time":1.5}', '{"kernel":', "", '{"kernel":"sort","who":"b","time":2}']
    lines += ['{"kernel":"sort","who":"c","time":1,"time":2}', '{"kernel":"sort","who":"d","time":true}']
    tool, run = read("\n".join(lines), expect=3, format="jsonl")
    assert (values(tool), run["findings"]) == (TWO, {"bad-row": 3})


def test_a_page_with_spans_marks_and_other_tables():
    page = f"""<h1>Results</h1><table><tr><th>Menu<tr><td>Home</table>
    <h2>B200<a class="headerlink">¶</a></h2><h3>Old</h3><h2>H100</h2>
    <table><thead>{HEADER}<th>notes</thead><tr><td colspan=4>Sorting
    <tr><td rowspan=0>sort<td>🥇 <a href=/a><b>a</b></a><sup>1</sup><td><b>1</b>.5<sup>2</sup>
    <tr><td>b<td>2<br>us<td><table><tr><td>nested</table><tr><td>c<td colspan=2>N/A</table>
    <h1>Archive</h1><table>{HEADER}<tr><td>sort<td>z<td>1</table>"""
    tool, _ = read(page, format="html", rows="^Results > (?P<card>.+)", gpu="{card}")
    assert values(tool) == TWO and {line["gpu"] for line in tool.records().values()} == {"H100"}


def markdown(*rows, header="kernel | who | time"):
    return "".join(f"| {row} |\n" for row in (header, "-|-|-", *rows)) + "\n"


def test_a_readme_with_tables_that_are_not_shown():
    shown = markdown("sort | [**a**](https://example.org)[^1] | `1.5`") + "# Again\n" + markdown("sort | b | 2")
    hidden = f"<!--\n{markdown('sort | x | 1')}-->\n\n```\n{markdown('sort | y | 1')}```\n"
    assert values(read(f"<div align=center>Logo</div>\n\n{shown}{hidden}\n[^1]: Note", format="markdown")[0]) == TWO


@pytest.mark.parametrize(
    "cell",
    [
        '1.5<a class="footnote-reference brackets" href="#f1">1</a>',
        '<span style="display:none">001</span>1.5',
        "1.5<span hidden>7</span>",
        "<del>9</del> 1.5",
    ],
)
def test_what_is_hidden_struck_out_or_a_footnote_is_no_part_of_a_number(cell):
    page = f'<h1>H100<a class="hash-link">\u200b</a></h1><table>{HEADER}<tr><td>sort<td>a<td>{cell}</table>'
    assert values(read(page, format="html", rows="^H100$")[0]) == {("sort", "a"): 1500}


def test_a_result_that_is_struck_out_is_no_result():
    tool, run = read(markdown("sort | a | 1.5", "sort | b | 2", "sort | ~~c~~ | ~~0.1~~"), format="markdown")
    assert values(tool) == TWO and run["ignored"] == {"cells with no result": 1}


def test_a_renamed_column_in_one_of_several_tables_removes_nothing():
    first = "# One\n" + markdown("sort | a | 1.5") + "# Two\n"
    tool, _ = read(first + markdown("sort | b | 2"), format="markdown")
    write(first + markdown("sort | b | 2", header="kernel | who | latency"))
    for _ in range(2):
        assert applied(tool.json("sync", expect=3)) == {}
        assert findings(tool) == [
            ("fetch-failed", "the table under 'Two' no longer has the declared fields, but 'kernel', 'who', 'latency'")
        ]
    write(first)
    assert applied(tool.json("sync")) == {"removed": 1}


@pytest.mark.parametrize(
    ("form", "good", "bad", "message"),
    [
        ("csv", times("sort,a,1"), "kernel,who,ms\nsort,a,1", "no field 'time'. Its fields are 'kernel', 'who', 'ms'"),
        ("csv", times("sort,a,1"), times(), "it has no rows"),
        ("csv", times("sort,a,1"), "", "it has no rows"),
        ("csv", times("sort,a,1"), "<html>Sign in", "a web page"),
        ("json", [{"kernel": "sort", "who": "a", "time": 1}], [{"kernel": "sort", "who": "a"}], "no field 'time'"),
        ("json", [{"kernel": "sort", "who": "a", "time": 1}], [], "it has no rows"),
        ("markdown", markdown("sort | a | 1"), markdown(), "it has no rows"),
        ("markdown", markdown("sort | a | 1"), "# Moved", "it has no table"),
    ],
)
def test_a_file_without_the_rows_fails_and_removes_nothing(form, good, bad, message):
    tool, _ = read(good, format=form)
    write(bad)
    assert message in tool("sync", expect=1).err
    assert values(tool) == {("sort", "a"): 1000} and tool.holds() == []


@pytest.mark.parametrize(
    ("form", "content", "limit"),
    [
        ("csv", times(*["sort,a,1"] * 11), "10 rows"),
        ("csv", "a," * 1001 + "\n1", "1,000 columns"),
        ("json", [{}] * 11, "10 rows"),
        ("jsonl", "{}\n" * 11, "10 rows"),
        ("markdown", markdown(*["sort | a | 1"] * 11), "10 rows"),
        ("html", f"<table>{HEADER}<tr><td colspan=999999999999>", "1,000 columns in a span"),
        ("html", "<div><ul><li>" * 200, "500 nested elements"),
        ("html", f"<table>{HEADER}<tr><td rowspan=10001>", "10,000 rows in a span"),
        ("html", f"<table>{HEADER}<tr><td colspan=600><td colspan=600>", "1,000 columns"),
    ],
)
def test_a_file_over_a_limit_is_refused(form, content, limit, monkeypatch):
    for module in (csv_tables, html_tables, json_tables):
        monkeypatch.setattr(module, "MOST_ROWS", 10)
    assert f"over the limit of {limit}" in read(content, expect=1, format=form)[1]["error"]


def test_a_page_that_leaves_its_tags_open_is_not_taken_to_be_deep():
    rows = "<tr><td><font><b>sort<td><a href=/>a<br><img src=a><td><svg><path d=''/></svg>1.5" * 600
    page = f"<script>{'<div>' * 600}</script>{'<p>Text' * 600}<ul>{'<li>Item' * 600}</ul><table>{HEADER}{rows}"
    assert values(read(page, format="html")[0]) == {("sort", "a"): 1500}


def test_a_markdown_table_that_the_renderer_would_cut_short_is_refused():
    text = "kernel|who|time" + "|x" * 900 + "\n-|-|-" + "|-" * 900 + "\n" + "sort|a|1\n" * 80
    assert "65,536 missing cells" in read(text, expect=1, format="markdown")[1]["error"]


def test_columns_count_towards_the_limit_on_results(monkeypatch):
    monkeypatch.setattr(readings, "MOST_ROWS", 3)
    _, run = read("kernel,a,b\nsort,1,2\nscan,1,2", expect=1, columns="(?P<who>.)", value=None)
    assert "over the limit of 3 results" in run["error"]


def test_a_time_of_zero_is_kept_but_doubted_and_one_below_zero_is_ignored():
    tool, _ = read(times("sort,a,1", "sort,b,2", "sort,c,3"))
    write(times("sort,a,0.00", "sort,b,2", "sort,c,-1"))
    assert tool.json("sync")["findings"] == {"doubtful-result": 1}
    assert values(tool) == {("sort", "a"): 0, ("sort", "b"): 2000}
    (row,) = tool.json("find", "sort")["rows"]
    assert (row["best"]["value"], [each["value"] for each in row["doubtful"]]) == (2000, [0])
    for command in (["history", "sort"], ["board", "sort"], ["diff"], ["report", "site"]):
        tool(*command)
