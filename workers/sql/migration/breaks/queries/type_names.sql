SELECT json_object_agg(oid, format_type(oid, NULL)) AS types FROM pg_type
