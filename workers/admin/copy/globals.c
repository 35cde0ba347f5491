#include "workers/admin/copy/globals.h"

#include <strings.h>

#include "workers/admin/copy/dumper.h"
#include "workers/admin/copy/restore.h"
#include "workers/admin/dedicated/connect.h"
#include "workers/admin/dedicated/life.h"

json_object *globals_read(struct task *t, const struct job *job, const struct pg_options *login,
			  const char *own_role)
{
	json_object *request = task_object(t);

	put_string(request, "ownRole", own_role);
	return dumper_ask(t, job, VERB_READ_GLOBALS, login, request, -1);
}

static bool was_requested(const struct new_sandbox *fresh, const char *setting)
{
	if (!setting || !fresh->spec->server_settings.object)
		return false;
	json_object_object_foreach(fresh->spec->server_settings.object, name, value) {
		(void)value;
		if (strcasecmp(name, setting) == 0)
			return true;
	}
	return false;
}

/* Returns a request that holds the globals. The caller's serverSettings replace the old server's.
 */
static json_object *request_new(struct task *t, const struct new_sandbox *fresh,
				const json_object *globals, bool restored)
{
	static const char *const of_server[] = { "systemSettings", "sessionSettings" };
	json_object *request = task_object(t), *sent = put_object(request, "globals");

	put_bool(request, "faithful", restored);
	put_all(sent, globals);
	for (size_t k = 0; k < COUNT_OF(of_server); k++) {
		const json_object *all = get(globals, of_server[k]);
		json_object *kept = put_array(sent, of_server[k]);

		for (size_t i = 0; i < json_count(all); i++)
			if (!was_requested(fresh, get_string(json_at(all, i), "name")))
				push(kept, json_object_get(json_at(all, i)));
	}
	return request;
}

/* Some of ALTER SYSTEM's settings, such as wal_level, are read only when the server starts. */
static bool restart(struct task *t, struct sandbox *s)
{
	struct server *server =
		dedicated_freeze(t, s->dedicated) && dedicated_start(t, s->dedicated)
			? dedicated_connect(t, s->dedicated, s->id)
			: NULL;

	s->server = server ? server : s->server;
	return server != NULL;
}

static bool ask(struct task *t, const struct job *job, struct new_sandbox *fresh, enum verb verb,
		json_object *request)
{
	const struct pg_options login = restore_login(fresh, fresh->sandbox.name);
	const json_object *answer = dumper_ask(t, job, verb, &login, request, -1);

	push_all(fresh->skipped, get(answer, "skipped"));
	return answer && (!get_bool(answer, "needsRestart") || restart(t, &fresh->sandbox));
}

bool globals_apply(struct task *t, const struct job *job, struct new_sandbox *fresh,
		   const json_object *globals)
{
	json_object *request = request_new(t, fresh, globals, false);

	return ask(t, job, fresh, VERB_MAKE_ROLES, request) &&
	       ask(t, job, fresh, VERB_MAKE_SETTINGS, request);
}

bool globals_before_restore(struct task *t, const struct job *job, struct new_sandbox *fresh,
			    const json_object *globals)
{
	return !globals ||
	       ask(t, job, fresh, VERB_MAKE_ROLES, request_new(t, fresh, globals, true));
}

bool globals_after_restore(struct task *t, const struct job *job, struct new_sandbox *fresh,
			   const json_object *globals, json_object *event_triggers)
{
	json_object *request = request_new(t, fresh, globals, true);

	put(request, "eventTriggers", json_object_get(event_triggers));
	return ask(t, job, fresh, VERB_MAKE_SETTINGS, request);
}
