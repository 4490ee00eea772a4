"""Jobs and their schedules, which are cron expressions with the meaning that cron itself gives them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_VALUE = r"(\d+|[a-z]{3})"
# cronsim also reads seconds, L, # and 5/15. Cron doesn't, and an exported job must mean the same.
_TERM = re.compile(rf"{_VALUE}|(\*|{_VALUE}-{_VALUE})(/\d+)?", re.IGNORECASE | re.ASCII)


def five_fields(expression: str) -> str:
    """Expand a nickname such as `@daily` to five fields. Raises ValueError if cron would refuse the expression."""
    fields = _NICKNAMES.get(expression.strip().lower(), expression).split()
    if len(fields) != 5 or not all(_TERM.fullmatch(term) for field in fields for term in field.split(",")):
        raise ValueError(f"{expression!r} is not five cron fields (minute, hour, day, month, weekday)")
    try:
        next(CronSim(" ".join(fields), datetime.now(UTC)))
    except CronSimError as error:
        raise ValueError(f"{expression!r} is not a cron expression: {str(error).lower()}") from None
    except StopIteration:
        raise ValueError(f"{expression!r} would never fire") from None
    return " ".join(fields)


@dataclass(frozen=True)
class Schedule:
    expression: str
    zone: str = "UTC"

    def slots(self, after: datetime) -> Iterator[datetime]:
        """Yield the times at which the schedule fires after a moment, in UTC.

        A fixed time that a clock change repeats fires once, and one that it skips fires as the gap ends.
        """
        for slot in CronSim(self.expression, after.astimezone(ZoneInfo(self.zone))):
            # From inside a repeated hour, cronsim offers that hour's first pass, which is over.
            if (moment := slot.astimezone(UTC)) > after:
                yield moment

    def next_after(self, moment: datetime) -> datetime | None:
        return next(self.slots(moment), None)


GRACE_SECONDS = 15
"""The time between asking a job to stop and killing it."""
EVERY_QUEUE = "*"
"""The queue of a job that must wait for all other queues, except the unnamed queue ""."""


@dataclass(frozen=True)
class Job:
    name: str
    schedule: Schedule
    command: tuple[str, ...]
    """The command, with absolute paths so that it runs from any folder and with no environment."""
    deadline: float
    """The seconds after which the job is stopped."""
    queue: str
    """The name of the job's queue. Jobs in the same queue never run at the same time."""
