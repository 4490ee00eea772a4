"""How users' ranks have moved between two moments."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from ingest.questions.answers import Author, BenchmarkName, Place, name_of
from ingest.questions.changes.leader_changes import Naming
from ingest.questions.doubts import Doubt, Doubted, doubts_in_words, names_with_doubts
from ingest.questions.lookup import FoundBenchmark, every_benchmark
from ingest.questions.people import Person, authors_of, everyone, keys_of
from ingest.questions.ranks import Contest, contests_of
from ingest.questions.results import doubtful_among
from ingest.questions.view import View
from ingest.render import words
from ingest.render.words import joined
from manifests.board import BoardId
from manifests.record import has_new_owner
from store import boards, records
from store.boards import Placing


class Move(BenchmarkName, Place):
    """A user's net change of rank on a board. `by` is who is now ahead and was not.

    `cause` is `overtaken`, `improved`, `rival-left`, `left-board`, or the kind of change to their own result.
    """

    author: Author
    old_rank: int | None
    new_rank: int | None
    cause: str
    by: list[Author]
    by_doubtful: list[Doubted]
    """Those of the results that passed them which have a doubt."""
    doubts: list[Doubt]
    """The doubts on their own result."""


def earlier_contests(then: View, now: View, targets: Iterable[FoundBenchmark]) -> dict[BoardId, Contest]:
    """Load the earlier state of the boards that may have changed since. A board that is new since is left out."""
    changed = boards.partitions_reranked(now.store, then.upto, now.upto)
    touched = (target for target in targets if not changed.isdisjoint(target.partitions))
    return {contest.id: contest for contest in contests_of(then, touched)}


def _cause(then: View, now: View, old: Placing | None, new: Placing | None, *, fell: bool) -> str:
    if old and new and old.key == new.key:
        return "changed" if old.score != new.score else "overtaken" if fell else "rival-left"
    if old:
        was, current = (records.with_keys(view.store, [old.key], view.upto)[old.key] for view in (then, now))
        if current.state != "active":
            return current.state
        if has_new_owner(was.record, current.record):
            return "changed"
    if new is None:
        return "left-board"
    earlier = records.with_keys(then.store, [new.key], then.upto).get(new.key)
    if earlier and earlier.state != "active":
        return "reinstated" if earlier.state == "retracted" else "restored"
    if old is None:
        return "added"
    if earlier:  # an older result is their best again, so there was a rescoring
        return "changed"
    return "overtaken" if fell else "improved"


def _still_tied(earlier: Contest, old: Placing, contest: Contest, new: Placing) -> set[str]:
    """Return the keys of the rows that were level with a user's, and still are."""
    was_level = {row.key for row in earlier.rows if row.score == old.score}
    return was_level.intersection(row.key for row in contest.rows if row.score == new.score)


def _ahead(contest: Contest, own: Placing, tied: set[str]) -> list[Placing]:
    return [row for row in contest.rows if row.rank < own.rank and row.key not in tied]


def moves_of(
    author: Person, then: View, now: View, before: dict[BoardId, Contest], after: Iterable[Contest]
) -> Iterator[Move]:
    """Yield a user's change of rank on each board of `after` that is also in `before`."""
    if not before:
        return
    keys_then, keys_now = keys_of(then, author), keys_of(now, author)
    for contest in (contest for contest in after if contest.id in before):
        earlier = before[contest.id]
        old, new = earlier.row_among(keys_then), contest.row_among(keys_now)
        old_rank, new_rank = earlier.rank_of(old), contest.rank_of(new)
        if old_rank == new_rank:
            continue
        passing = []
        if old and new:
            tied = _still_tied(earlier, old, contest, new)
            was_ahead, is_ahead = _ahead(earlier, old, tied), _ahead(contest, new, tied)
            if len(was_ahead) == len(is_ahead):  # equal scores have only changed places
                continue
            known = {name for row in was_ahead for name in (row.entrant, row.key) if name}
            passing = [row.key for row in is_ahead if known.isdisjoint((row.entrant, row.key))]
        named = authors_of(now, passing)
        doubtful = doubtful_among(now, author.source, [*passing, *([new.key] if new else [])])
        yield {
            **contest.benchmark.as_json(),
            "gpu": contest.id.gpu or None,
            "stack": contest.id.stack or None,
            "author": author.as_json(),
            "old_rank": old_rank,
            "new_rank": new_rank,
            "cause": _cause(then, now, old, new, fell=(new_rank or 0) > (old_rank or 0)),
            "by": [named[key] for key in passing],
            "by_doubtful": [doubtful[key].as_doubted() for key in passing if key in doubtful],
            "doubts": doubtful[new.key].doubts if new and new.key in doubtful else [],
        }


def watched_moves(view: View, watch: Sequence[str], sources: Collection[str], after: int, upto: int) -> list[Move]:
    """List the moves between two commits of the users whose ids are in `watch`."""
    if not watch:
        return []
    then, now = view.at(after), view.at(upto)
    watched = [author for author in view.cached(everyone)() if author.id in watch and author.source in sources]
    moves: list[Move] = []
    for source in sorted({author.source for author in watched}):
        before = earlier_contests(then, now, every_benchmark(now, source))
        later = contests_of(now, (contest.benchmark for contest in before.values()))
        moves += [
            move for author in watched if author.source == source for move in moves_of(author, then, now, before, later)
        ]
    return moves


_MOVED = {
    "overtaken": "",
    "added": "",
    "left-board": "",
    "improved": "with a better result",
    "rival-left": "as a rival fell",
    "changed": "their result was rescored",
}


def move_in_words(move: Move, name: Naming = name_of) -> str:
    """Describe a rank change, without the user or benchmark."""
    old, new = (words.ordinal(rank) if rank else "off the board" for rank in (move["old_rank"], move["new_rank"]))
    passed = move["by"] and f"passed by {words.some(names_with_doubts(move['by'], move['by_doubtful'], name))}"
    cause = _MOVED.get(move["cause"], f"their result was {move['cause']}")
    if move["cause"] == "changed" and move["new_rank"] is None:
        cause = "their result passed to another user"
    change = f"{old} → {new}" if move["old_rank"] else f"entered {new}"
    return joined(change, cause, doubts_in_words(move["doubts"]), passed, by=", ")


def move_line(move: Move) -> str:
    return f"{name_of(move['author'])} on {move['benchmark']}: {move_in_words(move)}"


def is_a_loss(move: Move) -> bool:
    return move["old_rank"] is not None and (move["new_rank"] is None or move["new_rank"] > move["old_rank"])
