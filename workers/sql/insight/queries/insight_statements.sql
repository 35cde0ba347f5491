-- $1 the order, $2 and $3 the page, $4 the mark of our own statements, $5 whether this is a sandbox.
-- It follows "WITH statements AS (the extension's view)". Columns that some version of the extension
-- lacks are read through JSON, where a missing one is NULL.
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
      -- In a sandbox, the admin and the roles that are gone, or about to go, only helped to make it.
      AND (NOT $5::bool OR s.userid IN (
          SELECT oid FROM pg_roles
          WHERE rolname = session_user
             OR NOT (pg_has_role(oid, session_user, 'member') OR rolname ~ '_reset_[0-9a-f]{10}_role$')))
      -- Left out too: our own statements, and those that only set up a session or a transaction,
      -- for which Postgres adds ours and the user's together.
      AND (right(s.query, length($4::text)) = $4 OR s.query ~ '^DECLARE pgsandbox_model_' OR
           s.query ~* '^(\s|--[^\n]*\n)*(SET(?!\s+CONSTRAINTS)|RESET|BEGIN|START|ROLLBACK|SAVEPOINT|RELEASE|CLOSE|DEALLOCATE|DISCARD|UNLISTEN)\M'
          ) IS NOT TRUE
), ranked AS (
    SELECT *, count(*) OVER () AS all_count, count(*) FILTER (WHERE hidden) OVER () AS hidden_count,
           row_number() OVER (ORDER BY CASE $1::text WHEN 'mean' THEN mean WHEN 'max' THEN max
                                                     WHEN 'calls' THEN calls ELSE total END DESC,
                                       total DESC, queryid) AS place
    FROM figures
)
SELECT all_count AS _all, hidden_count AS _hidden, place AS _place,
       CASE WHEN hidden IS NOT TRUE THEN left(query, 20000) END AS "query",
       coalesce(hidden, false) AS "queryHidden", false AS "queryRedacted",
       coalesce(length(query) > 20000, false) AS "queryTruncated",
       queryid::text AS "queryId", (SELECT rolname FROM pg_roles WHERE oid = userid) AS "role",
       calls AS "calls", total AS "totalMs", mean AS "meanMs", min AS "minMs", max AS "maxMs",
       stddev AS "stddevMs", rows AS "rows", shared_blks_hit AS "sharedBlocksHit",
       shared_blks_read AS "sharedBlocksRead", temp_blks_written AS "tempBlocksWritten",
       top_level AS "topLevel", to_char(since, 'YYYY-MM-DD"T"HH24:MI:SS"Z"') AS "since"
FROM ranked WHERE place = 1 OR place > $2::bigint AND place <= $3::bigint
ORDER BY place
