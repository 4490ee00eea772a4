"""with_dlt.py URL FILE: the same endpoints through dlt's REST source, merged into SQLite by primary key."""

import os
import sys
from pathlib import Path
from typing import Any

os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
os.environ["RUNTIME__LOG_LEVEL"] = "ERROR"
os.environ["DLT_DATA_DIR"] = f"{sys.argv[2]}.work"
os.environ["LOAD__WORKERS"] = "1"  # several would wait for one another's locks on the file, and retry
os.environ["NO_PROXY"] = "127.0.0.1"

import dlt
from dlt.sources.rest_api import rest_api_source


def for_each_kernel(name: str, path: str, rows: str, key: list[str]) -> dict[str, Any]:
    endpoint = {"path": path.replace("KERNEL", "{resources.kernels.id}"), "data_selector": rows}
    return {"name": name, "endpoint": endpoint, "primary_key": key, "include_from_parent": ["id"]}


def board(stack: str) -> dict[str, Any]:
    path = f"leaderboard/kernel/KERNEL/B200?evaluation_stack_version={stack}"
    resource = for_each_kernel(f"board_{stack}", path, "data.rankings", ["_kernels_id", "submission_id"])
    return resource | {"processing_steps": [{"filter": lambda row: row["rank"]}]}


config: Any = {
    "client": {"base_url": f"{sys.argv[1]}/", "paginator": "single_page"},
    "resource_defaults": {"write_disposition": "merge", "max_table_nesting": 0},
    "resources": [
        {"name": "kernels", "endpoint": {"path": "kernels", "data_selector": "data.kernels"}, "primary_key": "id"},
        for_each_kernel("definitions", "kernels/KERNEL", "data", ["id"]),
        for_each_kernel("submissions", "submissions?kernel_id=KERNEL&limit=50", "data.submissions", ["id"]),
        board("v1.0"),
        board("v1.1"),
    ],
}
destination = dlt.destinations.sqlalchemy(f"sqlite:///{Path(sys.argv[2]).absolute()}")
dlt.pipeline("board", destination=destination, dataset_name="main").run(rest_api_source(config))
