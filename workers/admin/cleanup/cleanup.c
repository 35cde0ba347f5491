#include "workers/admin/cleanup/cleanup.h"

#include "ipc/args/admin.h"
#include "ipc/base/timeouts.h"
#include "workers/admin/cleanup/clusters.h"
#include "workers/admin/cleanup/queries.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/metadata/holds.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/pool/cluster_pool.h"
#include "workers/admin/pool/pool.h"
#include "workers/admin/sandbox/drop.h"
#include "workers/admin/sandbox/named.h"
#include "workers/admin/server/access.h"
#include "workers/admin/server/each_profile.h"
#include "workers/admin/server/profiles.h"

enum {
	MAX_SELECTED = 1000, /* listed by a dry run; a real one has no limit */
};

struct cleanup {
	struct admin *admin;
	const struct cleanup_args *args;
	int64_t deadline_ms;
	json_object *done; /* rows that were selected, or ids that were deleted */
	json_object *failures;
	bool truncated;
	size_t busy; /* expired, but left to whoever uses them */
};

static void describe(struct task *t, json_object *entry, const PGresult *rows, int row)
{
	static const char *const columns[] = { "database_id", "profile_name", "database_name",
					       "role_name",   "owner",	      "purpose" };

	for (size_t i = 0; i < COUNT_OF(columns); i++)
		put_string(entry, columns[i], pg_text(rows, row, columns[i]));
	put(entry, "labels", json_new_raw(xstrdup(pg_text(rows, row, "labels"))));
	put_string(entry, "created_at", metadata_time(t, rows, row, "created_at"));
	put_string(entry, "expires_at", metadata_time(t, rows, row, "expires_at"));
	put(entry, "deleted_at", NULL);
	put_string(entry, "state", pg_text(rows, row, "state"));
}

static void reap(struct task *t, struct cleanup *cleanup, const struct sandbox *s)
{
	AUTO_TASK struct task one = task_new();
	json_object *details = task_object(&one);
	/* A refill may be at a deferred drop. It is waited for, so that a cleanup leaves nothing.
	 */
	const bool locked = sandbox_lock(&one, s, drop_is_deferred(s));
	const bool dropped = locked && drop_locked(&one, s, true);

	if (locked)
		sandbox_unlock(s);
	task_take_warnings(t, &one);
	if (drop_is_deferred(s) && (dropped || !locked))
		return; /* its delete has reported it */
	if (dropped) {
		put_string(details, "expiresAt", s->expires_at);
		sandbox_audit(t, s, "cleanup_expired", details);
		push_string(cleanup->done, s->id);
	} else if (one.error.code != E_NONE && one.error.code != E_DATABASE_NOT_FOUND) {
		json_object *failure = push_object(cleanup->failures);

		put_string(details, "message", one.error.message);
		sandbox_audit(t, s, "cleanup_expired_failed", details);
		put_string(failure, "databaseId", s->id);
		put_all(failure, details);
	} /* Otherwise another process has locked, deleted, extended or held the sandbox. */
}

static bool clean_server(struct task *t, struct server *server, void *context)
{
	struct cleanup *cleanup = context;
	const struct cleanup_args *args = cleanup->args;

	if (!holds_review(t, server) || !named_review(t, server))
		return false;
	const PGresult *rows = metadata_query(
		t, server, sql_due_sandboxes,
		PG_PARAMS(server->profile->name, args->owner,
			  args->labels.object ? json_text(args->labels.object) : NULL));

	for (int i = 0; rows && i < PQntuples(rows); i++) {
		/* The front can send only a stop now, so any input from it ends the work. */
		cleanup->truncated |= args->dry_run ? json_count(cleanup->done) == MAX_SELECTED
						    : now_ms() > cleanup->deadline_ms ||
							      fd_readable(cleanup->admin->front, 0);
		if (cleanup->truncated)
			break;
		if (PQstatus(server->conn) != CONNECTION_OK)
			return pg_fail(t, server->conn, NULL);
		const struct sandbox s = sandbox_from_row(t, server, rows, i);
		enum sandbox_use use;

		/* A cleanup in passing has a caller who waits for something else. */
		if (drop_is_deferred(&s) && (args->dry_run || cleanup->deadline_ms != NO_DEADLINE))
			continue;
		if (!sandbox_find_use(t, &s, false, &use))
			return false;
		if (use == USE_BUSY)
			cleanup->busy++;
		else if (args->dry_run)
			describe(t, push_object(cleanup->done), rows, i);
		else
			reap(t, cleanup, &s);
	}
	return rows != NULL;
}

