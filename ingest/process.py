"""Whether this process is the command, or a program that calls the API."""

from contextvars import ContextVar

running_as_cli = ContextVar("running_as_cli", default=False)
"""True under the `ingest` command, and False in a program that calls the API."""
