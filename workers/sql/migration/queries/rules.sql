-- What the tables demand of their rows. A view, so that the baseline can keep its first rows, and
-- conditions.sql can tell which are new. `part` is as in a probe, but has v for a check that is NOT
-- VALID. `definition` has no name in it; a check's `wording` has no type, and so outlasts a new one.
-- For a domain, "table" is its OID, and `part` is e if it is NOT NULL, or d and the OID of a check.
CREATE TEMPORARY VIEW rules AS
SELECT * FROM (
    SELECT attrelid AS "table", 'n' || attnum AS part, NULL AS definition, NULL AS wording
    FROM pg_attribute WHERE attnotnull AND attnum > 0 AND NOT attisdropped
  UNION ALL
    SELECT oid, 'p', NULL, NULL FROM pg_class WHERE relispartition AND relkind IN ('r', 'p')
  UNION ALL
    SELECT conrelid, CASE WHEN convalidated THEN 'k' ELSE 'v' END || oid,
           concat_ws(' ', convalidated, conkey, confrelid, confkey, confmatchtype,
                     regexp_replace(conbin::text, ' :location -?\d+', '', 'g')),
           convalidated || regexp_replace(pg_get_expr(conbin, conrelid),
                                          '::(character varying|\w+)(\[\])?|[()]', '', 'g')
    FROM pg_constraint k
    WHERE contype = 'f' AND convalidated OR
          contype = 'c' AND (convalidated OR to_jsonb(k) ->> 'conenforced' IS DISTINCT FROM 'false')
  UNION ALL
    SELECT oid, 'e', NULL, NULL FROM pg_type WHERE typnotnull
  UNION ALL
    SELECT contypid, 'd' || oid, NULL, NULL FROM pg_constraint
    WHERE contypid <> 0 AND contype = 'c' AND convalidated
  UNION ALL
    SELECT indrelid, 'i' || indexrelid,
           concat_ws(' ', indisunique, indnkeyatts, indkey, indcollation,
                     to_jsonb(i) -> 'indnullsnotdistinct',
                     regexp_replace(concat(indexprs, indpred), ' :location -?\d+', '', 'g')),
           NULL
    FROM pg_index i WHERE (indisunique OR indisexclusion) AND indisvalid AND indrelid >= 16384
) found WHERE "table" >= 16384;
CREATE TEMPORARY TABLE first_rules AS TABLE pg_temp.rules
