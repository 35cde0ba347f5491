-- A row if a command runs in sandbox $1. A disposable hold does not count: a template is saved under
-- one, after its command has ended.
SELECT FROM :meta.pgsandbox_databases, jsonb_each(holds)
WHERE database_id = $1 AND NOT (value -> 'disposable')::boolean AND held_until > now()
