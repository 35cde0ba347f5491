-- Makes the locked spare $1 a sandbox that is being made, with database $2, role $3, owner $4,
-- purpose $5, labels $6, $7 minutes to live and cluster $8. Takes its lock for the session.
UPDATE :meta.pgsandbox_databases
SET state = 'creating', database_name = $2, role_name = $3, owner = $4, purpose = $5, labels = $6,
    created_at = now(), expires_at = now() + make_interval(mins => $7), reclaim_after = now(),
    cluster = $8, caller = :caller
WHERE database_id = $1
RETURNING expires_at, pg_advisory_lock(hashtextextended(database_id, 0))
