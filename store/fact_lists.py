"""Short lists from the fact sets, which let a question decide whether it needs to load any records."""

from collections.abc import Collection

from store.database import Store, to_json


def implementations(store: Store, source: str | None) -> list[str]:
    query = (
        "SELECT DISTINCT implementation FROM fact_sets WHERE implementation NOT NULL AND source = coalesce(?, source)"
    )
    return sorted(name for (name,) in store.execute(query, (source,)))


def benchmarks_sharing_keys(store: Store, source: str, others: Collection[str]) -> set[str]:
    """Return the ids of a source's benchmarks that have ever had a comparison key that one of `others` has had."""
    rows = store.execute(
        "SELECT DISTINCT benchmark_id FROM fact_sets WHERE source = ? AND comparison_key IN"
        " (SELECT comparison_key FROM fact_sets WHERE source IN (SELECT value FROM json_each(?)))",
        (source, to_json(list(others))),
    )
    return {benchmark_id for (benchmark_id,) in rows}
