"""Jobs as lines of a crontab."""

import math
import shlex
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from schedules.job import GRACE_SECONDS, Job


def _quote(word: str) -> str:
    """Cron ends the command at a bare %. Outside quotes, \\% means the same to cron and to the shell."""
    return "\\%".join(shlex.quote(part) if part else "" for part in word.split("%"))


def crontab(jobs: Sequence[Job], environment: Mapping[str, str], timeout: str | None) -> str:
    """`timeout` is the path of that program. The environment is on each line, so that no other job gets it."""
    settings = [f"{name}={_quote(value)}" for name, value in environment.items()]
    lines = ["# Debian's and BSD's cron ignore CRON_TZ, and read these times in the machine's own zone."]
    zone = None
    for job in jobs:
        if job.schedule.zone != zone:
            zone = job.schedule.zone
            lines.append(f"CRON_TZ={zone}")
        limit = (
            [str(Path(timeout).absolute()), "-k", str(GRACE_SECONDS), str(math.ceil(job.deadline))] if timeout else []
        )
        lines.append(f"# {job.name}" + ("" if timeout else " (with no deadline, for want of the `timeout` program)"))
        lines.append(f"{job.schedule.expression} {' '.join([*settings, *map(_quote, [*limit, *job.command])])}")
    return "\n".join(lines) + "\n"


def jobs_in_other_zones(jobs: Sequence[Job]) -> list[Job]:
    """Those whose zone's clock differs from this machine's at some time in the coming year."""
    moments = [datetime.now(UTC) + timedelta(weeks=weeks) for weeks in range(53)]
    return [
        job
        for job in jobs
        if any(at.astimezone().utcoffset() != at.astimezone(ZoneInfo(job.schedule.zone)).utcoffset() for at in moments)
    ]
