"""A version of a record, which is one row of `change_log`."""

from dataclasses import dataclass
from typing import Any, cast

import orjson

from manifests.facts import NAMES, Facts
from manifests.record import Kind, Record
from store.database import to_json
from store.privacy import operators_own

RECORD_COLUMNS = (
    "key, external_id, benchmark, benchmark_id, digest, comparison_key, observed_at, value,"
    " author_id, author_name, gpu, stack, state, reason, reply, fields, extra, unit, higher_wins"
)

_IN_EXTRA = ("metadata", "flags", "aliases", "details", "memory", "facts")
AUTHOR_NAME = """coalesce(
    (SELECT a.name FROM author_log a WHERE a.source = p.source AND a.author_id = c.author_id AND a.commit_id <= :names
     ORDER BY a.commit_id DESC LIMIT 1), c.author_name)"""

SELECT = (
    "SELECT c.id, p.source, p.id, c.commit_id, c.previous_id, c.kind, c.origin, c.detail_only, c.retraction,"
    " c.reply_set_id, "
    + ", ".join(AUTHOR_NAME if name == "author_name" else f"c.{name}" for name in RECORD_COLUMNS.split(", "))
    + ", c.fact_set_id, (SELECT facts FROM fact_sets WHERE id = c.fact_set_id)"
)
"""Selects a version from `change_log c` and `partitions p`. Authors are named as of the commit `:names`."""


@dataclass(slots=True)
class Version:
    id: int
    source: str
    partition_id: int
    commit_id: int | None
    previous_id: int | None
    kind: Kind
    origin: str
    detail_only: bool
    retraction: str | None
    reply_set_id: int
    record: Record
    fact_set_id: int | None = None
    facts_json: str | None = None

    @property
    def facts(self) -> Facts:
        return cast(Facts, orjson.loads(self.facts_json) if self.facts_json else dict.fromkeys(NAMES))

    @property
    def state(self) -> str:
        """Return the record's state. An operator's retraction overrides what the source says."""
        return self.record.state if self.retraction is None else "retracted"

    @property
    def reason(self) -> str | None:
        return self.record.reason if self.retraction is None else operators_own(self.retraction)

    def reason_for(self, kind: str) -> str | None:
        """Return the reason for one kind of change: the operator's for a retraction, and otherwise the source's."""
        return self.reason if kind == "retracted" else self.record.reason


def version_from_row(row: Any) -> Version:
    key, external_id, benchmark, benchmark_id, digest, comparison_key, observed_at, value, *rest = row[10:]
    author_id, author_name, gpu, stack, state, reason, reply, fields, extra, unit, higher_wins, *fact_set = rest
    record = Record(
        key=key,
        external_id=external_id,
        benchmark=benchmark,
        benchmark_id=benchmark_id,
        digest=digest,
        comparison_key=comparison_key,
        observed_at=observed_at,
        value=value,
        unit=unit,
        higher_wins=None if higher_wins is None else bool(higher_wins),
        author_id=author_id,
        author_name=author_name,
        gpu=gpu,
        stack=stack,
        state=state,
        reason=reason,
        reply=reply,
        fields=orjson.loads(fields),
        **orjson.loads(extra),
    )
    head = row[0], row[1], row[2], row[3], row[4], row[5], row[6], bool(row[7]), row[8], row[9]
    return Version(*head, record, *fact_set)


def row_from_record(r: Record) -> tuple[Any, ...]:
    """Return a record's values in the order of RECORD_COLUMNS."""
    extra = {name: value for name in _IN_EXTRA if (value := getattr(r, name))}
    return (
        r.key, r.external_id, r.benchmark, r.benchmark_id, r.digest, r.comparison_key, r.observed_at, r.value,
        r.author_id, r.author_name, r.gpu, r.stack, r.state, r.reason, r.reply, to_json(r.fields), to_json(extra),
        r.unit, r.higher_wins,
    )  # fmt: skip
