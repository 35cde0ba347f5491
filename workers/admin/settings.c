#include "workers/admin/settings.h"

#include "workers/admin/credential.h"
#include "workers/admin/queries.h"

json_object *settings_of(struct task *t, const struct sandbox *s)
{
	const PGresult *rows =
		pg_query(t, s->server->conn, sql_sandbox_settings, PG_PARAMS(s->name, s->role));
	json_object *settings = task_object(t);

	for (int i = 0; rows && i < PQntuples(rows); i++)
		put_string(settings, pg_text(rows, i, "name"), pg_text(rows, i, "value"));
	return rows ? settings : NULL;
}

bool settings_apply(struct task *t, const struct making *m, const json_object *settings)
{
	if (!json_object_is_type(settings, json_type_object) ||
	    json_object_object_length(settings) == 0)
		return true;
	AUTO_TASK struct task visit = task_new();
	PGconn *conn = credential_connect(&visit, &m->sandbox, m->password);

	if (!conn)
		return task_inherit(t, &visit);
	json_object_object_foreach(settings, name, value) {
		AUTO_TASK struct task one = task_new();

		/* FROM CURRENT takes a list, such as search_path, as it was stored. */
		if (value &&
		    pg_command(&one, conn,
			       "SELECT pg_catalog.set_config(%s, %s, true); "
			       "ALTER DATABASE %s SET %s FROM CURRENT",
			       pg_literal(&one, conn, name),
			       pg_literal(&one, conn, json_object_get_string(value)),
			       pg_name(&one, conn, m->sandbox.name), pg_name(&one, conn, name)))
			continue;
		json_object *row = push_object(m->skipped);

		put_string(row, "kind", "setting");
		put_string(row, "name", name);
		put_string(row, "reason", value ? one.error.message : "it has no value");
	}
	return true;
}
