-- The template that sandbox $1 was made from or last reset to, and how it was made.
SELECT (array_agg(details ->> 'templateName' ORDER BY created_at DESC)
            FILTER (WHERE details ->> 'templateName' IS NOT NULL))[1] AS template_name,
       min(details ->> 'locale') AS locale, bool_or((details -> 'allowCreateDatabase')::boolean) AS createdb
FROM :meta.pgsandbox_events
WHERE database_id = $1 AND event_type IN ('create_database', 'clone_database', 'reset_database')
