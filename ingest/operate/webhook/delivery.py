"""Sending the queued messages, so that the webhook is not flooded and no message holds up the others."""

import time

from ingest.operate.webhook.posting import INTERVAL, Outcome, post
from store import outbox
from store.database import Store
from store.locks import lock

_LONGEST_PAUSE = 3600  # seconds


def send_waiting(store: Store, webhook: str) -> tuple[int, Outcome | None]:
    """Send the queued messages, oldest first. Return the number sent, and the failure that left any unsent.

    A failure may be the webhook's fault or the message's, so the next message is tried, and then the newest. If one of
    those arrives, the failed message gets a last try, and is dropped if it fails again.
    """
    sent, failure = 0, None
    with lock(store.path, "_webhook"):
        waiting = dict(outbox.waiting(store))
        to_try, failed, on_last_try = list(waiting), list[int](), set[int]()
        while to_try:
            run = to_try.pop(0)
            pause = outbox.not_before(store) - time.time()
            if 2 * INTERVAL < pause <= _LONGEST_PAUSE:
                return sent, Outcome(None, f"it asked for a pause, of which {pause:.0f} s are left")
            time.sleep(min(max(pause, 0), INTERVAL))
            outcome = post(webhook, waiting[run])
            dropped = outcome.is_refusal or (bool(outcome.problem) and run in on_last_try and not outcome.stops_all)
            _record(store, run, outcome, dropped=dropped)
            if not outcome.problem:
                on_last_try.update(failed)
                unsent = [other for other, _ in outbox.waiting(store) if other in waiting]
                sent, failure, to_try, failed = sent + 1, None, unsent, []
                continue
            then = "the message was dropped" if dropped else "it is tried again after the next run"
            failure = outcome._replace(problem=f"{outcome.problem}; {then}")
            if dropped or outcome.stops_all:
                break
            failed.append(run)
            if len(failed) > 1:
                to_try = to_try[-1:]
    return sent, failure


def _record(store: Store, run: int, outcome: Outcome, *, dropped: bool) -> None:
    with store.writing():
        outbox.set_not_before(store, time.time() + min(max(outcome.wait, INTERVAL), _LONGEST_PAUSE))
        if dropped or not outcome.problem:
            outbox.remove(store, run)
            outbox.set_refusal(store, outbox.Refusal(outcome.status, store.now()) if dropped else None)
