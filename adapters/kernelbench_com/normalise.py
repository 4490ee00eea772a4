"""Turning the index and one file, which is its partition's whole state, into records and boards.

A row with a negative or unreadable score, or a run id with no valid time, is a fault: the other results and the boards
are updated, but nothing is removed. A problem that its bench's main file no longer lists gets the tag `retired` and
leaves the collection.
"""

from adapters.common.boards import rank_best_results
from adapters.common.contract import Known, Normalised, Replies, SourceError
from adapters.common.optional_files import is_deleted
from adapters.kernelbench_com import FROZEN, MEGA
from adapters.kernelbench_com.files import INDEX, LICENCE, path_of
from adapters.kernelbench_com.index import read_index
from adapters.kernelbench_com.json_boards import read_board
from adapters.kernelbench_com.mega import read_table
from adapters.kernelbench_com.scores import SCORING
from adapters.kernelbench_com.verdicts import apply_audits
from manifests.board import Benchmark, BoardId
from manifests.source import Partition


def _describe_problems(bench: str, listed: set[str], out: Normalised) -> None:
    """Put the listed problems in the bench's collection, and take out any that the file no longer lists.

    A standing is averaged over its collection, so a retired problem would lower every model's for good. A file that
    is missing or empty lists nothing, and retires nothing.
    """
    retired = {board.id.benchmark_id for board in out.boards} - listed if listed and out.whole else set()
    tags = ["frozen"] if bench == FROZEN else []
    out.benchmarks += [Benchmark(name, name, [bench], tags=tags) for name in sorted(listed)]
    out.benchmarks += [Benchmark(name, name, tags=[*tags, "retired"]) for name in sorted(retired)]


def normalise(partition: Partition, replies: Replies, known: Known) -> Normalised:
    index, path = read_index(replies), path_of(partition)
    if known.memory.get("has_audits") and not index.audits:
        raise SourceError("it is missing or lists no audits, though it did at the last read", INDEX)
    out = Normalised(memory={"has_audits": True} if index.audits else {})
    bench, _, gpu = partition.id.partition("/")
    listed: list[BoardId] = []
    if not is_deleted(replies, path, LICENCE):
        listed = read_table(replies[path], out) if bench == MEGA else read_board(replies[path], bench, gpu, out)
    for record in out.records:
        record.reply = path
    apply_audits(index, known, out)
    rank_best_results(out, known, SCORING, also=listed, may_rank=lambda record: not record.flags)
    _describe_problems(bench, {board.benchmark_id for board in listed}, out)
    return out
