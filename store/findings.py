"""Findings: the problems that a run noticed, with any source row that it could not use."""

from collections.abc import Iterable

from manifests.canonical import Json
from manifests.source import Finding
from store import privacy
from store.database import Store
from store.ledger import Span
from store.packing import finding_hash

_LONGEST = 500
_FROM = (
    "FROM finding_log l JOIN findings f ON f.id = l.finding_id JOIN commits m ON m.id = l.commit_id"
    " LEFT JOIN partitions p ON p.id = m.partition_id"
)


def printable(text: str) -> str:
    """Shorten text and make it valid UTF-8, since a finding may quote the very text that could not be stored."""
    return text[:_LONGEST].encode(errors="backslashreplace").decode()


def _as_row(finding: Finding) -> tuple[str, str, str | None, str | None]:
    raw = finding.raw.decode(errors="backslashreplace") if finding.raw else None
    return finding.code, printable(finding.message), finding.subject and printable(finding.subject), raw


def save(store: Store, commit: int, findings: Iterable[Finding]) -> None:
    """Log findings under a commit. A finding that is already stored is only referred to, not stored again."""
    rows = list(map(_as_row, findings))
    if not rows:
        return
    hashes = [finding_hash(*row) for row in rows]
    store.execute_many(
        "INSERT OR IGNORE INTO findings VALUES (NULL, ?, ?, ?, ?, ?)",
        [(hash_, *row) for hash_, row in zip(hashes, rows, strict=True)],
    )
    first = store.value("SELECT count(*) FROM finding_log WHERE commit_id = ?", (commit,))
    store.execute_many(
        "INSERT INTO finding_log SELECT ?, ?, id FROM findings WHERE hash = ?",
        [(commit, position, hash_) for position, hash_ in enumerate(hashes, first)],
    )


def grouped(store: Store, span: Span) -> list[Json]:
    """Return one entry for each code and message, with a count and the first example, commonest first."""
    groups = store.dicts(
        "SELECT f.code, f.message, count(*) AS count, min((l.commit_id << 32) + l.position) AS first,"
        " p.name AS partition, f.subject, (SELECT mode = 'import' FROM runs WHERE id = m.run_id) AS is_import"
        f" {_FROM} WHERE l.commit_id IN ({span.sql()}) GROUP BY f.code, f.message ORDER BY count DESC, first",
        vars(span),
    )
    for group in groups:
        del group["first"]
        # An import's subjects are the operator's files, whose paths may be relative.
        subject = privacy.operators_own(group["subject"]) if group.pop("is_import") else group["subject"]
        group |= {"message": privacy.message(group["message"]), "subject": subject and privacy.message(subject)}
    return groups


def subjects(store: Store, code: str, span: Span) -> list[str]:
    """Return the subject of each finding of one code in a span, oldest first."""
    query = f"SELECT f.subject {_FROM} WHERE l.commit_id IN ({span.sql()}) AND f.code = :code ORDER BY l.commit_id"
    return [subject for (subject,) in store.execute(query, vars(span) | {"code": code})]


def ever_about(store: Store, code: str) -> set[str]:
    """Return the subjects of all the findings of one code."""
    return {subject for (subject,) in store.execute("SELECT subject FROM findings WHERE code = ?", (code,))}


def each(store: Store, span: Span) -> list[Json]:
    return store.dicts(
        "SELECT m.run_id AS run, f.code, p.name AS partition, f.subject, f.message, f.raw"
        f" {_FROM} WHERE l.commit_id IN ({span.sql()}) ORDER BY l.commit_id, l.position",
        vars(span),
    )
