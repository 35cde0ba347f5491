#include "workers/admin/lease/origin.h"

#include "ipc/args/admin.h"
#include "workers/admin/copy/template.h"
#include "workers/admin/core/template_files.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/lease/queries.h"
#include "workers/admin/sandbox/credential.h"

/* Fails if the template has been replaced since the command's sandbox was copied from it. */
static bool check_template(struct task *t, const struct sandbox *own, const char *name)
{
	const struct template_files files =
		template_files_to_read(t, own->server->state, own->server->profile->name, name);
	json_object *metadata = NULL;
	const PGresult *row =
		template_files_read(t, &files, &metadata)
			? pg_query(t, own->server->conn,
				   "SELECT $1::timestamptz <= $2::timestamptz AS older",
				   PG_PARAMS(get_string(metadata, "createdAt"), own->created_at))
			: NULL;

	return row && (pg_bool(row, 0, "older") ||
		       fail(t, E_TEMPLATE_NOT_FOUND,
			    "template %s was replaced while the command ran", name));
}

/* Takes every step but create_finish(), which must follow if this returns true. */
static bool fill(struct task *t, struct admin *a, const struct sandbox *own,
		 const struct copy_args *args, struct new_sandbox *fresh)
{
	struct sandbox source;

	if (!args->fresh)
		return fork_fill(t, a, args, fresh, &source);
	if (!args->template_name) {
		create_fill(t, a, own->server->profile, &args->spec, fresh);
		return true;
	}
	template_fill(t, a, own->server->profile, args, fresh);
	if (t->error.code == E_NONE)
		check_template(t, own, fresh->template_name);
	return true;
}

static bool create(struct task *t, struct admin *a, const struct sandbox *own,
		   const struct copy_args *args, struct origin *origin)
{
	struct new_sandbox fresh;
	int lock = -1;

	if (!fill(t, a, own, args, &fresh))
		return false;
	if (t->error.code == E_NONE && holds_take(t, server_shared(fresh.sandbox.server),
						  fresh.sandbox.id, true, &lock, &origin->hold))
		task_own_fd(t, lock);
	if (!create_finish(t, &fresh))
		return false;
	origin->sandbox = fresh.sandbox;
	return true;
}

/*
 * A database's first session spends milliseconds on building its cache of the catalog. It saves
 * that in a file, which a copy of the database's directory includes.
 */
static void warm_up(const struct sandbox *s)
{
	AUTO_TASK struct task optional = task_new();

	if (!server_connect_to(&optional, s->server, s->name, NULL))
		return; /* then each lease builds it */
}

/* Closes the origin's database, since a session there would block each copy. */
static bool seal(struct task *t, struct origin *origin)
{
	const struct sandbox *s = &origin->sandbox;
	PGconn *conn = s->server->conn;
	const PGresult *row = pg_command(t, conn, "ALTER DATABASE %s ALLOW_CONNECTIONS false",
					 pg_name(t, conn, s->name))
				      ? pg_query(t, conn, sql_lease_finish, PG_PARAMS(s->name))
				      : NULL;

	if (!row)
		return false;
	origin->bytes = pg_int(row, 0, "bytes");
	origin->finish_sql = pg_text(row, 0, "statements");
	return pg_query(t, conn, sql_end_database_sessions, PG_PARAMS(s->name));
}

bool origin_make(struct task *t, struct admin *a, const struct copy_args *given,
		 struct origin *origin)
{
	struct copy_args *args = task_alloc(t, 1, sizeof(*args));
	struct sandbox own;

	*args = *given;
	args->spec.name_hint = "leases";
	args->spec.owner = NULL;
	args->spec.labels.object = NULL;
	args->spec.is_scratch = args->spec.for_one_command = true;
	if (!sandbox_find(t, a, &args->selector, &own) ||
	    !(origin->password = credential_password(t, &own)))
		return false;
	if (!create(t, a, &own, args, origin)) {
		/* A cluster of its own may have been only for speed. */
		if (t->error.code != E_DEDICATED_UNAVAILABLE || dedicated_is_asked(&args->spec))
			return false;
		task_clear_error(t);
		args->spec.for_one_command = false;
		if (!create(t, a, &own, args, origin))
			return false;
	}
	if (!sandbox_enter(t, &origin->sandbox))
		return false;
	warm_up(&origin->sandbox);
	return credential_set_password(t, &origin->sandbox, origin->password) && seal(t, origin);
}

bool origin_delete(struct task *t, struct admin *a, const struct origin *origin)
{
	const struct sandbox *s = &origin->sandbox;
	AUTO_TASK struct task deletion = task_new();

	return !s->id ||
	       verb_delete(&deletion, a,
			   &(struct selector_args){ { { s->server->profile->name }, s->id } }) ||
	       deletion.error.code == E_DATABASE_NOT_FOUND || task_inherit(t, &deletion);
}
