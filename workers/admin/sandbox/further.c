#include "workers/admin/sandbox/further.h"

#include "ipc/base/random.h"
#include "workers/admin/sandbox/database.h"
#include "workers/admin/sandbox/queries.h"

/* Whether pg_hba.conf lets the role only into databases that are named like a role of its own. */
static bool needs_namesake(const struct sandbox *s)
{
	return s->server->profile->managed && !s->dedicated;
}

const char *further_name(struct task *t, const struct sandbox *s, const char *kind, uint32_t number)
{
	return task_printf(t, "%s_%.8s%.2s_%u", kind, s->id, s->id + 9, number);
}

void further_add_create(struct task *t, const struct sandbox *s, const char *name,
			const char *template, json_object *statements)
{
	PGconn *conn = s->server->conn;
	const char *quoted = pg_name(t, conn, name), *role = pg_name(t, conn, s->role);

	/* Where it has neighbours, it refuses connections until PUBLIC has lost CONNECT. */
	push_string(statements,
		    task_printf(t, "CREATE DATABASE %s OWNER %s TEMPLATE %s ALLOW_CONNECTIONS %s%s",
				quoted, role, pg_name(t, conn, template),
				s->dedicated ? "true" : "false",
				create_strategy(t, s->server, template)));
	if (s->dedicated)
		return;
	push_string(statements,
		    task_printf(t,
				"REVOKE ALL ON DATABASE %s FROM PUBLIC; "
				"ALTER DATABASE %s ALLOW_CONNECTIONS true; %s",
				quoted, quoted,
				needs_namesake(s)
					? task_printf(t, "CREATE ROLE %s ROLE %s", quoted, role)
					: ""));
}

void further_add_drop(struct task *t, const struct sandbox *s, const char *name,
		      json_object *statements)
{
	const char *quoted = pg_name(t, s->server->conn, name);

	push_string(statements, task_printf(t, "DROP DATABASE %s", quoted));
	if (needs_namesake(s))
		push_string(statements, task_printf(t, "DROP ROLE IF EXISTS %s", quoted));
}

static bool run_all(struct task *t, const struct sandbox *s, const json_object *statements)
{
	for (size_t i = 0; i < json_count(statements); i++)
		if (!pg_command(t, s->server->conn, "%s", json_string_at(statements, i)))
			return false;
	return true;
}

json_object *further_make_extras(struct task *t, struct sandbox s, int64_t count)
{
	json_object *names = task_array(t), *creates = task_array(t);

	if (count == 0)
		return names;
	const PGresult *old = sandbox_enter(t, &s) ? pg_query(t, s.server->conn, sql_unused_extras,
							      PG_PARAMS(s.role))
						   : NULL;

	for (int i = 0; i < PQntuples(old); i++) {
		AUTO_TASK struct task one = task_new();
		json_object *drops = task_array(&one);

		further_add_drop(&one, &s, pg_text(old, i, "datname"), drops);
		run_all(&one, &s, drops); /* one that resists goes with the sandbox */
	}
	for (uint32_t number = 0; old && count > 0; count--) {
		random_bytes(&number, sizeof(number));
		push_string(names, further_name(t, &s, "extra", number));
		further_add_create(t, &s, further_name(t, &s, "extra", number), "template0",
				   creates);
	}
	return old && run_all(t, &s, creates) ? names : NULL;
}
