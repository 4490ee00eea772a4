-- Format 2. store/upgrade_to_2.py then fills the new tables from the old ones, and drops those.

CREATE TABLE identity (id TEXT NOT NULL) STRICT;  -- one row. Backups share it.

CREATE TABLE sources (  -- so that the store means the same with no adapter installed
    name TEXT NOT NULL PRIMARY KEY,
    description TEXT NOT NULL  -- JSON: title, credit, terms, and what its numbers mean
) STRICT, WITHOUT ROWID;

ALTER TABLE runs ADD COLUMN filtered INTEGER NOT NULL DEFAULT 0;  -- it left out a partition that was read before

CREATE TABLE reads (
    id INTEGER PRIMARY KEY,
    commit_id INTEGER NOT NULL REFERENCES commits,
    partition_id INTEGER REFERENCES partitions,  -- null for a listing
    reply_set_id INTEGER NOT NULL REFERENCES reply_sets,  -- the listing's, if the partition had vanished
    extent TEXT NOT NULL CHECK (extent IN ('full', 'cut', 'saved', 'vanished')),
    result TEXT NOT NULL CHECK (result IN ('pending', 'whole', 'partial', 'failed')),
    fetched_at TEXT NOT NULL,  -- by the clock of whoever made it
    placed_at TEXT,  -- its time in history, where it was made elsewhere
    imported_pass TEXT,  -- shared by the imported reads that were made in one go
    held INTEGER,  -- whether the gate held it. Null if it was merged in with others.
    behind INTEGER NOT NULL DEFAULT 0  -- the store already had a later read of the partition
) STRICT;
CREATE INDEX reads_by_partition ON reads (partition_id);
CREATE INDEX reads_by_time ON reads (partition_id, fetched_at);

ALTER TABLE reply_sets ADD COLUMN understood INTEGER NOT NULL DEFAULT 0;  -- all that arrived could be used

CREATE TABLE rosters (  -- what listings named. A listing's reply_sets.listed_as has the hash.
    hash TEXT NOT NULL PRIMARY KEY,
    body BLOB NOT NULL  -- JSON, zlib
) STRICT;

ALTER TABLE change_log ADD COLUMN unit TEXT;
ALTER TABLE change_log ADD COLUMN higher_wins INTEGER;

ALTER TABLE records ADD COLUMN seen_in INTEGER REFERENCES reply_sets;  -- the last to show it, if not its version's

CREATE TABLE move_log (  -- a record has passed to another partition
    key TEXT NOT NULL REFERENCES records,
    commit_id INTEGER NOT NULL REFERENCES commits,
    left_partition_id INTEGER NOT NULL REFERENCES partitions,
    PRIMARY KEY (key, commit_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE statements (  -- what the source last said of a record, where that has not been accepted
    key TEXT NOT NULL PRIMARY KEY REFERENCES records,
    reply_set_id INTEGER NOT NULL REFERENCES reply_sets,
    origin TEXT NOT NULL,
    detail_only INTEGER NOT NULL,
    revived INTEGER NOT NULL,
    record TEXT NOT NULL  -- JSON
) STRICT;

ALTER TABLE rejections RENAME TO old_rejections;
CREATE TABLE rejections (  -- those that have not lapsed
    partition_id INTEGER NOT NULL REFERENCES partitions,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    record TEXT,  -- JSON, with the rejected figures of an edit
    PRIMARY KEY (partition_id, key, kind)
) STRICT, WITHOUT ROWID;

CREATE TABLE kept_back (  -- each spell for which a board stayed as stored, though the source had a newer one
    id INTEGER PRIMARY KEY,
    partition_id INTEGER NOT NULL REFERENCES partitions,
    benchmark_id TEXT NOT NULL,
    gpu TEXT NOT NULL,
    stack TEXT NOT NULL,
    why TEXT NOT NULL CHECK (why IN ('held', 'rejected', 'unreadable')),
    since TEXT NOT NULL,  -- it outlasts a change of `why`
    first_commit_id INTEGER NOT NULL REFERENCES commits,
    ended_commit_id INTEGER REFERENCES commits
) STRICT;
CREATE INDEX kept_back_by_partition ON kept_back (partition_id);

ALTER TABLE benchmark_log ADD COLUMN tags TEXT NOT NULL DEFAULT '[]';
ALTER TABLE benchmark_log ADD COLUMN operations TEXT NOT NULL DEFAULT '[]';  -- each digest that it has had
DROP INDEX benchmarks_by_partition;
CREATE INDEX benchmarks_by_partition  -- it covers all but the cases, which are large
ON benchmark_log (partition_id, benchmark_id, commit_id, name, withdrawn, collections, tags, operations);
UPDATE partitions SET settled = 0;  -- so that the next read fills those columns, even from the same replies

ALTER TABLE board_log ADD COLUMN checksum TEXT;
ALTER TABLE current_boards ADD COLUMN baseline TEXT;  -- stands in for whole_board_id, where that was never stored

ALTER TABLE finding_log RENAME TO old_finding_log;
CREATE TABLE findings (  -- each once, however many reads repeat it
    id INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    code TEXT NOT NULL,
    message TEXT NOT NULL,
    subject TEXT,
    raw TEXT  -- a row that was set aside
) STRICT;
CREATE TABLE finding_log (
    commit_id INTEGER NOT NULL REFERENCES commits,
    position INTEGER NOT NULL,
    finding_id INTEGER NOT NULL REFERENCES findings,
    PRIMARY KEY (commit_id, position)
) STRICT, WITHOUT ROWID;
