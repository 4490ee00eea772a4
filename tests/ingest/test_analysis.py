"""What analysts' and authors' tools make of the store and its exports."""

import asyncio
import codecs
import shutil
import subprocess
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

import duckdb
import pyarrow.parquet
import pytest
from datasette.app import Datasette

from adapters.demo.loopback import serving
from tests.support.sources import Files, mlperf_files, mlperf_row
from tests.support.tool import Tool, clock_at

VIEWS = ("results", "boards", "changes", "benchmarks", "cases", "leaders")
AWKWARD = [r"R&D 100% \input{x}_#1 $^~", '[a] *b <c|d> "e" -- !`', "Zoë Łukasz Þór ą", "李明 😀", "فريق", "}{"]


def test_datasette_filters_match(tool):
    tool.backfill()
    expected = {"boards?rank=1": 2, "boards?score__gt=0.585": 4, "results?unit=ns&higher_wins=0": 20}
    expected |= {"cases?number=4&bound_ms__gt=0.1": 2, "benchmarks?results=10": 2, "leaders?is_current=1": 2}

    async def counts():
        client = Datasette([str(tool.db)]).client
        replies = {query: await client.get(f"/store/{query.replace('?', '.json?')}") for query in expected}
        return {query: len(reply.json()["rows"]) for query, reply in replies.items()}

    assert asyncio.run(counts()) == expected


def test_duckdb_reads_each_view_as_sqlite_does(tool, site):
    tool.backfill()
    site.submit(1, 11, 0.9, latency_ms=0.000001)
    tool.backfill()
    (extension,) = Path(str(files("duckdb_extension_sqlite_scanner"))).rglob("*.duckdb_extension")
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as duck:
        duck.execute(f"LOAD '{extension}'; ATTACH '{tool.db}' AS store (TYPE sqlite, READ_ONLY); USE store")
        for view in VIEWS:
            theirs, ours = duck.execute(f"SELECT * FROM {view}").fetchall(), tool.query(f"SELECT * FROM {view}")
            assert set(theirs) == set(ours) and len(theirs) == len(ours) > 0, view


def test_parquet_has_timestamps_and_typed_metrics(tool):
    tool.backfill()
    tool("export", "--format", "parquet", "--output", "all.parquet")
    row = pyarrow.parquet.read_table("all.parquet").to_pylist()[0]
    assert (row["sol_score"], row["fast_1_count"], row["collections"]) == (0.51, 4, ["L1"])
    assert (row["observed"], row["observed_at"]) == (
        datetime(2026, 1, 1, 0, 1, 5, tzinfo=UTC),
        "2026-01-01T00:01:05.000Z",
    )
    assert row["submitted_at"] == datetime(2026, 1, 1, 0, 0, 40, tzinfo=UTC)


def test_csv_for_excel_has_a_byte_order_mark(tool):
    tool.backfill()
    assert tool("export", "--excel").out == codecs.BOM_UTF8.decode() + tool("export", "--format", "csv").out


def test_exports_and_lists_filter_by_benchmark_collection_and_tag(tool, site):
    site.kernels[2]["tags"] = ["L2", "model:Made-up-7B"]
    tool.backfill()
    for flags in (["--benchmark", 2], ["--collection", "l2"], ["--tag", "model:made-up-7b"], ["--tag", "model:"]):
        assert {record["benchmark_id"] for record in tool.records(*flags).values()} == {"2"}
    assert [row["tags"] for row in tool.json("benchmarks", "--tag", "model:")["rows"]] == [["L2", "model:Made-up-7B"]]
    assert "did you mean model:Made-up-7B" in tool("export", "--tag", "model:made-up-8b", expect=1).err


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_tables_and_citations_with_awkward_names_compile(tool, site):
    rows = [site.submit(1, 20 + n, 0.7, username=name) for n, name in enumerate(AWKWARD)]
    tool.backfill()
    tables = [
        tool(*command.split(), "--format", "latex").out for command in ("board 1", "runs", "diff --all", "show 1021")
    ]
    Path("refs.bib").write_text("".join(tool("show", row["id"], "--bibtex").out for row in rows))
    body = "".join(tables) + r"\nocite{*}\bibliographystyle{plain}\bibliography{refs}"
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    for command in ("pdflatex -halt-on-error paper", "bibtex paper", "pdflatex -halt-on-error paper"):
        done = subprocess.run(command.split(), capture_output=True, stdin=subprocess.DEVNULL, check=False)
        assert done.returncode == 0, done.stdout[-1000:]


def test_names_stay_text_in_latex(tool, site):
    site.submit(1, 11, 0.9, username=AWKWARD[0])
    tool.backfill()
    table = tool("board", 1, "--format", "latex").out
    assert r"R\&D 100\% \textbackslash{}input\textbraceleft{}x" in table and r"\toprule" in table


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


@pytest.mark.parametrize(
    "command, code", [("board 1", 1), ("show 1001", 1), ("benchmarks", 0), ("export", 0), ("bundle b.zip", 1)]
)
def test_a_moment_before_the_store_began_is_explained(tool, command, code):
    with clock_at("2026-10-01T12:00"):
        tool.backfill()
    done = tool(*command.split(), "--as-of", "2026-08-01", expect=code)
    assert "first run, of 2026-10-01" in done.out + done.err


def test_a_suggested_command_names_the_store(tool, site):
    tool.backfill()
    site.submissions[1].clear()
    assert f"`ingest --db {tool.db} review 1`" in tool("backfill", *tool.where, expect=4).out
    assert f"ingest --db {tool.db} approve 1" in tool("review", 1).out
    assert f"`ingest --db {tool.db} runs`" in tool("diff", 9, expect=1).err
    assert "`ingest runs`" in Tool(shutil.copy(tool.db, "ingest.db"))("diff", 9, expect=1).err


def test_a_ranking_for_a_paper_is_short_and_narrow_and_has_no_hints(tool, site):
    site.submit(1, 1, 0.5, evaluation_stack_version="v1.0")
    tool.backfill()
    typeset = [line for line in tool("board", 1, "--top", 3, "--format", "latex").out.splitlines() if line[:1] != "%"]
    assert [line[0] for line in typeset if line[:1].isdigit()] == ["1", "2", "3"]
    assert not any("sol-execbench/" in line or "stack v1.0" in line for line in typeset)
    assert len(tool.json("standings", "--collection", "L1", "--top", 2)["rows"]) == 2
