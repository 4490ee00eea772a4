-- Format 1. Tables named *_log only ever gain rows. Each row names the commit that wrote it, so the store
-- as of any moment is the newest row of each thing up to that commit.
-- SQLite stores the comments inside a CREATE statement as part of the schema, so those must not be edited.

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    mode TEXT NOT NULL,
    outcome TEXT NOT NULL,
    started_at TEXT NOT NULL,
    finished_at TEXT,
    actor TEXT,
    reason TEXT,
    error TEXT,
    announced INTEGER NOT NULL DEFAULT 0,  -- its notification is queued, or it needs none
    tally TEXT NOT NULL
) STRICT;
CREATE INDEX runs_by_source ON runs (source, outcome);

CREATE TABLE commits (
    id INTEGER PRIMARY KEY,
    run_id INTEGER REFERENCES runs,
    partition_id INTEGER REFERENCES partitions,
    at TEXT NOT NULL
) STRICT;
CREATE INDEX commits_by_run ON commits (run_id);

CREATE TABLE partitions (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    ref TEXT NOT NULL,  -- the source's own id
    name TEXT NOT NULL,
    folder TEXT NOT NULL,  -- where it was last listed, or '' for the network
    listed INTEGER NOT NULL DEFAULT 1,
    activity TEXT,
    tried_at TEXT,
    read_at TEXT,
    finished INTEGER NOT NULL DEFAULT 0,  -- the last read was whole and went through the gate
    settled INTEGER NOT NULL DEFAULT 0,  -- and all of it was applied, and nothing has touched it since
    in_flight INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    active INTEGER NOT NULL DEFAULT 0,  -- how many of its records are
    reply_set_id INTEGER REFERENCES reply_sets,
    UNIQUE (source, ref)
) STRICT;
CREATE INDEX failing_partitions ON partitions (source) WHERE error IS NOT NULL;
CREATE INDEX partition_sizes ON partitions (source, active);

CREATE TABLE adapter_memory (
    partition_id INTEGER PRIMARY KEY REFERENCES partitions,
    memory TEXT NOT NULL
) STRICT;

