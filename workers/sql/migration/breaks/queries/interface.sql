-- What an application can rely on, as one JSON value for each subject. It is read before and after
-- a migration, and each changed_*.sql query compares the two values of one subject.
WITH own_schemas AS (
    SELECT oid FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
), members AS MATERIALIZED (
    SELECT classid, objid FROM pg_depend WHERE deptype = 'e'
), relations AS MATERIALIZED (
    SELECT c.oid, c.oid::regclass::text AS name, relname, relkind, relowner, relacl, reloptions,
           relispartition, relrowsecurity, relforcerowsecurity
    FROM pg_class c
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND relnamespace IN (TABLE own_schemas)
      AND (c.tableoid, c.oid) NOT IN (TABLE members)
), tables AS (
    SELECT * FROM relations WHERE relkind IN ('r', 'p')
), reads AS MATERIALIZED (
    SELECT DISTINCT ev_class AS reader, refobjid AS relid, refobjsubid AS attnum
    FROM pg_rewrite r JOIN pg_depend ON classid = r.tableoid AND objid = r.oid
    WHERE ev_type = '1' AND refclassid = 'pg_class'::regclass AND refobjid <> ev_class
      AND ev_class IN (SELECT oid FROM relations)
)
SELECT
-- For each view and each table that inherits, the relations and columns that it goes with.
(SELECT json_object_agg(reader, needs) FROM (
    SELECT reader, json_agg(json_build_object('relid', relid, 'attnum', attnum)
                            ORDER BY relid, attnum) AS needs
    FROM (TABLE reads UNION ALL SELECT inhrelid, inhparent, 0 FROM pg_inherits) n GROUP BY 1) x
) AS needs,

(SELECT json_agg(x ORDER BY relid, attnum) FROM (
    SELECT t.oid AS relid, attnum, attname, atttypid, f.filled, pg_get_expr(adbin, adrelid) AS value,
           NOT f.filled AND (attnotnull OR y.typnotnull) AS required
    FROM tables t
    JOIN pg_attribute ON attrelid = t.oid AND attnum > 0 AND NOT attisdropped AND attinhcount = 0
    JOIN pg_type y ON y.oid = atttypid
    LEFT JOIN pg_attrdef ON adrelid = t.oid AND adnum = attnum,
    LATERAL (SELECT atthasdef OR attidentity <> '' OR y.typdefault IS NOT NULL) f (filled)) x
) AS columns,

(SELECT json_agg(x ORDER BY oid) FROM (
    SELECT y.oid, y.oid::regtype::text AS name, typname, (SELECT nspname FROM pg_namespace WHERE oid = typnamespace) AS schema,
           ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = y.oid ORDER BY enumsortorder) AS labels,
           ARRAY(SELECT oid FROM pg_enum WHERE enumtypid = y.oid ORDER BY enumsortorder) AS ids
    FROM pg_type y
    WHERE typtype IN ('e', 'd', 'r') AND typnamespace IN (TABLE own_schemas)
      AND (y.tableoid, y.oid) NOT IN (TABLE members)) x
) AS types,

-- Only what a client can call.
(SELECT json_agg(x ORDER BY oid) FROM (
    SELECT p.oid, p.oid::regprocedure::text AS signature, proname, prokind,
           format('%s.%I', pronamespace::regnamespace, proname) AS name,
           (SELECT nspname FROM pg_namespace WHERE oid = pronamespace) AS schema,
           pg_get_function_result(p.oid) AS result,
           pronargdefaults AS optional, proowner, coalesce(proacl, acldefault('f', proowner))::text AS acl,
           CASE WHEN prokind <> 'a' THEN pg_get_functiondef(p.oid) END AS definition,
           a.arguments, a.names,
           -- The tables whose end is its end too.
           ARRAY(SELECT coalesce(nullif(typrelid, 0), refobjid) FROM pg_depend
                 LEFT JOIN pg_type y ON refclassid = y.tableoid AND refobjid = y.oid
                 WHERE classid = p.tableoid AND objid = p.oid
                   AND (typrelid <> 0 OR refclassid = 'pg_class'::regclass) ORDER BY 1) AS needs
    FROM pg_proc p, LATERAL (
        SELECT array_agg(CASE mode WHEN 'v' THEN 'VARIADIC ' ELSE '' END || 'NULL::' || CASE
                   WHEN (SELECT typtype FROM pg_type WHERE oid = type) <> 'p' THEN format_type(type, NULL)
                   WHEN format_type(type, NULL) ~ 'array' THEN 'int[]' ELSE 'int' END ORDER BY n),
               CASE WHEN every(coalesce(name, '') <> '' AND mode IS DISTINCT FROM 'v')
                    THEN array_agg(name ORDER BY n) END
        FROM unnest(coalesce(proallargtypes, proargtypes::oid[]), proargmodes, proargnames)
             WITH ORDINALITY a (type, mode, name, n)
        WHERE prokind = 'p' OR coalesce(mode, 'i') NOT IN ('o', 't')) a (arguments, names)
    WHERE pronamespace IN (TABLE own_schemas) AND (p.tableoid, p.oid) NOT IN (TABLE members)
      AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = p.tableoid AND objid = p.oid
                                              AND deptype = 'i')) x
) AS routines,

