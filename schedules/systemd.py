"""Jobs as systemd services and timers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import cast

from cronsim import CronSim

from schedules.cron import Schedule
from schedules.job import GRACE_SECONDS, Job

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def _listed(values: Iterable[object], every: int) -> str:
    numbers = sorted(cast(Iterable[int], values))
    return "*" if len(numbers) == every else ",".join(f"{number:02}" for number in numbers)


def calendars(schedule: Schedule) -> list[str]:
    """Convert a schedule to OnCalendar values. systemd ANDs the day fields, so it needs two where cron ORs them."""
    cron = CronSim(schedule.expression, datetime.now(UTC))
    numbers = sorted({(day - 1) % 7 for day in cast(Iterable[int], cron.weekdays)})
    weekdays = "" if len(numbers) == 7 else ",".join(_WEEKDAYS[number] for number in numbers) + " "
    months, days = _listed(cron.months, 12), _listed(cron.days, 31)
    time = f"{_listed(cron.hours, 24)}:{_listed(cron.minutes, 60)}:00 {schedule.zone}"
    if cron.day_and:
        return [f"{weekdays}*-{months}-{days} {time}"]
    return [f"*-{months}-{days} {time}", f"{weekdays}*-{months}-* {time}"]


def _quote(word: str, *, expanded: bool) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped.replace("$", "$$") if expanded else escaped}"'  # only arguments have variables expanded


def units(jobs: Sequence[Job], environment: Mapping[str, str]) -> dict[str, str]:
    """Return the text of each job's service and timer, keyed by file name."""
    files = {}
    settings = "".join(
        f"Environment={_quote(f'{name}={value}', expanded=False)}\n" for name, value in environment.items()
    )
    for job in jobs:
        command = " ".join(_quote(word, expanded=position > 0) for position, word in enumerate(job.command))
        files[f"ingest-{job.name}.service"] = (
            f"[Unit]\nDescription=ingest job {job.name}\n\n"
            f"[Service]\nType=oneshot\n{settings}ExecStart={command}\n"
            f"TimeoutStartSec={math.ceil(job.deadline)}\nTimeoutStopSec={GRACE_SECONDS}\n"
            "# 4 means that changes are held for review, which is no failure.\nSuccessExitStatus=4\n"
        )
        times = "".join(f"OnCalendar={calendar}\n" for calendar in calendars(job.schedule))
        files[f"ingest-{job.name}.timer"] = (
            f"[Unit]\nDescription=Timer of ingest job {job.name}\n\n"
            f"[Timer]\n{times}Persistent=true\n\n[Install]\nWantedBy=timers.target\n"
        )
    return files
