/* Listing sandboxes. */
#include "ipc/args/admin.h"
#include "ipc/base/text.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/dedicated/dedicated.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/sandbox/named.h"
#include "workers/admin/sandbox/queries.h"
#include "workers/admin/server/each_profile.h"

enum {
	MAX_LISTED = 100
};

struct listing {
	const struct list_args *args;
	json_object *databases;
	bool truncated;
};

static void describe(struct task *t, json_object *entry, const PGresult *rows, int row)
{
	const bool expired = pg_bool(rows, row, "expired");

	put_string(entry, "databaseId", pg_text(rows, row, "database_id"));
	put_string(entry, "profile", pg_text(rows, row, "profile_name"));
	put_string(entry, "databaseName", pg_text(rows, row, "database_name"));
	put_string(entry, "roleName", pg_text(rows, row, "role_name"));
	put_string(entry, "owner", pg_text(rows, row, "owner"));
	put_string(entry, "purpose", pg_text(rows, row, "purpose"));
	put(entry, "labels", json_new_raw(xstrdup(pg_text(rows, row, "labels"))));
	put_string(entry, "createdAt", metadata_time(t, rows, row, "created_at"));
	put_string(entry, "expiresAt", metadata_time(t, rows, row, "expires_at"));
	put(entry, "deletedAt", NULL);
	put_bool(entry, "expired", expired);
	put_string(entry, "ttlStatus", expired ? "expired" : "active");
	put_int(entry, "expiresInSeconds", pg_int(rows, row, "seconds_left"));
	put_string(entry, "state", pg_text(rows, row, "state"));
	if (pg_text(rows, row, "sandbox_name")) {
		put_string(entry, "name", pg_text(rows, row, "sandbox_name"));
		put_string(entry, "worktree", pg_text(rows, row, "worktree"));
	}
	if (text_equal(get_string(entry, "expiresAt"), NAMED_NO_EXPIRY))
		put(entry, "expiresInSeconds", NULL);
	dedicated_describe(entry,
			   dedicated_decode(t, NULL, NULL, pg_json(t, rows, row, "cluster")));
}

static bool list_server(struct task *t, struct server *server, void *context)
{
	struct listing *listing = context;
	const struct list_args *args = listing->args;
	const char *profile = server->profile->name;
	const char *expired = args->include_expired ? "true" : "false";
	const char *limit = task_decimal(t, MAX_LISTED + 1);
	const char *labels = args->labels.object ? json_text(args->labels.object) : NULL;

	if (!named_review(t, server))
		return false;
	const PGresult *rows =
		args->owner
			? metadata_query(t, server, sql_list_owned,
					 PG_PARAMS(profile, expired, limit, labels, args->owner))
			: metadata_query(t, server, sql_list_sandboxes,
					 PG_PARAMS(profile, expired, limit, labels));

	for (int i = 0; rows && i < PQntuples(rows); i++) {
		if (json_count(listing->databases) < MAX_LISTED)
			describe(t, push_object(listing->databases), rows, i);
		else
			listing->truncated = true;
	}
	return rows != NULL;
}

bool verb_list(struct task *t, struct admin *a, const void *input)
{
	struct listing listing = { input, task_array(t), false };
	struct each_profile loop = { .visit = list_server, .context = &listing };

	if (!each_profile_run(t, a, &listing.args->target, listing.args->all_versions, &loop))
		return false;
	put(t->result, "databases", json_object_get(listing.databases));
	put_bool(t->result, "truncated", listing.truncated);
	if (json_count(loop.failures) > 0)
		put(t->result, "failures", json_object_get(loop.failures));
	return true;
}
