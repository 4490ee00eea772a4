"""Recognising, by their content, API replies that people saved to files."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from adapters.common.contract import Recognised, Replies, SavedReplies, SourceError
from adapters.common.parsing import body_of
from adapters.common.wire import Required
from adapters.sol_execbench import api
from manifests.instants import instant
from manifests.source import Partition, Reply

_LOOKS_LIKE_OURS = re.compile(
    rb'\s*\{(\s*"data"\s*:\s*\{|.*"(kernel_id|rankings|submissions|workloads|gpu_types)"\s*:)', re.DOTALL
)
_BOARD_PATH = re.compile(r"leaderboard/kernel/[0-9]+/(.+)\?evaluation_stack_version=(.+)")


def _latest(rows: list[Any]) -> str:
    times = [""]
    for row in rows:
        with suppress(ValueError, LookupError, TypeError, OverflowError):
            times.append(instant(row["submitted_at"]))
    return max(times)


def recognise(reply: Reply) -> list[Recognised]:
    try:
        data = api.data_of(reply, saved=True)
    except SourceError:
        if _LOOKS_LIKE_OURS.match(body_of(reply)):
            raise
        return []
    if not isinstance(data, dict):
        return []
    with Required(reply):
        if "rankings" in data and "kernel_id" in data:
            board = api.Leaderboard.model_validate(data)
            path = api.board_path(str(board.kernel_id), board.gpu_type, board.evaluation_stack_version)
            return [Recognised(str(board.kernel_id), path, _latest(board.rankings))]
        if "submissions" in data and "total" in data:
            rows = api.WindowPage.model_validate(data).submissions
            kernels = {
                str(row["kernel_id"]) for row in rows if isinstance(row, dict) and type(row.get("kernel_id")) is int
            }
            offset = data["offset"] if type(data.get("offset")) is int else 0
            return [
                Recognised(kernel, f"{api.window_prefix(kernel)}{offset}", _latest(rows)) for kernel in sorted(kernels)
            ]
        if {"id", "axes", "workloads"} <= data.keys():
            kernel = str(api.Definition.model_validate(data).id)
            return [Recognised(kernel, api.definition_path(kernel))]
    return []


def partition_of(kernel: str, replies: Replies) -> Partition:
    boards = [list(map(unquote, match.groups())) for path in replies if (match := _BOARD_PATH.fullmatch(path))]
    name = api.data_of(replies[api.definition_path(kernel)], saved=True)["name"]
    return Partition(kernel, name, data={"saved_boards": boards})


SAVED_REPLIES = SavedReplies(recognise=recognise, definition_path=api.definition_path, partition=partition_of)
