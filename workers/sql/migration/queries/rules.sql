-- What the tables demand of their rows. A view, so that the baseline can keep its first rows, and
-- conditions.sql can tell which are new. `part` is as in a probe. `definition` has no name in it.
CREATE TEMPORARY VIEW rules AS
SELECT * FROM (
    SELECT attrelid AS "table", 'n' || attnum AS part, NULL AS definition
    FROM pg_attribute WHERE attnotnull AND attnum > 0 AND NOT attisdropped
  UNION ALL
    SELECT conrelid, 'k' || oid,
           concat_ws(' ', conkey, confrelid, confkey, confmatchtype,
                     regexp_replace(conbin::text, ' :location -?\d+', '', 'g'))
    FROM pg_constraint WHERE contype IN ('c', 'f') AND convalidated AND conrelid <> 0
  UNION ALL
    SELECT indrelid, 'i' || indexrelid,
           concat_ws(' ', indisunique, indnkeyatts, indkey, indcollation,
                     to_jsonb(i) -> 'indnullsnotdistinct',
                     regexp_replace(concat(indexprs, indpred), ' :location -?\d+', '', 'g'))
    FROM pg_index i WHERE (indisunique OR indisexclusion) AND indisvalid AND indrelid >= 16384
) found WHERE "table" >= 16384;
CREATE TEMPORARY TABLE first_rules AS TABLE pg_temp.rules
