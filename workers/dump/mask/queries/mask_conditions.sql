-- What values must meet: the CHECKs of tables and domains, the predicates of unique and exclusion
-- indexes, and the bounds of partitions. For each:
--   words      include the quoted names of the columns that it reads
--   constants  [the operator before it, its text, whether it is quoted]
--   labels     if it does no more than limit `subject`, one column, to a list of constants, those
WITH conditions AS (
    SELECT conrelid AS table, contypid AS domain, connamespace AS namespace,
           coalesce(c.relname, t.typname) AS owner, conname AS name,
           pg_get_expr(conbin, conrelid) AS reads, pg_get_expr(conbin, conrelid) AS expression,
           CASE WHEN NOT convalidated OR c.relispartition THEN NULL
                WHEN contypid <> 0 THEN 'VALUE'
                WHEN cardinality(conkey) = 1 THEN quote_ident(attname) END AS subject
    FROM pg_constraint
    LEFT JOIN pg_class c ON c.oid = conrelid
    LEFT JOIN pg_type t ON t.oid = contypid
    LEFT JOIN pg_attribute ON (attrelid, attnum) = (conrelid, conkey[1])
    WHERE contype = 'c' AND (conrelid = ANY ($1::oid[]) OR contypid <> 0)
    UNION ALL
    SELECT indrelid, 0, NULL, NULL, NULL, pg_get_expr(indpred, indrelid), pg_get_expr(indpred, indrelid), NULL
    FROM pg_index WHERE (indisunique OR indisexclusion) AND indpred IS NOT NULL AND indrelid = ANY ($1)
    UNION ALL
    SELECT inhrelid, 0, NULL, NULL, NULL, pg_get_partkeydef(inhparent), pg_get_expr(relpartbound, inhrelid), NULL
    FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid JOIN pg_partitioned_table ON partrelid = inhparent
    WHERE partstrat <> 'h' AND inhrelid = ANY ($1)
    UNION ALL
    -- Partitions by list, with none for other values, limit their key as a CHECK would.
    SELECT partrelid, 0, NULL, NULL, NULL, '', format('%I = ANY (ARRAY[%s])', attname, list), quote_ident(attname)
    FROM pg_partitioned_table
    JOIN pg_class c ON c.oid = partrelid
    JOIN pg_attribute ON (attrelid, attnum) = (partrelid, partattrs[0])
    CROSS JOIN LATERAL (
        SELECT string_agg(m[1], ', ') AS list
        FROM pg_inherits JOIN pg_class part ON part.oid = inhrelid,
             regexp_matches(pg_get_expr(part.relpartbound, inhrelid), $$(?:'[^']*')+|[0-9.]+$$, 'g') m
        WHERE inhparent = partrelid) bounds
    WHERE partstrat = 'l' AND partdefid = 0 AND NOT c.relispartition AND partrelid = ANY ($1)
)
SELECT c.table, domain, nspname AS schema, owner, name, subject,
       (SELECT json_agg(word[1]) FROM regexp_matches(reads, $$'[^']*'|(?:"[^"]*")+|\w+$$, 'g') word) AS words,
       found.constants, CASE WHEN skeleton ~ format('^%1$s((OR|AND)%1$s)*$', term) THEN found.labels END AS labels
FROM conditions c
LEFT JOIN pg_namespace n ON n.oid = namespace
CROSS JOIN LATERAL (
    SELECT json_agg(json_build_array(m[1], constant, m[2] IS NOT NULL)) AS constants,
           json_agg(DISTINCT constant) AS labels
    FROM regexp_matches(regexp_replace(expression, $$(::[a-z ]+)\([0-9,]+\)$$, $$\1$$, 'g'),
                        $$"[^"]*"|([<>=~*]+|FROM|TO)?[ (]*(?:'((?:[^']|'')*)'|\m([0-9]+(?:\.[0-9]+)?))$$, 'g') m,
         coalesce(replace(m[2], $$''$$, $$'$$), m[3]) AS constant
    WHERE constant IS NOT NULL) found
-- The expression with ? for each constant and @ for its subject, and without harmless casts, spaces
-- and parentheses. Any function, other cast or other operator stays, and so fails to match.
CROSS JOIN translate(replace(regexp_replace(regexp_replace(regexp_replace(expression,
    $$'\{[^']*NULL$$, '!', 'g'),
    $$(?:'[^']*')+|\m[0-9]+\M$$, '?', 'g'),
    $$::(text|character varying|bpchar|integer|smallint|bigint|\w+\.citext)\M(\[\])?|OPERATOR\(\w+\.(?==\))$$, '', 'g'),
    subject, '@'), ' ()', '') AS skeleton
CROSS JOIN (VALUES ($$(@=\?|@=ANY\?|@=ANYARRAY\[\?(,\?)*\]|@ISNULL)$$)) AS allowed (term)
