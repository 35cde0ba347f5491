-- A row for each table that is not a partition. What its partitions demand counts as its own.
SELECT c.oid, n.nspname AS schema, c.relname AS name, c.oid::regclass AS quoted,
       c.relkind = 'p' AS partitioned, tree.has_foreign, tree.leaves,
       nullif(tree.regular_bounds, tree.bounds) AS regular_bounds,
       EXISTS (SELECT FROM pg_depend
               WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e') AS in_extension,
       obstacles.suspend, obstacles.resume,

       (SELECT json_agg(json_build_object(
                   'name', a.attname, 'quoted', quote_ident(a.attname), 'type', a.atttypid::bigint,
                   'modifier', a.atttypmod,
                   'notNull', EXISTS (SELECT FROM pg_attribute
                                      WHERE attrelid = ANY (tree.oids) AND attname = a.attname
                                        AND attnotnull),
                   'generated', CASE WHEN a.attgenerated <> '' THEN pg_get_expr(d.adbin, c.oid) END,
                   'default', CASE WHEN d.adbin::text !~ 'FUNCEXPR|SQLVALUEFUNCTION'
                                   THEN pg_get_expr(d.adbin, c.oid) END,
                   'sequence', (
                       SELECT json_build_object('quoted', seqrelid::regclass, 'start', seqstart,
                                  'step', seqincrement,
                                  'mine', (SELECT pg_has_role(relowner, 'USAGE')
                                           FROM pg_class WHERE oid = seqrelid),
                                  'end', CASE WHEN seqincrement > 0 THEN seqmax ELSE seqmin END)
                       FROM pg_sequence WHERE seqrelid = ANY (ARRAY(
                           SELECT refobjid FROM pg_depend
                           WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid
                           UNION ALL
                           SELECT refobjid FROM pg_depend -- the default of a domain
                           WHERE classid = 'pg_type'::regclass AND objid = a.atttypid
                             AND d.oid IS NULL
                           UNION ALL
                           -- nextval('name'::text), as old schemas have it, records no dependency.
                           SELECT to_regclass(substring(pg_get_expr(d.adbin, c.oid),
                               '^nextval\(\(''((?:\w+|"\w+")(?:\.\w+|\."\w+")?)''::text'))
                           UNION ALL
                           SELECT objid FROM pg_depend
                           WHERE refclassid = c.tableoid AND refobjid = c.oid
                             AND refobjsubid = a.attnum AND classid = c.tableoid))
                       ORDER BY seqrelid LIMIT 1)) ORDER BY a.attnum)
        FROM pg_attribute a
        LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
        WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped) AS columns,

       (SELECT json_agg(sql ORDER BY sql COLLATE "C") FROM (
            SELECT CASE WHEN conrelid = c.oid THEN pg_get_expr(conbin, conrelid)
                        ELSE format('((NOT %s) OR %s)',
                                    coalesce(pg_get_partition_constraintdef(conrelid), 'true'),
                                    pg_get_expr(conbin, conrelid)) END
            FROM pg_constraint
            WHERE conrelid = ANY (tree.oids) AND contype = 'c' AND (conrelid = c.oid OR coninhcount = 0)
            UNION ALL
            SELECT tree.bounds WHERE tree.bounds IS NOT NULL) checks (sql)) AS checks,

       (SELECT json_agg(json_build_object(
                   'unique', i.indisunique, 'exclusion', i.indisexclusion,
                   'deferrable', NOT i.indimmediate, 'where', pg_get_expr(i.indpred, i.indrelid),
                   'parts', ARRAY(SELECT pg_get_indexdef(i.indexrelid, k, false)
                                  FROM generate_series(1, i.indnkeyatts) k))
                   ORDER BY i.indpred IS NOT NULL, i.indnkeyatts, NOT i.indisprimary, x.relname)
        FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid
        WHERE i.indrelid = ANY (tree.oids) AND NOT x.relispartition
          AND (i.indisunique OR i.indisexclusion OR i.indexprs IS NOT NULL)) AS indexes,

       (SELECT json_agg(json_build_object(
                   'name', k.conname, 'matchFull', k.confmatchtype = 'f',
                   'parent', coalesce(pg_partition_root(k.confrelid), k.confrelid)::oid::bigint,
                   'from', (SELECT CASE relkind WHEN 'p' THEN '' ELSE 'ONLY ' END || oid::regclass
                            FROM pg_class WHERE oid = k.confrelid),
                   'columns', ARRAY(SELECT quote_ident(attname)
                                    FROM unnest(k.conkey) WITH ORDINALITY u (attnum, place)
                                    JOIN pg_attribute USING (attnum)
                                    WHERE attrelid = k.conrelid ORDER BY place),
                   'referenced', ARRAY(SELECT quote_ident(attname)
                                       FROM unnest(k.confkey) WITH ORDINALITY u (attnum, place)
                                       JOIN pg_attribute USING (attnum)
                                       WHERE attrelid = k.confrelid ORDER BY place),
                   'qualified', format('%s.%I', k.connamespace::regnamespace, k.conname),
                   'alter', CASE WHEN NOT k.condeferrable THEN format(
                       'ALTER TABLE %s ALTER CONSTRAINT %I', k.conrelid::regclass, k.conname) END)
                   ORDER BY cardinality(k.conkey) DESC, k.conname)
        FROM pg_constraint k
        WHERE k.conrelid = ANY (tree.oids) AND k.contype = 'f' AND k.conparentid = 0) AS foreign_keys
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL (
    SELECT c.oid || array_agg(p.relid::oid) AS oids, count(*) FILTER (WHERE m.relkind = 'r') AS leaves,
           bool_or(m.relkind = 'f') AS has_foreign,
           '(' || string_agg(bound, ' OR ' ORDER BY m.relname) FILTER (WHERE m.relkind = 'r')
               || ')' AS bounds,
           '(' || string_agg(bound, ' OR ' ORDER BY m.relname) FILTER (
               WHERE m.relkind = 'r' AND pg_get_expr(m.relpartbound, m.oid) <> 'DEFAULT')
               || ')' AS regular_bounds
    FROM pg_partition_tree(c.oid) p JOIN pg_class m ON m.oid = p.relid,
         coalesce(pg_get_partition_constraintdef(p.relid), 'true') bound) tree,
-- What would act on an insert, or hide rows: triggers, rules and forced row security.
LATERAL (
    SELECT string_agg(format('ALTER TABLE ONLY %s %s;', relation::regclass, suspend), '') AS suspend,
           string_agg(format('ALTER TABLE ONLY %s %s;', relation::regclass, resume), '') AS resume
    FROM (SELECT relation, 'DISABLE ' || what,
                 'ENABLE ' || CASE state WHEN 'A' THEN 'ALWAYS ' ELSE '' END || what
          FROM (SELECT tgrelid, format('TRIGGER %I', tgname), tgenabled FROM pg_trigger g
                WHERE tgrelid = ANY (tree.oids)
                  AND (NOT tgisinternal OR tgconstraint = 0 OR
                       (SELECT contype = 't' FROM pg_constraint WHERE oid = g.tgconstraint))
                UNION ALL
                SELECT ev_class, format('RULE %I', rulename), ev_enabled FROM pg_rewrite
                WHERE ev_class = ANY (tree.oids)) hooks (relation, what, state)
          WHERE state IN ('O', 'A')
          UNION ALL
          SELECT oid, 'NO FORCE ROW LEVEL SECURITY', 'FORCE ROW LEVEL SECURITY' FROM pg_class
          WHERE oid = ANY (tree.oids) AND relforcerowsecurity) steps (relation, suspend, resume)) obstacles
WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
  AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
ORDER BY n.nspname, c.relname
