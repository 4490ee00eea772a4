"""What an outside adapter is given to work with."""

import pytest

import ingest
from adapters.common.boards import rank_best_results
from tests.support import released_example


def result(**given):
    out = ingest.Normalised()
    record = ingest.kernel_result(
        out, "toy/1", **{"benchmark": "sort", "value": 5, "observed_at": "2026-01-01"} | given
    )
    return record, out.manifests[record.digest].body


def rows(body):
    out = ingest.Normalised()
    found = [dict(row) for row in ingest.csv_rows(ingest.Reply("a.csv", "", body=body), out, ["a", "b"], ["c"])]
    return found, [finding.subject for finding in out.findings]


def test_a_median_is_in_the_timing():
    assert (
        b'"timing":{"latencyNs":{"median":6},"primaryStatistic":"median"}' in result(statistic="median", value=5.5)[1]
    )


def test_any_other_unit_is_a_measurement():
    record, body = result(unit="TFLOPS", metric="throughput", higher_wins=True)
    assert (
        b"timing" not in body and b'"unit":"TFLOPS"' in body and (record.unit, record.higher_wins) == ("TFLOPS", True)
    )


@pytest.mark.parametrize("other", [{"benchmark": "x"}, {"gpu": "x"}, {"axes": {"n": 1}}, {"statistic": "median"}])
def test_results_that_were_measured_otherwise_do_not_compare(other):
    assert result()[0].comparison_key == result(value=6)[0].comparison_key != result(**other)[0].comparison_key


@pytest.mark.parametrize("given", [{"value": 0}, {"value": float("nan")}, {"observed_at": "soon"}, {"value": 1e30}])
def test_a_result_that_no_manifest_can_hold_is_refused(given):
    with pytest.raises(ValueError):
        result(**given)


def test_columns_are_found_by_name_and_a_cell_may_have_several_lines():
    assert rows(b'c,b,a\n0,"x\ny",1\n') == ([{"c": "0", "b": "x\ny", "a": "1"}], [])


@pytest.mark.parametrize("broken", [b"1", b"1,2,3", b'1,"2"x', b"1,\xff"])
def test_a_broken_row_is_named_by_its_line_and_the_others_go_on(broken):
    assert rows(b"a,b\n" + broken + b"\n3,4") == ([{"a": "3", "b": "4"}], ["a.csv, line 2"])


@pytest.mark.parametrize("body", [b"", b"a;b\n1;2", b"a,b,b\n1,2,3", b"<!DOCTYPE html>\na,b"])
def test_a_file_without_its_columns_is_refused(body):
    with pytest.raises(ingest.SourceError):
        rows(body)


def test_an_adapter_with_no_settings_of_its_own_has_the_plain_options():
    assert released_example.ADAPTER.options is ingest.Options


def test_an_adapters_functions_can_be_named_and_are_imported_on_first_use():
    facts = dict.fromkeys(("name", "title", "base_url", "credit", "terms"), "made-up")
    adapter = ingest.Adapter(**facts, partitions="made_up_module:partitions", normalise="ingest:csv_rows")
    assert (adapter.normalise, adapter.saved) == (ingest.csv_rows, None)
    with pytest.raises(ModuleNotFoundError, match="made_up_module"):
        adapter.partitions(None)
    with pytest.raises(TypeError, match="normalise"):
        ingest.Adapter(**facts, partitions=print)


def only_row(cell):
    (row,) = ingest.csv_rows(ingest.Reply("a.csv", "", body=f'a,b\n"{cell}",1'.encode()), ingest.Normalised(), "ab")
    return row


def test_a_cells_number():
    assert [only_row(cell).number("a") for cell in ("", " 12 ", "-.5", "1e3")] == [None, 12, -0.5, 1000]
    assert only_row("1").number("absent") is None


@pytest.mark.parametrize("cell", ["n/a", "0,5", "nan", "inf", "1_0", "1e999", "9" * 5000])
def test_a_cell_that_is_no_usable_number_is_refused(cell):
    with pytest.raises(ValueError, match=r"^a: "):
        only_row(cell).number("a")


def test_a_name_with_a_nul_is_refused():
    with pytest.raises(ValueError, match="NUL"):
        result(benchmark="so\0rt")


def test_a_board_made_from_results_has_each_users_best_whichever_way_wins():
    out = ingest.Normalised()
    for number, (user, value) in enumerate([("b", 5), ("a", 9), ("a", 5), (None, 7), (None, 8)]):
        ingest.kernel_result(
            out, f"toy/{number}", benchmark="sort", value=value, observed_at="2026-01-01", author_id=user
        )
    rank_best_results(out, ingest.Known(), ingest.Scoring())
    (board,) = out.boards
    assert [(row.rank, row.key) for row in board.rows] == [(1, "toy/2"), (2, "toy/0"), (3, "toy/3"), (4, "toy/4")]


def test_a_spreadsheets_empty_row_is_skipped():
    assert rows(b"a,b\r\n,\r\n3,4") == ([{"a": "3", "b": "4"}], [])
