-- Format 2. store/upgrade_to_2.py then fills the new tables from the old ones, and drops those.

CREATE TABLE identity (id TEXT NOT NULL) STRICT;  -- one row. Backups share it.

CREATE TABLE sources (  -- so that the store means the same with no adapter installed
    name TEXT NOT NULL PRIMARY KEY,
    description TEXT NOT NULL  -- JSON: title, credit, terms, and what its numbers mean
) STRICT, WITHOUT ROWID;

ALTER TABLE runs ADD COLUMN filtered INTEGER NOT NULL DEFAULT 0;  -- whether --only or --tag left out a known partition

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

ALTER TABLE reply_sets ADD COLUMN understood INTEGER NOT NULL DEFAULT 0;  -- whether the adapter could use every reply that arrived

ALTER TABLE set_replies ADD COLUMN content_id TEXT;  -- the source's own id for the reply's content

CREATE TABLE listing_memory (  -- it only saves requests
    source TEXT NOT NULL PRIMARY KEY,
    memory BLOB NOT NULL  -- JSON, zlib
) STRICT;

CREATE TABLE rosters (  -- what listings named. A listing's reply_sets.listed_as has the hash.
    hash TEXT NOT NULL PRIMARY KEY,
    body BLOB NOT NULL  -- JSON, zlib
) STRICT;

ALTER TABLE change_log ADD COLUMN unit TEXT;
ALTER TABLE change_log ADD COLUMN higher_wins INTEGER;

ALTER TABLE records ADD COLUMN seen_in INTEGER REFERENCES reply_sets;  -- the last set that showed it, if not its version's own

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
ALTER TABLE benchmark_log ADD COLUMN operations TEXT NOT NULL DEFAULT '[]';  -- every operation digest that it has had
DROP INDEX benchmarks_by_partition;
CREATE INDEX benchmarks_by_partition  -- it covers all but the cases, which are large
ON benchmark_log (partition_id, benchmark_id, commit_id, name, withdrawn, collections, tags, operations);
UPDATE partitions SET settled = 0;  -- so that the next read fills those columns, even from the same replies

ALTER TABLE replies ADD COLUMN base TEXT REFERENCES replies;  -- if set, body is a difference from this reply

ALTER TABLE board_log ADD COLUMN checksum TEXT;
ALTER TABLE board_log ADD COLUMN packed BLOB;  -- the compressed JSON, if `board` is empty
ALTER TABLE board_log ADD COLUMN base_id INTEGER REFERENCES board_log;  -- if set, `packed` is a difference from this board
ALTER TABLE current_boards ADD COLUMN baseline TEXT;  -- the baseline as JSON, if it is in no row of board_log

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

-- These indexes let the feed find what changed after a commit.
CREATE INDEX authors_by_commit ON author_log (commit_id);
CREATE INDEX benchmarks_by_commit ON benchmark_log (commit_id);
CREATE INDEX moves_by_commit ON move_log (commit_id);
CREATE INDEX changes_by_author ON change_log (author_id);

CREATE INDEX inactive_records ON records (key) WHERE state != 'active';

CREATE TABLE webhook (  -- one row
    not_before REAL NOT NULL,  -- in Unix time
    refused_status INTEGER,  -- of the last message, if it was dropped
    refused_at TEXT
) STRICT;
INSERT INTO webhook VALUES (0, NULL, NULL);

