-- Marks for deletion the caches of template $2 in profile $1: if $4, the databases of the state
-- directory $3; and if $5, the clusters.
UPDATE :meta.pgsandbox_databases SET state = 'deleting'
WHERE profile_name = $1 AND deleted_at IS NULL AND state = 'template' AND purpose = $2
  AND expires_at = 'infinity' AND CASE WHEN cluster IS NULL THEN $4 AND labels ->> 'home' = $3 ELSE $5 END
