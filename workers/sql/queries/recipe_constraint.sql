-- How to add check or foreign key $1 without a scan under the lock. $2 whether it existed before.
SELECT CASE WHEN $2::boolean THEN 'COMMIT;'
            ELSE format('ALTER TABLE %s ADD CONSTRAINT %I %s NOT VALID;', conrelid::regclass, conname,
                        pg_get_constraintdef(k.oid, true)) END
       || format(E'\nALTER TABLE %s VALIDATE CONSTRAINT %I;', conrelid::regclass, conname)
FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid
WHERE k.oid = $1 AND convalidated AND conislocal
  AND (contype = 'c' OR c.relkind <> 'p' OR current_setting('server_version_num')::int >= 180000)
