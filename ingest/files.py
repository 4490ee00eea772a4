"""Reading text as people save it, and writing files that are never seen half-written."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ingest.errors import IngestError, UsageError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_limited(path: Path, most_mib: int) -> bytes:
    """A user's file. No more than the limit is ever read, so a pipe or a device is refused as quickly."""
    try:
        with path.open("rb") as file:
            data = file.read((most_mib << 20) + 1)
    except OSError as error:
        raise UsageError(f"can't read {path}: {error.strerror}") from None
    if len(data) > most_mib << 20:
        raise UsageError(f"{path} is over the limit of {most_mib} MiB: check that it is the file you meant")
    return data


def read_text(path: Path, most_mib: int) -> str:
    """UTF-8, UTF-16 or Windows-1252, with any byte order mark dropped and every line ending in \\n."""
    data = read_limited(path, most_mib)
    marked = [encoding for mark, encoding in _MARKS if data.startswith(mark)]
    for encoding in marked[:1] or ("utf-8-sig", "cp1252"):
        try:
            text = data.decode(encoding)
        except UnicodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise UsageError(f"{path} is not a text file: save it as UTF-8 text")


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Give a draft to write, which takes the file's place only if the block ends well."""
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
