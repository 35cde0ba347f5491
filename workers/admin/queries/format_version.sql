-- Also the size of table $1, which a newer format may not have.
SELECT max(version) AS version, pg_relation_size(to_regclass($1)) AS bytes
FROM :meta.pgsandbox_format
