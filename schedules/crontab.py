"""Jobs as lines of a crontab."""

import math
import shlex
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from schedules.job import GRACE_SECONDS, Job


def _quote(word: str) -> str:
    """Quote a word for cron, which ends a command at a bare %. Outside quotes, \\% works in the shell too."""
    return "\\%".join(shlex.quote(part) if part else "" for part in word.split("%"))


def crontab(jobs: Sequence[Job], environment: Mapping[str, str], timeout: str | None) -> str:
    """Write the jobs as a crontab. `timeout` is the path of the program of that name, if it is installed.

    The environment is repeated on each line, so that the user's other jobs don't get it.
    """
    settings = [f"{name}={_quote(value)}" for name, value in environment.items()]
    lines = ["# Debian's and BSD's cron ignore CRON_TZ, and read these times in the machine's own zone."]
    zone = None
    for job in jobs:
        if job.schedule.zone != zone:
            zone = job.schedule.zone
            lines.append(f"CRON_TZ={zone}")
        if timeout:
            limit = [str(Path(timeout).absolute()), "-k", str(GRACE_SECONDS), str(math.ceil(job.deadline))]
            lines.append(f"# {job.name}")
        else:
            limit = []
            lines.append(f"# {job.name} (with no deadline, because the `timeout` program is not installed)")
        lines.append(f"{job.schedule.expression} {' '.join([*settings, *map(_quote, [*limit, *job.command])])}")
    return "\n".join(lines) + "\n"


def jobs_in_other_zones(jobs: Sequence[Job]) -> list[Job]:
    """Return the jobs whose time zone differs from this machine's at some time in the coming year."""
    moments = [datetime.now(UTC) + timedelta(weeks=weeks) for weeks in range(53)]
    return [
        job
        for job in jobs
        if any(at.astimezone().utcoffset() != at.astimezone(ZoneInfo(job.schedule.zone)).utcoffset() for at in moments)
    ]
