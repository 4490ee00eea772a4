"""Finding the records that are not active, without loading any."""

from store.database import Store


def candidates(store: Store, upto: int) -> set[str]:
    """Return the keys of the records that are not active, and of those that have changed since commit `upto`.

    Any record that was not active at that commit is among them.
    """
    rows = store.execute(
        "SELECT key FROM records WHERE state != 'active' UNION ALL SELECT key FROM change_log WHERE commit_id > ?",
        (upto,),
    )
    return {key for (key,) in rows}
