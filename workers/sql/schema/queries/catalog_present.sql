-- Whether model_types.sql, model_routines.sql and model_others.sql may find anything. To plan them
-- takes far longer than to ask. Every object in a schema depends on that schema.
SELECT 'pg_type'::regclass = ANY (classes) AS types, 'pg_proc'::regclass = ANY (classes) AS routines,
       NOT classes <@ '{pg_class, pg_type, pg_proc, pg_extension, pg_default_acl}'::regclass[]::oid[]
       OR pg_relation_size('pg_publication') + pg_relation_size('pg_event_trigger')
          + pg_relation_size('pg_foreign_data_wrapper') + pg_relation_size('pg_transform') > 0
       OR EXISTS (SELECT FROM pg_cast WHERE oid >= 16384)
       OR EXISTS (SELECT FROM pg_language WHERE oid >= 16384)
       OR EXISTS (SELECT FROM pg_am WHERE oid >= 16384) AS others
FROM (SELECT ARRAY(SELECT DISTINCT classid FROM pg_depend
                   WHERE refclassid = 'pg_namespace'::regclass AND deptype <> 'p'
                     AND refobjid IS DISTINCT FROM to_regnamespace('information_schema')) OFFSET 0
     ) AS in_schemas (classes)
