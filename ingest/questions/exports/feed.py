"""`ingest feed`: every line of the export that has changed since a cursor."""

import base64
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from typing import Literal, TypedDict

import orjson

from adapters.common.description import describe
from ingest.errors import IngestError
from ingest.questions.exports.export import Exporter, ManifestLine, RecordLine
from ingest.questions.view import View
from manifests.canonical import digest_of
from store import facts, history, ledger, records
from store.ledger import identity_of, mark_of_commit
from store.versions import Version


class FeedManifest(ManifestLine):
    """A manifest in the feed."""

    type: Literal["manifest"]


class FeedRecord(RecordLine):
    """A record in the feed, to be upserted by its key."""

    type: Literal["record"]


class FeedCursor(TypedDict):
    """The feed's last line."""

    type: Literal["cursor"]
    cursor: str


FeedLine = FeedManifest | FeedRecord | FeedCursor

_BATCH = 200


@dataclass(frozen=True)
class _Cursor:
    """A consumer's position in the feed, which it holds as an opaque string."""

    store: str
    commit: int
    mark: str
    """Distinguishes the commit from another that got the same id after a restore."""
    source: str | None
    wordings: dict[str, str]
    """For each source, a hash of what an upgrade can change without a commit: credit, units, keys and facts."""

    def encoded(self) -> str:
        return base64.urlsafe_b64encode(orjson.dumps(astuple(self))).decode().rstrip("=")

    @classmethod
    def decoded(cls, text: str) -> "_Cursor":
        try:
            cursor = cls(*orjson.loads(base64.urlsafe_b64decode(f"{text.strip()}===")))
            if type(cursor.commit) is int and 0 <= cursor.commit < 2**62 and isinstance(cursor.wordings, dict):
                return cursor
        except (ValueError, TypeError):
            pass
        raise IngestError("that is not a cursor: give the last line's, or leave out --after to start from nothing")


def _cursor_now(view: View, source: str | None) -> _Cursor:
    editions = facts.editions(view.store)
    wordings = {}
    for name in [source] if source else ledger.sources(view.store):
        wording = [describe(view.adapter(name)), sorted(RecordLine.__annotations__), list(editions.get(name, ()))]
        wordings[name] = digest_of(wording).removeprefix("sha256:")[:8]
    db, commit = view.store.connection, history.last_lasting_commit(view.store)
    return _Cursor(identity_of(db), commit, mark_of_commit(db, commit) or "", source, wordings)


def _check(view: View, last: _Cursor, now: _Cursor) -> None:
    remedy = "empty your copy, and start again with no --after"
    if last.store != now.store:
        raise IngestError(f"that cursor is another store's: {remedy}")
    if last.commit and mark_of_commit(view.store.connection, last.commit) != last.mark:
        raise IngestError(f"that cursor is from changes that a restore has undone: {remedy}")
    if last.source not in (None, now.source):
        raise IngestError(f"that cursor is of {last.source} alone: give the same --source")


def _changed(view: View, last: _Cursor | None, now: _Cursor) -> Iterator[tuple[Version, Version | None]]:
    """Yield each record to send, with the version that the consumer already has."""
    afresh = [name for name, wording in now.wordings.items() if not last or last.wordings.get(name) != wording]
    for source in afresh:
        yield from ((version, None) for version in records.stream(view.store, view.upto, source, active_only=False))
    if last:
        wanted = now.wordings.keys() - afresh
        keys = [key for key in history.keys_changed_since(view.store, last.commit) if key.partition("/")[0] in wanted]
        for start in range(0, len(keys), _BATCH):
            batch = keys[start : start + _BATCH]
            had, found = (records.with_keys(view.store, batch, upto) for upto in (last.commit, view.upto))
            yield from ((found[key], had.get(key)) for key in batch if key in found)


def _lines(view: View, last: _Cursor | None, now: _Cursor) -> Iterator[FeedLine]:
    exporter, earlier = Exporter(view), Exporter(View(view.store, last.commit if last else 0))
    given: set[str] = set()
    for version, had in _changed(view, last, now):
        line = exporter.line(version)
        if had:
            if {**earlier.line(had), "footnote": ""} == {**line, "footnote": ""}:
                continue
            given.update(manifest.digest for manifest in exporter.parts(had.record).values())
        for manifest in exporter.needed(version.record.digest, given):
            yield {"type": "manifest", **exporter.manifest_line(manifest, version.record)}
        yield {"type": "record", **line}
    yield {"type": "cursor", "cursor": now.encoded()}


def feed(view: View, after: str | None, source: str | None) -> Iterator[FeedLine]:
    """Stream the changes since a cursor. A bad cursor raises an error at once, before the stream starts."""
    view.check_source(source)
    last, now = _Cursor.decoded(after) if after is not None else None, _cursor_now(view, source)
    if last:
        _check(view, last, now)
    return _lines(view, last, now)
