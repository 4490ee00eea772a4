"""Showing and citing one record."""

from adapters.demo.loopback import serving
from tests.support.sources import Files, mlperf_files, mlperf_row
from tests.support.tool import Tool, key


def test_show_reads_well(tool, site):
    row = site.submit(1, 11, 0.603309, latency_ms=0.245198, avg_speedup=1.5572)
    tool.backfill()
    page, record = tool("show", row["id"]).out, tool.records()[key(row)]
    for text in (
        "245.2 µs",
        "SOL 0.6033 · 1.56× baseline · 4/4 cases faster",
        "1 of 11",
        "11 of 11",
        record["comparison_key"],
    ):
        assert text in page
    assert record["digest"] in tool("show", record["digest"][:15], "--cite").out
    assert len(tool("show", row["id"], "--manifest").out.splitlines()) == 6


def test_a_citation_tells_its_result_from_every_other(tool):
    served = mlperf_files()
    summary = next(path for path in served if "v6.0" in path and path.endswith(".json"))
    served[summary] = [mlperf_row(1, 10.0, Scenario=scenario) for scenario in ("Offline", "Server", "Interactive")]
    with serving(Files(served)) as url:
        mlperf = Tool(tool.db, url, "mlperf-inference")
        mlperf.backfill("--only", "v6.0")
    shown = [mlperf.json("show", key) for key in mlperf.records()]
    assert len({each["citation"].partition(". Record")[0] for each in shown}) == 3
    assert all("MLCommons Association" in each[form] for each in shown for form in ("citation", "bibtex"))


def test_a_tiny_lead_is_not_shown_as_none(tool, site):
    site.submit(1, 11, 0.59999)
    tool.backfill()
    assert "(under 0.1%)" in tool("user", 11).out
