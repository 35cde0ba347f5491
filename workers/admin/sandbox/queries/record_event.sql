-- Writes an audit event. Its details name the caller's token, unless that is the operator's.
INSERT INTO :meta.pgsandbox_events
    (event_id, profile_name, database_id, database_name, role_name, event_type, details)
VALUES ($1, $2, $3, $4, $5, $6, $7::jsonb || jsonb_strip_nulls(jsonb_build_object('caller', :caller)))
