-- How to run $2, an UPDATE or DELETE of table $1 with the condition $3, in batches that each commit.
-- $4 is what it calls the table, with a dot, or empty. The batches follow a key among the first $5
-- columns that has none of those in the JSON array $6, so each row is visited once, whatever value
-- it is given. No row if there is no such key.
WITH key AS (
    SELECT string_agg(quote_ident(attname), ', ' ORDER BY place) AS columns,
           string_agg($4::text || quote_ident(attname), ', ' ORDER BY place) AS qualified,
           string_agg(quote_ident(attname) || ' DESC', ', ' ORDER BY place) AS backwards,
           string_agg('batch_start.' || quote_ident(attname), ', ' ORDER BY place) AS first,
           string_agg('batch_end.' || quote_ident(attname), ', ' ORDER BY place) AS last
    FROM pg_index, unnest(indkey[0:indnkeyatts - 1]) WITH ORDINALITY k (number, place)
    LEFT JOIN pg_attribute ON attrelid = $1 AND attnum = number
    WHERE indrelid = $1 AND indisunique AND indisvalid AND NOT indisexclusion AND indpred IS NULL
    GROUP BY indexrelid, indisprimary
    HAVING bool_and(attnotnull IS TRUE AND number <= $5::int AND NOT $6::jsonb ? attname)
    ORDER BY indisprimary DESC, indexrelid LIMIT 1
)
SELECT format(
    E'DO $batches$\n'
     '#variable_conflict use_column\n'
     'DECLARE\n'
     '    batch_start record;\n'
     '    batch_end record;\n'
     'BEGIN\n'
     '    SELECT %2$s INTO batch_start FROM %1$s ORDER BY %2$s LIMIT 1;\n'
     '    WHILE FOUND LOOP\n'
     '        SELECT * INTO batch_end FROM (\n'
     '            SELECT %2$s FROM %1$s WHERE (%2$s) >= (%4$s) ORDER BY %2$s LIMIT 1000\n'
     '        ) batch ORDER BY %3$s LIMIT 1;\n'
     '        %6$s\n'
     '            WHERE (%8$s) >= (%4$s) AND (%8$s) <= (%5$s)%7$s;\n'
     '        COMMIT;\n'
     '        SELECT %2$s INTO batch_start FROM %1$s\n'
     '            WHERE (%2$s) > (%5$s) ORDER BY %2$s LIMIT 1;\n'
     '    END LOOP;\n'
     'END $batches$;',
    $1::oid::regclass, columns, backwards, first, last, $2::text, ' AND ' || $3::text, qualified)
FROM key WHERE strpos(concat($2, $3, columns), '$batches$') = 0
