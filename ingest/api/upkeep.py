"""Looking after a store, and handing it on."""

import os
import re
from collections.abc import Iterator
from datetime import timedelta
from importlib.resources import files
from itertools import islice
from pathlib import Path

from ingest.answers.about_upkeep import BackedUp, Bundled, Fault, Pruned, Verified
from ingest.api.arguments import Location, When, age
from ingest.config import Config
from ingest.errors import IngestError, UsageError
from ingest.history import prune as pruning
from ingest.opening import opened
from ingest.operate import backups
from ingest.questions.exports.bundle import write_bundle
from ingest.questions.exports.bundle_checks import Checker
from ingest.questions.view import View
from manifests.instants import format_instant
from store import verify as checks

_MOST_FAULTS = 1000


def _verified(faults: Iterator[Fault]) -> Verified:
    found = list(islice(faults, _MOST_FAULTS))
    return {"ok": not found, "faults": found, "total": len(found) + sum(1 for _ in faults)}


def verify(
    bundle: Location = None, *, expect: str | None = None, db: Location = None, config: Location = None
) -> Verified:
    """Check the store's file, digests, references and history. Or check a `bundle`, which needs no store."""
    if bundle is None:
        if expect is not None:
            raise UsageError("--expect is a bundle's digest: name the bundle too")
        with opened(Config.find(config, db).db) as store:
            verified = _verified(Fault(code=code, message=message) for code, message in checks.faults(store))
            return {**verified, "checked": checks.sizes(store)} if verified["ok"] else verified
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
    db: Location = None,
    config: Location = None,
) -> Bundled:
    """Freeze records, manifests, boards and standings in a zip file that is safe to publish."""
    with opened(Config.find(config, db).db) as store, View.opened(store, as_of) as view:
        return write_bundle(view, Path(file), source, collection)


def backup(file: str | Path, *, keep: int | None = None, db: Location = None, config: Location = None) -> BackedUp:
    """Copy the store consistently, even during a run. Only an earlier copy of this store is replaced.

    With `keep`, `file` is a folder. The copy gets a dated name in it, and only that many of the newest stay.
    """
    if keep is not None and keep < 1:
        raise UsageError("--keep must be 1 or more")
    file, removed = Path(file), list[Path]()
    with opened(Config.find(config, db).db) as store:
        if keep is None:
            backups.copy_to(store, file)
        else:
            file, removed = backups.copy_into(store, file, keep)
    return {"file": str(file), "bytes": file.stat().st_size, "removed": list(map(str, removed))}


def prune(
    older_than: str | timedelta, *, dry_run: bool = False, db: Location = None, config: Location = None
) -> Pruned:
    """Drop the raw replies that are older than an age such as "90d", and that nothing current rests on."""
    settings = Config.find(config, db)
    with opened(settings.db, write=True) as store:
        return pruning.prune(store, settings.gate, format_instant(store.clock() - age(older_than)), dry_run=dry_run)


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
