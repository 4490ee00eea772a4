"""The site as files. Only files that `report` wrote are ever replaced or removed."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import orjson

from ingest.config import Config
from ingest.errors import IngestError
from ingest.files import replacing
from ingest.opening import opened
from ingest.questions.view import View
from ingest.render.words import moment
from ingest.web import batches
from ingest.web.site import COPY_NOTICE, content, is_route
from store import ledger
from store.identity import mark_of_commit

_STAMPS = ".ingest-report"
_FOLDERS = ("records", "benchmarks", "users", "names", "collections", "runs", "holds")
_OURS = re.compile(
    rb"""<!doctype\ html>\n<html\ lang="en">\n<head>\n.*?\ \xc2\xb7\ ingest</title>\n.*?<link\ rel="stylesheet"
    | \{"key":".*?"comparison_key":".*?"citation":
    | /\*\ ingest\b
    | :root\ \{\n\ \ --paper:\ \#fff;\ --ink:\ \#1c2128;  # the first release's style.css
    | //\ Shows\ only\ the\ table's\ rows\ that\ have  # and its search.js
    """,
    re.VERBOSE | re.DOTALL,
)


def _is_foreign(file: Path) -> bool:
    try:
        return not file.is_file() or not _OURS.match(file.read_bytes()) if os.path.lexists(file) else False
    except OSError:
        return True


def _files_in(folder: Path) -> Iterator[str]:
    """Those that could be pages, by their paths in the site."""
    with suppress(FileNotFoundError):
        yield from (entry.name for entry in os.scandir(folder) if entry.is_file())
    for top in _FOLDERS:
        for parent, _, names in os.walk(folder / top):
            start = Path(parent).relative_to(folder).as_posix()
            yield from (f"{start}/{name}" for name in names)


def _stamps_that_stand(folder: Path, view: View, everything: str) -> dict[str, str]:
    """There are none if the report is of other code, another store, or a history that a restore has undone."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        last = orjson.loads((folder / _STAMPS).read_bytes())
        if last["everything"] == everything and last["mark"] == mark_of_commit(view.store.connection, last["commit"]):
            return dict(last["batches"])
    return {}


def _save_stamps(folder: Path, view: View, everything: str, done: list[batches.Batch]) -> None:
    commit = ledger.last_commit(view.store)
    stamps = {"everything": everything, "commit": commit, "mark": mark_of_commit(view.store.connection, commit)}
    _write(folder / _STAMPS, orjson.dumps(stamps | {"batches": {batch.name: batch.stamp for batch in done}}))


def _refuse_foreign_files(folder: Path, paths: set[str]) -> None:
    parents = {folder / parent for parent in {path.rpartition("/")[0] for path in paths}}
    steps = {step for parent in parents for step in (parent, *parent.parents)}
    in_the_way = [step for step in steps if os.path.lexists(step) and not step.is_dir()]
    in_the_way += [folder / path for path in paths if _is_foreign(folder / path)]
    if in_the_way:
        raise IngestError(
            f"{min(in_the_way)} was not written by `ingest report`, so nothing was touched: name another folder"
        )


def _copy_notice(now: str) -> bytes:
    text = f"This is a static copy, written on {moment(now)}."
    return f'''/* ingest */
.copy {{ display: block; --written: "{now}"; }}
.copy::before {{ content: "{text} "; }}
'''.encode()


def write_site(config: Config, folder: Path) -> int:
    """From one consistent view of the store. Returns the number of files that the site has."""
    with opened(config.db) as store, View.opened(store) as view:
        everything, every = batches.stamp_of_everything(view, config), list(batches.every_batch(view))
        stamps, present = _stamps_that_stand(folder, view, everything), set(_files_in(folder))
        kept = [
            b for b in every if b.stamp is not None and stamps.get(b.name) == b.stamp and present.issuperset(b.paths)
        ]
        names = {batch.name for batch in kept}
        due = [path for batch in every if batch.name not in names for path in batch.paths]
        wanted = {COPY_NOTICE, *(path for batch in every for path in batch.paths)}
        _refuse_foreign_files(folder, {*due, *(path for path in wanted if "/" not in path)})
        _save_stamps(folder, view, everything, kept)  # so that a report that is stopped claims no more than it has
        for path in due:
            _write(folder / path, content(view, config, path))
        _write(folder / COPY_NOTICE, _copy_notice(store.now()))
        for path in present - wanted:
            if is_route(path) and not _is_foreign(folder / path):
                _remove(folder, Path(path))
        _save_stamps(folder, view, everything, every)
    return len(wanted)


def _remove(folder: Path, path: Path) -> None:
    (folder / path).unlink()
    with suppress(OSError):  # at the first folder that is not empty
        for parent in path.parents[:-1]:
            (folder / parent).rmdir()


def _write(file: Path, body: bytes) -> None:
    """No reader sees half a page, and an unchanged one keeps its time, so that rsync passes it by."""
    try:
        if file.read_bytes() == body:
            return
    except FileNotFoundError:
        file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file, durable=False) as draft:
        draft.write_bytes(body)
