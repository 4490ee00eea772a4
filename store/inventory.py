"""Queries for the site: what there is to make pages of, and values that change whenever a page's data does."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from store.database import LATEST, Store, to_json
from store.privacy import is_publishing
from store.versions import AUTHOR_NAME

_LAST_READ = (
    "FROM reads WHERE partition_id = p.id AND result != 'pending' AND extent != 'vanished' AND NOT behind {}"
    " ORDER BY id DESC LIMIT 1"
)
_OF_A_PARTITION = f"""
SELECT p.id, p.name,
    (SELECT max(id) FROM board_log WHERE partition_id = p.id),
    (SELECT max(id) FROM benchmark_log WHERE partition_id = p.id),
    (SELECT id FROM holds WHERE partition_id = p.id AND state = 'open'),
    (SELECT group_concat(id) FROM kept_back WHERE partition_id = p.id AND ended_commit_id IS NULL),
    (SELECT result = 'whole' {_LAST_READ.format("")}),
    (SELECT 1 {_LAST_READ.format("AND result != 'failed'")})
FROM partitions p
"""
# In these four, CROSS JOIN goes through the first table once and looks the rest up, and +c.key searches by author.
_OF_RECORDS = """
SELECT r.partition_id, c.benchmark_id, c.comparison_key, count(*), max(r.change_id)
FROM change_log c CROSS JOIN records r ON r.key = c.key WHERE c.commit_id IS NOT NULL GROUP BY 1, 2, 3
"""
_OF_RENAMES = """
SELECT r.partition_id, c.benchmark_id, max(a.commit_id)
FROM (SELECT source, author_id, max(commit_id) AS commit_id FROM author_log GROUP BY 1, 2 HAVING count(*) > 1) a
CROSS JOIN change_log c ON c.author_id = a.author_id AND +c.key BETWEEN a.source || '/' AND a.source || '0'
CROSS JOIN records r ON r.key = c.key GROUP BY 1, 2
"""
_OF_ORIGINALS = """
SELECT copy.partition_id, c.benchmark_id, copy.key, original.change_id FROM json_each(?) j
CROSS JOIN records copy ON copy.key = j.key CROSS JOIN change_log c ON c.id = copy.change_id
CROSS JOIN records original ON original.key = j.value ORDER BY copy.key
"""
_OF_NOTES = """
SELECT r.partition_id, c.benchmark_id, max(n.id)
FROM note_log n CROSS JOIN records r ON r.key = n.key CROSS JOIN change_log c ON c.id = r.change_id GROUP BY 1, 2
"""

Part = tuple[int, str]
"""A partition, and the id of one of its benchmarks."""


def scales(store: Store, source: str) -> dict[str, set[tuple[str | None, bool]]]:
    """Return, by benchmark, the units and directions of its active records or, if it has none, of its others."""
    rows = store.execute(
        "SELECT DISTINCT r.state = 'active', c.benchmark_id, c.unit, c.higher_wins FROM records r"
        " CROSS JOIN change_log c ON c.id = r.change_id WHERE r.key BETWEEN :source || '/' AND :source || '0'",
        {"source": source},
    )
    others, active = found = [defaultdict[str, set[tuple[str | None, bool]]](set) for _ in range(2)]
    for is_active, benchmark_id, unit, higher_wins in rows:
        found[is_active][benchmark_id].add((unit, bool(higher_wins)))
    return dict(others | active)


def partition_marks(store: Store) -> dict[int, list[Any]]:
    """Return, for each partition, a value that changes with its boards, benchmarks and holds.

    Reading a partition again with the same outcome leaves the value as it was.
    """
    return {partition: rest for partition, *rest in store.execute(_OF_A_PARTITION)}


def part_marks(store: Store, originals: Mapping[str, str]) -> tuple[dict[Part, list[Any]], dict[Part, set[Part]]]:
    """Return a value that changes with the records of each part, and the parts that affect its ranks.

    Those are itself, and the parts that share a comparison key with it. `originals` maps the keys of copies to those of
    the records, under other comparison keys, that they depend on.
    """
    own, sharing = defaultdict[Part, list[Any]](list), defaultdict[str, set[Part]](set)
    for partition, benchmark_id, comparison_key, *marks in store.execute(_OF_RECORDS):
        own[partition, benchmark_id].append(marks)
        sharing[comparison_key].add((partition, benchmark_id))
    queries = {"renames": (_OF_RENAMES, ()), "notes": (_OF_NOTES, ()), "copies": (_OF_ORIGINALS, (to_json(originals),))}
    for name, query in queries.items():
        for partition, benchmark_id, *marks in store.execute(*query):
            own[partition, benchmark_id].append((name, marks))
    neighbours = defaultdict[Part, set[Part]](set)
    for group in set(map(frozenset, sharing.values())):
        for part in group:
            neighbours[part] |= group
    return own, neighbours


def newest_versions(store: Store) -> dict[str, int]:
    """Return the id of each record's current version, by key."""
    return dict(store.execute("SELECT key, change_id FROM records"))


def mark_of_names(store: Store) -> object:
    """Return a value that changes with any benchmark's name or tags, and with which fact sets have results."""
    # CROSS JOIN: start from the records, so that only their current versions are read.
    measured = store.execute(
        "SELECT DISTINCT c.fact_set_id FROM records r CROSS JOIN change_log c ON c.id = r.change_id"
        " WHERE r.state = 'active' AND c.value NOT NULL ORDER BY 1"
    )
    newest = (store.value(f"SELECT max(id) FROM {table}") for table in ("benchmark_log", "fact_sets"))
    return *newest, store.execute("SELECT id FROM partitions WHERE NOT listed").fetchall(), measured.fetchall()


