"""Writing jobs as a crontab, or as systemd services and timers."""

import math
import shlex
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import cast
from zoneinfo import ZoneInfo

from cronsim import CronSim

from schedules.cron import GRACE_SECONDS, Job, Schedule

_LONGEST_LINE = 990
"""The most bytes in a line. Debian's cron takes at most 1,000 for a command or a variable, with their endings."""


def _cron_quote(word: str) -> str:
    """Quote a word for cron, which ends a command at a bare %. Outside quotes, \\% works in the shell too."""
    return "\\%".join(shlex.quote(part) if part else "" for part in word.split("%"))


def _quote_in_variable(word: str) -> str:
    """Quote a word for the shell without a double quote, which would end a crontab's variable."""
    return shlex.quote(word).replace("'\"'\"'", "'\\''").replace('"', "'$(printf '\\42')'")


def _command_in_variables(times: str, environment: Mapping[str, str], words: Sequence[str], name: str) -> list[str]:
    """Return the lines for a command that is too long for one: variables that hold its parts, and a line to run it."""
    settings = [f"{variable}={_quote_in_variable(value)}" for variable, value in environment.items()]
    command = " ".join([*settings, *map(_quote_in_variable, words)])
    width = (_LONGEST_LINE - len(f'{name}_999=""')) // max(len(character.encode()) for character in command)
    parts = textwrap.wrap(command, width, drop_whitespace=False, break_on_hyphens=False)
    variables = {f"{name}_{number}": part for number, part in enumerate(parts, 1)}
    joined = "".join(f"${variable}" for variable in variables)
    return [*(f'{variable}="{part}"' for variable, part in variables.items()), f'{times} eval "{joined}"']


def crontab(jobs: Sequence[Job], environment: Mapping[str, str], timeout: str | None) -> str:
    """Write the jobs as a crontab. `timeout` is the path of the program of that name, if it is installed.

    The environment is repeated on each line, so that the user's other jobs don't get it.
    """
    settings = [f"{name}={_cron_quote(value)}" for name, value in environment.items()]
    lines = ["# Debian's and BSD's cron ignore CRON_TZ, and read these times in the machine's own zone."]
    zone = None
    for number, job in enumerate(jobs, 1):
        if job.schedule.zone != zone:
            zone = job.schedule.zone
            lines.append(f"CRON_TZ={zone}")
        if timeout:
            limit = [str(Path(timeout).absolute()), "-k", str(GRACE_SECONDS), str(math.ceil(job.deadline))]
            lines.append(f"# {job.name}")
        else:
            limit = []
            lines.append(f"# {job.name} (with no deadline, because the `timeout` program is not installed)")
        times, words = job.schedule.expression, [*limit, *job.command]
        line = " ".join([times, *settings, *map(_cron_quote, words)])
        if len(line.encode()) <= _LONGEST_LINE:
            lines.append(line)
        else:
            lines += _command_in_variables(times, environment, words, f"INGEST_JOB{number}")
    return "\n".join(lines) + "\n"


def jobs_in_other_zones(jobs: Sequence[Job]) -> list[Job]:
    """Return the jobs whose time zone differs from this machine's at some time in the coming year."""
    moments = [datetime.now(UTC) + timedelta(weeks=weeks) for weeks in range(53)]
    return [
        job
        for job in jobs
        if any(at.astimezone().utcoffset() != at.astimezone(ZoneInfo(job.schedule.zone)).utcoffset() for at in moments)
    ]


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


def _systemd_quote(word: str, *, expanded: bool) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped.replace("$", "$$") if expanded else escaped}"'  # only arguments have variables expanded


def units(jobs: Sequence[Job], environment: Mapping[str, str]) -> dict[str, str]:
    """Return the text of each job's service and timer, keyed by file name."""
    files = {}
    settings = "".join(
        f"Environment={_systemd_quote(f'{name}={value}', expanded=False)}\n" for name, value in environment.items()
    )
    for job in jobs:
        command = " ".join(_systemd_quote(word, expanded=position > 0) for position, word in enumerate(job.command))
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
