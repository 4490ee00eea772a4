"""How users' ranks have moved between two moments."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from ingest.answers.about_changes import Move
from ingest.questions.lookup import FoundAuthor, FoundBenchmark, every_benchmark
from ingest.questions.ranks import Contest, authors_of, contests_of, keys_of
from ingest.questions.view import View
from manifests.board import BoardId
from manifests.record import has_new_owner
from store import authors, boards, records
from store.boards import Placing


def contests_then(then: View, now: View, targets: Iterable[FoundBenchmark]) -> dict[BoardId, Contest]:
    """Those that may have changed since. A board that the store had yet to see is not among them."""
    changed = boards.partitions_reranked(now.store, then.upto, now.upto)
    touched = (target for target in targets if not changed.isdisjoint(target.partitions))
    return {contest.id: contest for contest in contests_of(then, touched)}


def _cause(then: View, now: View, old: Placing | None, new: Placing | None, *, fell: bool) -> str:
    if old:
        was, current = (records.with_keys(view.store, [old.key], view.upto)[old.key] for view in (then, now))
        if current.state != "active":
            return current.state
        if has_new_owner(was.record, current.record):
            return "changed"
    if new is None:
        return "left-board"
    if old and old.key == new.key:
        return "changed" if old.score != new.score else "overtaken" if fell else "rival-left"
    earlier = records.with_keys(then.store, [new.key], then.upto).get(new.key)
    if earlier and earlier.state != "active":
        return "reinstated" if earlier.state == "retracted" else "restored"
    if old and earlier:  # their best has gone back to an older result, which takes a rescoring
        return "changed"
    return "added" if old is None else "overtaken" if fell else "improved"


def moves_of(
    author: FoundAuthor, then: View, now: View, before: dict[BoardId, Contest], after: Iterable[Contest]
) -> Iterator[Move]:
    keys_then, keys_now = (keys_of(view, author) if before else set() for view in (then, now))
    for contest in (contest for contest in after if contest.id in before):
        earlier = before[contest.id]
        old, new = earlier.row_among(keys_then), contest.row_among(keys_now)
        old_rank, new_rank = earlier.rank_of(old) if old else None, contest.rank_of(new) if new else None
        if old_rank == new_rank:
            continue
        passing = []
        if old and new:
            ahead = {name for row in earlier.rows if row.rank < old.rank for name in (row.entrant, row.key) if name}
            passing = [
                row.key for row in contest.rows if row.rank < new.rank and ahead.isdisjoint((row.entrant, row.key))
            ]
        named = authors_of(now, passing)
        yield {
            **contest.benchmark.as_json(),
            "gpu": contest.id.gpu or None,
            "stack": contest.id.stack or None,
            "author": author.as_json(),
            "old_rank": old_rank,
            "new_rank": new_rank,
            "cause": _cause(then, now, old, new, fell=(new_rank or 0) > (old_rank or 0)),
            "by": [named[key] for key in passing],
        }


def watched_moves(view: View, watch: Sequence[str], sources: Collection[str], after: int, upto: int) -> list[Move]:
    """Of the users with these ids, on every board."""
    then, now = View(view.store, after), View(view.store, upto)
    known = (FoundAuthor(*row) for row in authors.all_names(view.store, view.upto)) if watch else ()
    watched = [author for author in known if author.id in watch and author.source in sources]
    moves: list[Move] = []
    for source in sorted({author.source for author in watched}):
        before = contests_then(then, now, every_benchmark(now, source))
        later = contests_of(now, (contest.benchmark for contest in before.values()))
        moves += [
            move for author in watched if author.source == source for move in moves_of(author, then, now, before, later)
        ]
    return moves