def renaming_mark(store: Store) -> tuple[int, int]:
    """Return a value that changes whenever an author or a benchmark is renamed."""
    return (
        store.value("SELECT count(*) - count(DISTINCT source || '/' || author_id) FROM author_log"),
        store.value(
            "SELECT max(id) FROM benchmark_log WHERE (partition_id, benchmark_id) IN"
            " (SELECT partition_id, benchmark_id FROM benchmark_log GROUP BY 1, 2 HAVING min(name) != max(name))"
        ),
    )


def pruning_mark(store: Store) -> int:
    """Return a value that changes whenever replies are pruned."""
    return int(store.value("SELECT count(*) FROM replies WHERE body IS NULL"))


def first_change_after(store: Store, commit: int) -> int | None:
    """Return the id of the next commit that changed a record or a board, or None."""
    found: int | None = store.value(
        "SELECT id FROM commits m WHERE id > ? AND (EXISTS (SELECT 1 FROM change_log WHERE commit_id = m.id)"
        " OR EXISTS (SELECT 1 FROM board_log WHERE partition_id = m.partition_id AND commit_id = m.id)) LIMIT 1",
        (commit,),
    )
    return found


def keys_by_part(store: Store) -> dict[Part, list[str]]:
    keys = defaultdict(list)
    # CROSS JOIN: start from the records, so that only their current versions are read.
    query = "SELECT r.partition_id, c.benchmark_id, r.key FROM records r CROSS JOIN change_log c ON c.id = r.change_id"
    for partition, benchmark_id, key in store.execute(query):
        keys[partition, benchmark_id].append(key)
    return keys


def authors_of_source(store: Store, source: str) -> list[tuple[str | None, str | None, int]]:
    """Return the id, name and number of active records of each author who has a record."""
    # CROSS JOIN: start from the source's records, so that only their current versions are read.
    rows = store.execute(
        "SELECT author_id, coalesce((SELECT name FROM author_log WHERE (source, author_id) = (:source, x.author_id)"
        "   ORDER BY commit_id DESC LIMIT 1), name), active"
        " FROM (SELECT c.author_id, max(c.author_name) AS name, sum(r.state = 'active') AS active"
        "   FROM records r CROSS JOIN change_log c ON c.id = r.change_id"
        "   WHERE r.key BETWEEN :source || '/' AND :source || '0'"
        "   GROUP BY c.author_id, iif(c.author_id IS NULL, c.author_name, '')) x"
        " WHERE author_id IS NOT NULL OR name != ''",
        {"source": source},
    )
    return rows.fetchall()


def authors_by_fact_set(store: Store, sources: Iterable[str]) -> defaultdict[int, list[str]]:
    """Return the names of the authors of some sources' active records, by fact set."""
    # CROSS JOIN: start from the sources' partitions, so that only their current versions are read.
    query = (
        f"SELECT DISTINCT c.fact_set_id, {AUTHOR_NAME} AS author FROM partitions p"
        " CROSS JOIN records r ON r.partition_id = p.id CROSS JOIN change_log c ON c.id = r.change_id"
        " WHERE p.source IN (SELECT value FROM json_each(:sources)) AND r.state = 'active' AND author != '' ORDER BY 2"
    )
    authors = defaultdict(list)
    for fact_set, name in store.execute(query, {"sources": to_json(list(sources)), "names": LATEST}):
        authors[fact_set].append(name)
    return authors


def numbered_results(store: Store) -> list[tuple[str, str]]:
    """Return (number, key) for each record whose external id or alias ends in a number such as 787 or 6.0-0012."""
    query = "SELECT ending, key FROM external_ids WHERE ending GLOB '[0-9]*' AND ending NOT GLOB '*[^0-9.-]*'"
    return store.execute(query).fetchall()


def digests(store: Store) -> list[tuple[str, str]]:
    """Return (digest, key) for each digest that a record has ever had."""
    return store.execute("SELECT DISTINCT digest, key FROM change_log WHERE commit_id IS NOT NULL").fetchall()


class Outline(NamedTuple):
    """What a search says of a record."""

    digest: str
    benchmark: str
    gpu: str
    author_id: str | None
    author_name: str | None
    state: str
    reason: str | None


def outlines(store: Store, keys: Iterable[str]) -> dict[str, Outline]:
    # CROSS JOIN: start from the keys, and look the rest up by id.
    rows = store.execute(
        f"SELECT r.key, c.digest, c.benchmark, c.gpu, c.author_id, {AUTHOR_NAME}, r.state,"
        " iif(r.state = 'retracted', iif(:public, NULL, c.retraction), c.reason)"
        " FROM records r CROSS JOIN change_log c ON c.id = r.change_id CROSS JOIN partitions p ON p.id = r.partition_id"
        " WHERE r.key IN (SELECT value FROM json_each(:keys))",
        {"keys": to_json(list(keys)), "names": LATEST, "public": is_publishing()},
    )
    return {key: Outline(*rest) for key, *rest in rows}


def number_of_records(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM records"))


def dtypes(store: Store) -> list[str]:
    """Return each dtype that any result's inputs have."""
    query = "SELECT DISTINCT value FROM (SELECT DISTINCT dtypes FROM fact_sets) f, json_each(f.dtypes) ORDER BY 1"
    return [dtype for (dtype,) in store.execute(query)]
