-- Claims sandbox $1 for deletion; if $2, only when it is due. Says what is left of it.
WITH claimed AS (
    UPDATE :meta.pgsandbox_databases
    SET state = CASE WHEN EXISTS (
        SELECT FROM pg_roles WHERE rolname = role_name AND (rolsuper OR rolcreaterole))
        THEN state ELSE 'deleting' END -- such a role is refused, and stays as it is
    WHERE database_id = $1 AND deleted_at IS NULL
      AND (NOT $2 OR state <> 'ready' OR expires_at <= now() AND coalesce(held_until <= now(), true))
    RETURNING database_name, role_name, NOT isfinite(expires_at) AS is_cache,
              expires_at = '-infinity' AS is_deferred
)
SELECT r.oid IS NOT NULL AS role_exists, r.rolcreatedb AS role_is_creator, is_deferred,
       r.rolsuper OR r.rolcreaterole AS role_is_powerful,
       pg_has_role(r.oid, 'USAGE') AS is_member,
       is_cache AND pg_get_userbyid(d.datdba) = current_user AS is_frozen,
       d.oid IS NOT NULL AND d.datdba IS DISTINCT FROM r.oid AS name_is_foreign
FROM claimed
LEFT JOIN pg_roles r ON r.rolname = claimed.role_name
LEFT JOIN pg_database d ON d.datname = claimed.database_name
