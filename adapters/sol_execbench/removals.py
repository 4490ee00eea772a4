"""Which absent results a whole read proves to be gone. Most absence proves nothing."""

from collections.abc import Iterable, Mapping

from adapters.sol_execbench.api import WINDOW_SIZE
from adapters.sol_execbench.rows import Window
from manifests.board import Board, BoardId
from manifests.instants import parse_instant
from manifests.record import Record


def gone_from_window(absent: Iterable[Record], window: Window) -> dict[str, str]:
    """Those that the window would still have to show."""
    short = len(window.rows) < WINDOW_SIZE
    oldest_id = min(window.rows, default=0)
    times = [seen.row.submitted_at for seen in window.rows.values() if seen.row.submitted_at]

    def is_within_reach(record: Record) -> bool:
        # Results appear late under old ids, so neither the id nor the time is proof alone.
        submitted = record.fields.get("submitted_at")
        if not submitted or record.memory["id"] < oldest_id:
            return False
        return any(parse_instant(time) < parse_instant(submitted) for time in times)

    return {
        record.key: "no longer among the source's submissions"
        for record in absent
        if record.memory["windowed"] and (short or is_within_reach(record))
    }


def gone_from_boards(
    absent: Mapping[str, Record], before: Mapping[BoardId, Board], boards: Iterable[Board]
) -> dict[str, str]:
    """Those that were their user's best, where nothing better has taken their place."""
    gone = {}
    for board in boards:
        if board.id not in before:
            continue
        scores = {row.entrant: row.score for row in reversed(board.rows)}
        for row in before[board.id].rows:
            if row.key not in absent or absent[row.key].state != "active":
                continue
            # While a rescoring or a new owner is held, the stored board is behind what the source has said.
            record = absent[row.key]
            if record.author_id not in scores:
                gone[row.key] = "struck from the board, with its user"
            elif board.basis == before[board.id].basis and scores[record.author_id] < min(
                row.score, record.fields.get("sol_score", row.score)
            ):
                gone[row.key] = "struck from the board, which now shows a lower score for its user"
    return gone
