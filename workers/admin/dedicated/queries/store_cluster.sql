UPDATE :meta.pgsandbox_databases SET cluster = $2 WHERE database_id = $1
