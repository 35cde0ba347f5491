-- So that no call reads every live row. Any release can use the tables with these or without.
-- Nearly all rows are deleted and expired, so the planner believes that hardly any live row has
-- `expires_at > now()`, and would read them all by that. Queries keep that test inside a CASE.
-- locate_metadata.sql and expect_metadata.sql look for the last index.
SELECT pg_advisory_xact_lock(hashtextextended('pgsandbox metadata', 0));

CREATE INDEX IF NOT EXISTS pgsandbox_databases_owned
    ON :meta.pgsandbox_databases (owner, profile_name) WHERE deleted_at IS NULL AND owner IS NOT NULL;
CREATE INDEX IF NOT EXISTS pgsandbox_databases_unfinished
    ON :meta.pgsandbox_databases (profile_name)
    WHERE deleted_at IS NULL AND state IN ('creating', 'deleting');
CREATE INDEX IF NOT EXISTS pgsandbox_databases_expiry
    ON :meta.pgsandbox_databases (profile_name, expires_at) WHERE deleted_at IS NULL;
CREATE INDEX IF NOT EXISTS pgsandbox_databases_trials
    ON :meta.pgsandbox_databases (profile_name)
    WHERE deleted_at IS NULL AND purpose = 'migration check'
