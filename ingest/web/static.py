"""Writing the site as static files. Only those whose data has changed are made again."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import orjson

from ingest.config import Config
from ingest.questions.upkeep.marks import mark_of_history
from ingest.questions.view import View
from ingest.render.words import moment
from ingest.web import batches, report_files
from ingest.web.batches import FileBatch
from ingest.web.rendering import as_page
from ingest.web.search_pages import RowsByPage, list_page, rows_by_page
from ingest.web.site import COPY_NOTICE, content
from ingest.web.writers import Due, Report, sharing

_STAMPS = ".ingest-report"
_LIST = "benchmarks.html"
"""The list of benchmarks. Each one's rows are saved with the stamps, and hold for as long as its own page does."""
_FOLDERS = ("records", "benchmarks", "users", "names", "collections", "runs", "holds")


def write_site(config: Config, folder: Path, *, with_notes: bool) -> int:
    """Bring a folder up to date from one consistent view of the store, and return the site's number of files."""
    report = Report(config, folder, with_notes)
    with report.opened() as view:
        everything, every = batches.stamp_of_everything(view, config), list(batches.every_batch(view))
        (stamps, rows), present = _load_stamps(folder, view, everything), set(_files_in(folder))
        kept, due = _kept_and_due(every, stamps, present)
        rows = {path: own for path, own in rows.items() if path not in due}
        wanted = {COPY_NOTICE, *(path for batch in every for path in batch.paths)}
        listed = report_files.load_list(folder)
        report_files.refuse_foreign_files(folder, listed, {*due, *(path for path in wanted if "/" not in path)})

        folder.mkdir(parents=True, exist_ok=True)
        # The report may be stopped at any point, so a file has no stamp from before it is written until after.
        _save_stamps(folder, view, everything, kept, rows)
        report_files.save_list(folder, listed)
        _turn_off_jekyll(folder)
        # The pages that lead to all others are written last, but made while the other processes start.
        entrances = [path for path in due if "/" not in path and path.endswith(".html")]
        with sharing(report, view, {path: stamp for path, stamp in due.items() if path not in entrances}) as finish:
            bodies = {path: content(view, config, path) for path in entrances if path != _LIST}
            if _LIST in due:
                rows = rows_by_page(view, rows)
                bodies[_LIST] = as_page(list_page(view, config, rows), _LIST).encode()
            made = finish()
        written = {path: each.entry for path, each in made.items() if each.entry}
        with report_files.Writer(folder) as writer:
            written |= {path: writer.write(path, bodies[path]) for path in entrances}
            written[COPY_NOTICE] = writer.write(COPY_NOTICE, _copy_notice(view.store.now()))
        for path in present - wanted:
            if report_files.is_listed(folder, listed, path):
                report_files.remove(folder, Path(path))
        unchanged = [entry for entry in listed if (path := entry.split()[-1]) in wanted and path not in written]
        report_files.save_list(folder, [*unchanged, *written.values()])
        kept |= {batch.name: batch.stamp for batch in every if batch.stamp}
        kept |= {path: each.stamp for path, each in made.items() if each.stamp}
        _save_stamps(folder, view, everything, kept, rows)
    return len(wanted)


def _kept_and_due(every: list[FileBatch], stamps: dict[str, str], present: set[str]) -> tuple[dict[str, str], Due]:
    """Return the stamps that still hold, of batches and of their pages, and the files of the other batches."""
    kept, due = dict[str, str](), dict[str, str | None]()
    for batch in every:
        if batch.stamp is not None and stamps.get(batch.name) == batch.stamp and present.issuperset(batch.paths):
            kept |= {name: stamps[name] for name in (batch.name, *batch.paths) if name in stamps}
        else:
            due |= {path: stamps.get(path) if path in present else None for path in batch.paths}
    return kept, due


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


def _load_stamps(folder: Path, view: View, everything: str) -> tuple[dict[str, str], RowsByPage]:
    """Return the last report's stamps and rows, unless its code or store was another, or its history was undone."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        last = orjson.loads((folder / _STAMPS).read_bytes())
        if last["everything"] == everything and last["mark"] == mark_of_history(view, last["commit"])[1]:
            return dict(last["batches"]), dict(last["rows"])
    return {}, {}


def _save_stamps(folder: Path, view: View, everything: str, stamps: dict[str, str], rows: RowsByPage) -> None:
    commit, mark = mark_of_history(view)
    saved = {"everything": everything, "commit": commit, "mark": mark, "batches": stamps, "rows": rows}
    report_files.replace(folder, _STAMPS, orjson.dumps(saved, option=orjson.OPT_SORT_KEYS))


def _copy_notice(now: str) -> bytes:
    text = f"This is a static copy, written on {moment(now)}."
    return f'''/* ingest */
.copy {{ display: block; --written: "{now}"; }}
.copy::before {{ content: "{text} "; }}
'''.encode()
