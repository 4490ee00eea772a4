"""The site as files."""

from pathlib import Path

from ingest.config import Config
from ingest.errors import IngestError
from ingest.files import replacing
from ingest.opening import opened
from ingest.queries.view import View
from ingest.web.site import every_file

_MARK = ".ingest-report"


def write_site(config: Config, folder: Path) -> int:
    """From one consistent view of the store. Returns the number of files that the site has."""
    with opened(config.db) as store, store.reading():
        if (folder / "index.html").exists() and not (folder / _MARK).exists():
            raise IngestError(f"{folder} holds another site, which was left untouched: name another folder")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MARK).touch()
        count = 0
        for path, body in every_file(View(store), config):
            _write(folder / path, body)
            count += 1
    return count


def _write(file: Path, body: bytes) -> None:
    """No reader sees half a page, and an unchanged one keeps its time, so that rsync passes it by."""
    try:
        if file.read_bytes() == body:
            return
    except FileNotFoundError:
        file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file, durable=False) as draft:
        draft.write_bytes(body)
