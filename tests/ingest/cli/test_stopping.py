"""The exit code of a command that a signal stops."""

import subprocess
import sys

INTERRUPTED_LIBRARY = """
import signal
from ingest import cli

def command(*arguments, **named):
    try:
        signal.raise_signal(signal.SIGTERM)
    except BaseException as error:
        raise RuntimeError("a made-up library's own error") from error

cli.cli.main = command
cli.main()
"""


def test_a_stop_that_a_library_turns_into_an_error_still_exits_as_a_stop():
    assert subprocess.run([sys.executable, "-c", INTERRUPTED_LIBRARY], capture_output=True).returncode == 143
