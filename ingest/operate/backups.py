"""Backing up the store to one file, or to a folder that keeps the newest few copies."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from ingest.errors import IngestError, UsageError
from ingest.files import replacing
from store import maintenance
from store.database import Store
from store.errors import StoreError
from store.hints import hint


class BackedUp(TypedDict):
    """What `backup` prints."""

    file: str
    bytes: int
    removed: list[str]
    """The older copies that were deleted."""


def copy_to(store: Store, file: Path) -> None:
    if file.is_dir():
        raise IngestError(f"{file} is a folder: name a file in it, or add --keep N for dated copies")
    if file.exists() and file.samefile(store.path):
        raise UsageError(f"{file} is the store itself: name another file")
    maintenance.check_replaceable(store, file)
    with replacing(file) as draft:
        maintenance.copy(store, draft)
        if fault := maintenance.first_fault(draft, store):
            raise IngestError(
                f"the copy of {store.path} is damaged ({fault.message}), so no backup was written or deleted:"
                f" run {hint('verify')}, and restore the last backup if the store is at fault"
            )


def copy_into(store: Store, folder: Path, keep: int) -> tuple[Path, list[Path]]:
    """Write a dated copy, and return it with the old copies deleted. One with history that the store lacks stays."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file, and --keep needs a folder: name one")
    folder.mkdir(parents=True, exist_ok=True)
    new = folder / f"{store.path.stem}-{re.sub('[-:.]', '', store.now())}.db"
    copy_to(store, new)
    pattern, older = re.compile(rf"{re.escape(store.path.stem)}-[0-9]{{8}}T[0-9]{{9}}Z\.db"), []
    for file in sorted(folder.iterdir(), reverse=True):
        with suppress(StoreError):
            if file != new and pattern.fullmatch(file.name):
                maintenance.check_replaceable(store, file)
                older.append(file)
    for file in older[keep - 1 :]:
        file.unlink()
    return new, older[keep - 1 :]
