#include "workers/admin/pool/spare.h"

#include "ipc/base/random.h"
#include "ipc/wire/launch_limits.h"
#include "workers/admin/core/names.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/pool/cache.h"
#include "workers/admin/pool/cluster_pool.h"
#include "workers/admin/pool/queries.h"
#include "workers/admin/sandbox/credential.h"
#include "workers/admin/sandbox/database.h"
#include "workers/admin/sandbox/queries.h"
#include "workers/admin/sandbox/quota.h"
#include "workers/admin/sandbox/role.h"
#include "workers/admin/server/access.h"

enum {
	LEAVING_MS = 500 /* for our own session in a new spare to end */
};

/*
 * A spare's password is encrypted with this admin's key, and its contents come from this major's
 * template0. The number changes with what a claim must do, so that releases leave each other's
 * spares alone.
 */
const char *spare_fit(struct task *t, struct server *server)
{
	return password_key_tag(t, &server->keys,
				task_printf(t, "spare 2 %u %d %s", pg_major(server->conn),
					    server->superuser, PQuser(server->conn)));
}

/* Waits until the database has no session, since a rename that meets one sleeps for 100 ms. */
static bool await_quiet(struct task *t, const struct sandbox *s)
{
	for (const int64_t deadline_ms = now_ms() + LEAVING_MS;; sleep_ms(1)) {
		const PGresult *rows = metadata_query(t, s->server, sql_database_sessions,
						      PG_PARAMS(s->name, "false"));

		if (!rows || PQntuples(rows) == 0)
			return rows != NULL;
		if (now_ms() > deadline_ms)
			return fail(t, E_LOCK_TIMEOUT, "someone has entered %s", s->name);
	}
}

bool spare_make(struct task *t, struct server *server, const struct sandbox *cache)
{
	struct sandbox_spec spec = { .name_hint = "spare", .labels.object = task_object(t) };
	struct new_sandbox fresh = { .sandbox.server = server,
				     .profile = server->profile,
				     .spec = &spec };
	const struct sandbox *s = &fresh.sandbox;
	PGconn *conn = server->conn;

	put_string(spec.labels.object, "source", cache ? cache->id : SPARE_EMPTY);
	put_string(spec.labels.object, "fit", spare_fit(t, server));
	put_string(spec.labels.object, "home", cache_home(t, server));
	const bool made =
		create_begin(t, &fresh) &&
		(cache ? native_copy(&fresh, cache) ||
				 fail(t, E_RESTORE_FAILED, "%s cannot be copied", cache->name)
		       : create_database(t, s, NULL, "")) &&
		pg_command(t, conn,
			   "ALTER ROLE %s NOLOGIN; ALTER DATABASE %s ALLOW_CONNECTIONS false",
			   pg_name(t, conn, s->role), pg_name(t, conn, s->name)) &&
		await_quiet(t, s) && metadata_query(t, server, sql_mark_spare, PG_PARAMS(s->id));

	if (!made)
		create_release(t, &fresh, false);
	return made;
}

/* Runs the claim and its renames in one transaction, without loading PL/pgSQL for a DO block. */
static const PGresult *run_claim(struct task *t, PGconn *conn, const char *lock, const char *claim)
{
	const PGresult *row =
		pg_try(t, conn, task_printf(t, "BEGIN; %s%s", lock, claim), PG_NO_PARAMS);

	if (PQntuples(row) == 1 &&
	    pg_try(t, conn, task_printf(t, "%s; COMMIT", pg_text(row, 0, "renames")), PG_NO_PARAMS))
		return row;
	PQclear(PQexec(conn, "ROLLBACK"));
	return NULL;
}

static const char *limit_text(struct task *t, struct optional_int limit)
{
	return limit.set ? task_decimal(t, limit.value) : NULL;
}

/* Claims a spare and returns its row. Returns NULL, with everything rolled back, if that fails. */
static const PGresult *send_claim(struct task *t, const struct new_sandbox *fresh,
				  const char *source, bool ready)
{
	struct server *server = fresh->sandbox.server;
	const struct profile *profile = fresh->profile;
	const struct sandbox_spec *spec = fresh->spec;
	const struct optional_int quota = quota_of(profile, spec->owner);
	json_object *installed = ready ? create_installed(t, fresh) : task_array(t);
	/* The quota locks must precede the claim. */
	const char *owner_lock = quota.set ? metadata_call(t, server, sql_lock_owner,
							   PG_PARAMS(profile->name, spec->owner))
					   : "";
	const char *profile_lock = profile->max_active.set
					   ? metadata_call(t, server, sql_lock_owner,
							   PG_PARAMS(profile->name, QUOTA_EVERYONE))
					   : "";
	const char *claim = metadata_call(
		t, server, sql_claim_spare,
		PG_PARAMS(profile->name, spare_fit(t, server), source, ready ? "ready" : "creating",
			  names_stem(t, profile->database_prefix, spec->name_hint), spec->owner,
			  spec->name_hint,
			  spec->labels.object ? json_text(spec->labels.object) : "{}",
			  fresh->minutes, json_text(installed), limit_text(t, quota),
			  random_uuid(t), json_text(create_event_details(t, fresh, installed)),
			  limit_text(t, profile->max_active)));

	if (!owner_lock || !profile_lock || !claim)
		return NULL;
	return run_claim(t, server->conn, task_printf(t, "%s%s", owner_lock, profile_lock), claim);
}

static bool allow_create_database(struct task *t, const struct admin *a, const struct sandbox *s)
{
	PGconn *conn = s->server->conn;

	const bool allowed =
		pg_command(t, conn, "BEGIN") &&
		pg_command(t, conn, "ALTER ROLE %s CREATEDB", pg_name(t, conn, s->role)) &&
		maintenance_grant(t, s);

	return metadata_finish(t, s->server, allowed) && access_review(t, a, s->server);
}

/* Counts a hit or a miss for the metrics, which only `serve` has. A failure is ignored. */
static void note_claim(const struct admin *a, bool hit)
{
	AUTO_TASK struct task aside = task_new();
	const struct control_request note = { .verb = hit ? VERB_NOTE_POOL_HIT
							  : VERB_NOTE_POOL_MISS };
	struct worker none;

	if (launch_limits.over_http && !control_call(&aside, a->control, note, &none))
		return;
}

bool spare_claim(struct task *t, struct admin *a, struct new_sandbox *fresh,
		 const struct sandbox *cache, bool complete)
{
	if (fresh->profile->pool_size == 0 || fresh->spec->locale)
		return true;
	a->to_refill = fresh->profile;
	if (fresh->sandbox.dedicated) {
		const bool worked = cluster_pool_claim(t, fresh, cache ? cache : &fresh->base);

		note_claim(a, fresh->claimed);
		return worked;
	}
	const bool ready = complete && json_count(fresh->extensions) == 0 &&
			   !fresh->spec->allow_create_database;
	const PGresult *row = send_claim(t, fresh, cache ? cache->id : SPARE_EMPTY, ready);

	note_claim(a, row != NULL);
	if (!row) /* creating one instead meets any trouble of the claim again */
		return t->error.code == E_NONE;
	fresh->sandbox = sandbox_from_row(t, fresh->sandbox.server, row, 0);
	fresh->claimed = fresh->recorded = true;
	fresh->locked = !ready;
	return ready || ((fresh->password = credential_password(t, &fresh->sandbox)) &&
			 (!fresh->spec->allow_create_database ||
			  allow_create_database(t, a, &fresh->sandbox)));
}
