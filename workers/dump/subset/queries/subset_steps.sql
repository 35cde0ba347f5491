-- The steps along foreign keys. Each starts at a table that holds rows, and leads to their parents or
-- to their children in `target`. Its query takes ctids, and returns a tableoid and a ctid for each
-- row that it reaches. `columns` has the key's names, as [child's, parent's] for each.
--
-- Postgres does not apply a key to tables that inherit from the referencing one, but such rows name
-- their parents all the same, so they count here.
WITH RECURSIVE
keys AS (
    SELECT k.oid, k.conrelid AS child, k.confrelid AS parent, c.to_parents, c.to_children, c.columns
    FROM pg_constraint k, LATERAL (
        SELECT string_agg(format('%s %s %s%s', parent_side, operator, child_side, parents_collation), ' AND '),
               string_agg(format('%s %s %s%s', parent_side, operator, child_side, childs_collation), ' AND '),
               json_agg(ARRAY[c.attname, p.attname])
        FROM unnest(k.confkey, k.conkey, k.conpfeqop) AS pair (parent, child, operator_oid)
        JOIN pg_attribute p ON (p.attrelid, p.attnum) = (k.confrelid, pair.parent)
        JOIN pg_attribute c ON (c.attrelid, c.attnum) = (k.conrelid, pair.child)
        JOIN pg_operator o ON o.oid = pair.operator_oid
        JOIN pg_type l ON l.oid = o.oprleft
        JOIN pg_type r ON r.oid = o.oprright
        LEFT JOIN pg_collation pc ON pc.oid = p.attcollation AND c.attcollation NOT IN (0, pc.oid)
        LEFT JOIN pg_collation cc ON cc.oid = c.attcollation AND p.attcollation NOT IN (0, cc.oid),
        -- The columns are compared as the key itself compares them. Where their collations differ
        -- but agree on what is equal, that of the side which is searched lets its index be used.
        LATERAL (SELECT
            format('p.%I', p.attname) || CASE WHEN l.typtype = 'p' THEN '' ELSE '::' || format_type(l.oid, -1) END,
            format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname),
            format('c.%I', c.attname) || CASE WHEN r.typtype = 'p' THEN '' ELSE '::' || format_type(r.oid, -1) END,
            ' COLLATE ' || pc.oid::regcollation,
            ' COLLATE ' || CASE WHEN pc.collisdeterministic AND cc.collisdeterministic
                                THEN cc.oid ELSE pc.oid END::regcollation
        ) AS part (parent_side, operator, child_side, parents_collation, childs_collation)
    ) AS c (to_parents, to_children, columns)
    WHERE k.contype = 'f' AND k.conparentid = 0
),
ends (up, start, target, is_loop, here, there, condition, columns) AS (
    SELECT up, CASE WHEN up THEN child ELSE parent END, CASE WHEN up THEN parent ELSE child END,
           child = parent, CASE WHEN up THEN 'c' ELSE 'p' END, CASE WHEN up THEN 'p' ELSE 'c' END,
           CASE WHEN up THEN to_parents ELSE to_children END, columns
    FROM keys, (VALUES (true), (false)) AS direction (up)
  UNION ALL
    SELECT up, heir.oid, target, false, here, there, condition, columns
    FROM ends JOIN pg_inherits ON inhparent = start JOIN pg_class heir ON heir.oid = inhrelid
    WHERE up OR heir.relispartition
)
SELECT e.start, e.target, e.up, e.columns,
       CASE WHEN e.is_loop AND NOT target.relhassubclass THEN
           -- A chain within one table is followed to its end at once.
           format('WITH RECURSIVE found (tid) AS (SELECT unnest($1::tid[]) UNION SELECT %3$s.ctid FROM found, '
                  'LATERAL (SELECT * FROM ONLY %1$s WHERE ctid = found.tid OFFSET 0) %2$s, ONLY %1$s %3$s WHERE %4$s) '
                  'SELECT %5$s::oid, tid FROM found',
                  e.start::regclass, e.here, e.there, e.condition, e.start)
       ELSE
           format('SELECT tableoid, ctid FROM %s%s %s WHERE EXISTS ('
                  'SELECT FROM ONLY %s %s WHERE ctid = ANY ($1::tid[]) AND %s)',
                  CASE WHEN e.up AND target.relkind = 'r' THEN 'ONLY ' END, e.target::regclass, e.there,
                  e.start::regclass, e.here, e.condition)
       END AS query
FROM ends e
JOIN pg_class start ON start.oid = e.start AND start.relkind = 'r'
JOIN pg_class target ON target.oid = e.target
ORDER BY e.start, e.up, e.target
