"""The users whom an operator has retracted or reinstated as a whole, and not one result at a time."""

from typing import NamedTuple

from store.database import Store


class UserVerdict(NamedTuple):
    commit: int
    source: str
    author_id: str | None
    author_name: str | None
    is_retraction: bool


def log(store: Store, commit: int, author_id: str | None, author_name: str | None) -> None:
    """Record that the verdict which made this commit is about all of a user's results."""
    store.execute("INSERT INTO user_verdict_log VALUES (?, ?, ?)", (commit, author_id, author_name))


def verdicts(store: Store, upto: int) -> list[UserVerdict]:
    """Return the verdicts on users up to a commit, oldest first."""
    # CROSS JOIN: start from the few verdicts, and not from all commits.
    rows = store.execute(
        "SELECT m.id, r.source, v.author_id, v.author_name, r.mode = 'retract' FROM user_verdict_log v"
        " CROSS JOIN commits m ON m.id = v.commit_id JOIN runs r ON r.id = m.run_id WHERE m.id <= ? ORDER BY m.id",
        (upto,),
    )
    return [UserVerdict(commit, source, id_, name, bool(retracts)) for commit, source, id_, name, retracts in rows]


def author_of_run(store: Store, run: int) -> tuple[str | None, str | None] | None:
    """Return the id and name of the user whom a run's verdict is about, or None if it is about one result."""
    query = "SELECT author_id, author_name FROM user_verdict_log JOIN commits m ON m.id = commit_id WHERE m.run_id = ?"
    return next(iter(store.execute(query, (run,)).fetchall()), None)


def was_reinstated(store: Store, key: str, after: int, upto: int) -> bool:
    query = "SELECT 1 FROM change_log WHERE key = ? AND kind = 'reinstated' AND commit_id > ? AND commit_id <= ?"
    return bool(store.value(query, (key, after, upto)))
