"""Putting off the import of an adapter's parsers, which a question about stored results never needs."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def deferred(module: str, function: str) -> Callable[..., Any]:
    """Return a function that imports its module when it is first called."""
    return lambda *arguments, **named: getattr(import_module(module), function)(*arguments, **named)
