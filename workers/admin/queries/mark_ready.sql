UPDATE :meta.pgsandbox_databases SET state = 'ready' WHERE database_id = $1
