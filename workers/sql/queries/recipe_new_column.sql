-- How to add column $2 of table $1 without computing its default for every row at once.
SELECT format(E'ALTER TABLE %1$s ADD %2$I %3$s;\n'
              'ALTER TABLE %1$s ALTER %2$I SET DEFAULT %4$s;\n'
              '-- Until no row is left:\n'
              'UPDATE %1$s SET %2$I = DEFAULT WHERE %2$I IS NULL\n'
              '    AND ctid = ANY (ARRAY(SELECT ctid FROM %1$s WHERE %2$I IS NULL LIMIT 1000));',
              attrelid::regclass, attname, format_type(atttypid, atttypmod),
              pg_get_expr(adbin, adrelid, true))
FROM pg_attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
WHERE attrelid = $1 AND attnum = $2 AND attgenerated = ''
  AND pg_get_serial_sequence(attrelid::regclass::text, attname) IS NULL
