"""Writing and removing a report's files.

A report lists its files, with their checksums, in `.ingest-files`. It replaces or removes a file only if that list
has it with its present content, so it never touches somebody else's.
"""

import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from ingest.errors import IngestError
from ingest.files import replacing
from ingest.web.site import is_route

FILE_LIST = ".ingest-files"


def _read(file: Path) -> bytes:
    """Return a regular file's content, or nothing if there is no such file that can be read."""
    with suppress(OSError):
        if file.is_file():
            return file.read_bytes()
    return b""


def entry(path: str, body: bytes) -> str:
    """Return a file's line in the list."""
    return f"{zlib.crc32(body):08x} {path}\n"


def load_list(folder: Path) -> set[str]:
    """Return the whole lines of the folder's list of files."""
    lines = _read(folder / FILE_LIST).decode(errors="replace").splitlines(keepends=True)
    return {line for line in lines if line.endswith("\n") and line.strip()}


def save_list(folder: Path, entries: Iterable[str]) -> None:
    with replacing(folder / FILE_LIST, durable=False) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(sorted(entries))


def is_listed(folder: Path, listed: set[str], path: str) -> bool:
    return is_route(path) and entry(path, _read(folder / path)) in listed


def refuse_foreign_files(folder: Path, listed: set[str], paths: set[str]) -> None:
    """Raise IngestError if somebody else's file is at one of these paths, or where one of their folders must go."""
    parents = {folder / parent for parent in {path.rpartition("/")[0] for path in paths}}
    steps = {step for parent in parents for step in (parent, *parent.parents)}
    in_the_way = [step for step in steps if os.path.lexists(step) and not step.is_dir()]
    in_the_way += [
        folder / path for path in paths if os.path.lexists(folder / path) and not is_listed(folder, listed, path)
    ]
    if in_the_way:
        raise IngestError(
            f"{min(in_the_way)} was not written by `ingest report`, or has been edited since, so nothing was touched:"
            " move it away, or name another folder"
        )


def remove(folder: Path, path: Path) -> None:
    (folder / path).unlink()
    with suppress(OSError):  # stop at the first folder that is not empty
        for parent in path.parents[:-1]:
            (folder / parent).rmdir()


@cache
def draft_of(folder: Path, process: int) -> Path:
    return folder / f".{process}.part"


def replace(folder: Path, path: str, body: bytes) -> None:
    """Replace a file in one step. Leave an unchanged one alone, so that rsync can skip it."""
    file, draft = f"{folder}/{path}", draft_of(folder, os.getpid())  # joining with pathlib costs as much as the write
    if os.access(file, os.F_OK) and Path(file).read_bytes() == body:
        return
    try:
        draft.write_bytes(body)
        try:
            os.replace(draft, file)  # noqa: PTH105
        except FileNotFoundError:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            os.replace(draft, file)  # noqa: PTH105
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


class Writer:
    """Writes a report's files. It may be stopped at any point, so each is added to the list before it is written."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._list = folder, (folder / FILE_LIST).open("ab", buffering=0)

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, *_: object) -> None:
        self._list.close()

    def write(self, path: str, body: bytes) -> str:
        """Write a file, and return its line in the list."""
        line = entry(path, body)
        self._list.write(line.encode())
        replace(self._folder, path, body)
        return line
