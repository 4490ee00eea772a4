-- Format 4.

ALTER TABLE fact_sets ADD COLUMN settings TEXT;  -- JSON: the case's sizes and options, if its adapter gives any
-- The start of a comparison key's hash is enough to find the sets that share the key, and keeps the index small.
CREATE INDEX fact_sets_by_comparison ON fact_sets (substr(comparison_key, 8, 8));

CREATE TABLE user_verdict_log (  -- the retractions and reinstatements that named a user. The commit's run says which.
    commit_id INTEGER PRIMARY KEY REFERENCES commits,
    author_id TEXT,
    author_name TEXT
) STRICT;
-- Earlier formats don't say whether a verdict named a user. A retraction of several results must have. A reinstatement
-- is taken to have if it left none of the user's results retracted.
INSERT INTO user_verdict_log
SELECT v.last_commit, v.author_id, v.author_name FROM (
    SELECT r.mode, r.source, count(*) AS results, max(m.id) AS last_commit, max(c.author_id) AS author_id,
        max(c.author_name) AS author_name
    FROM runs r CROSS JOIN commits m ON m.run_id = r.id CROSS JOIN change_log c ON c.commit_id = m.id
    WHERE r.mode IN ('retract', 'reinstate') GROUP BY r.id
) AS v
WHERE CASE v.mode WHEN 'retract' THEN v.results > 1 ELSE NOT EXISTS (
    SELECT 1 FROM change_log c
    WHERE c.author_id IS v.author_id AND (c.author_id NOT NULL OR c.author_name = v.author_name)
    AND +c.key BETWEEN v.source || '/' AND v.source || '0' AND c.retraction NOT NULL AND +c.commit_id <= v.last_commit
    AND NOT EXISTS (SELECT 1 FROM change_log later WHERE later.previous_id = c.id AND later.commit_id <= v.last_commit)
) END;

-- The version of the adapter that was last given the partition's replies. Null, as in earlier formats, counts as older.
ALTER TABLE partitions ADD COLUMN adapter_version TEXT;

CREATE TABLE run_places (  -- the folder or address that a backfill or sync read, or tried to
    run_id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    place TEXT NOT NULL
) STRICT;
-- In earlier formats, a run's listing names its folder. Failing that, any reply that the run fetched tells its address.
INSERT OR IGNORE INTO run_places
SELECT m.run_id, json_extract(s.listed_as, '$.folder') FROM reads r
CROSS JOIN reply_sets s ON s.id = r.reply_set_id CROSS JOIN commits m ON m.id = r.commit_id
WHERE r.partition_id IS NULL AND r.imported_pass IS NULL AND json_extract(s.listed_as, '$.folder') != '';
INSERT OR IGNORE INTO run_places
SELECT run_id, place FROM (
    SELECT m.run_id, CASE
        WHEN s.url LIKE 'file:%' THEN (SELECT folder FROM partitions WHERE id = r.partition_id)
        WHEN substr(s.url, -length(ltrim(s.path, '/')) - 1) = '/' || ltrim(s.path, '/')
        THEN substr(s.url, 1, length(s.url) - length(ltrim(s.path, '/')) - 1) END AS place
    FROM reads r CROSS JOIN set_replies s ON s.reply_set_id = r.reply_set_id AND s.position = 0
    CROSS JOIN commits m ON m.id = r.commit_id
    WHERE r.imported_pass IS NULL AND s.content_id IS NULL  -- a reply that is reused by its content keeps its address
) WHERE place != '';

CREATE TABLE waiting_benchmarks (  -- those that the source has moved to other collections, until the gate lets them
    partition_id INTEGER NOT NULL REFERENCES partitions,
    benchmark_id TEXT NOT NULL,
    benchmark TEXT NOT NULL,  -- JSON
    PRIMARY KEY (partition_id, benchmark_id)
) STRICT, WITHOUT ROWID;

-- Few of a contest's results have flags, so the doubtful ones on hundreds of boards are found without reading the rest.
CREATE INDEX flagged_changes ON change_log (key) WHERE instr(extra, '"flags":[') > 0;

DROP VIEW changes;  -- it gave the operator's reason for every change to a retracted result, even one by the source
CREATE VIEW changes AS
SELECT c.id, m.run_id AS run, m.at, p.source, c.benchmark, c.key, c.kind, c.origin,
    CASE c.kind WHEN 'retracted' THEN c.retraction ELSE c.reason END AS reason,
    old.digest AS old_digest, c.digest AS new_digest, old.fields AS old_fields, c.fields AS new_fields
FROM change_log c JOIN commits m ON m.id = c.commit_id JOIN partitions p ON p.id = m.partition_id
LEFT JOIN change_log old ON old.id = c.previous_id
WHERE c.kind != 'annotated';
