"""A command, and when to run it."""

from dataclasses import dataclass

from schedules.cron import Schedule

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
