-- How to make column $2 of table $1 NOT NULL: a valid check spares the scan.
SELECT format(E'ALTER TABLE %1$s ADD CONSTRAINT %3$I CHECK (%2$I IS NOT NULL) NOT VALID;\n'
              'ALTER TABLE %1$s VALIDATE CONSTRAINT %3$I;\n'
              'ALTER TABLE %1$s ALTER %2$I SET NOT NULL;\n'
              'ALTER TABLE %1$s DROP CONSTRAINT %3$I;',
              attrelid::regclass, attname, left(attname, 14) || '_filled')
FROM pg_attribute WHERE attrelid = $1 AND attnum = $2 AND attnotnull AND NOT attisdropped
