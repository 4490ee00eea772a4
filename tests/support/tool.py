"""Runs the command as a user would, in this process or in one of its own."""

import io
import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import pytest

from adapters import sol_execbench
from adapters.demo.loopback import Answer
from adapters.demo.simulator import Simulator
from ingest import cli
from ingest.operate import logs

ROOT = Path(__file__).parents[2]
ANY = (0, 3, 4)
"""The exit codes of a run that read something."""


@dataclass
class Output:
    code: int
    out: str
    err: str


@dataclass
class Tool:
    db: Path
    url: str = ""
    source: str = "sol-execbench"

    def __call__(self, *arguments, expect=0):
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", newline=""), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            logs.configure("text", verbose=False, quiet=False)
            code = cli.run(["--db", str(self.db), *map(str, arguments)])
        out.flush()
        done = Output(code, out.buffer.getvalue().decode(), err.getvalue())
        assert "unexpected" not in done.err, done.err
        assert code in (expect if isinstance(expect, tuple) else (expect,)), done
        return done

    def json(self, *arguments, expect=0):
        return json.loads(self(*arguments, "--format", "json", expect=expect).out)

    def other(self, name):
        """The same tool and site, with a store of its own."""
        return replace(self, db=self.db.with_name(name))

    @property
    def where(self):
        return ["--source", self.source, "--base-url", self.url, "--rate", "0", "--retries", "0"]

    def backfill(self, *arguments, expect=0):
        return self.json("backfill", *self.where, *arguments, expect=expect)

    def sync(self, *arguments, expect=0):
        return self.json("sync", *self.where, *arguments, expect=expect)

    def replay(self, *arguments, expect=0):
        return self.json("replay", "--source", self.source, *arguments, expect=expect)

    def records(self, *arguments):
        return {line["key"]: line for line in map(json.loads, self("export", "--all", *arguments).out.split("\n")[:-1])}

    def states(self):
        return {key: record["state"] for key, record in self.records().items()}

    def outcome(self):
        """What two stores with the same reads must agree on."""
        return {key: (state, digest) for key, state, digest in self.query("SELECT key, state, digest FROM results")}

    def holds(self):
        return [hold["id"] for hold in self.json("review")["holds"]]

    def sql(self, script):
        with closing(sqlite3.connect(self.db)) as connection:
            connection.executescript(script)

    def query(self, sql):
        with closing(sqlite3.connect(self.db)) as connection:
            return connection.execute(sql).fetchall()

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "ingest", "--db", str(self.db), *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def small_site(kernels=2, users=10):
    """User 10, or the last, leads each kernel."""
    site = Simulator()
    for kernel in range(1, kernels + 1):
        site.add_kernel(kernel, f"{kernel + 100}_made_up_{'abcdefghijklmnopqrstuvwxyz'[kernel % 26]}{kernel}")
        for user in range(1, users + 1):
            site.submit(kernel, user, 0.5 + user / 100)
    return site


def key(row):
    return f"sol-execbench/{row['kernel_id']}/{row['id']}"


def applied(summary):
    return {kind: count for kind, count in summary["changes"].items() if count}


def age_out(site, kernel):
    """Push all of a kernel's submissions out of the window."""
    for n in range(50):
        site.submit(kernel, 99, 0.3 + n / 1000)


def data(value):
    return Answer(200, json.dumps({"data": value}).encode())


def broken_adapter():
    return mock.patch.object(sol_execbench, "ADAPTER", replace(sol_execbench.ADAPTER, normalise=lambda *_: 1 / 0))


def older_adapter(*misread):
    """An earlier version of the adapter, which doubles the values of the results with these keys."""
    adapter = sol_execbench.ADAPTER

    def normalise(*arguments):
        out = adapter.normalise(*arguments)
        known = arguments[2].records
        for at, record in enumerate(out.records):
            if record.key in misread and record.key not in known:
                out.records[at] = replace(record, value=record.value * 2)
        return out

    return mock.patch.object(sol_execbench, "ADAPTER", replace(adapter, version="older", normalise=normalise))


@contextmanager
def clock_at(when):
    """The stores' clock, which goes on ticking from there."""
    offset = datetime.fromisoformat(when).replace(tzinfo=UTC) - datetime.now(UTC)
    with mock.patch("store.database.datetime", now=lambda zone: datetime.now(zone) + offset):
        yield


def wait_for(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.01)


def sampled(cases, *, quick):
    """Leave all but the first `quick` of a test's cases to `make test-thorough`."""
    return [
        pytest.param(*(case if isinstance(case, tuple) else [case]), marks=[pytest.mark.thorough] * (at >= quick))
        for at, case in enumerate(cases)
    ]
