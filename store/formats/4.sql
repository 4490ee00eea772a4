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
