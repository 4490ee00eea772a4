"""Templates: text in which `{field}` stands for one of a row's fields, or for a part of a path."""

import re
from collections.abc import Mapping
from functools import cache

_FIELD = re.compile(r"\{([^{}]*)\}")


@cache
def parts_of(template: str) -> list[str]:
    """Split a template into constants, at the even places, and the names between them."""
    return _FIELD.split(template)


def names_in(template: str) -> list[str]:
    return parts_of(template)[1::2]


def fill(template: str, fields: Mapping[str, str]) -> str:
    """Fill in a template, and tidy its spaces. A field that is missing counts as empty."""
    parts = parts_of(template).copy()
    parts[1::2] = [fields.get(name, "") for name in parts[1::2]]
    return " ".join("".join(parts).split())
