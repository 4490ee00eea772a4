"""Turning one file, which is its partition's whole state, into records and boards.

A row with a negative or unreadable score, or a run id with no valid time, is a fault: the other results and the boards
are updated, but nothing is removed. A problem that its bench's main file no longer lists gets the tag `retired` and
leaves the collection at once, even if the removal of its results is held.
"""

from adapters.common.boards import rank_best_results
from adapters.common.contract import Known, Normalised, Replies
from adapters.common.optional_files import is_deleted
from adapters.kernelbench_com.files import LICENCE, MEGA, path_of
from adapters.kernelbench_com.json_boards import read_board
from adapters.kernelbench_com.mega import read_table
from adapters.kernelbench_com.scores import SCORING
from manifests.board import Benchmark, BoardId
from manifests.source import Partition


def _describe_problems(bench: str, listed: set[str], out: Normalised) -> None:
    """Put the listed problems in the bench's collection, and take out any that the file no longer lists.

    A standing is averaged over its collection, so a retired problem would lower every model's for good. A file that
    is missing or empty lists nothing, and retires nothing.
    """
    retired = {board.id.benchmark_id for board in out.boards} - listed if listed and out.whole else set()
    out.benchmarks += [Benchmark(name, name, [bench]) for name in sorted(listed)]
    out.benchmarks += [Benchmark(name, name, tags=["retired"]) for name in sorted(retired)]


def normalise(partition: Partition, replies: Replies, known: Known) -> Normalised:
    out, path = Normalised(), path_of(partition)
    bench, _, gpu = partition.id.partition("/")
    listed: list[BoardId] = []
    if not is_deleted(replies, path, LICENCE):
        listed = read_table(replies[path], out) if bench == MEGA else read_board(replies[path], bench, gpu, out)
    out.remove_the_rest(known, "")  # a run that was bettered and one that was caught copying leave in the same way
    rank_best_results(out, known, SCORING, also=listed)
    _describe_problems(bench, {board.benchmark_id for board in listed}, out)
    return out
