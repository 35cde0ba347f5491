-- Only a template's cache never expires.
UPDATE :meta.pgsandbox_databases
SET state = 'template', labels = $2, expires_at = 'infinity', role_password = ''
WHERE database_id = $1
