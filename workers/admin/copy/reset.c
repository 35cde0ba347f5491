/* Resetting a sandbox. The new contents are made beside it, and one transaction swaps the two. */
#include "ipc/args/admin.h"
#include "ipc/args/copy.h"
#include "workers/admin/copy/globals.h"
#include "workers/admin/copy/queries.h"
#include "workers/admin/copy/reset_cluster.h"
#include "workers/admin/copy/template.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/core/template_files.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/pool/cluster_cache.h"
#include "workers/admin/pool/queries.h"
#include "workers/admin/sandbox/database.h"
#include "workers/admin/sandbox/extensions.h"
#include "workers/admin/sandbox/queries.h"
#include "workers/pg/pg.h"

/*
 * Swaps the two databases' names and owners. A rename first locks new sessions out, and then waits
 * for the existing ones. We end those from a second connection meanwhile, which beats even a client
 * that reconnects at once.
 */
static bool swap(struct task *t, const struct sandbox *s, const struct sandbox *scratch)
{
	PGconn *conn = s->server->conn, *second = server_connect_to(t, s->server, PQdb(conn), NULL);
	const char *live = pg_name(t, conn, s->name), *next = pg_name(t, conn, scratch->name);
	const char *aside = pg_name(t, conn, task_printf(t, "%s_old", scratch->name));
	const char *role = pg_name(t, conn, s->role);
	/*
	 * The role's settings would outrank the new database's, so they are reset. As the role,
	 * RESET ALL leaves what only a superuser can set.
	 */
	const char *sql = task_printf(
		t,
		"ALTER DATABASE %s RENAME TO %s; ALTER DATABASE %s RENAME TO %s; "
		"ALTER DATABASE %s RENAME TO %s; ALTER DATABASE %s OWNER TO %s; "
		"ALTER DATABASE %s OWNER TO %s; SET LOCAL ROLE %s; ALTER ROLE %s RESET ALL",
		live, aside, next, live, aside, next, live, role, next,
		pg_name(t, conn, scratch->role), role, role);

	if (!second)
		return false;
	if (!PQsendQuery(conn, sql))
		return pg_fail(t, conn, NULL);
	while (!pg_await(t, conn, 5))
		pg_try(t, second, sql_database_sessions, PG_PARAMS(s->name, "true"));
	return t->error.code == E_NONE;
}

/* Creates an empty database that has the sandbox's extensions and locale. */
static bool fill_empty(struct task *t, struct new_sandbox *fresh, const json_object *locale,
		       json_object *extensions)
{
	fresh->extensions = extensions;
	fresh->method = "empty";
	return create_in_locale(t, fresh, locale) &&
	       extensions_install_first(t, fresh, extensions, NULL, task_array(t)) &&
	       extensions_install_rest(t, fresh);
}

/* Opens the template that was named, or else the sandbox's own, if it has one. */
static bool choose_template(struct task *t, const struct job *job, const struct copy_args *args,
			    const struct sandbox *s, struct template *template,
			    struct sandbox_spec *spec)
{
	if (args->empty)
		return !args->template_name ||
		       fail(t, E_INVALID_ARGUMENTS, "pass templateName or empty, not both");
	const PGresult *origin = metadata_query(t, s->server, sql_sandbox_origin, PG_PARAMS(s->id));

	if (!origin)
		return false;
	const char *name =
		args->template_name ? args->template_name : pg_text(origin, 0, "template_name");

	spec->locale = name ? pg_text(origin, 0, "locale") : NULL;
	/* When the operator resets a token's sandbox, its origin is among that token's templates.
	 */
	const struct identity maker = { s->caller };
	const struct identity *caller = identity_assume(
		identity_name() || args->template_name ? identity_current() : &maker);
	const bool opened = !name || template_open(t, job, s, name, template);

	identity_assume(caller);
	return opened ||
	       (!args->template_name && t->error.code == E_TEMPLATE_NOT_FOUND &&
		with_hint(t, "The sandbox came from that template. Pass another templateName, "
			     "migrated, or empty."));
}

/* Records the template's extensions as the sandbox's. A failure is a warning. */
static void record_extensions(struct task *t, const struct sandbox *s,
			      const struct template *template)
{
	AUTO_TASK struct task aside = task_new();
	json_object *names = task_array(&aside);

	push_all(names, get_typed(template->metadata, "extensions", json_type_array));
	if (!metadata_query(&aside, s->server, sql_mark_ready, PG_PARAMS(s->id, json_text(names))))
		task_warn(t, "The template's extensions were not recorded: %s",
			  aside.error.message);
}

