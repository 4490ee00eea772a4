"""Logging to stderr, as text or as JSON lines."""

import json
import logging
from datetime import UTC, datetime

from ingest.render.blocks import clean
from manifests.instants import format_instant

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        facts = {name: value for name, value in vars(record).items() if name not in _STANDARD}
        time = format_instant(datetime.fromtimestamp(record.created, UTC))
        line = {"time": time, "level": record.levelname.lower(), "event": "message", "message": record.getMessage()}
        if record.exc_info:
            facts["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line | facts, default=str)


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return clean(record.getMessage() if record.levelno < logging.WARNING else f"ingest: {record.getMessage()}")


def configure(log_format: str, *, verbose: bool, quiet: bool) -> None:
    """Set up logging. Text logs show only problems, while JSON logs and verbose ones also show progress."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines() if log_format == "json" else _Text())
    level = logging.INFO if log_format == "json" else logging.WARNING
    if quiet or verbose:
        level = logging.ERROR if quiet else logging.DEBUG
    for name, threshold in (("ingest", level), ("apscheduler", logging.WARNING)):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(threshold)
