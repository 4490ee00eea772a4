"""The webhook, by hand."""

from ingest.answers.about_upkeep import Notified
from ingest.api.arguments import Location
from ingest.config import Config
from ingest.errors import IngestError, UsageError
from ingest.opening import opened
from ingest.operate.webhook import announcing, messages, posting
from store import connecting, outbox


def notify(*, test: bool = False, db: Location = None, config: Location = None) -> Notified:
    """Send the notifications that are waiting or, with `test`, one test message. Raises if the webhook fails."""
    settings = Config.find(config, db)
    if not settings.webhook:
        raise UsageError("there is no webhook: set INGEST_WEBHOOK, or `webhook` under [notify] in ingest.toml")
    if test:
        text = messages.message(
            ["This is a test of ingest's notifications."], test=True, leaders=[], moves=[], holds=[]
        )
        sent, problem = 1, posting.post(settings.webhook, text).problem
        if not problem and connecting.exists(settings.db):
            with opened(settings.db, write=True) as store, store.writing():
                outbox.set_refusal(store, None)
    else:
        with opened(settings.db, write=True) as store:
            sent, problem = announcing.send_waiting(store, settings.webhook)
    if problem:
        raise IngestError(f"the webhook failed ({problem}): check its address")
    return {"sent": sent}
