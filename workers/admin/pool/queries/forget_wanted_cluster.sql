UPDATE :meta.pgsandbox_databases SET labels = labels - 'wanted' WHERE database_id = $1
