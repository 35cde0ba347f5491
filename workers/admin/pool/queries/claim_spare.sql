-- Makes a spare of profile $1, with fit $2 and source $3, a sandbox in state $4: named after the stem
-- $5, with owner $6, purpose $7, labels $8, $9 minutes to live and extensions $10. There is none for
-- an owner who has $11 already, or a profile that has $14. One that is ready gets event $12 with
-- details $13; any other, its lock. The statements in `renames` must follow in the same transaction.
-- A connection limit of -2 marks a database whose DROP was interrupted.
WITH spare AS (
    SELECT database_id AS id, database_name AS old_name, role_name AS old_role,
           $5::text || '_' || left(replace(database_id, '-', ''), 10) AS name
    FROM :meta.pgsandbox_databases
    WHERE profile_name = $1 AND deleted_at IS NULL AND expires_at = 'infinity'
      AND CASE WHEN state = 'spare' AND labels ->> 'fit' = $2 AND labels ->> 'source' = $3
                AND (SELECT NOT datallowconn AND pg_get_userbyid(datdba) = role_name::name
                     FROM pg_database WHERE datname = database_name::name AND datconnlimit <> -2)
               THEN pg_try_advisory_xact_lock(hashtextextended(database_id, 0)) END
      AND ($11::bigint IS NULL OR $11 > (
          SELECT count(*) FROM :meta.pgsandbox_databases
          WHERE profile_name = $1 AND owner = $6 AND deleted_at IS NULL AND :visible
            AND CASE WHEN expires_at > now() THEN state <> 'deleting' END)) -- as count_active.sql
      AND ($14::bigint IS NULL OR $14 > (
          SELECT count(*) FROM :meta.pgsandbox_databases
          WHERE profile_name = $1 AND deleted_at IS NULL
            AND CASE WHEN expires_at > now() AND isfinite(expires_at) -- as count_sandboxes.sql
                     THEN state <> 'deleting' AND labels ->> 'scratch' IS DISTINCT FROM database_id END))
    LIMIT 1 FOR UPDATE SKIP LOCKED
), claimed AS (
    UPDATE :meta.pgsandbox_databases
    SET state = $4, database_name = name, role_name = name || '_role', owner = $6, purpose = $7,
        labels = $8, created_at = now(), expires_at = now() + make_interval(mins => $9),
        extensions = $10, reclaim_after = now(), caller = :caller
    FROM spare WHERE database_id = id
    RETURNING database_id, database_name, role_name, role_password, owner, expires_at, state, cluster,
              false AS expired, old_name, old_role
), event AS (
    INSERT INTO :meta.pgsandbox_events
        (event_id, profile_name, database_id, database_name, role_name, event_type, details)
    SELECT $12::text, $1, database_id, database_name, role_name, 'create_database',
           $13::jsonb || jsonb_build_object('expiresAt',
                                            to_char(expires_at, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'))
                      || jsonb_strip_nulls(jsonb_build_object('caller', :caller))
    FROM claimed WHERE state = 'ready'
)
SELECT *, format(
    'ALTER DATABASE %1$I RENAME TO %2$I; ALTER DATABASE %2$I ALLOW_CONNECTIONS true; '
    'ALTER ROLE %3$I RENAME TO %4$I; ALTER ROLE %4$I LOGIN'
    -- A managed cluster also has a role named like the database: see access.h.
    || CASE WHEN to_regrole(quote_ident(old_name)) IS NULL THEN '' ELSE '; ALTER ROLE %1$I RENAME TO %2$I' END
    || CASE state WHEN 'ready' THEN '' ELSE '; SELECT pg_advisory_lock(hashtextextended(%5$L, 0))' END,
    old_name, database_name, old_role, role_name, database_id) AS renames
FROM claimed