-- Extensions, and sequences that belong to no column.
(SELECT json_agg(x ORDER BY kind, oid) FROM (
    SELECT 'Sequence' AS kind, oid, name, relname AS bare FROM relations r
    WHERE relkind = 'S' AND NOT EXISTS (
        SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = r.oid
                                AND refclassid = classid AND deptype IN ('a', 'i'))
      AND NOT EXISTS (
        SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = r.oid
                                AND classid = 'pg_attrdef'::regclass)
    UNION ALL SELECT 'Extension', oid, quote_ident(extname), extname FROM pg_extension) x
) AS names,

-- The unique indexes that ON CONFLICT can use.
(SELECT json_agg(x ORDER BY oid) FROM (
    SELECT indexrelid AS oid, indrelid AS relid, pg_get_expr(indpred, indrelid) AS predicate,
           (SELECT relname FROM pg_class WHERE oid = indexrelid),
           pg_get_indexdef(indexrelid) AS definition,
           ARRAY(SELECT pg_get_indexdef(indexrelid, k, true)
                 FROM generate_series(1, indnkeyatts) k ORDER BY 1) AS key,
           ARRAY(SELECT attname FROM pg_attribute
                 WHERE attrelid = indrelid AND (attnum = ANY (indkey[0:indnkeyatts - 1]) OR
                       (indexprs IS NOT NULL OR indpred IS NOT NULL) AND attnum IN (
                           SELECT refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass
                              AND objid = indexrelid AND refobjid = indrelid))
                 ORDER BY 1) AS columns
    FROM pg_index JOIN tables t ON t.oid = indrelid
    WHERE indisunique AND indisvalid AND indimmediate
      AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = indexrelid)) x
) AS keys,

-- Constraints that hold for new rows, and that old rows may break. Postgres 18 has NOT NULL here.
(SELECT json_agg(x ORDER BY oid) FROM (
    SELECT k.oid, conrelid AS relid, conname, connoinherit,
           coalesce(pg_get_expr(conbin, conrelid),
                    (SELECT format('%I IS DISTINCT FROM NULL', attname) FROM pg_attribute
                     WHERE attrelid = conrelid AND attnum = conkey[1])) AS condition
    FROM pg_constraint k JOIN tables t ON t.oid = conrelid
    WHERE contype IN ('c', 'n') AND NOT convalidated AND coninhcount = 0
      AND to_jsonb(k) ->> 'conenforced' IS DISTINCT FROM 'false') x
) AS checks,

(SELECT json_agg(x ORDER BY relid) FROM (
    SELECT t.oid AS relid, relforcerowsecurity AS forced,
           (SELECT json_agg(y ORDER BY oid) FROM (
               SELECT oid, polname, polcmd, polpermissive, polroles,
                      pg_get_expr(polqual, polrelid) AS qual,
                      pg_get_expr(polwithcheck, polrelid) AS with_check
               FROM pg_policy WHERE polrelid = t.oid) y) AS policies
    FROM tables t WHERE relrowsecurity) x
) AS row_security,

(SELECT json_agg(x ORDER BY relid, attname, grantee, privilege_type) FROM (
    SELECT r.oid AS relid, r.name, g.attname, e.grantee, e.privilege_type, e.is_grantable
    FROM (SELECT oid, NULL::name, relacl FROM relations
          UNION ALL SELECT attrelid, attname, attacl FROM pg_attribute
          WHERE attacl IS NOT NULL AND NOT attisdropped) g (relid, attname, acl)
    JOIN relations r ON r.oid = g.relid, aclexplode(g.acl) e
    WHERE e.grantee <> r.relowner) x
) AS grants,

-- Views that read a table as a role to which its policies do not apply.
(SELECT json_agg(x ORDER BY oid, relid) FROM (
    SELECT DISTINCT v.oid, v.name, t.oid AS relid
    FROM reads JOIN relations v ON v.oid = reader JOIN tables t ON t.oid = relid
    JOIN pg_roles o ON o.oid = v.relowner
    WHERE t.relrowsecurity AND (v.relkind = 'v' OR v.relacl IS NOT NULL)
      AND (rolsuper OR rolbypassrls OR
           pg_has_role(o.oid, t.relowner, 'USAGE') AND NOT t.relforcerowsecurity)
      AND NOT EXISTS (SELECT FROM pg_options_to_table(v.reloptions) WHERE CASE option_name
                      WHEN 'security_invoker' THEN option_value::boolean END)) x
) AS bypasses,

-- The integer columns that take their values from a sequence, unless it cycles.
(SELECT json_agg(x ORDER BY relid, attnum) FROM (
    SELECT t.oid AS relid, attnum, attname, seqrelid AS sequence, s.name, s.relname,
           seqincrement::text AS step, seqmin::text, seqmax::text
    FROM (SELECT adrelid, adnum, refobjid FROM pg_attrdef d
          JOIN pg_depend ON classid = d.tableoid AND objid = d.oid
          WHERE refclassid = 'pg_class'::regclass
            AND pg_get_expr(adbin, adrelid) ~ '^nextval\(''([^'']|'''')*''::regclass\)$'
          UNION ALL SELECT refobjid, refobjsubid, objid FROM pg_depend
          WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype = 'i'
         ) f (relid, number, sequence)
    JOIN pg_sequence ON seqrelid = f.sequence AND NOT seqcycle
    JOIN relations s ON s.oid = seqrelid
    JOIN tables t ON t.oid = f.relid AND NOT t.relispartition
    JOIN pg_attribute ON attrelid = t.oid AND attnum = f.number
    JOIN pg_type y ON y.oid = atttypid
    WHERE coalesce(nullif(typbasetype, 0), y.oid) = ANY ('{int2,int4,int8,numeric}'::regtype[])) x
) AS feeds
