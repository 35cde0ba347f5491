-- All that a statement can reach: the objects that it names, those that their definitions name, and
-- so on. Names are matched without regard to argument types, so it errs towards too much. One of the
-- reach_*.sql queries follows it. Objects from 16384 up are not Postgres's own.
--
-- $1 is the statement's names, $2 its text, $3 its search path, and $4 whether it may be a write.
--
-- A row of `reach` has a kind:
--   name, call, field  a name that is yet to be looked up: bare, before a parenthesis, after a dot
--   relation, function an object, by `id`
--   type               a type to which something may be converted, so that its constraints run
--   value              a type whose values occur, so that its casts and operators may run
--   secured            a table whose row security applies
--   unseen             a function that runs code which the catalog does not show
-- `caller` is current_user there, and `reader` the role whose policies count, which in a view is
-- its owner. `entry` is the statement's name that led there. `planned` is set beneath a function
-- that is not volatile, which the planner may run.
WITH RECURSIVE
operators AS (
    SELECT o.oprname, o.oprcode::oid AS function, o.oprleft, o.oprright,
           greatest(o.oprleft, o.oprright) >= 16384 AND EXISTS (
               SELECT FROM pg_operator b WHERE b.oprname = o.oprname AND b.oid < 16384) AS overloads
    FROM pg_operator o WHERE o.oid >= 16384
),
-- Casts, and operators such as =, are chosen by a type. 0 stands for Postgres's own types.
by_type AS MATERIALIZED (
    SELECT CASE WHEN castsource >= 16384 THEN castsource
                WHEN casttarget >= 16384 THEN casttarget ELSE 0 END AS type, castfunc AS function
    FROM pg_cast WHERE oid >= 16384
    UNION ALL
    SELECT type, function FROM operators, unnest(ARRAY[oprleft, oprright]) type
    WHERE overloads AND type >= 16384
),
by_symbol AS MATERIALIZED (
    SELECT oprname, function,
           -- IN, LIKE, BETWEEN and their like stand for these.
           oprname = ANY ('{=, <>, <, <=, >, >=, ~, !~, ~~, !~~, ~~*, !~~*}') AS implied
    FROM operators WHERE NOT overloads
),
opened AS MATERIALIZED (
    SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation'
),
reach (kind, id, schemas, name, caller, reader, entry, planned) AS (
    SELECT s.kind, s.id, s.schemas, s.name, me.oid, me.oid, s.entry, false
    FROM pg_roles me, (
        SELECT kind, 0::oid,
               CASE WHEN kind <> 'field' AND qualifier IS NOT NULL THEN ARRAY[qualifier]
                    ELSE $3::name[] END, name, name
        FROM json_to_recordset($1) AS n (kind text, qualifier name, name name)
        UNION ALL
        SELECT 'function', function, NULL, NULL, oprname
        FROM by_symbol WHERE implied OR strpos($2, oprname) > 0
        UNION ALL
        SELECT 'value', 0, NULL, NULL, NULL
    ) s (kind, id, schemas, name, entry)
    WHERE me.rolname = current_user
  UNION
    SELECT next.kind, next.id, next.schemas, next.name, here.caller,
           coalesce(next.reader, here.caller), r.entry, r.planned OR coalesce(p.provolatile <> 'v', false)
    FROM reach r
    LEFT JOIN LATERAL (SELECT * FROM pg_class WHERE r.kind = 'relation' AND oid = r.id OFFSET 0) c ON true
    LEFT JOIN LATERAL (SELECT * FROM pg_type WHERE r.kind IN ('type', 'value') AND oid = r.id OFFSET 0) t ON true
    LEFT JOIN LATERAL (
        SELECT f.*, l.lanname,
               CASE WHEN f.oid >= 16384 AND l.lanname IN ('sql', 'plpgsql') THEN -- without its comments
                   regexp_replace(f.prosrc,
                       '(''[^'']*''|(?:"[^"]*")+)|--[^\r\n]*|/\*(?:[^*]|\*+[^*/])*\*+/', '\1 ', 'g')
                   -- After a dollar quote, an escaped quote or a nested comment, that may have taken
                   -- code for a comment. So such a body is read whole as well.
                   || CASE WHEN f.prosrc ~ '\$[^$\s]*\$|\\''|/\*(?:[^*]|\*+[^*/])*/\*'
                           THEN ' ' || f.prosrc ELSE '' END
               END AS body
        FROM pg_proc f JOIN pg_language l ON l.oid = f.prolang
        WHERE r.kind = 'function' AND f.oid = r.id OFFSET 0) p ON true
    CROSS JOIN LATERAL (SELECT CASE WHEN p.prosecdef THEN p.proowner ELSE r.caller END) here (caller)
    CROSS JOIN LATERAL (
        -- What a name may mean. x.f may be f(x).
        SELECT o.kind, o.id, NULL::name[], NULL::name, NULL::oid
        FROM (SELECT 'relation', oid, relnamespace FROM pg_class
              WHERE r.kind = 'name' AND relname = r.name AND oid >= 16384
              UNION ALL
              SELECT 'type', oid, typnamespace FROM pg_type
              WHERE r.kind = 'name' AND typname = r.name AND oid >= 16384
              UNION ALL
              SELECT 'function', oid, pronamespace FROM pg_proc
              WHERE r.kind IN ('call', 'field') AND proname = r.name
                AND (r.kind = 'call' OR 1 BETWEEN pronargs - pronargdefaults AND pronargs)
             ) o (kind, id, schema)
        WHERE r.schemas IS NULL OR (SELECT nspname FROM pg_namespace WHERE oid = o.schema) = ANY (r.schemas)
      UNION ALL
        -- Parsed definitions name objects by number.
        SELECT CASE m[1] WHEN 'relid' THEN 'relation' WHEN 'resulttype' THEN 'type' ELSE 'function' END,
               m[2]::oid, NULL, NULL, d.reader
        FROM (SELECT concat(ev_qual, ev_action),
                     CASE WHEN NOT coalesce((SELECT option_value::bool FROM pg_options_to_table(c.reloptions)
                                             WHERE option_name = 'security_invoker'), false)
                          THEN c.relowner END
              FROM pg_rewrite WHERE ev_class = c.oid AND c.relkind <> 'm' AND (ev_type = '1' OR $4)
              UNION ALL
              SELECT adbin::text, NULL FROM pg_attrdef WHERE $4 AND adrelid = c.oid
              UNION ALL
              SELECT concat(polqual, CASE WHEN $4 THEN polwithcheck END), r.reader FROM pg_policy
              WHERE r.kind = 'secured' AND polrelid = r.id AND (polcmd IN ('r', '*') OR $4)
                AND EXISTS (SELECT FROM unnest(polroles) role
                            WHERE role = 0 OR pg_has_role(r.reader, role, 'USAGE'))
              UNION ALL
              SELECT conbin::text, NULL FROM pg_constraint WHERE r.kind = 'type' AND contypid = t.oid
              UNION ALL
              -- Postgres 13 has no such column.
              SELECT concat(p.proargdefaults, to_json(p) ->> 'prosqlbody'), NULL
              WHERE p.oid >= 16384 AND (p.prosrc = '' OR p.pronargdefaults > 0)
             ) d (tree, reader),
             regexp_matches(d.tree, ':(relid|resulttype|funcid|opfuncid|aggfnoid|winfnoid) (\d+)', 'g') m
        WHERE m[1] = 'funcid' OR m[2]::oid >= 16384
      UNION ALL
        -- The words of a body. It is read a second time without double quotes, which may be unpaired.
        SELECT k.kind, 0, q.schemas, w.parts[2], NULL
        FROM (SELECT DISTINCT m
              FROM unnest(ARRAY[p.body, translate(p.body, '"', ' ')]) body,
                   regexp_matches(body, replace('(::)?(?:(NAME)?\s*(\.)\s*)?(NAME)\s*(\()?', 'NAME',
                                                '"(?:[^"]|"")+"|[^\x01-#%-/:-@[-^`{-\x7f]+'), 'g') m
              WHERE p.body IS NOT NULL) found,
             LATERAL (SELECT ARRAY(SELECT CASE WHEN part LIKE '"%'
                                               THEN replace(substr(part, 2, length(part) - 2), '""', '"')
                                               ELSE lower(part) END::name
                                   FROM unnest(ARRAY[m[2], m[4]]) part)) w (parts),
             LATERAL (SELECT (SELECT ARRAY[nspname] FROM pg_namespace WHERE nspname = w.parts[1])) q (schemas),
             LATERAL (VALUES ('name', true), ('call', m[1] IS NULL AND m[5] = '('),
                             ('field', m[1] IS NULL AND m[3] = '.' AND q.schemas IS NULL)) k (kind, holds)
        WHERE k.holds
      UNION ALL
        SELECT 'function', function, NULL, NULL, NULL FROM by_symbol WHERE strpos(p.body, oprname) > 0
      UNION ALL
        SELECT 'function', function, NULL, NULL, NULL FROM by_type WHERE r.kind = 'value' AND type = r.id
      UNION ALL
        SELECT 'function', unnest(ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn,
                                        aggminvtransfn, aggmfinalfn])::oid, NULL, NULL, NULL
        FROM pg_aggregate WHERE aggfnoid = p.oid AND p.oid >= 16384
      UNION ALL
        -- The types of arguments, results and columns, and the types that those are made of.
        SELECT CASE WHEN r.kind IN ('function', 'type') THEN 'type' ELSE 'value' END, part, NULL, NULL, NULL
        FROM unnest(coalesce(p.proallargtypes, CASE WHEN p.lanname <> 'c' THEN p.proargtypes::oid[] END) ||
                    ARRAY[p.prorettype, c.reltype, t.typbasetype, t.typelem] ||
                    -- A table's name is its row type's too, and reading it converts nothing.
                    ARRAY(SELECT atttypid FROM pg_attribute JOIN pg_class owner ON owner.oid = attrelid
                          WHERE attrelid = t.typrelid AND (r.kind = 'value' OR owner.relkind = 'c'))) part
        WHERE part >= 16384
      UNION ALL
        SELECT 'value', r.id, NULL, NULL, NULL WHERE r.kind = 'type'
      UNION ALL
        SELECT 'secured', c.oid, NULL, NULL, r.reader
        FROM pg_roles WHERE c.relrowsecurity AND oid = r.reader AND NOT (rolsuper OR rolbypassrls)
                        AND (c.relforcerowsecurity OR NOT pg_has_role(r.reader, c.relowner, 'USAGE'))
      UNION ALL
        SELECT 'unseen', p.oid, NULL, NULL, NULL
        WHERE p.lanname NOT IN ('sql', 'plpgsql', 'c', 'internal')
           OR p.lanname = 'plpgsql' AND p.body ~* '[^''\w]execute[^''\w]|[^''\w]execute'''
           OR p.lanname IN ('c', 'internal') AND p.prosrc ~
              '^((query|table|schema|database)_to_xml(_and|$)|ts_stat|tsquery_rewrite_query|crosstab|connectby|xpath_table)'
      UNION ALL
        -- Locks show what such code has read. A partition that is read through its parent has the
        -- parent's policies.
        SELECT 'relation', relation, NULL, NULL, NULL FROM opened
        WHERE r.kind = 'unseen' AND relation >= 16384 AND NOT EXISTS (
            SELECT FROM pg_inherits WHERE inhrelid = relation AND inhparent IN (TABLE opened))
    ) next (kind, id, schemas, name, reader)
)
