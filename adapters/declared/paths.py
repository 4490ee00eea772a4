"""Finding the files that `files` names, and the fields that their paths give."""

import re
from collections import defaultdict
from functools import cache
from urllib.parse import quote, unquote

from adapters.common.contract import Get, SourceError
from adapters.declared.declaration import Declaration
from adapters.declared.templates import names_in, parts_of
from manifests.source import Partition


@cache
def _pattern(path: str) -> re.Pattern[str]:
    """Compile a path. Its names may be any text, so their groups are numbered. A repeated name must match alike."""
    parts, seen = list(map(re.escape, parts_of(path))), list(dict.fromkeys(names_in(path)))
    for at, name in enumerate(names := names_in(path)):
        group = f"g{seen.index(name)}"
        parts[2 * at + 1] = f"(?P={group})" if name in names[:at] else f"(?P<{group}>[^/]+)"
    return re.compile("".join(parts))


def _fields(declared: str, path: str) -> dict[str, str] | None:
    found = _pattern(declared).fullmatch(unquote(path))
    return dict(zip(dict.fromkeys(names_in(declared)), found.groups(), strict=True)) if found else None


def fields_of(declaration: Declaration, path: str) -> dict[str, str] | None:
    """Return the fields in a reply's path, or None if the declaration doesn't name that file."""
    return next((fields for each in declaration.files if (fields := _fields(each, path)) is not None), None)


def _paths(get: Get, declared: str) -> list[str]:
    if not names_in(declared):
        return [quote(declared, safe="/" if get.local else "/?=&,:+")]
    if not get.local:
        raise SourceError(f"an address can't be searched for {declared}: list each file, or read a folder")
    return get.files(parts_of(declared)[0].rpartition("/")[0])


def _partition_name(declaration: Declaration, declared: str, fields: dict[str, str]) -> str:
    separating = fields.keys() if declaration.is_draft else fields.keys() & declaration.fields_that_separate
    if declaration.entrant:  # any files that no name keeps apart may have entrants of one board
        alike = (p for p in declaration.files if declaration.fields_that_separate & set(names_in(p)) == separating)
        declared = next(alike)
    parts = parts_of(declared).copy()
    parts[1::2] = [fields[name] if name in separating else f"{{{name}}}" for name in parts[1::2]]
    return "".join(parts) or "/"


def partitions_of(declaration: Declaration, get: Get) -> list[Partition]:
    """Make a partition of each file.

    Files that differ only in a name that keeps no results apart, such as a date, share one, and so do a contest's
    listed files. They can have the same keys or boards, which only a reading of them all can settle.
    """
    if get.revision and not get.local:
        raise SourceError("an address has no revisions: put the commit in base_url, or read a repository with `from`")
    files: dict[str, list[str]] = defaultdict(list)
    taken = set()
    for declared in declaration.files:
        for path in _paths(get, declared):
            if path not in taken and (fields := _fields(declared, path)) is not None:
                taken.add(path)
                files[_partition_name(declaration, declared, fields)].append(path)
    if not files:
        raise SourceError(f"it has no file like {declaration.files[0]}")
    return [Partition(name, name, data={"files": paths}) for name, paths in files.items()]
