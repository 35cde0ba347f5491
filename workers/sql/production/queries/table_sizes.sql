-- Follows keyed_tables.sql. The sizes of the tables $1, each with its partitions and heirs. Rows are
-- estimated as the planner does it, from the density at the last ANALYZE.
SELECT k.key, k.oid::regclass AS quoted, s.*,
       has_schema_privilege((SELECT relnamespace FROM pg_class WHERE oid = k.oid), 'USAGE') AND
       has_any_column_privilege(k.oid, 'SELECT') AND NOT row_security_active(k.oid) AND
       s.readable AS countable
FROM keyed k, LATERAL (
    WITH RECURSIVE tree (oid) AS (
        SELECT k.oid UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = tree.oid)
    SELECT sum(pg_total_relation_size(c.oid)) AS bytes, sum(pg_table_size(c.oid)) AS data_bytes,
           sum(CASE WHEN c.relpages > 0 AND c.reltuples > 0
                    THEN c.reltuples::float8 / c.relpages * pg_relation_size(c.oid) /
                         current_setting('block_size')::int
                    WHEN pg_stat_get_live_tuples(c.oid) > 0 THEN pg_stat_get_live_tuples(c.oid)
                    ELSE pg_relation_size(c.oid) / 100 END)::bigint AS rows,
           max((SELECT count(*) FROM pg_index WHERE indrelid = c.oid)) AS indexes,
           bool_or(c.relkind = 'f') AS has_foreign,
           bool_and(c.relkind <> 'f' AND c.relispopulated) AS readable
    FROM tree JOIN pg_class c USING (oid)) s
WHERE k.key IN (SELECT json_array_elements_text($1))
