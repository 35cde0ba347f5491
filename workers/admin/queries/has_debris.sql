-- Whether name_debris.sql may have work to do. This takes no lock, so it also sees a copy under way.
SELECT EXISTS (SELECT FROM pg_ls_dir('base') AS folder
               WHERE folder ~ '^[1-9][0-9]{4,9}$'
                 AND folder NOT IN (SELECT oid::text FROM pg_database))
    OR EXISTS (SELECT FROM pg_database WHERE datname = 'pgsandbox debris ' || oid) AS found
