-- The foreign keys. `to_parents` and `to_children` are conditions that join a child c to its parent p.
-- `columns` has the key's names, as [child's, parent's] for each; `childs_columns` and `parents_columns`
-- have them as SQL. `indexed` says that an index on the child begins with all of them, and can serve
-- `to_children`.
SELECT k.conrelid AS child, k.confrelid AS parent,
       string_agg(format('%s %s %s%s', parent_side, operator, child_side, parents_collation), ' AND ') AS to_parents,
       string_agg(format('%s %s %s%s', parent_side, operator, child_side, childs_collation), ' AND ') AS to_children,
       string_agg(DISTINCT quote_ident(c.attname), ', ') AS childs_columns,
       string_agg(DISTINCT quote_ident(p.attname), ', ') AS parents_columns,
       json_agg(ARRAY[c.attname, p.attname]) AS columns,
       bool_and(pc.oid IS NULL OR pc.collisdeterministic AND cc.collisdeterministic) AND EXISTS (
           SELECT FROM pg_index i JOIN pg_class owner ON owner.oid = i.indrelid
           WHERE i.indrelid = k.conrelid AND i.indisvalid AND NOT i.indcheckxmin AND i.indpred IS NULL
             AND (owner.relkind = 'p' OR NOT owner.relhassubclass)
             AND cardinality(k.conkey) = (
                 SELECT count(DISTINCT a.attnum)
                 FROM generate_series(0, cardinality(k.conkey) - 1) place
                 JOIN pg_attribute a ON (a.attrelid, a.attnum, a.attcollation) =
                                        (i.indrelid, i.indkey[place], i.indcollation[place])
                 JOIN pg_opclass class ON class.oid = i.indclass[place]
                 JOIN pg_am am ON am.oid = class.opcmethod AND am.amname = 'btree'
                 JOIN pg_amop ON amopfamily = class.opcfamily
                             AND amopopr = k.conpfeqop[array_position(k.conkey, a.attnum)])) AS indexed
FROM pg_constraint k
CROSS JOIN unnest(k.confkey, k.conkey, k.conpfeqop) AS pair (parent, child, operator_oid)
JOIN pg_attribute p ON (p.attrelid, p.attnum) = (k.confrelid, pair.parent)
JOIN pg_attribute c ON (c.attrelid, c.attnum) = (k.conrelid, pair.child)
JOIN pg_operator o ON o.oid = pair.operator_oid
JOIN pg_type l ON l.oid = o.oprleft
JOIN pg_type r ON r.oid = o.oprright
LEFT JOIN pg_collation pc ON pc.oid = p.attcollation AND c.attcollation NOT IN (0, pc.oid)
LEFT JOIN pg_collation cc ON cc.oid = c.attcollation AND p.attcollation NOT IN (0, cc.oid),
-- The columns are compared as the key itself compares them. Where their collations differ but agree
-- on what is equal, that of the side which is searched lets its index be used.
LATERAL (SELECT
    format('p.%I', p.attname) || CASE WHEN l.typtype = 'p' THEN '' ELSE '::' || format_type(l.oid, -1) END,
    format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname),
    format('c.%I', c.attname) || CASE WHEN r.typtype = 'p' THEN '' ELSE '::' || format_type(r.oid, -1) END,
    ' COLLATE ' || pc.oid::regcollation,
    ' COLLATE ' || CASE WHEN pc.collisdeterministic AND cc.collisdeterministic
                        THEN cc.oid ELSE pc.oid END::regcollation
) AS part (parent_side, operator, child_side, parents_collation, childs_collation)
WHERE k.contype = 'f' AND k.conparentid = 0
GROUP BY k.oid, k.conrelid, k.confrelid, k.conkey, k.conpfeqop
ORDER BY k.oid
