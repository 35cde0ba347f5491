#include "workers/admin/trial.h"

#include <stdlib.h>

#include "ipc/args_copy.h"
#include "workers/admin/fork.h"
#include "workers/admin/metadata.h"
#include "workers/admin/queries.h"
#include "workers/admin/template.h"
#include "workers/admin/verbs.h"
#include "workers/pg/queries.h"

static bool install_observer(struct task *t, const struct sandbox *s)
{
	AUTO_TASK struct task visit = task_new();
	PGconn *conn = server_visit(&visit, s->server, s->name, NULL);

	return task_inherit(t, &visit) &&
	       pg_command(t, conn,
			  "CREATE FUNCTION information_schema.pgsandbox_probe(oid[], xid, boolean) "
			  "RETURNS json LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan "
			  "AS $$ BEGIN RETURN (\n%s); END $$;\n%s",
			  sql_migration_probe, sql_observer);
}

/* So that cleanup_expired can tell a copy that is in use from one whose worker was killed. */
static bool hold(struct task *t, const struct sandbox *s)
{
	return metadata_query(t, s->server, sql_hold_trial, PG_PARAMS(s->id)) &&
	       metadata_query(t, s->server, sql_record_event,
			      PG_PARAMS(s->id, s->server->profile->name, s->id, s->name, s->role,
					"check_migration", "{}"));
}

static void let_go(struct server *server, const char *id)
{
	AUTO_TASK struct task t = task_new();

	/* If this fails the connection is broken, and its locks go with it. */
	if (!server || !server->conn ||
	    !metadata_query(&t, server, sql_release_trial, PG_PARAMS(id)))
		return;
}

static bool finish(struct task *t, struct admin *a, const struct copy_args *args, struct making *m)
{
	const bool held = t->error.code == E_NONE && hold(t, &m->sandbox);

	if (held && args->observed && m->sandbox.server->superuser)
		put_bool(t->result, "observed", install_observer(t, &m->sandbox));
	if (!create_finish(t, m)) {
		if (held)
			let_go(m->sandbox.server, m->sandbox.id);
		return false;
	}
	a->trial.server = m->sandbox.server;
	a->trial.id = xstrdup(m->sandbox.id);
	return true;
}

static bool begin_from_template(struct task *t, struct admin *a, const struct profile *profile,
				const void *input)
{
	struct making m;

	template_fill(t, a, profile, input, &m);
	return finish(t, a, input, &m);
}

bool verb_begin_trial(struct task *t, struct admin *a, const void *input)
{
	struct copy_args args = *(const struct copy_args *)input;
	struct sandbox source;
	struct making m;

	args.spec = (struct sandbox_spec){ .name_hint = "migration check", .is_scratch = true };
	if (!trial_end(t, a))
		return false;
	if (args.template_name)
		return template_place(t, a, &args, begin_from_template);
	return fork_fill(t, a, &args, &m, &source) && finish(t, a, &args, &m);
}

bool trial_end(struct task *t, struct admin *a)
{
	AUTO_FREE char *id = a->trial.id;

	a->trial.id = NULL;
	if (!id)
		return true;
	const bool deleted = verb_delete(
		t, a,
		&(struct selector_args){ { { a->trial.server->profile->name, NULL }, id, NULL } });

	let_go(a->trial.server, id);
	return deleted;
}

bool verb_end_trial(struct task *t, struct admin *a, const void *input)
{
	(void)input;
	return trial_end(t, a);
}
