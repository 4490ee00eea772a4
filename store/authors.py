"""Authors' names. They are kept apart from records, so a new name changes no record."""

from collections.abc import Mapping
from typing import NamedTuple

from store.database import Store, to_json
from store.timeline import Timeline


class Name(NamedTuple):
    text: str
    fetched_at: str


def save_names(
    store: Store, commit: int, source: str, names: Mapping[str, Name], timeline: Timeline | None
) -> list[tuple[str, str]]:
    """Store authors' names, and return the old and new name of each author who was renamed.

    With a `timeline`, a name replaces the stored one only if it was fetched no earlier. Pass None when the names come
    from the latest read: they then always replace the stored ones, whatever the clocks say.
    """
    rows = store.execute(
        "SELECT author_id, name, fetched_at, (SELECT run_id FROM commits WHERE id = commit_id), max(commit_id)"
        " FROM author_log WHERE source = ? AND author_id IN (SELECT value FROM json_each(?)) GROUP BY author_id",
        (source, to_json(list(names))),
    )
    stored = {author: (name, since, run) for author, name, since, run, _ in rows}
    renamed = {
        author: (name, names[author].text)
        for author, (name, since, run) in stored.items()
        if name != names[author].text
        and (timeline is None or timeline.misdated.get(run, min(since, timeline.now)) <= names[author].fetched_at)
    }
    store.execute_many(
        "INSERT INTO author_log VALUES (?, ?, ?, ?, ?)",
        [
            (source, author, commit, *name)
            for author, name in names.items()
            if author not in stored or author in renamed
        ],
    )
    return list(renamed.values())


def all_names(store: Store, upto: int) -> list[tuple[str, str, str]]:
    """Return the source, id and name of each author who has an id."""
    rows = store.execute(
        "SELECT source, author_id, name, max(commit_id) FROM author_log WHERE commit_id <= ? GROUP BY 1, 2", (upto,)
    )
    return [row[:3] for row in rows]
