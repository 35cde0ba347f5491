-- How to give column $2 of table $1 its new type without a rewrite. $3 whether the statement may
-- have a USING. Without one there must be no cast, which would cut a value that is too long.
SELECT format(E'ALTER TABLE %1$s ADD %3$I %4$s;\n'
              '-- Have the application write both columns. Then, until no row is left:\n'
              '%6$sUPDATE %1$s SET %3$I = %2$I%5$s WHERE %3$I IS NULL AND ctid = ANY (ARRAY(\n'
              '    SELECT ctid FROM %1$s WHERE %3$I IS NULL AND %2$I IS NOT NULL LIMIT 1000));\n'
              '-- Give it the old one''s indexes and constraints, read from it, and drop the old one.',
              attrelid::regclass, attname, left(attname, 14) || '_new', format_type(atttypid, atttypmod),
              CASE WHEN $3::boolean THEN '::' || format_type(atttypid, atttypmod) END,
              CASE WHEN $3::boolean THEN E'-- (with your USING expression in place of the cast)\n' END)
FROM pg_attribute WHERE attrelid = $1 AND attnum = $2 AND NOT attisdropped
