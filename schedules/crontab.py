"""Jobs as lines of a crontab."""

import math
import shlex
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from schedules.job import GRACE_SECONDS, Job


def _quote(word: str) -> str:
    """Cron ends the command at a bare %. Outside quotes, \\% means the same to cron and to the shell."""
    return "\\%".join(shlex.quote(part) if part else "" for part in word.split("%"))


def crontab(jobs: Sequence[Job]) -> str:
    timeout = shutil.which("timeout")
    lines = ["# Debian's and BSD's cron ignore CRON_TZ, and read these times in the machine's own zone."]
    zone = None
    for job in jobs:
        if job.schedule.zone != zone:
            zone = job.schedule.zone
            lines.append(f"CRON_TZ={zone}")
        limit = (
            [str(Path(timeout).absolute()), "-k", str(GRACE_SECONDS), str(math.ceil(job.deadline))] if timeout else []
        )
        lines.append(f"# {job.name}")
        lines.append(f"{job.schedule.expression} {' '.join(map(_quote, [*limit, *job.command]))}")
    return "\n".join(lines) + "\n"


def jobs_in_other_zones(jobs: Sequence[Job]) -> list[Job]:
    """Those whose zone's clock differs from this machine's at some time in the coming year."""
    moments = [datetime.now(UTC) + timedelta(weeks=weeks) for weeks in range(53)]
    return [
        job
        for job in jobs
        if any(at.astimezone().utcoffset() != at.astimezone(ZoneInfo(job.schedule.zone)).utcoffset() for at in moments)
    ]
