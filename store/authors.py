"""Authors' names. They are kept apart from records, so a new name changes no record."""

from collections.abc import Mapping

from store.database import Store, to_json


def save_names(
    store: Store, commit: int, source: str, names: Mapping[str, str], fetched_at: str
) -> list[tuple[str, str, str]]:
    """The name fetched last wins. Returns the id, old name and new name of each author who was renamed."""
    rows = store.execute(
        "SELECT author_id, name, fetched_at, max(commit_id) FROM author_log"
        " WHERE source = ? AND author_id IN (SELECT value FROM json_each(?)) GROUP BY author_id",
        (source, to_json(list(names))),
    )
    stored = {author: (name, since) for author, name, since, _ in rows}
    renamed = [
        (author, name, names[author])
        for author, (name, since) in stored.items()
        if name != names[author] and since <= fetched_at
    ]
    written = [author for author in names if author not in stored] + [author for author, _, _ in renamed]
    store.execute_many(
        "INSERT INTO author_log VALUES (?, ?, ?, ?, ?)",
        [(source, author, commit, names[author], fetched_at) for author in written],
    )
    return renamed


def all_names(store: Store, upto: int) -> list[tuple[str, str, str]]:
    """The source, id and name of each author who has an id."""
    rows = store.execute(
        "SELECT source, author_id, name, max(commit_id) FROM author_log WHERE commit_id <= ? GROUP BY 1, 2", (upto,)
    )
    return [row[:3] for row in rows]
