"""Forks: a built-in source's adapter under another name.

The original adapter sees only keys that start with its own name, so its digests and comparison keys are unchanged.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from adapters.common.contract import Adapter, Known, Normalised, Replies
from manifests.board import Board
from manifests.canonical import Json
from manifests.record import Record
from manifests.source import Partition

_NOT_INHERITED = {"licence": None, "code_url": None}
"""The facts that describe the original's code. A fork's code may have the same name, and be quite another thing."""


class _Renaming:
    """Moves keys from one source's name to another's."""

    def __init__(self, old: str, new: str) -> None:
        self.old, self.new = f"{old}/", f"{new}/"

    def key(self, key: str) -> str:
        return self.new + key.removeprefix(self.old) if key.startswith(self.old) else key

    def record(self, record: Record) -> Record:
        return replace(record, key=self.key(record.key))

    def records(self, records: Mapping[str, Record]) -> dict[str, Record]:
        return {self.key(key): self.record(record) for key, record in records.items()}

    def board(self, board: Board) -> Board:
        return replace(board, rows=[replace(row, key=self.key(row.key)) for row in board.rows])

    def known(self, known: Known) -> Known:
        boards = {id_: self.board(board) for id_, board in known.boards.items()}
        return replace(known, records=self.records(known.records), boards=boards, later=self.records(known.later))

    def normalised(self, out: Normalised) -> Normalised:
        out.records = list(map(self.record, out.records))
        out.boards = list(map(self.board, out.boards))
        out.gone = {self.key(key): proof for key, proof in out.gone.items()}
        out.detail_only = set(map(self.key, out.detail_only))
        out.findings = [replace(f, subject=self.key(f.subject)) if f.subject else f for f in out.findings]
        return out


def fork(original: Adapter, own: Json) -> Adapter:
    """Make a fork's adapter. `own` are the fields of `Adapter` that it doesn't take from the original."""
    there, back = _Renaming(own["name"], original.name), _Renaming(original.name, own["name"])

    def normalise(partition: Partition, replies: Replies, known: Known) -> Normalised:
        out = back.normalised(original.normalise(partition, replies, there.known(known)))
        for record in out.records:
            record.facts = {name: fact for name, fact in record.facts.items() if name not in _NOT_INHERITED}
        return out

    def asking_the_original(function: Callable[..., Any] | None) -> Callable[..., Any] | None:
        return function and (lambda record, *rest: function(there.record(record), *rest))

    facts = asking_the_original(original.facts)
    changes: Json = {
        "fork_of": original.name,
        "homepage": None,
        "notice": "",
        "scoring": replace(original.scoring, footnote=None),
        "page": lambda record: None,
        "remarks": lambda record: [],
        "facts": lambda record, evidence: (facts(record, evidence) if facts else {}) | _NOT_INHERITED,
        "settings": asking_the_original(original.settings),
        "series": asking_the_original(original.series),
        "same_case": asking_the_original(original.same_case),
        "normalise": normalise,
    }
    return type(original)(**(vars(original) | changes | own))  # `replace` would import the original's parsers
