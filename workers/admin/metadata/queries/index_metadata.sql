-- The columns and indexes that PGSandbox 0.6.0 lacks, and works beside. Runs in a transaction.
-- locate_metadata.sql and expect_metadata.sql look for the last index.
ALTER TABLE :meta.pgsandbox_databases
    -- NULL: only cleanup_expired may delete it. Otherwise, no attempt to reclaim it before this time.
    ADD COLUMN IF NOT EXISTS reclaim_after timestamptz,
    -- Both are NULL unless a call or a command holds the sandbox; see holds.h.
    ADD COLUMN IF NOT EXISTS holds jsonb,
    ADD COLUMN IF NOT EXISTS held_until timestamptz,
    -- NULL unless the sandbox has a cluster of its own; see dedicated.h.
    ADD COLUMN IF NOT EXISTS cluster jsonb,
    -- The name of the token that made the sandbox, or NULL for the operator; see identity.h.
    ADD COLUMN IF NOT EXISTS caller text,
    -- All three are NULL unless the sandbox is a named one; see named.h.
    ADD COLUMN IF NOT EXISTS sandbox_name text,
    ADD COLUMN IF NOT EXISTS worktree text,
    ADD COLUMN IF NOT EXISTS worktree_host text;

-- So that no call reads every live row. Nearly all rows are deleted and expired, so the planner
-- believes that hardly any live row has `expires_at > now()`, and would read them all by that.
-- Queries keep that test inside a CASE.
CREATE INDEX IF NOT EXISTS pgsandbox_databases_owned
    ON :meta.pgsandbox_databases (owner, profile_name) WHERE deleted_at IS NULL AND owner IS NOT NULL;
CREATE INDEX IF NOT EXISTS pgsandbox_databases_unfinished
    ON :meta.pgsandbox_databases (profile_name)
    WHERE deleted_at IS NULL AND state IN ('creating', 'deleting');
CREATE INDEX IF NOT EXISTS pgsandbox_databases_expiry
    ON :meta.pgsandbox_databases (profile_name, expires_at) WHERE deleted_at IS NULL;
CREATE INDEX IF NOT EXISTS pgsandbox_databases_held
    ON :meta.pgsandbox_databases (profile_name) WHERE deleted_at IS NULL AND holds IS NOT NULL;
CREATE INDEX IF NOT EXISTS pgsandbox_databases_dedicated
    ON :meta.pgsandbox_databases (profile_name) WHERE deleted_at IS NULL AND cluster IS NOT NULL;
-- A path may be too long for an index entry.
CREATE UNIQUE INDEX IF NOT EXISTS pgsandbox_databases_named
    ON :meta.pgsandbox_databases (profile_name, worktree_host, sandbox_name, hashtextextended(worktree, 0))
    WHERE deleted_at IS NULL AND state = 'ready' AND sandbox_name IS NOT NULL;
CREATE INDEX IF NOT EXISTS pgsandbox_databases_caller
    ON :meta.pgsandbox_databases (caller, profile_name) WHERE deleted_at IS NULL AND caller IS NOT NULL
