"""The moments at which the operator is told something: around a run, and when a run or a backup fails."""

import hashlib
import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Self

from ingest.config import Config
from ingest.errors import IngestError
from ingest.opening import opened
from ingest.operate.webhook import news
from ingest.operate.webhook.delivery import send_waiting
from ingest.operate.webhook.messages import message
from ingest.operate.webhook.posting import Outcome, post, within
from ingest.process import Stopped
from store import authors, ledger, outbox
from store.database import LATEST, Store
from store.errors import SourceBusy, StoreError
from store.locks import lock_folder

log = logging.getLogger(__name__)

_LAST_WORDS = 4
"""The seconds for which a process that was told to stop tries to say so. A queued message can wait."""


def _log_failure(outcome: Outcome | None) -> None:
    if outcome and outcome.problem:
        level = logging.ERROR if outcome.unusable else logging.WARNING  # --quiet shows only errors
        log.log(level, "the webhook failed (%s)", outcome.problem, extra={"event": "webhook-failed"})


def _crash_mark(config: Config, source: str) -> Path:
    return lock_folder(config.db) / f"{source}.crashed"


def _post_once(config: Config, mark: Path, text: str) -> None:
    """Post a failure without using the store. The file `mark` keeps a lasting one from being announced twice."""
    with suppress(OSError):
        if config.webhook and not mark.exists():
            outcome = post(config.webhook, text)
            _log_failure(outcome)
            if not outcome.problem:
                mark.parent.mkdir(exist_ok=True)
                mark.touch()


def _warn_of_watched_names(store: Store, config: Config, source: str) -> None:
    if not config.watch:
        return
    known = [(id_, name) for own, id_, name in authors.all_names(store, LATEST) if own == source]
    for id_, name in known:
        if name in config.watch and all(name != other for other, _ in known):
            log.warning("notify.watch takes user ids, so %r is not watched: write %r", name, id_)


def _queue(store: Store, config: Config, source: str, ended: list[ledger.Run]) -> None:
    """Queue a message for each run that needs one. All the runs of one import share a message."""
    mark = _crash_mark(config, source)
    for _, group in groupby(ended, lambda run: (run.mode == "import" and run.command) or run.id):
        *earlier, run = group
        if run.mode == "import":
            text = news.of_import(store, config, [*earlier, run])
        else:
            text = news.of_run(store, config, run, after_crash=mark.exists())
            if news.ends_a_crash(run):
                mark.unlink(missing_ok=True)
        if text:
            outbox.add(store, run.id, text)


def after_run(store: Store, config: Config, source: str) -> None:
    """Queue messages for those of the source's runs that have not been considered yet, and then send the queue."""
    with suppress(StoreError, OSError):  # this includes SourceBusy, if another process is sending
        with store.writing():
            _warn_of_watched_names(store, config, source)
            ended = ledger.unannounced_runs(store, source)
            if config.webhook:
                _queue(store, config, source, ended)
            for run in ended:
                ledger.mark_announced(store, run.id)
        if config.webhook:
            _log_failure(send_waiting(store, config.webhook)[1])


class RunWatch:
    """A context that announces one source's run, however it ends."""

    def __init__(self, config: Config, source: str) -> None:
        self._config, self._source = config, source
        self._store: Store | None = None

    def __enter__(self) -> Self:
        return self

    def opened(self, store: Store) -> None:
        """Take the store once the source is locked, and announce a killed run now, as this one may be killed too."""
        self._store = store
        if self._config.webhook:
            with store.writing():
                ledger.mark_interrupted(store, self._source)
                waiting = ledger.unannounced_runs(store, self._source)
            if any(run.outcome == "interrupted" for run in waiting):
                after_run(store, self._config, self._source)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None and self._store:
            after_run(self._store, self._config, self._source)
        elif isinstance(error, Exception) and not isinstance(error, IngestError | SourceBusy):
            self._post_crash(error)
        elif isinstance(error, Stopped) and error.number == signal.SIGTERM and self._config.webhook:
            within(_LAST_WORDS, self._send_queue if self._is_in_ledger(error) else partial(self._post_crash, error))

    def _post_crash(self, why: BaseException) -> None:
        """Post a failure straight to the webhook, since the store may not be able to queue a message."""
        summary = {"source": self._source, "outcome": "failed"}
        text = message([f"ingest ({self._source}) failed: {why}"], summary=summary)
        _post_once(self._config, _crash_mark(self._config, self._source), text)

    def _is_in_ledger(self, stop: Stopped) -> bool:
        with suppress(StoreError):
            if self._store:
                with self._store.reading():
                    return any(run.error == str(stop) for run in ledger.unannounced_runs(self._store, self._source))
        return False

    def _send_queue(self) -> None:
        with opened(self._config.db, write=True) as store:  # a connection can't be shared with another thread
            after_run(store, self._config, self._source)


@contextmanager
def watching_backup(config: Config, folder: Path) -> Iterator[None]:
    """Announce when backups into a folder start to fail, and when they work again. This never writes to the store."""
    name = hashlib.sha256(bytes(folder.absolute())).hexdigest()[:16]
    mark = lock_folder(config.db) / f"backup-{name}.failed"

    def about(outcome: str, words: str) -> str:
        summary = {"source": None, "mode": "backup", "outcome": outcome}
        return message([f"ingest backup to {folder} {words}"], summary=summary)

    try:
        yield
    except Exception as error:
        _post_once(config, mark, about("failed", f"failed: {error}"))
        raise
    except Stopped as stop:
        if stop.number == signal.SIGTERM:
            within(_LAST_WORDS, partial(_post_once, config, mark, about("failed", f"failed: {stop}")))
        raise
    with suppress(OSError):
        if config.webhook and mark.exists():
            outcome = post(config.webhook, about("ok", "has recovered."))
            _log_failure(outcome)
            if not outcome.problem or outcome.is_refusal:
                mark.unlink()
