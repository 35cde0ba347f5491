-- In profile $1, the copies of checks whose worker has gone. A caller can choose a purpose, but
-- cannot record the event that has the copy's id for its own.
UPDATE :meta.pgsandbox_databases SET expires_at = now()
WHERE profile_name = $1 AND deleted_at IS NULL AND purpose = 'migration check'
  AND CASE WHEN state = 'ready' AND expires_at > now()
            AND EXISTS (SELECT FROM :meta.pgsandbox_events e
                        WHERE e.event_id = pgsandbox_databases.database_id)
           THEN pg_try_advisory_xact_lock_shared(hashtextextended(database_id, 1)) END
