"""The SQL views, as Datasette and DuckDB read them."""

import asyncio
from importlib.resources import files
from pathlib import Path

import duckdb
from datasette.app import Datasette

VIEWS = ("results", "boards", "changes", "benchmarks", "cases", "leaders", "facts")


def test_datasette_filters_match(tool):
    tool.backfill()
    expected = {"boards?rank=1": 2, "boards?score__gt=0.585": 4, "results?unit=ns&higher_wins=0": 20}
    expected |= {"cases?number=4&bound_ms__gt=0.1": 2, "benchmarks?results=10": 2, "leaders?is_current=1": 2}
    expected |= {"facts?gpu_model=B200&gpu_count=1&cases=4&dtypes__arraycontains=bf16": 20}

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
