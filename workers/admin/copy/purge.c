/* `pgsandbox token purge`: deleting the sandboxes and templates that a named token has made. */
#include <string.h>

#include "ipc/args/admin.h"
#include "ipc/args/token.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "workers/admin/copy/queries.h"
#include "workers/admin/copy/template_list.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/core/template_files.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/server/each_profile.h"

#define AGENT_PREFIX "agent:"

struct purge {
	const struct identity *maker;
	json_object *sandboxes;
	json_object *templates;
};

static bool purge_templates(struct task *t, struct server *server, const struct purge *purge)
{
	const struct template_files folder = { server->state, server->profile->name };
	const json_object *ids = template_files_recover_all(t, server->admin, folder.profile)
					 ? template_files_names(t, &folder)
					 : NULL;

	for (size_t i = 0; i < json_count(ids); i++) {
		if (!template_remove(t, server->admin, server, json_string_at(ids, i),
				     &(bool){ false }))
			return false;
		push_string(purge->templates, json_string_at(ids, i));
	}
	return ids != NULL;
}

static bool purge_server(struct task *t, struct server *server, void *context)
{
	const struct purge *purge = context;
	const char *profile = server->profile->name;

	identity_assume(purge->maker);
	const PGresult *rows =
		purge_templates(t, server, purge)
			? metadata_query(t, server, sql_made_by_caller, PG_PARAMS(profile))
			: NULL;

	identity_assume(NULL); /* so that the audit says who deleted them */
	for (int i = 0; i < PQntuples(rows); i++) {
		AUTO_TASK struct task one = task_new();
		const char *id = pg_text(rows, i, "database_id");

		if (verb_delete(&one, server->admin,
				&(struct selector_args){ { { profile }, id } }))
			push_string(purge->sandboxes, id);
		else if (one.error.code != E_DATABASE_NOT_FOUND)
			return task_inherit(t, &one);
	}
	return rows != NULL;
}

bool verb_purge_token(struct task *t, struct admin *a, const void *input)
{
	const struct token_args *args = input;
	struct purge purge = { &(struct identity){ args->name },
			       put_array(t->result, "deletedSandboxes"),
			       put_array(t->result, "deletedTemplates") };
	struct each_profile loop = { .visit = purge_server, .context = &purge };

	if (!launch_limits.may_manage_tokens)
		return launch_limits_refuse_verb(t, "token");
	/* The caller of `agent run` has a name that no token can be given. */
	const bool is_agent = args->name && text_starts(args->name, AGENT_PREFIX);

	if (!token_check_name(t, is_agent ? args->name + strlen(AGENT_PREFIX) : args->name) ||
	    !each_profile_run(t, a, &(struct target){ NULL, NULL }, true, &loop))
		return false;
	const json_object *failure = json_at(loop.failures, 0);

	put_string(t->result, "name", args->name);
	return !failure ||
	       fail(t, E_CONNECTION_FAILED, "profile %s was not purged: %s",
		    get_string(failure, "profile"), get_string(failure, "message")) ||
	       with_hint(t, "Correct the cause, and run the command again.");
}
