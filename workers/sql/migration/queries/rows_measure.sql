-- The size of tables $1, and what the server has counted of them so far.
SELECT oid, pg_relation_size(oid) AS bytes, pg_stat_get_tuples_updated(oid) AS updated,
       pg_stat_get_tuples_deleted(oid) AS deleted
FROM unnest($1::oid[]) AS t (oid)
