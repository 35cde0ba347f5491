-- For each table, its rows and, for each column, the share of NULLs and the number of distinct
-- values. No column of pg_stats that holds values is read. Autovacuum does not analyze a
-- partitioned table, so its rows are those of its partitions, and the largest stands in for it.
WITH leaves AS (
    SELECT coalesce(pg_partition_root(c.oid), c.oid)::oid AS root, n.nspname, c.relname,
           CASE WHEN c.reltuples > 0 OR c.relpages > 0 THEN greatest(c.reltuples, 0)::float8
                WHEN pg_stat_get_live_tuples(c.oid) > 0 THEN pg_stat_get_live_tuples(c.oid)
                WHEN pg_relation_size(c.oid) = 0 THEN 0 END AS rows
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind = 'r' AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'),
roots AS (
    SELECT root, sum(rows) AS rows,
           (array_agg(nspname ORDER BY rows DESC NULLS LAST))[1] AS largest_schema,
           (array_agg(relname ORDER BY rows DESC NULLS LAST))[1] AS largest
    FROM leaves GROUP BY root)
SELECT n.nspname AS schema, c.relname AS name, r.rows::bigint, (
           SELECT json_object_agg(attname, json_build_array(null_frac, n_distinct))
           FROM (SELECT DISTINCT ON (attname) attname, null_frac, n_distinct
                 FROM (SELECT attname, null_frac, n_distinct, inherited::int AS rank FROM pg_stats
                       WHERE schemaname = n.nspname AND tablename = c.relname
                       UNION ALL
                       SELECT attname, null_frac, n_distinct, 2 FROM pg_stats
                       WHERE c.relkind = 'p' AND schemaname = r.largest_schema
                         AND tablename = r.largest) found
                 ORDER BY attname, rank) best) AS columns
FROM roots r JOIN pg_class c ON c.oid = r.root JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE r.rows IS NOT NULL