/* Makes the new contents in a scratch sandbox, ready to be swapped in. */
static bool fill(struct task *t, const struct job *job, struct new_sandbox *fresh,
		 const struct sandbox *s, const struct template *template,
		 const struct sandbox_spec *spec, bool empty)
{
	json_object *extensions = copy_extensions_of(t, s); /* NULL if it has gone meanwhile */
	struct kept_in_reset kept = { NULL, NULL };

	*fresh = create_scratch_init(t, s->server, spec->name_hint);
	if (!extensions ||
	    !(s->dedicated ? cluster_cache_scratch(t, job, s->dedicated, spec->name_hint, fresh) &&
				     reset_cluster_read(t, job, s, template, empty, fresh, &kept)
			   : template->name ||
				     (kept.locale = pg_locale_of(t, s->server->conn, s->name))))
		return false;
	fresh->spec = spec;
	if (!template_begin(t, job, fresh, template) ||
	    !(template->name ? template_copy(t, job, fresh, template)
			     : fill_empty(t, fresh, kept.locale, extensions)))
		return false;
	if (s->dedicated)
		return !kept.globals || globals_apply(t, job, fresh, kept.globals);
	return native_reassign(t, s->server, fresh->sandbox.name, fresh->sandbox.role, s->role);
}

bool verb_reset(struct task *t, struct admin *a, const void *input)
{
	const struct copy_args *args = input;
	const struct job job = job_new(a, args->timeout_seconds);
	struct template template = { .name = NULL };
	struct sandbox s;
	struct sandbox_spec spec = { .name_hint = "reset" };
	struct new_sandbox fresh = { .locked = false };

	if (!sandbox_find(t, a, &args->selector, &s) ||
	    !choose_template(t, &job, args, &s, &template, &spec) ||
	    !sandbox_lock_for_job(t, &job, &s))
		return false;
	const bool filled =
		fill(t, &job, &fresh, &s, &template, &spec, args->empty) && job_check(t, &job);

	if (filled)
		sandbox_mark_swap(&s, true);
	const bool reset = filled && (s.dedicated ? reset_cluster_swap(t, &s, &fresh)
						  : swap(t, &s, &fresh.sandbox));
	json_object *details = task_object(t);

	put_string(details, "templateName", template.name);
	put_string(details, "method", fresh.method);
	if (reset)
		sandbox_audit(t, &s, "reset_database", details);
	if (filled)
		sandbox_mark_swap(&s, false);
	if (reset && template.name)
		record_extensions(t, &s, &template);
	create_release(t, &fresh, false); /* after a swap, it has the old contents */
	sandbox_unlock(&s);
	if (!reset) {
		/* A swap may have been committed just before its connection was lost. */
		task_extend_error(t, "The sandbox's contents are %s.",
				  PQstatus(s.server->conn) == CONNECTION_OK &&
						  !(filled && s.dedicated)
					  ? "as they were"
					  : "either as they were or wholly reset");
		return false;
	}
	sandbox_put_id(t, &s);
	put_string(t->result, "profile", s.server->profile->name);
	put_string(t->result, "expiresAt", s.expires_at);
	put_all(t->result, details);
	if (template.name)
		template_id_put(t, t->result, template.name);
	create_put_skipped(t, &fresh);
	return true;
}

/* Returns the locale that was asked for, of the sandbox or else of the build that it came from. */
static const char *locale_of(struct task *t, const struct sandbox *s, const PGresult *origin)
{
	const struct template_files files = template_files_to_read(
		t, s->server->state, s->server->profile->name, pg_text(origin, 0, "template_name"));
	json_object *metadata = NULL;

	if (pg_text(origin, 0, "locale") || !files.name)
		return pg_text(origin, 0, "locale");
	if (!template_files_read(t, &files, &metadata))
		task_clear_error(t); /* a damaged template must not stop the reset to another */
	return get_string(get(metadata, "builtFrom"), "locale");
}

/* Answers with a request for a sandbox like this one, so that a template can be built to fit. */
bool verb_describe_spec(struct task *t, struct admin *a, const void *input)
{
	struct sandbox s;

	if (!sandbox_find(t, a, &((const struct selector_args *)input)->selector, &s))
		return false;
	const PGresult *origin = metadata_query(t, s.server, sql_sandbox_origin, PG_PARAMS(s.id));
	json_object *extensions = origin ? copy_extensions_of(t, &s) : NULL;

	if (!extensions)
		return false;
	put_string(t->result, "profile", s.server->profile->name);
	put_string(t->result, "locale", locale_of(t, &s, origin));
	put(t->result, "extensions", json_object_get(extensions));
	if (pg_bool(origin, 0, "createdb"))
		put_bool(t->result, "allowCreateDatabase", true);
	if (s.dedicated && dedicated_is_hostile(s.dedicated)) {
		put_bool(t->result, "superuser", s.dedicated->superuser);
		put_all(put_object(t->result, "serverSettings"), s.dedicated->settings);
	}
	return true;
}
