-- Notes an attempt to reclaim sandbox $1, so that one that resists is tried only once an hour.
UPDATE :meta.pgsandbox_databases SET reclaim_after = now() + interval '1 hour'
WHERE database_id = $1 AND reclaim_after <= now()
RETURNING state
