-- The rarer kinds. Each is one JSON definition, made from its catalog row with every OID named.
WITH objects (kind, class, oid, namespace, name, suffix, owner, definition, acl) AS (
    SELECT 'collation', tableoid, oid, collnamespace, collname::text, NULL, collowner,
           to_jsonb(c) - '{oid,collname,collnamespace,collowner,collversion}'::text[], NULL::aclitem[]
    FROM pg_collation c WHERE oid >= 16384
  UNION ALL
    SELECT 'conversion', tableoid, oid, connamespace, conname, NULL, conowner,
           to_jsonb(c) - '{oid,conname,connamespace,conowner}'::text[], NULL
    FROM pg_conversion c WHERE oid >= 16384
  UNION ALL
    SELECT 'cast', tableoid, oid, 0, '', format_type(castsource, NULL) || ' as ' || format_type(casttarget, NULL), 0,
           jsonb_build_object('function', castfunc::regprocedure::text, 'context', castcontext,
                              'method', castmethod), NULL
    FROM pg_cast WHERE oid >= 16384
  UNION ALL
    SELECT 'operator', tableoid, oid, oprnamespace, oprname,
           '(' || format_type(oprleft, NULL) || ', ' || format_type(oprright, NULL) || ')', oprowner,
           jsonb_build_object('function', oprcode::regprocedure::text, 'commutator', oprcom::regoperator::text,
                              'negator', oprnegate::regoperator::text, 'restrict', oprrest::text,
                              'join', oprjoin::text, 'merges', oprcanmerge, 'hashes', oprcanhash), NULL
    FROM pg_operator WHERE oid >= 16384
  UNION ALL
    SELECT 'operator_class', c.tableoid, c.oid, opcnamespace, opcname, ' using ' || amname, opcowner,
           jsonb_build_object('type', format_type(opcintype, NULL), 'default', opcdefault,
                              'storage', format_type(opckeytype, NULL),
                              'family', (SELECT opfname FROM pg_opfamily WHERE oid = opcfamily)), NULL
    FROM pg_opclass c JOIN pg_am m ON m.oid = opcmethod WHERE c.oid >= 16384
  UNION ALL
    SELECT 'operator_family', f.tableoid, f.oid, opfnamespace, opfname, ' using ' || amname, opfowner,
           (SELECT jsonb_agg(member ORDER BY member COLLATE "C") FROM (
                SELECT 'operator ' || amopstrategy || ' ' || amopopr::regoperator::text
                       || coalesce(' order by ' || (SELECT opfname FROM pg_opfamily WHERE oid = amopsortfamily), '')
                FROM pg_amop WHERE amopfamily = f.oid
                UNION ALL SELECT 'function ' || amprocnum || ' ' || amproc::regprocedure::text
                       || ' for ' || format_type(amproclefttype, NULL) || ', ' || format_type(amprocrighttype, NULL)
                FROM pg_amproc WHERE amprocfamily = f.oid) AS members (member)), NULL
    FROM pg_opfamily f JOIN pg_am m ON m.oid = opfmethod WHERE f.oid >= 16384
  UNION ALL
    SELECT 'text_search_configuration', tableoid, oid, cfgnamespace, cfgname, NULL, cfgowner,
           jsonb_build_object('parser', (SELECT prsname FROM pg_ts_parser WHERE oid = cfgparser), 'mapping', (
               SELECT jsonb_agg(maptokentype || ' ' || mapdict::regdictionary::text ORDER BY maptokentype, mapseqno)
               FROM pg_ts_config_map WHERE mapcfg = c.oid)), NULL
    FROM pg_ts_config c WHERE oid >= 16384
  UNION ALL
    SELECT 'text_search_dictionary', tableoid, oid, dictnamespace, dictname, NULL, dictowner,
           jsonb_build_object('template', (SELECT tmplname FROM pg_ts_template WHERE oid = dicttemplate),
                              'options', dictinitoption), NULL
    FROM pg_ts_dict WHERE oid >= 16384
  UNION ALL
    SELECT 'text_search_parser', tableoid, oid, prsnamespace, prsname, NULL, 0,
           to_jsonb(p) - '{oid,prsname,prsnamespace}'::text[], NULL
    FROM pg_ts_parser p WHERE oid >= 16384
  UNION ALL
    SELECT 'text_search_template', tableoid, oid, tmplnamespace, tmplname, NULL, 0,
           to_jsonb(t) - '{oid,tmplname,tmplnamespace}'::text[], NULL
    FROM pg_ts_template t WHERE oid >= 16384
  UNION ALL
    SELECT 'publication', tableoid, oid, 0, pubname, NULL, pubowner,
           to_jsonb(p) - '{oid,pubname,pubowner}'::text[] || jsonb_build_object(
               'schemas', (SELECT jsonb_agg(s ORDER BY s COLLATE "C") FROM (SELECT pnnspid::regnamespace::text -- 15+
                           FROM pg_publication_namespace WHERE pnpubid = p.oid) AS schemas (s)), -- 15+
               'tables', (SELECT jsonb_agg(t ORDER BY t COLLATE "C") FROM (
                   SELECT concat_ws(' ', prrelid::regclass::text
                       , (SELECT array_agg(attname ORDER BY attnum) FROM pg_attribute -- 15+
                          WHERE attrelid = prrelid AND attnum = ANY (prattrs)) -- 15+
                       , CASE WHEN prrelid <> ALL (:locked) THEN pg_get_expr(prqual, prrelid, true) END -- 15+
                   ) FROM pg_publication_rel WHERE prpubid = p.oid) AS tables (t))), NULL
    FROM pg_publication p
  UNION ALL
    SELECT 'event_trigger', tableoid, oid, 0, evtname, NULL, evtowner,
           jsonb_build_object('event', evtevent, 'function', evtfoid::regprocedure::text,
                              'enabled', evtenabled, 'tags', evttags), NULL
    FROM pg_event_trigger
  UNION ALL
    SELECT 'foreign_data_wrapper', tableoid, oid, 0, fdwname, NULL, fdwowner,
           jsonb_build_object('handler', fdwhandler::regprocedure::text,
                              'validator', fdwvalidator::regprocedure::text, 'options', fdwoptions), fdwacl
    FROM pg_foreign_data_wrapper
  UNION ALL
    SELECT 'foreign_server', tableoid, oid, 0, srvname, NULL, srvowner,
           jsonb_build_object('wrapper', (SELECT fdwname FROM pg_foreign_data_wrapper WHERE oid = srvfdw),
                              'type', srvtype, 'version', srvversion, 'options', srvoptions), srvacl
    FROM pg_foreign_server
  UNION ALL
    -- Its options hold a password, so only their hash is given.
    SELECT 'user_mapping', 'pg_user_mapping'::regclass, umid, 0, srvname, ' for ' || usename, 0,
           jsonb_build_object('optionsHash', encode(sha256(convert_to(umoptions::text, 'UTF8')), 'hex')), NULL
    FROM pg_user_mappings
  UNION ALL
    SELECT 'language', tableoid, oid, 0, lanname, NULL, lanowner,
           jsonb_build_object('trusted', lanpltrusted, 'handler', lanplcallfoid::regprocedure::text), lanacl
    FROM pg_language WHERE oid >= 16384
  UNION ALL
    SELECT 'access_method', tableoid, oid, 0, amname, NULL, 0, to_jsonb(m) - '{oid,amname}'::text[], NULL
    FROM pg_am m WHERE oid >= 16384
  UNION ALL
    SELECT 'transform', tableoid, oid, 0, '',
           format_type(trftype, NULL) || ' for ' || (SELECT lanname FROM pg_language WHERE oid = trflang), 0,
           jsonb_build_object('from', trffromsql::text, 'to', trftosql::text), NULL
    FROM pg_transform
)
SELECT o.kind, o.class::oid || ':' || o.oid AS id, n.tableoid || ':' || n.oid AS parent,
       n.nspname AS schema, o.name, o.suffix, o.definition::json AS definition,
       pg_get_userbyid(nullif(o.owner, 0)) AS owner, to_json(o.acl) AS grants
FROM objects o LEFT JOIN pg_namespace n ON n.oid = o.namespace
WHERE n.oid IS NULL OR :user_schema
ORDER BY o.kind, n.nspname, o.name COLLATE "C", o.suffix COLLATE "C"
