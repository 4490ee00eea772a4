"""Findings, with the rows that were set aside."""

from collections.abc import Iterable

from manifests.canonical import Json
from manifests.source import Finding
from store.database import Store
from store.ledger import Span

_LONGEST = 500


def _text(text: str | None) -> str | None:
    """A finding may quote the very text that could not be stored."""
    return text and text[:_LONGEST].encode(errors="backslashreplace").decode()


def save(store: Store, commit: int, findings: Iterable[Finding]) -> None:
    store.execute_many(
        "INSERT INTO finding_log VALUES (NULL, ?, ?, ?, ?, ?)",
        [
            (commit, f.code, _text(f.message), _text(f.subject), f.raw and f.raw.decode(errors="backslashreplace"))
            for f in findings
        ],
    )


def grouped(store: Store, span: Span) -> list[Json]:
    """One for each code and message, with a count and the first example, the commonest first."""
    groups = store.dicts(
        "SELECT f.code, f.message, count(*) AS count, min(f.id) AS first, p.name AS partition, f.subject"
        " FROM finding_log f JOIN commits m ON m.id = f.commit_id LEFT JOIN partitions p ON p.id = m.partition_id"
        f" WHERE f.commit_id IN ({span.sql()}) GROUP BY f.code, f.message ORDER BY count DESC, first",
        vars(span),
    )
    return [{name: value for name, value in group.items() if name != "first"} for group in groups]


def each(store: Store, span: Span) -> list[Json]:
    return store.dicts(
        "SELECT m.run_id AS run, f.code, p.name AS partition, f.subject, f.message, f.raw"
        " FROM finding_log f JOIN commits m ON m.id = f.commit_id LEFT JOIN partitions p ON p.id = m.partition_id"
        f" WHERE f.commit_id IN ({span.sql()}) ORDER BY f.id",
        vars(span),
    )