CREATE TABLE board_rows (  -- those of the current boards, which board_log can rebuild
    partition_id INTEGER NOT NULL REFERENCES partitions,
    benchmark_id TEXT NOT NULL,
    gpu TEXT NOT NULL,
    stack TEXT NOT NULL,
    position INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    key TEXT NOT NULL,
    entrant TEXT,
    score REAL NOT NULL,
    metrics TEXT NOT NULL,
    PRIMARY KEY (partition_id, benchmark_id, gpu, stack, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE active_counts (  -- of the current records, which can rebuild it
    partition_id INTEGER NOT NULL REFERENCES partitions,
    benchmark_id TEXT NOT NULL,
    gpu TEXT NOT NULL,
    stack TEXT NOT NULL,
    records INTEGER NOT NULL,
    authors TEXT NOT NULL,  -- JSON array of their ids, or else names
    PRIMARY KEY (partition_id, benchmark_id, gpu, stack)
) STRICT, WITHOUT ROWID;
INSERT INTO active_counts
SELECT r.partition_id, c.benchmark_id, c.gpu, c.stack, count(*),
    json_group_array(DISTINCT coalesce(c.author_id, c.author_name))
FROM records r JOIN change_log c ON c.id = r.change_id WHERE r.state = 'active' GROUP BY 1, 2, 3, 4;

-- The documented views. Their columns are kept from release to release.
-- DuckDB runs a view's SQL itself, so these use only what it shares with SQLite. A computed number is CAST, which
-- gives it the affinity that lets Datasette's filters match it.

DROP VIEW boards;
DROP VIEW results;

CREATE VIEW results AS
SELECT r.key, p.source, c.benchmark, c.benchmark_id, c.external_id, r.state,
    coalesce(c.retraction, c.reason) AS reason, c.author_id,
    coalesce((SELECT a.name FROM author_log a WHERE a.source = p.source AND a.author_id = c.author_id
              ORDER BY a.commit_id DESC LIMIT 1), c.author_name) AS author,
    nullif(c.gpu, '') AS gpu, nullif(c.stack, '') AS stack, c.value, c.fields,
    coalesce(CAST(json_extract(c.extra, '$.flags') AS TEXT), '[]') AS flags, c.observed_at, c.digest, c.comparison_key,
    c.unit, c.higher_wins
FROM records r JOIN partitions p ON p.id = r.partition_id JOIN change_log c ON c.id = r.change_id;

CREATE VIEW boards AS
SELECT x.source,
    (SELECT n.name FROM benchmark_log n WHERE n.partition_id = b.partition_id AND n.benchmark_id = b.benchmark_id
     ORDER BY n.commit_id DESC LIMIT 1) AS benchmark,
    b.benchmark_id, nullif(b.gpu, '') AS gpu, nullif(b.stack, '') AS stack,
    b.rank, x.key, x.state, x.author_id, x.author, b.score, b.metrics
FROM board_rows b JOIN results x ON x.key = b.key;

CREATE VIEW current_benchmarks AS  -- private: each benchmark's newest row, from a partition that lists it if any does
SELECT * FROM (
    SELECT p.source, b.benchmark_id, b.name, b.withdrawn, b.collections, b.tags, b.id,
        row_number() OVER (PARTITION BY p.source, b.benchmark_id ORDER BY b.withdrawn, b.id DESC) AS preference
    FROM benchmark_log b JOIN partitions p ON p.id = b.partition_id
    WHERE b.id IN (SELECT max(id) FROM benchmark_log GROUP BY partition_id, benchmark_id)
) AS newest WHERE preference = 1;

CREATE VIEW benchmarks AS
SELECT b.source, b.name AS benchmark, b.benchmark_id, b.collections, b.tags, b.withdrawn,
    CAST(coalesce(n.results, 0) AS BIGINT) AS results
FROM current_benchmarks b LEFT JOIN (
    SELECT source, benchmark_id, count(*) AS results FROM results WHERE state = 'active' GROUP BY source, benchmark_id
) AS n ON n.source = b.source AND n.benchmark_id = b.benchmark_id;

CREATE VIEW cases AS
WITH RECURSIVE numbered (id, n, size) AS (
    SELECT l.id, 0, json_array_length(l.cases) FROM current_benchmarks b JOIN benchmark_log l ON l.id = b.id
    WHERE l.cases != '[]'
    UNION ALL SELECT id, n + 1, size FROM numbered WHERE n + 1 < size
)
SELECT p.source, l.name AS benchmark, l.benchmark_id, CAST(c.n + 1 AS BIGINT) AS number,
    CAST(json_extract(l.cases, '$[' || c.n || '].axes') AS TEXT) AS axes,
    CAST(json_extract(l.cases, '$[' || c.n || '].baseline_ms') AS DOUBLE) AS baseline_ms,
    CAST(json_extract(l.cases, '$[' || c.n || '].bound_ms') AS DOUBLE) AS bound_ms
FROM numbered c JOIN benchmark_log l ON l.id = c.id JOIN partitions p ON p.id = l.partition_id;

CREATE VIEW leaders AS
SELECT l.id, m.run_id AS run, m.at, p.source,
    (SELECT n.name FROM benchmark_log n WHERE n.partition_id = l.partition_id AND n.benchmark_id = l.benchmark_id
     ORDER BY n.commit_id DESC LIMIT 1) AS benchmark,
    l.benchmark_id, nullif(l.gpu, '') AS gpu, nullif(l.stack, '') AS stack,
    l.new AS key, x.author_id, x.author, l.new_score AS score,
    CASE WHEN l.cause = 'first' AND l.id NOT IN (SELECT min(id) FROM leader_log GROUP BY partition_id, benchmark_id, gpu, stack)
        THEN 'added' ELSE l.cause END AS cause,
    l.old AS old_key, l.old_score,
    CAST(l.id IN (SELECT max(id) FROM leader_log GROUP BY partition_id, benchmark_id, gpu, stack) AS BIGINT) AS is_current
FROM leader_log l JOIN commits m ON m.id = l.commit_id JOIN partitions p ON p.id = l.partition_id
LEFT JOIN results x ON x.key = l.new;
