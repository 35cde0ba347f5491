-- Whether this transaction has opened any table that has row security.
SELECT EXISTS (
    SELECT FROM pg_catalog.pg_locks l
    WHERE l.pid OPERATOR(pg_catalog.=) pg_catalog.pg_backend_pid()
      AND (SELECT relrowsecurity FROM pg_catalog.pg_class WHERE oid OPERATOR(pg_catalog.=) l.relation)
) AS opened
