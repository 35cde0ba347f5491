-- $1 the order, $2 the limit. It follows "WITH statements AS (the extension's view)". Columns that
-- some version of the extension lacks are read through JSON, where a missing one is NULL.
, figures AS (
    SELECT s.userid, s.queryid, s.query, s.calls, s.rows, s.shared_blks_hit, s.shared_blks_read,
           s.temp_blks_written, (j->'toplevel')::bool AS top_level,
           (j->>'stats_since')::timestamptz AS since,
           coalesce(j->>'total_exec_time', j->>'total_time')::float8 AS total,
           coalesce(j->>'mean_exec_time', j->>'mean_time')::float8 AS mean,
           coalesce(j->>'min_exec_time', j->>'min_time')::float8 AS min,
           coalesce(j->>'max_exec_time', j->>'max_time')::float8 AS max,
           coalesce(j->>'stddev_exec_time', j->>'stddev_time')::float8 AS stddev,
           s.queryid IS NULL AND s.query = '<insufficient privilege>' AS hidden
    FROM statements s, to_jsonb(s) j
    WHERE s.dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
), ranked AS (
    SELECT *, count(*) OVER () AS all_count, count(*) FILTER (WHERE hidden) OVER () AS hidden_count,
           row_number() OVER (ORDER BY CASE $1::text WHEN 'mean' THEN mean WHEN 'max' THEN max
                                                     WHEN 'calls' THEN calls ELSE total END DESC,
                                       total DESC, queryid) AS place
    FROM figures
)
SELECT all_count AS _all, hidden_count AS _hidden,
       left(safe, 2000) AS "query", coalesce(hidden, false) AS "queryHidden",
       coalesce(safe <> query, false) AS "queryRedacted",
       coalesce(length(safe) > 2000, false) AS "queryTruncated",
       queryid::text AS "queryId", (SELECT rolname FROM pg_roles WHERE oid = userid) AS "role",
       calls AS "calls", total AS "totalMs", mean AS "meanMs", min AS "minMs", max AS "maxMs",
       stddev AS "stddevMs", rows AS "rows", shared_blks_hit AS "sharedBlocksHit",
       shared_blks_read AS "sharedBlocksRead", temp_blks_written AS "tempBlocksWritten",
       top_level AS "topLevel", to_char(since, 'YYYY-MM-DD"T"HH24:MI:SS"Z"') AS "since"
-- Utility statements keep their literals. Where one ends depends on the settings of the session that
-- sent it, and a body can hold others; so all from the first quote goes, before it leaves the server.
FROM (SELECT * FROM ranked WHERE place <= $2::int) top, regexp_replace(
    CASE WHEN hidden THEN NULL
         WHEN query ~* 'passw|pwd|secret|token|credential|://'
         THEN regexp_replace(query, '(''|\$([^[:digit:][:space:]$][^[:space:]$]*)?\$).*', '''****''')
         ELSE query END,
    '(://[^[:space:]:/]*:)[^[:space:]]*@', '\1****@', 'g') safe
ORDER BY place
