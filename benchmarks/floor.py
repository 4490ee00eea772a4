"""floor.py URL FILE: the least that a mirror could do. It checks nothing, hashes nothing and keeps no history."""

import json
import sqlite3
import sys
from collections.abc import Iterator
from typing import Any

import httpx


def results(client: httpx.Client) -> Iterator[tuple[str, str]]:
    def data(path: str) -> Any:
        return client.get(path).json()["data"]

    for kernel in (listed["id"] for listed in data("kernels")["kernels"]):
        data(f"kernels/{kernel}")
        for row in data(f"submissions?kernel_id={kernel}&limit=50")["submissions"]:
            yield f"{kernel}/{row['id']}", json.dumps(row)
        for version in ("v1.0", "v1.1"):
            rankings = data(f"leaderboard/kernel/{kernel}/B200?evaluation_stack_version={version}")["rankings"]
            yield from ((f"{kernel}/{row['submission_id']}", json.dumps(row)) for row in rankings if row["rank"])


if __name__ == "__main__":
    with httpx.Client(base_url=sys.argv[1], trust_env=False) as http, sqlite3.connect(sys.argv[2]) as connection:
        connection.execute("CREATE TABLE results (key TEXT PRIMARY KEY, row TEXT)")
        connection.executemany("INSERT OR IGNORE INTO results VALUES (?, ?)", results(http))
