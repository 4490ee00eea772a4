"""Every version of each board, as packed JSON."""

from manifests.board import BoardId
from store.checksums import board_checksum
from store.database import Store
from store.errors import Inconsistent
from store.hints import hint
from store.packing import may_use_a_base, pack, unpack


def text_of(store: Store, row: int) -> bytes | None:
    """Return a logged board's JSON, or None if it is damaged. Format 1 stored it unpacked."""
    ((plain, packed, checksum, base_plain, base_packed),) = store.execute(
        "SELECT CAST(l.board AS BLOB), l.packed, l.checksum, CAST(base.board AS BLOB), base.packed"
        " FROM board_log l LEFT JOIN board_log base ON base.id = l.base_id WHERE l.id = ?",
        (row,),
    ).fetchall()
    text = plain or unpack(packed, base_plain or (base_packed and unpack(base_packed)))
    return text if text and board_checksum(text) == checksum else None


def load(store: Store, row: int) -> bytes:
    if text := text_of(store, row):
        return text
    raise Inconsistent(f"a board in {store.path} is damaged: run {hint('verify')}, and restore a backup")


def append(store: Store, commit: int, partition: int, board: BoardId, text: bytes) -> int:
    """Log a new version of a board, and return the row's id."""
    base = may_use_a_base(text) and store.value(
        "SELECT coalesce(l.base_id, l.id) FROM current_boards b JOIN board_log l ON l.id = b.board_id"
        " WHERE (b.partition_id, b.benchmark_id, b.gpu, b.stack) = (?, ?, ?, ?)",
        (partition, *board),
    )
    packed, needs_base = pack(text, text_of(store, base) if base else None)
    return store.insert(
        "INSERT INTO board_log VALUES (NULL, ?, ?, ?, ?, ?, '', ?, ?, ?)",
        (commit, partition, *board, board_checksum(text), packed, base if needs_base else None),
    )
