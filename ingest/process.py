"""Whether this process is the command, or a program that calls the API, and how the command is stopped."""

import signal
from contextvars import ContextVar

running_as_cli = ContextVar("running_as_cli", default=False)
"""True under the `ingest` command, and False in a program that calls the API."""


class Stopped(BaseException):
    """Raised in the command on Ctrl-C or SIGTERM, with the signal's number."""

    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.number = number
