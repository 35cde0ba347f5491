-- Each pair of columns in a foreign key. `binds` says that every value in the one is in the other:
-- not so if the key is NOT VALID, holds for one partition, or lets a NULL in another column excuse it.
SELECT conrelid AS table, a.attname AS column, confrelid AS parent_table, p.attname AS parent_column,
       convalidated AND NOT c.relispartition
       AND (confmatchtype = 'f' OR NOT EXISTS (
           SELECT FROM pg_attribute other
           WHERE other.attrelid = conrelid AND other.attnum = ANY (conkey) AND other.attnum <> a.attnum
             AND NOT other.attnotnull)) AS binds
FROM pg_constraint k
CROSS JOIN unnest(conkey, confkey) AS pair (number, parent_number)
JOIN pg_class c ON c.oid = conrelid
JOIN pg_attribute a ON (a.attrelid, a.attnum) = (conrelid, pair.number)
JOIN pg_attribute p ON (p.attrelid, p.attnum) = (confrelid, pair.parent_number)
WHERE contype = 'f' AND conparentid = 0
ORDER BY k.oid, a.attnum
