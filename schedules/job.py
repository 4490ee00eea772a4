"""A command, and when to run it."""

from dataclasses import dataclass

from schedules.cron import Schedule

GRACE_SECONDS = 15
"""Between asking a job to stop and killing it."""
EVERY_QUEUE = "*"
"""The queue of a job that never runs together with a job of any named queue. The queue "" has no name."""


@dataclass(frozen=True)
class Job:
    name: str
    schedule: Schedule
    command: tuple[str, ...]
    """With absolute paths, so that it runs from any folder and with no environment."""
    deadline: float
    """In seconds."""
    queue: str
    """Jobs of one queue never run together."""
