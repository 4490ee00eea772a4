"""A `--from` folder, read as if it were the source."""

import os
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from ingest.fetch.http.limits import MAX_BYTES, TOO_LARGE
from manifests.source import Reply


class Folder:
    requests = 0
    local = True

    def __init__(self, root: Path) -> None:
        self._root = root

    def close(self) -> None:
        pass

    def url(self, path: str) -> str:
        return f"file:{path}"  # without the root, which published pages should not show

    def get(self, path: str, stored: Reply | None = None) -> Reply:
        relative = PurePosixPath(unquote(path, errors="surrogateescape").lstrip("/"))
        file, url = self._root / relative, self.url(path)
        try:
            if ".." in relative.parts or not file.is_file():
                return Reply(path, url, 404, error="no such file")
            if file.stat().st_size > MAX_BYTES:
                return Reply(path, url, None, error=TOO_LARGE)
            return Reply(path, url, 200, file.read_bytes())
        except OSError as error:
            return Reply(path, url, None, error=error.strerror)

    def has(self, folder: str) -> bool:
        return (self._root / folder).is_dir()

    def files(self, folder: str) -> list[str]:
        """List the files under a folder as URL-quoted paths, skipping hidden files and folders."""

        def unreadable(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                raise error

        found, visited = [], set()
        for parent, folders, files in os.walk(self._root / folder, onerror=unreadable, followlinks=True):
            visited.add(Path(parent).resolve())  # a link may lead back up
            folders[:] = sorted(
                n for n in folders if not n.startswith(".") and Path(parent, n).resolve() not in visited
            )
            found += [Path(parent, name).relative_to(self._root) for name in files if not name.startswith(".")]
        return sorted(quote(os.fsencode(path.as_posix())) for path in found)
