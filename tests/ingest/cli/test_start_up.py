"""What the command loads before it answers."""

import os
import subprocess
import sys

import pytest

from ingest import __version__
from tests.support.mirrors import mirrored
from tests.support.sources import SERVED

SLOW_TO_IMPORT = {"httpx", "pydantic", "sqlite_utils", "apscheduler", "jinja2", "pyarrow"}


def run(*arguments, **environment):
    command = [sys.executable, "-X", "importtime", "-m", "ingest", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment)


def imported_by(*arguments):
    return {line.rpartition("|")[2].strip() for line in run(*arguments).stderr.splitlines()}


def test_help_loads_no_command_and_no_large_library():
    assert imported_by("--help") & {"click", "ingest.cli.base", *SLOW_TO_IMPORT} == {"click"}


def test_showing_a_record_loads_no_large_library(tool):
    tool.backfill()
    assert imported_by("--db", tool.db, "show", "1001") & {"sqlite3", *SLOW_TO_IMPORT} == {"sqlite3"}


def test_a_run_off_a_terminal_loads_no_progress_bar_and_no_other_command(tool):
    loaded = imported_by("--db", tool.db, "backfill", *map(str, tool.where))
    others = {"ingest.api.reader", "ingest.api.demo", "ingest.api.probe"}
    assert loaded & {"httpx", "rich.console", "rich.progress", *others} == {"httpx"}


@pytest.mark.parametrize("source", SERVED)
def test_finding_loads_no_large_library(source, tmp_path):
    with mirrored(source, tmp_path / "store.db") as (tool, _):
        assert imported_by("--db", tool.db, "find") & {"sqlite3", *SLOW_TO_IMPORT} == {"sqlite3"}


def test_the_version_is_printed(tool):
    assert tool("--version").out == f"ingest {__version__}\n"


def test_the_shell_can_complete_a_command(tool):
    assert "_INGEST_COMPLETE" in tool("completion", "bash").out
    assert run(_INGEST_COMPLETE="bash_complete", COMP_WORDS="ingest backf", COMP_CWORD="1").stdout == "plain,backfill\n"
