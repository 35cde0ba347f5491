-- One row for each relation but a partition, whose size and rows count for the top of its tree.
WITH RECURSIVE tree (top, oid) AS (
    SELECT c.oid, c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND :user_schema
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e')
  UNION ALL
    SELECT tree.top, i.inhrelid FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid
    WHERE (SELECT relispartition FROM pg_class WHERE oid = i.inhrelid)
), totals AS (
    -- Rows are estimated as the planner does it. The count of live rows serves only until ANALYZE
    -- has run, since it counts twice what the analyzing session has just inserted.
    SELECT tree.top, count(*) - 1 AS partitions,
           sum(pg_total_relation_size(c.oid)) FILTER (WHERE c.relkind NOT IN ('v', 'f')) AS bytes,
           sum(CASE WHEN c.relkind = 'p' THEN 0 WHEN c.relkind NOT IN ('r', 'm') THEN NULL
                    WHEN c.reltuples > 0 AND c.relpages > 0
                    THEN (c.reltuples::float8 / c.relpages * pg_relation_size(c.oid)
                          / current_setting('block_size')::int)::bigint
                    ELSE pg_stat_get_live_tuples(c.oid) END) AS estimate
    FROM tree JOIN pg_class c ON c.oid = tree.oid GROUP BY tree.top
)
SELECT n.nspname AS schema, c.relname AS name, t.partitions, t.bytes, t.estimate,
       CASE c.relkind WHEN 'r' THEN 'table' WHEN 'p' THEN 'partitioned_table' WHEN 'v' THEN 'view'
            WHEN 'm' THEN 'materialized_view' ELSE 'foreign_table' END AS kind,
       left(obj_description(c.oid, 'pg_class'), 500) AS comment
FROM totals t JOIN pg_class c ON c.oid = t.top JOIN pg_namespace n ON n.oid = c.relnamespace
ORDER BY n.nspname, c.relname
