"""Looking after a store: checks, bundles, backups, its settings file and its notifications."""

import os
import re
from collections.abc import Iterator
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import NotRequired, TypedDict

from ingest import facts
from ingest.api.arguments import Location, When
from ingest.config import Config
from ingest.errors import IngestError, UsageError
from ingest.opening import opened
from ingest.operate import backups
from ingest.operate.backups import BackedUp
from ingest.operate.webhook import alerts, delivery, messages, posting
from ingest.questions.exports.bundle import Bundled, write_bundle
from ingest.questions.exports.bundle_checks import Checker, Fault
from ingest.questions.view import View
from store import connecting, outbox
from store.database import Store
from store.verify import faults, sizes


class Notified(TypedDict):
    """What `notify` prints."""

    sent: int


class Verified(TypedDict):
    """What `verify` prints. `faults` has the first 1,000 of `total`."""

    ok: bool
    faults: list[Fault]
    total: int
    checked: NotRequired[dict[str, int]]
    digest: NotRequired[str]
    """The bundle's digest, if a bundle was checked."""


_MOST_FAULTS = 1000


def _verified(every: Iterator[Fault]) -> Verified:
    found = list(islice(every, _MOST_FAULTS))
    return {"ok": not found, "faults": found, "total": len(found) + sum(1 for _ in every)}


def _faults_of(store: Store) -> Iterator[tuple[str, str]]:
    """Yield a store's faults. Facts follow from the rest, so they are checked only if that is sound."""
    is_sound = True
    for fault in faults(store):
        is_sound = False
        yield fault
    if is_sound:
        yield from facts.faults(store)


def verify(
    bundle: Location = None, *, expect: str | None = None, db: Location = None, config: Location = None
) -> Verified:
    """Check the store's file, digests, references and history. Or check a `bundle`, which needs no store."""
    if bundle is None:
        if expect is not None:
            raise UsageError("--expect is a bundle's digest: name the bundle too")
        with opened(Config.find(config, db).db) as store:
            verified = _verified(Fault(code=code, message=message) for code, message in _faults_of(store))
            return {**verified, "checked": sizes(store)} if verified["ok"] else verified
    if expect is not None:
        expect = f"sha256:{expect.strip().lower().removeprefix('sha256:')}"
        if not re.fullmatch(r"sha256:[0-9a-f]{64}", expect):
            raise UsageError("--expect must be a whole digest: sha256: and 64 hex digits")
    checker = Checker(Path(bundle))
    verified = _verified(checker.faults(expect))
    return {
        **verified,
        "digest": checker.digest,
        "checked": {"records": len(checker.records), "manifests": len(checker.manifests)},
    }


def bundle(
    file: str | Path,
    *,
    as_of: When = None,
    source: str | None = None,
    collection: str | None = None,
    with_notes: bool = False,
    db: Location = None,
    config: Location = None,
) -> Bundled:
    """Freeze records, manifests, boards and standings in a zip file that is safe to publish.

    `with_notes` adds your reasons for retractions.
    """
    with (
        opened(Config.find(config, db).db) as store,
        View.opened(store, as_of) as view,
        view.publishing(with_notes=with_notes),
    ):
        return write_bundle(view, Path(file), source, collection)


def backup(file: str | Path, *, keep: int | None = None, db: Location = None, config: Location = None) -> BackedUp:
    """Copy the store consistently, even during a run. Only an earlier copy of this store is replaced.

    With `keep`, `file` is a folder. The copy gets a dated name in it, and only that many of the newest stay.
    """
    if keep is not None and keep < 1:
        raise UsageError("--keep must be 1 or more")
    file = Path(file)
    settings = Config.find(config, db)
    with alerts.watching_backup(settings, file if keep else file.parent):
        return backups.back_up(settings.db, file, keep)


def init(config: Location = None) -> Path:
    """Write a commented ingest.toml, and return its path. An existing file is refused."""
    path = Path(config or os.environ.get("INGEST_CONFIG") or "ingest.toml")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.touch(mode=0o600, exist_ok=False)  # it may come to hold a webhook's address
    except FileExistsError:
        raise IngestError(f"{path} exists, and was left as it is: edit it, or name another with --config") from None
    path.write_bytes(files("ingest").joinpath("ingest.template.toml").read_bytes())
    return path


def notify(*, test: bool = False, db: Location = None, config: Location = None) -> Notified:
    """Send the notifications that are waiting or, with `test`, one test message. Raise if the webhook fails."""
    settings = Config.find(config, db)
    if not settings.webhook:
        raise UsageError("there is no webhook: set INGEST_WEBHOOK, or `webhook` under [notify] in ingest.toml")
    if test:
        text = messages.message(["This is a test of ingest's notifications."], test=True)
        sent, problem = 1, posting.post(settings.webhook, text).problem
        if not problem and connecting.exists(settings.db):
            with opened(settings.db, write=True) as store, store.writing():
                outbox.set_refusal(store, None)
    else:
        with opened(settings.db, write=True) as store:
            sent, failure = delivery.send_waiting(store, settings.webhook)
        problem = failure.problem if failure else None
    if problem:
        raise IngestError(f"the webhook failed ({problem}): check its address")
    return {"sent": sent}
