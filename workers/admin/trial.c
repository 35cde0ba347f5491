#include "workers/admin/trial.h"

#include <stdlib.h>

#include "ipc/args_copy.h"
#include "workers/admin/fork.h"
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

bool verb_begin_trial(struct task *t, struct admin *a, const void *input)
{
	struct copy_args args = *(const struct copy_args *)input;
	struct sandbox source;
	struct making m;

	args.spec = (struct sandbox_spec){ .name_hint = "migration check", .is_scratch = true };
	if (!trial_end(t, a) || !(args.template_name ? template_fill(t, a, &args, &m)
						     : fork_fill(t, a, &args, &m, &source)))
		return false;
	if (t->error.code == E_NONE && args.observed && m.sandbox.server->superuser)
		put_bool(t->result, "observed", install_observer(t, &m.sandbox));
	if (!create_finish(t, &m))
		return false;
	a->trial.profile = m.profile;
	a->trial.id = xstrdup(m.sandbox.id);
	return true;
}

bool trial_end(struct task *t, struct admin *a)
{
	AUTO_FREE char *id = a->trial.id;

	a->trial.id = NULL;
	return !id || verb_delete(t, a,
				  &(struct selector_args){
					  { { a->trial.profile->name, NULL }, id, NULL } });
}

bool verb_end_trial(struct task *t, struct admin *a, const void *input)
{
	(void)input;
	return trial_end(t, a);
}