/*
 * Cleans a server for cleanup_expired. That alone also trims the pool and removes stale files, and
 * only for the operator.
 */
static bool clean_thoroughly(struct task *t, struct server *server, void *context)
{
	struct cleanup *cleanup = context;

	if (cleanup->args->dry_run || identity_name())
		return clean_server(t, server, context);
	/* Spares have no owner and no labels, so a filter leaves them out. */
	if (!cleanup->args->owner && !cleanup->args->labels.object) {
		pool_tidy(t, server);
		cluster_pool_tidy(t, server);
	}
	if (!clean_server(t, server, context))
		return false;
	if (!cleanup->truncated)
		stale_files_remove(t, cleanup->admin, server);
	access_review_or_warn(t, cleanup->admin, server);
	clusters_start_all(t, server); /* a kill can leave one down, as the source of a fork */
	return true;
}

void cleanup_automatic(struct task *t, struct admin *a, struct server *server)
{
	if (!a->config.auto_cleanup)
		return;
	AUTO_TASK struct task aside = task_new();
	const struct cleanup_args all = { .dry_run = false };
	struct cleanup cleanup = { a, &all, now_ms() + CLEANUP_IN_PASSING_MS, task_array(t),
				   task_array(t) };
	const struct identity *caller = identity_assume(NULL); /* it is the operator's setting */

	if ((!clean_server(&aside, server, &cleanup) || json_count(cleanup.failures) > 0) &&
	    !caller->name)
		task_warn(t, "Automatic cleanup met a failure; cleanup_expired will say which.");
	identity_assume(caller);
}

static void put_remaining(struct task *t, struct admin *a, const struct profile *cleaned)
{
	json_object *remaining = put_array(t->result, "remainingProfiles");
	struct profile_list known;

	profiles_known(t, a, &known);
	for (size_t i = 0; cleaned && i < known.count; i++)
		if (known.items[i] != cleaned)
			push_string(remaining, known.items[i]->name);
}

bool verb_cleanup(struct task *t, struct admin *a, const void *input)
{
	const struct cleanup_args *args = input;
	struct cleanup cleanup = { a, args, NO_DEADLINE, task_array(t), task_array(t), false };
	struct each_profile loop = { .visit = clean_thoroughly, .context = &cleanup };

	if (!each_profile_run(t, a, &args->target, args->all_versions, &loop))
		return false;
	push_all(cleanup.failures, loop.failures);
	if (cleanup.busy > 0)
		task_warn(
			t,
			"Expired sandboxes that stay, as a running command or call uses them: %zu. "
			"delete_database deletes one regardless.",
			cleanup.busy);
	put_string(t->result, "profile", loop.only ? loop.only->name : NULL);
	put_remaining(t, a, loop.only);
	put_bool(t->result, "dryRun", args->dry_run);
	json_object *filters = put_object(t->result, "filters");

	put_string(filters, "owner", args->owner);
	put_all(put_object(filters, "labels"), args->labels.object);
	put(t->result, "selected", args->dry_run ? json_object_get(cleanup.done) : NULL);
	put(t->result, "deleted", args->dry_run ? NULL : json_object_get(cleanup.done));
	put(t->result, "failures",
	    args->dry_run && json_count(cleanup.failures) == 0 ? NULL
							       : json_object_get(cleanup.failures));
	put_bool(t->result, "truncated", cleanup.truncated);
	return true;
}
