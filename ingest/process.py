"""Whose process this is."""

from contextvars import ContextVar

is_ours = ContextVar("is_ours", default=False)
"""True under the `ingest` command, and False in a program that calls the API."""
