-- Which values cannot be given a new type. $1 and $2 are the old type and its modifier, $3 and $4 the
-- new ones, $5 the expression that converts a value, and $6 the column, if that is only a cast of it.
-- `always_fits` if there are none; otherwise `where` finds them, or is null if only trying can tell.
SELECT $6::text IS NOT NULL AND (
           new.typname IN ('text', 'varchar') AND $4::int = -1 OR
           old.oid = new.oid AND ($4 = -1 OR new.typname IN ('varchar', 'bpchar') AND $2::int BETWEEN 0 AND $4) OR
           old.typname IN ('int2', 'int4', 'int8') AND (
               new.typname IN ('int4', 'int8') AND new.typlen >= old.typlen OR
               new.typname = 'numeric' AND $4 = -1) OR
           old.typname IN ('timestamp', 'timestamptz') AND new.typname IN ('timestamp', 'timestamptz'))
           AS always_fits,
       CASE
           WHEN new.typname IN ('varchar', 'bpchar') AND $4 > 0 THEN
               format('length(rtrim((%s)::text)) > %s', $5::text, $4 - 4)
           WHEN $6 IS NULL THEN NULL
           WHEN is_number AND new.typname IN ('int2', 'int4', 'int8') THEN
               format('round(%s::numeric) NOT BETWEEN -%s AND %s', $6, bound, bound - 1)
           WHEN is_number AND new.typname = 'numeric' AND $4 > 0 THEN
               format('abs(round(%1$s::numeric, %2$s)) >= 1e%3$s AND %1$s::numeric <> ''NaN''',
                      $6, scale, (($4 - 4) >> 16) - scale)
           WHEN new.typtype = 'e' THEN
               format('%1$s IS NOT NULL AND %1$s::text <> ALL (%2$L)', $6,
                      ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = new.oid
                            ORDER BY enumsortorder))
           WHEN old.typcategory = 'S' AND current_setting('server_version_num')::int >= 160000 THEN
               format('NOT pg_input_is_valid(%s::text, %L)', $6, format_type(new.oid, $4))
       END AS "where"
FROM pg_type old, pg_type new, LATERAL (
    SELECT old.typname IN ('int2', 'int4', 'int8', 'numeric', 'float4', 'float8') AS is_number,
           round(2::numeric ^ (8 * least(new.typlen, 8) - 1)) AS bound,
           ((($4 - 4) & 2047) # 1024) - 1024 AS scale) facts
WHERE old.oid = $1::oid AND new.oid = $3::oid
