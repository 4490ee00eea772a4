"""A bundle's two tables. The writer and the checker both build them with these pure functions, so they agree."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import orjson

from adapters.common.scoring import Metric, Scoring
from ingest.questions.answers import Author
from ingest.questions.exports.export import RecordLine
from ingest.questions.ranks import rank_entrants
from manifests.canonical import Json
from store.boards import Placing

MEMBERS = ("README.md", "boards.csv", "manifests.jsonl", "records.jsonl", "standings.csv")
SUMS = "SHA256SUMS"
BOARD_COLUMNS = (
    "source", "benchmark", "benchmark_id", "collections", "gpu", "stack",
    "rank", "key", "state", "author_id", "author_name", "score", "remark",
)  # fmt: skip
STANDING_COLUMNS = (
    "source", "collection", "benchmarks", "gpu", "stack",
    "rank", "author_id", "author_name", "score", "entered", "wins",
)  # fmt: skip


class OnBoard(NamedTuple):
    """The fields that the tables need from a record."""

    source: str
    benchmark: str
    benchmark_id: str
    collections: list[str]
    gpu: str | None
    state: str
    author: Author
    score: Any
    ranks_by: Metric

    @classmethod
    def of(cls, line: RecordLine, scoring: Scoring) -> "OnBoard":
        metric = scoring.ranks_in(line["unit"], line["higher_wins"])
        score = line["fields"].get(metric.field, line["value"])
        names = (line["source"], line["benchmark"], line["benchmark_id"])
        return cls(*names, line["collections"], line["gpu"], line["state"], line["author"], score, metric)


class Listed(NamedTuple):
    """The fields that the tables need from a board's row."""

    stack: str | None
    rank: int
    key: str
    score: float


def board_table(listed: Iterable[Listed], records: Mapping[str, OnBoard]) -> Iterator[Json]:
    """Yield the rows of boards.csv.

    A source's board can lag behind its other replies, so a row that disagrees with its record or its neighbours gets a
    remark. That also exposes a row that someone has edited.
    """
    above: dict[object, Listed] = {}
    for row in listed:
        record = records[row.key]
        board = (record.source, record.benchmark_id, record.gpu, row.stack)
        last, above[board] = above.get(board), row
        remarks = {
            "its record has another score": row.score != record.score,
            "out of order": last and (row.rank < last.rank or record.ranks_by.beats(row.score, last.score)),
            "follows a gap in the ranks": row.rank > (last.rank if last else 0) + 1,
        }
        yield {
            **record._asdict(),
            **row._asdict(),
            "collections": orjson.dumps(record.collections).decode(),
            "author_id": record.author["id"],
            "author_name": record.author["name"],
            "remark": "; ".join(remark for remark, applies in remarks.items() if applies),
        }


def standing_table(
    boards: list[Json], sizes: Mapping[tuple[str, str], int], scoring_of: Callable[[str], Scoring]
) -> Iterator[Json]:
    """Yield the rows of standings.csv. `sizes` has each wanted collection's size, by source and name."""
    contests: dict[tuple[str, ...], dict[str, list[Placing]]] = defaultdict(lambda: defaultdict(list))
    rows = {row["key"]: row for row in boards}
    for row in boards:
        if row["state"] != "active":
            continue
        placing = Placing(row["rank"], row["key"], row["author_id"], row["score"])
        for collection in orjson.loads(row["collections"]):
            place = (row["source"], collection, row["gpu"] or "", row["stack"] or "")
            contests[place][row["benchmark_id"]].append(placing)
    for (source, collection, gpu, stack), own in sorted(contests.items()):
        scoring, size = scoring_of(source), sizes.get((source, collection))
        if not (scoring.formulas.standing and size):
            continue
        where = {"collection": collection, "benchmarks": size, "gpu": gpu, "stack": stack}
        for standing in rank_entrants(own.values(), size, scoring.formulas.standing, scoring.ranks_by):
            yield {**rows[standing.key], **where, **standing._asdict()}
