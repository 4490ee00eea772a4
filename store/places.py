"""The folder or address that each backfill or sync read. An import has none."""

from store.database import Store


def record(store: Store, run: int, place: str) -> None:
    store.execute("INSERT INTO run_places VALUES (?, ?)", (run, place.encode(errors="backslashreplace").decode()))


def of_run(store: Store, run: int) -> str | None:
    place: str | None = store.value("SELECT place FROM run_places WHERE run_id = ?", (run,))
    return place


def every(store: Store) -> list[str]:
    return [place for (place,) in store.execute("SELECT DISTINCT place FROM run_places")]


def before_run(store: Store, partition: int, run: int) -> list[str]:
    """Return where a partition was read before a run, newest first, back to its last whole read.

    A read that was not whole may have added results, but has not shown all that differs at its place. One that failed
    changed nothing, and is left out.
    """
    # CROSS JOIN: go backwards through the partition's reads, so that the search can stop early.
    rows = store.execute(
        "SELECT p.place, r.result FROM reads r CROSS JOIN commits m ON m.id = r.commit_id"
        " CROSS JOIN run_places p ON p.run_id = m.run_id WHERE r.partition_id = ? AND m.run_id < ?"
        " AND r.result != 'failed' AND r.extent != 'vanished' ORDER BY r.id DESC",
        (partition, run),
    )
    found = []
    for place, result in rows:
        found.append(place)
        if result == "whole":
            break
    return found
