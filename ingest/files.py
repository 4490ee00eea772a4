"""Reading text as people save it, and writing files that are never seen half-written."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ingest.errors import IngestError, UsageError


def read_limited(path: Path, most_mib: int) -> bytes:
    """Read a user's file. Reading stops at the limit, so an endless pipe or device is refused quickly too."""
    try:
        with path.open("rb") as file:
            data = file.read((most_mib << 20) + 1)
    except OSError as error:
        raise UsageError(f"can't read {path}: {error.strerror}") from None
    if len(data) > most_mib << 20:
        raise UsageError(f"{path} is over the limit of {most_mib} MiB: check that it is the file you meant")
    return data


def read_text(path: Path, most_mib: int) -> str:
    """Read a UTF-8, UTF-16 or Windows-1252 file, without its byte order mark and with \\n for every line ending."""
    data = read_limited(path, most_mib)
    # A statistical detector won't do: on short files, charset-normalizer refuses good text or garbles it.
    for encoding in (json.detect_encoding(data), "cp1252"):
        with suppress(UnicodeError):
            if "\0" not in (text := data.decode(encoding)):
                return text.replace("\r\n", "\n").replace("\r", "\n")
    raise UsageError(f"{path} is not a text file: save it as UTF-8 text")


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces the file if the block raises no error."""
    if path.exists() and not path.is_file():  # a device would be replaced, not written to
        raise IngestError(f"{path} is not a regular file: name one that is")
    target = path.resolve() if path.is_symlink() else path.absolute()
    draft = target.parent / f".{path.name[:100]}.{os.getpid()}.part"
    try:
        try:
            draft.touch()
            yield draft
            if durable:
                with draft.open("rb") as written:
                    os.fsync(written.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise IngestError(f"can't write {path}: {error.strerror or error}") from None