CREATE TABLE read_log (
    partition_id INTEGER NOT NULL REFERENCES partitions,
    commit_id INTEGER NOT NULL REFERENCES commits,
    result TEXT NOT NULL CHECK (result IN ('whole', 'partial', 'failed')),
    PRIMARY KEY (partition_id, commit_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE replies (
    hash TEXT NOT NULL PRIMARY KEY,  -- of the inflated bytes
    size INTEGER NOT NULL,
    body BLOB  -- zlib; null once pruned
) STRICT;

CREATE TABLE reply_sets (  -- the replies of one read. Reads that get the same replies share a set.
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    partition_id INTEGER REFERENCES partitions,  -- null for a listing
    fetched_at TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    whole INTEGER NOT NULL DEFAULT 0,
    listed_as TEXT
) STRICT;
CREATE INDEX listings ON reply_sets (source) WHERE partition_id IS NULL;

CREATE TABLE set_replies (
    reply_set_id INTEGER NOT NULL REFERENCES reply_sets,
    position INTEGER NOT NULL,
    path TEXT NOT NULL,
    url TEXT NOT NULL,
    status INTEGER,
    hash TEXT REFERENCES replies,
    error TEXT,
    etag TEXT,
    last_modified TEXT,
    immutable INTEGER NOT NULL,
    PRIMARY KEY (reply_set_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE manifests (
    digest TEXT NOT NULL PRIMARY KEY,
    kind TEXT NOT NULL,
    commit_id INTEGER NOT NULL REFERENCES commits,
    record TEXT,  -- for a run, the key of the first record that had it
    sources TEXT NOT NULL,  -- JSON array
    metadata TEXT,  -- a run's is with its record
    body TEXT NOT NULL  -- exactly what was hashed
) STRICT;

CREATE TABLE change_log (
    id INTEGER PRIMARY KEY,
    commit_id INTEGER REFERENCES commits,  -- null in a held proposal; approval writes the row again
    hold_id INTEGER REFERENCES holds,
    previous_id INTEGER REFERENCES change_log,
    kind TEXT NOT NULL,
    origin TEXT NOT NULL CHECK (origin IN ('source', 'adapter', 'operator')),
    detail_only INTEGER NOT NULL,
    retraction TEXT,  -- the operator's reason, while the record is retracted
    reply_set_id INTEGER NOT NULL REFERENCES reply_sets,
    key TEXT NOT NULL,
    external_id TEXT NOT NULL,
    benchmark TEXT NOT NULL,
    benchmark_id TEXT NOT NULL,
    digest TEXT NOT NULL REFERENCES manifests,
    comparison_key TEXT NOT NULL,
    observed_at TEXT NOT NULL,
    value REAL,
    author_id TEXT,
    author_name TEXT,
    gpu TEXT NOT NULL,
    stack TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('active', 'disqualified', 'removed')),  -- at the source
    reason TEXT,
    reply TEXT,
    fields TEXT NOT NULL,
    extra TEXT NOT NULL  -- JSON: metadata, flags, aliases, details, memory
) STRICT;
CREATE INDEX changes_by_key ON change_log (key, commit_id);
CREATE INDEX changes_by_commit ON change_log (commit_id, kind);
CREATE INDEX changes_by_hold ON change_log (hold_id) WHERE hold_id IS NOT NULL;
CREATE INDEX changes_by_comparison_key ON change_log (substr(comparison_key, 8, 8));
CREATE TRIGGER history_is_not_edited BEFORE UPDATE ON change_log
BEGIN SELECT raise(ABORT, 'change_log is append-only'); END;
CREATE TRIGGER history_is_not_deleted BEFORE DELETE ON change_log
BEGIN SELECT raise(ABORT, 'change_log is append-only'); END;

CREATE TABLE records (  -- current state, which change_log can rebuild
    key TEXT NOT NULL PRIMARY KEY,
    partition_id INTEGER NOT NULL REFERENCES partitions,
    change_id INTEGER NOT NULL REFERENCES change_log,
    state TEXT NOT NULL CHECK (state IN ('active', 'disqualified', 'removed', 'retracted'))
) STRICT, WITHOUT ROWID;
CREATE INDEX records_by_partition ON records (partition_id, state);

CREATE TABLE external_ids (
    ending TEXT NOT NULL,  -- of an external id or alias: what follows its last slash
    key TEXT NOT NULL,
    PRIMARY KEY (ending, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE author_log (
    source TEXT NOT NULL,
    author_id TEXT NOT NULL,
    commit_id INTEGER NOT NULL REFERENCES commits,
    name TEXT NOT NULL,
    fetched_at TEXT NOT NULL,
    PRIMARY KEY (source, author_id, commit_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE benchmark_log (
    id INTEGER PRIMARY KEY,
    commit_id INTEGER NOT NULL REFERENCES commits,
    partition_id INTEGER NOT NULL REFERENCES partitions,
    benchmark_id TEXT NOT NULL,
    name TEXT NOT NULL,
    withdrawn INTEGER NOT NULL,
    collections TEXT NOT NULL,
    cases TEXT NOT NULL
) STRICT;
CREATE INDEX benchmarks_by_partition ON benchmark_log (partition_id, benchmark_id, commit_id, name, withdrawn, collections);
CREATE INDEX benchmarks_by_id ON benchmark_log (benchmark_id);

CREATE TABLE board_log (
    id INTEGER PRIMARY KEY,
    commit_id INTEGER NOT NULL REFERENCES commits,
    partition_id INTEGER NOT NULL REFERENCES partitions,
    benchmark_id TEXT NOT NULL,
    gpu TEXT NOT NULL,
    stack TEXT NOT NULL,
    board TEXT NOT NULL
) STRICT;
CREATE INDEX boards_by_partition ON board_log (partition_id, benchmark_id, gpu, stack, commit_id);

CREATE TABLE current_boards (
    partition_id INTEGER NOT NULL REFERENCES partitions,
    benchmark_id TEXT NOT NULL,
    gpu TEXT NOT NULL,
    stack TEXT NOT NULL,
    board_id INTEGER NOT NULL REFERENCES board_log,
    whole_board_id INTEGER REFERENCES board_log,  -- as of the last whole read that was applied
    PRIMARY KEY (partition_id, benchmark_id, gpu, stack)
) STRICT, WITHOUT ROWID;

CREATE TABLE leader_log (
    id INTEGER PRIMARY KEY,
    commit_id INTEGER NOT NULL REFERENCES commits,
    partition_id INTEGER NOT NULL REFERENCES partitions,
    benchmark_id TEXT NOT NULL,
    gpu TEXT NOT NULL,
    stack TEXT NOT NULL,
    old TEXT REFERENCES records,
    new TEXT REFERENCES records,
    cause TEXT NOT NULL,
    old_score REAL,
    new_score REAL
) STRICT;
CREATE INDEX leaders_by_commit ON leader_log (commit_id);
CREATE INDEX leaders_by_partition ON leader_log (partition_id);

CREATE TABLE holds (
    id INTEGER PRIMARY KEY,
    partition_id INTEGER NOT NULL REFERENCES partitions,
    state TEXT NOT NULL CHECK (state IN ('open', 'approved', 'rejected', 'replaced', 'recovered')),
    reason TEXT NOT NULL,
    signature TEXT NOT NULL,
    changes INTEGER NOT NULL,
    removals INTEGER NOT NULL,
    opened_commit_id INTEGER NOT NULL REFERENCES commits,
    closed_commit_id INTEGER REFERENCES commits,
    -- The rest is of the last read that proposed it.
    reply_set_id INTEGER NOT NULL REFERENCES reply_sets,
    whole INTEGER NOT NULL,
    vanished INTEGER NOT NULL,
    boards TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX one_open_hold ON holds (partition_id) WHERE state = 'open';

CREATE TABLE hold_log (  -- each time that a hold was opened or proposed again
    commit_id INTEGER NOT NULL REFERENCES commits,
    hold_id INTEGER NOT NULL REFERENCES holds,
    PRIMARY KEY (commit_id, hold_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE rejections (  -- those that have not lapsed
    partition_id INTEGER NOT NULL REFERENCES partitions,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (partition_id, key, kind, digest)
) STRICT, WITHOUT ROWID;

CREATE TABLE finding_log (
    id INTEGER PRIMARY KEY,
    commit_id INTEGER NOT NULL REFERENCES commits,
    code TEXT NOT NULL,
    message TEXT NOT NULL,
    subject TEXT,
    raw TEXT  -- a row that was set aside
) STRICT;
CREATE INDEX findings_by_commit ON finding_log (commit_id);

CREATE TABLE note_log (
    id INTEGER PRIMARY KEY,
    commit_id INTEGER NOT NULL REFERENCES commits,
    key TEXT NOT NULL REFERENCES records,
    actor TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX notes_by_key ON note_log (key);

CREATE TABLE outbox (  -- notifications not yet delivered
    run_id INTEGER PRIMARY KEY REFERENCES runs,
    message TEXT NOT NULL
) STRICT;

-- The documented views. Their columns are kept from release to release.

CREATE VIEW results AS
SELECT r.key, p.source, c.benchmark, c.benchmark_id, c.external_id, r.state,
    coalesce(c.retraction, c.reason) AS reason, c.author_id,
    coalesce((SELECT a.name FROM author_log a WHERE a.source = p.source AND a.author_id = c.author_id
              ORDER BY a.commit_id DESC LIMIT 1), c.author_name) AS author,
    nullif(c.gpu, '') AS gpu, nullif(c.stack, '') AS stack, c.value, c.fields,
    coalesce(json_extract(c.extra, '$.flags'), '[]') AS flags, c.observed_at, c.digest, c.comparison_key
FROM records r JOIN partitions p ON p.id = r.partition_id JOIN change_log c ON c.id = r.change_id;

CREATE VIEW boards AS
SELECT x.source,
    (SELECT n.name FROM benchmark_log n WHERE n.partition_id = b.partition_id AND n.benchmark_id = b.benchmark_id
     ORDER BY n.commit_id DESC LIMIT 1) AS benchmark,
    b.benchmark_id, nullif(b.gpu, '') AS gpu, nullif(b.stack, '') AS stack,
    json_extract(row.value, '$.rank') AS rank, x.key, x.state, x.author_id, x.author,
    json_extract(row.value, '$.score') AS score, json_extract(row.value, '$.metrics') AS metrics
FROM current_boards b JOIN board_log l ON l.id = b.board_id, json_each(l.board, '$.rows') row
JOIN results x ON x.key = json_extract(row.value, '$.key');

CREATE VIEW changes AS
SELECT c.id, m.run_id AS run, m.at, p.source, c.benchmark, c.key, c.kind, c.origin,
    coalesce(c.retraction, c.reason) AS reason, old.digest AS old_digest, c.digest AS new_digest,
    old.fields AS old_fields, c.fields AS new_fields
FROM change_log c JOIN commits m ON m.id = c.commit_id JOIN partitions p ON p.id = m.partition_id
LEFT JOIN change_log old ON old.id = c.previous_id
WHERE c.kind != 'annotated';
