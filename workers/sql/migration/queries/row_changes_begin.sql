-- The sandbox may be in use, so no lock is awaited for long. Gives the size of tables $1, and
-- whether row security can apply to this role at all.
SELECT set_config('lock_timeout', '5s', false),
       (SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user) AS bypasses,
       (SELECT coalesce(sum(pg_table_size(oid)), 0) FROM pg_class
        WHERE oid = ANY ($1::oid[]) AND relkind = 'r') AS bytes
