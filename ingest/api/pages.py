"""Serving the review pages, or writing them as files."""

from collections.abc import Callable
from pathlib import Path
from typing import TypedDict

from ingest.api.arguments import Location
from ingest.config import Config
from ingest.errors import UsageError
from ingest.web.server import review_server
from ingest.web.static import write_site


class Reported(TypedDict):
    """What `report` prints."""

    folder: str
    files: int


def report(folder: str | Path, *, with_notes: bool = False, db: Location = None, config: Location = None) -> Reported:
    """Write the review pages as static files. Only those whose data has changed are made again.

    They are fit to publish, unless `with_notes` adds your notes, verdicts' reasons, watch list, paths and addresses.
    """
    if not str(folder).strip():
        raise UsageError("the folder's name is empty: name one, such as site")
    return {"folder": str(folder), "files": write_site(Config.find(config, db), Path(folder), with_notes=with_notes)}


def serve(
    port: int = 8000, *, ready: Callable[[str], object] = print, db: Location = None, config: Location = None
) -> None:
    """Serve the review pages on loopback, until interrupted. `ready` is called with their address."""
    with review_server(lambda: Config.find(config, db), port) as server:
        ready(f"http://127.0.0.1:{server.server_port}/")
        server.serve_forever()
