"""Writing the site as static files.

A report lists its files, with their checksums, in `.ingest-files`. It replaces or removes a file only if that list
has it with its present content, so it never touches somebody else's.
"""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import orjson

from ingest.config import Config
from ingest.errors import IngestError
from ingest.files import replacing
from ingest.opening import opened
from ingest.questions.upkeep.marks import mark_of_history
from ingest.questions.view import View
from ingest.render.words import moment
from ingest.web import batches
from ingest.web.site import COPY_NOTICE, content, is_route

_STAMPS = ".ingest-report"
_FILE_LIST = ".ingest-files"
_FOLDERS = ("records", "benchmarks", "users", "names", "collections", "runs", "holds")


def write_site(config: Config, folder: Path, *, with_notes: bool) -> int:
    """Bring a folder up to date from one consistent view of the store, and return the site's number of files."""
    if not with_notes:
        config.watch = []
    with opened(config.db) as store, View.opened(store) as view, view.publishing(with_notes=with_notes):
        everything, every = batches.stamp_of_everything(view, config), list(batches.every_batch(view))
        stamps, present = _load_stamps(folder, view, everything), set(_files_in(folder))
        kept, due = [], []
        for batch in every:
            if batch.stamp is not None and stamps.get(batch.name) == batch.stamp and present.issuperset(batch.paths):
                kept.append(batch)
            else:
                due += batch.paths
        wanted = {COPY_NOTICE, *(path for batch in every for path in batch.paths)}
        listed = _load_list(folder)
        _refuse_foreign_files(folder, listed, {*due, *(path for path in wanted if "/" not in path)})

        # The report may be stopped at any point, so a file is listed before it is written, and stamped only after.
        _save_stamps(folder, view, everything, kept)
        _save_list(folder, listed)
        _turn_off_jekyll(folder)
        written = {}
        with (folder / _FILE_LIST).open("a", encoding="utf-8", buffering=1) as file_list:
            for path in [*due, COPY_NOTICE]:
                body = _copy_notice(store.now()) if path == COPY_NOTICE else content(view, config, path)
                written[path] = _entry(path, body)
                file_list.write(written[path])
                _write(folder, path, body)
        for path in present - wanted:
            if _is_listed(folder, listed, path):
                _remove(folder, Path(path))
        unchanged = [entry for entry in listed if (path := entry.split()[-1]) in wanted and path not in written]
        _save_list(folder, [*unchanged, *written.values()])
        _save_stamps(folder, view, everything, every)
    return len(wanted)


def _turn_off_jekyll(folder: Path) -> None:
    """Have GitHub Pages serve every file as it is. Otherwise it leaves out those whose names start with `_`.

    Only the marker's presence matters, so one that is already there will do, whoever made it.
    """
    with suppress(FileExistsError):
        (folder / ".nojekyll").touch(exist_ok=False)


def _files_in(folder: Path) -> Iterator[str]:
    """Yield the path of each file that is in a place where the site has pages."""
    with suppress(FileNotFoundError):
        yield from (entry.name for entry in os.scandir(folder) if entry.is_file())
    for top in _FOLDERS:
        for parent, _, names in os.walk(folder / top):
            start = Path(parent).relative_to(folder).as_posix()
            yield from (f"{start}/{name}" for name in names)


def _read(file: Path) -> bytes:
    """Return a regular file's content, or nothing if there is no such file that can be read."""
    with suppress(OSError):
        if file.is_file():
            return file.read_bytes()
    return b""


def _entry(path: str, body: bytes) -> str:
    """Return a file's line in the list."""
    return f"{zlib.crc32(body):08x} {path}\n"


def _load_list(folder: Path) -> set[str]:
    """Return the whole lines of the folder's list of files."""
    lines = _read(folder / _FILE_LIST).decode(errors="replace").splitlines(keepends=True)
    return {line for line in lines if line.endswith("\n") and line.strip()}


def _save_list(folder: Path, entries: Iterable[str]) -> None:
    with replacing(folder / _FILE_LIST, durable=False) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(sorted(entries))


def _is_listed(folder: Path, listed: set[str], path: str) -> bool:
    return is_route(path) and _entry(path, _read(folder / path)) in listed


def _refuse_foreign_files(folder: Path, listed: set[str], paths: set[str]) -> None:
    """Raise IngestError if somebody else's file is at one of these paths, or where one of their folders must go."""
    parents = {folder / parent for parent in {path.rpartition("/")[0] for path in paths}}
    steps = {step for parent in parents for step in (parent, *parent.parents)}
    in_the_way = [step for step in steps if os.path.lexists(step) and not step.is_dir()]
    in_the_way += [
        folder / path for path in paths if os.path.lexists(folder / path) and not _is_listed(folder, listed, path)
    ]
    if in_the_way:
        raise IngestError(
            f"{min(in_the_way)} was not written by `ingest report`, or has been edited since, so nothing was touched:"
            " move it away, or name another folder"
        )


def _load_stamps(folder: Path, view: View, everything: str) -> dict[str, str]:
    """Return the last report's stamps, unless it came from other code, another store or a history since undone."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        last = orjson.loads((folder / _STAMPS).read_bytes())
        if last["everything"] == everything and last["mark"] == mark_of_history(view, last["commit"])[1]:
            return dict(last["batches"])
    return {}


def _save_stamps(folder: Path, view: View, everything: str, done: list[batches.FileBatch]) -> None:
    commit, mark = mark_of_history(view)
    stamps = {"everything": everything, "commit": commit, "mark": mark}
    _write(folder, _STAMPS, orjson.dumps(stamps | {"batches": {batch.name: batch.stamp for batch in done}}))


def _copy_notice(now: str) -> bytes:
    text = f"This is a static copy, written on {moment(now)}."
    return f'''/* ingest */
.copy {{ display: block; --written: "{now}"; }}
.copy::before {{ content: "{text} "; }}
'''.encode()


def _remove(folder: Path, path: Path) -> None:
    (folder / path).unlink()
    with suppress(OSError):  # stop at the first folder that is not empty
        for parent in path.parents[:-1]:
            (folder / parent).rmdir()


def _write(folder: Path, path: str, body: bytes) -> None:
    """Replace a file in one step. Leave an unchanged one alone, so that rsync can skip it."""
    file, draft = folder / path, folder / f".{os.getpid()}.part"
    try:
        if file.read_bytes() == body:
            return
    except FileNotFoundError:
        if not file.parent.is_dir():
            file.parent.mkdir(parents=True)
    try:
        draft.write_bytes(body)
        draft.replace(file)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
