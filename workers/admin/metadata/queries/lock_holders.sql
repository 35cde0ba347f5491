-- As JSON, the roles that hold a tenth or more of the shared lock table's entries, and more than one
-- transaction is allotted. Prepared transactions count as one holder, which has no role.
-- $1 has the sandboxes that are being deleted, each as "ID.", ".NAME" or "ID.NAME". If one of them
-- is such a holder, its sessions are ended.
WITH held AS (
    SELECT a.usesysid, count(*) AS locks, sum(count(*)) OVER () AS all_locks,
           array_agg(DISTINCT l.pid) AS pids
    FROM pg_locks l LEFT JOIN pg_stat_get_activity(NULL) a USING (pid)
    WHERE NOT l.fastpath AND (a.pid IS NOT NULL OR l.pid IS NULL) -- or it is exiting
      AND (l.locktype <> 'advisory' OR l.classid <> 1885827938) -- or it is one of our reserves
    GROUP BY a.usesysid
)
SELECT json_build_object('at', (extract(epoch FROM now()) * 1000)::bigint, 'holders', coalesce(
    json_agg(json_build_object(
        'locks', locks, 'role', r.rolname, 'pids', array_remove(pids, NULL),
        'databaseId', d.database_id, 'databaseName', d.database_name, 'caller', d.caller,
        'ended', CASE WHEN $1::text[] && ARRAY[d.database_id || '.', '.' || d.database_name,
                                               d.database_id || '.' || d.database_name]
                      THEN (SELECT count(pg_terminate_backend(pid)) > 0 FROM unnest(pids) AS pid)
                 END)
        ORDER BY locks DESC), '[]')) AS report
FROM held
LEFT JOIN pg_roles r ON r.oid = usesysid
LEFT JOIN :meta.pgsandbox_databases d ON d.role_name = r.rolname AND d.deleted_at IS NULL
WHERE locks * 10 >= all_locks AND locks > current_setting('max_locks_per_transaction')::int
