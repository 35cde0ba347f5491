-- Those that role $1 made.
SELECT x.gid, x.database, d.datallowconn AS open
FROM pg_prepared_xacts x JOIN pg_database d ON d.datname = x.database
WHERE x.owner = $1
