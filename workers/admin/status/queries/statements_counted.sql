-- Counts a sandbox's statements. It follows "WITH statements AS (the extension's rows), info AS
-- (its count of evictions and time of reset, as JSON; NULL before Postgres 14)".
-- $1 the role, $2 its database, $3 whether the cluster is its own, $4 the mark of our statements,
-- $5 an earlier result's `counters` or NULL, $6 how many statements to list, or NULL for all.
, own AS (
    SELECT concat_ws(' ', s.userid, s.dbid, s.queryid) AS key, s.query, s.calls, s.rows,
           s.total_plan_time + s.total_exec_time AS ms
    FROM statements s, (SELECT oid FROM pg_roles WHERE rolname = $1) r
    WHERE (to_jsonb(s)->'toplevel')::bool IS NOT FALSE AND s.calls > 0
      AND CASE WHEN $3::bool THEN s.userid <> (SELECT oid FROM pg_roles WHERE rolname = current_user)
               ELSE s.userid = r.oid
                    OR s.dbid = (SELECT oid FROM pg_database WHERE datname = $2)
                       AND (pg_has_role(r.oid, s.userid, 'member')
                            OR s.userid = to_regrole('pg_database_owner')::oid) END
), earlier AS (
    SELECT key, (value->>0)::bigint AS calls, (value->>1)::bigint AS rows, (value->>2)::float8 AS ms
    FROM jsonb_each($5::jsonb->'statements')
), growth AS (
    -- An entry with fewer calls than before was evicted or reset, and has started again.
    SELECT replace(o.query, E'\n' || $4, '') AS sql, sum(o.calls - coalesce(e.calls, 0)) AS calls,
           sum(o.rows - coalesce(e.rows, 0)) AS rows, sum(o.ms - coalesce(e.ms, 0)) AS ms
    FROM own o LEFT JOIN earlier e ON e.key = o.key AND e.calls <= o.calls
    WHERE o.calls IS DISTINCT FROM e.calls AND $5::jsonb IS NOT NULL
    GROUP BY 1
)
SELECT jsonb_build_object('info', (SELECT state FROM info), 'statements',
           (SELECT coalesce(jsonb_object_agg(key, jsonb_build_array(calls, rows, ms)), '{}')
            FROM own WHERE $5::jsonb IS NULL)) AS counters,
       (SELECT count(*) FROM growth) AS statements,
       (SELECT coalesce(sum(calls), 0) FROM growth) AS calls,
       (SELECT coalesce(json_agg(listed), '[]')
        FROM (SELECT left(sql, 20000) AS sql, calls, rows, round(ms::numeric, 3) AS "totalMs"
              FROM growth ORDER BY calls DESC, ms DESC, growth.sql LIMIT $6) listed) AS queries,
       -- An eviction leaves the extension's table 95% full.
       coalesce((SELECT state FROM info) <> $5::jsonb->'info',
                (SELECT count(*) FROM statements)
                    >= 0.94 * current_setting('pg_stat_statements.max')::int)
       OR EXISTS (SELECT FROM earlier e LEFT JOIN own o ON o.key = e.key
                  WHERE coalesce(o.calls, 0) < e.calls) AS incomplete
