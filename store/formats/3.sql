-- Format 3.

-- Random. After a restore, another commit can have the same id and time. Null in commits of earlier formats.
ALTER TABLE commits ADD COLUMN nonce INTEGER;

-- Shared by the runs that one command made. Null in runs of earlier formats.
ALTER TABLE runs ADD COLUMN command TEXT;

ALTER TABLE reads RENAME TO old_reads;
CREATE TABLE reads (
    id INTEGER PRIMARY KEY,
    commit_id INTEGER NOT NULL REFERENCES commits,
    partition_id INTEGER REFERENCES partitions,  -- null for a listing
    reply_set_id INTEGER NOT NULL REFERENCES reply_sets,  -- the listing's, if the partition had vanished
    extent TEXT NOT NULL CHECK (extent IN ('full', 'cut', 'saved', 'vanished', 'stale')),
    result TEXT NOT NULL CHECK (result IN ('pending', 'whole', 'partial', 'failed')),
    fetched_at TEXT NOT NULL,  -- by the clock of whoever made it
    placed_at TEXT,  -- its time in history, where it was made elsewhere
    imported_pass TEXT,  -- shared by the imported reads that were made in one go
    held INTEGER,  -- whether the gate held it. Null until the gate has judged it.
    behind INTEGER NOT NULL DEFAULT 0,  -- the store already had a later read of the partition
    merged_in INTEGER REFERENCES commits,  -- the commit that applied it together with others, if it was not applied alone
    ages TEXT  -- JSON: by path, the seconds for which a cache had kept a reply
) STRICT;
INSERT INTO reads
SELECT *, iif(held IS NULL AND imported_pass IS NOT NULL AND partition_id IS NOT NULL AND result IN ('whole', 'partial'),
    commit_id, NULL), NULL
FROM old_reads;
DROP TABLE old_reads;
CREATE INDEX reads_by_partition ON reads (partition_id);
CREATE INDEX reads_by_time ON reads (partition_id, fetched_at);

-- Facts follow from a version and its manifests. They are filled in, and worked out again whenever the rules change,
-- by ingest/facts.py.
CREATE TABLE fact_sets (
    id INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    source TEXT NOT NULL,
    benchmark_id TEXT NOT NULL,
    comparison_key TEXT NOT NULL,
    gpu TEXT NOT NULL,
    gpu_model TEXT,
    gpu_variant TEXT,
    gpu_count INTEGER,
    family TEXT,
    metric TEXT,
    mode TEXT,
    implementation TEXT,
    dtypes TEXT,
    axes TEXT,
    shape TEXT,
    cases INTEGER,
    language TEXT,
    licence TEXT,
    code_url TEXT,
    correctness TEXT,
    workload TEXT NOT NULL,
    given TEXT NOT NULL,  -- JSON: the facts that the adapter's function gave
    facts TEXT NOT NULL  -- JSON: all of them. The columns repeat it, since DuckDB reads JSON text otherwise than SQLite.
) STRICT;

CREATE TABLE fact_editions (
    source TEXT NOT NULL PRIMARY KEY,
    rules INTEGER NOT NULL,
    adapter INTEGER NOT NULL,
    refreshes INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Not a foreign key, with which dropping each unused set would scan the log. `verify` checks it.
ALTER TABLE change_log ADD COLUMN fact_set_id INTEGER;
CREATE INDEX ranked_by_facts ON change_log (fact_set_id, value, commit_id)
WHERE state = 'active' AND retraction IS NULL AND value IS NOT NULL AND commit_id IS NOT NULL;
CREATE INDEX later_versions ON change_log (previous_id, commit_id) WHERE previous_id IS NOT NULL;

DROP TRIGGER history_is_not_edited;
CREATE TRIGGER history_is_not_edited BEFORE UPDATE OF
    id, commit_id, hold_id, previous_id, kind, origin, detail_only, retraction, reply_set_id, key, external_id, benchmark,
    benchmark_id, digest, comparison_key, observed_at, value, author_id, author_name, gpu, stack, state, reason, reply,
    fields, extra, unit, higher_wins
ON change_log BEGIN SELECT raise(ABORT, 'change_log is append-only'); END;

-- The documented views. Their columns are kept from release to release.
-- DuckDB runs a view's SQL itself, so these use only what it shares with SQLite. A computed number is CAST, which
-- gives it the affinity that lets Datasette's filters match it.

DROP VIEW leaders;
CREATE VIEW leaders AS
SELECT l.id, m.run_id AS run, m.at, p.source,
    (SELECT n.name FROM benchmark_log n WHERE n.partition_id = l.partition_id AND n.benchmark_id = l.benchmark_id
     ORDER BY n.commit_id DESC LIMIT 1) AS benchmark,
    l.benchmark_id, nullif(l.gpu, '') AS gpu, nullif(l.stack, '') AS stack,
    l.new AS key, c.author_id,
    coalesce((SELECT a.name FROM author_log a WHERE a.source = p.source AND a.author_id = c.author_id
              ORDER BY a.commit_id DESC LIMIT 1), c.author_name) AS author,
    l.new_score AS score,
    CASE WHEN l.cause = 'first' AND l.id NOT IN (SELECT min(id) FROM leader_log GROUP BY partition_id, benchmark_id, gpu, stack)
        THEN 'added' ELSE l.cause END AS cause,
    l.old AS old_key, l.old_score,
    CAST(l.id IN (SELECT max(id) FROM leader_log GROUP BY partition_id, benchmark_id, gpu, stack) AS BIGINT) AS is_current
FROM (
    -- The version that names who led: the one at that time or, if that had no author's id, the current one.
    SELECT e.*, coalesce(
        (SELECT max(v.id) FROM change_log v WHERE v.key = e.new AND v.commit_id <= e.commit_id AND v.author_id IS NOT NULL),
        (SELECT r.change_id FROM records r WHERE r.key = e.new)) AS version
    FROM leader_log e
) AS l JOIN commits m ON m.id = l.commit_id JOIN partitions p ON p.id = l.partition_id
LEFT JOIN change_log c ON c.id = l.version;

-- `rank` is the source's. `active_rank` counts only active rows, as every command and page does.
DROP VIEW boards;
CREATE VIEW boards AS
SELECT x.source,
    (SELECT n.name FROM benchmark_log n WHERE n.partition_id = b.partition_id AND n.benchmark_id = b.benchmark_id
     ORDER BY n.commit_id DESC LIMIT 1) AS benchmark,
    b.benchmark_id, nullif(b.gpu, '') AS gpu, nullif(b.stack, '') AS stack,
    b.rank, x.key, x.state, x.author_id, x.author, b.score, b.metrics,
    CAST(CASE WHEN x.state = 'active' THEN b.rank_in_state END AS BIGINT) AS active_rank
FROM (
    SELECT o.*,
        rank() OVER (PARTITION BY o.partition_id, o.benchmark_id, o.gpu, o.stack, r.state ORDER BY o.rank) AS rank_in_state
    FROM board_rows o JOIN records r ON r.key = o.key
) AS b JOIN results x ON x.key = b.key;

CREATE VIEW facts AS
SELECT r.key, f.gpu_model, f.gpu_variant, f.gpu_count, f.family, f.dtypes, f.axes, f.shape, f.cases, f.metric, f.mode,
    f.implementation, f.language, f.licence, f.code_url, f.correctness
FROM records r JOIN change_log c ON c.id = r.change_id LEFT JOIN fact_sets f ON f.id = c.fact_set_id;
