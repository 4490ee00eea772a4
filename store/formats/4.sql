-- Format 4.

ALTER TABLE fact_sets ADD COLUMN settings TEXT;  -- JSON: the case's sizes and options, if its adapter gives any
-- The start of a comparison key's hash is enough to find the sets that share the key, and keeps the index small.
CREATE INDEX fact_sets_by_comparison ON fact_sets (substr(comparison_key, 8, 8));
