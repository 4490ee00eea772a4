"""What the flags on results mean."""

from collections.abc import Iterable
from typing import TypedDict

from adapters.common.flags import UNDECLARED
from ingest.questions.view import View


class FlagMeaning(TypedDict):
    """The meaning of one flag."""

    text: str
    is_warning: bool
    """True if a reader should know this before trusting the figure."""


def flag_meanings(view: View, named: Iterable[tuple[str, str]]) -> dict[str, FlagMeaning]:
    """Explain some flags, each of which is given with its source."""
    flags = {name: view.adapter(source).flags.get(name, UNDECLARED) for source, name in named}
    return {name: {"text": flags[name].meaning, "is_warning": flags[name].is_warning} for name in sorted(flags)}
