"""Backing up the store to one file, or to a folder that keeps the newest few copies."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from ingest.errors import IngestError, UsageError
from ingest.files import replacing
from store import maintenance, read_only
from store.connecting import exists
from store.database import Store
from store.errors import StoreError
from store.hints import hint
from store.locks import folder_lock

_WAIT_FOR_BACKUP = 3600


class BackedUp(TypedDict):
    """What `backup` prints."""

    file: str
    bytes: int
    removed: list[str]
    """The older copies that were deleted."""


def back_up(db: Path, target: Path, keep: int | None) -> BackedUp:
    """Copy the store, in the format that it has, to a file or, with `keep`, to a dated file in a folder."""
    with read_only.opened(db, derived=None) as store:
        return _to_file(store, target) if keep is None else _to_folder(store, target, keep)


def _to_file(store: Store, file: Path) -> BackedUp:
    if file.is_dir():
        raise IngestError(f"{file} is a folder: name a file in it, or add --keep N for dated copies")
    if file.exists() and file.samefile(store.path):
        raise UsageError(f"{file} is the store itself: name another file")
    folder = file.resolve().parent
    if not folder.is_dir():
        raise IngestError(f"can't write {file}, as there is no folder {folder}: make it, or name another file")
    with folder_lock(folder, _WAIT_FOR_BACKUP):
        maintenance.check_replaceable(store, file)
        _clear_drafts(folder, re.escape(file.name[:100]))
        _write(store, file)
        return {"file": str(file), "bytes": file.stat().st_size, "removed": []}


def _to_folder(store: Store, folder: Path, keep: int) -> BackedUp:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file, and --keep needs a folder: name one")
    folder.mkdir(parents=True, exist_ok=True)
    dated = rf"{re.escape(store.path.stem)}-[0-9]{{8}}T[0-9]{{9}}Z\.db"
    with folder_lock(folder, _WAIT_FOR_BACKUP):
        new = folder / f"{store.path.stem}-{re.sub('[-:.]', '', store.now())}.db"
        maintenance.check_replaceable(store, new)
        _clear_drafts(folder, dated)
        _write(store, new)
        others = (file for file in folder.iterdir() if file != new and re.fullmatch(dated, file.name))
        removed = [file for file in sorted(others, reverse=True) if _is_earlier_copy(store, file)][keep - 1 :]
        for file in removed:
            file.unlink()
        return {"file": str(new), "bytes": new.stat().st_size, "removed": list(map(str, removed))}


def _clear_drafts(folder: Path, name_pattern: str) -> None:
    """Delete what killed backups left of the files with such names. The caller must hold the folder's lock."""
    for file in folder.iterdir():
        if re.fullmatch(rf"\.{name_pattern}\.[0-9]+\.part(-journal|-wal|-shm)?", file.name):
            file.unlink(missing_ok=True)


def _write(store: Store, file: Path) -> None:
    with replacing(file) as draft:
        maintenance.copy(store, draft)
        if fault := maintenance.first_fault(draft, store):
            raise IngestError(
                f"the copy of {store.path} is damaged ({fault.message}), so no backup was written or deleted:"
                f" run {hint('verify')}, and restore the last backup if the store is at fault"
            )


def _is_earlier_copy(store: Store, file: Path) -> bool:
    """Tell whether a file opens as a copy of the store, with no history that the store lacks."""
    with suppress(StoreError):
        maintenance.check_replaceable(store, file)
        return exists(file)
    return False
