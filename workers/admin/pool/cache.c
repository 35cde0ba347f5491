#include "workers/admin/pool/cache.h"

#include <string.h>
#include <sys/stat.h>

#include "workers/admin/dedicated/connect.h"
#include "workers/admin/dedicated/life.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/pool/cluster_pool.h"
#include "workers/admin/pool/pool.h"
#include "workers/admin/pool/queries.h"
#include "workers/admin/sandbox/database.h"
#include "workers/admin/sandbox/drop.h"
#include "workers/admin/sandbox/recovery.h"

const char *cache_home(struct task *t, const struct server *server)
{
	struct stat status = { .st_ino = 0 };

	fstat(server->state->dir, &status);
	return task_printf(t, "%ju:%s", (uintmax_t)status.st_ino, server->state->path);
}

static bool freeze_cluster(struct task *t, const struct sandbox *s, json_object *labels)
{
	const PGresult *size = pg_query(t, s->server->conn, sql_cluster_size, PG_NO_PARAMS);
	const json_object *extras = size ? dedicated_extras(t, s->server, s->name) : NULL;

	if (!extras)
		return false;
	put_int(labels, "bytes", pg_int(size, 0, "bytes"));
	put_bool(labels, "hasExtras", json_count(extras) > 0);
	return dedicated_freeze(t, s->dedicated) &&
	       metadata_query(t, s->server, sql_freeze_cache, PG_PARAMS(s->id, json_text(labels)));
}

bool cache_freeze(struct task *t, const struct new_sandbox *fresh, const char *stamp)
{
	const struct sandbox *s = &fresh->sandbox;
	PGconn *conn = s->server->conn;
	const char *name = pg_name(t, conn, s->name);
	const char *mark =
		s->dedicated ? "" : recovery_mark(t, s); /* a stopped cluster loses no rows */
	json_object *labels = task_object(t);
	struct admin_role admin;

	put_string(labels, "home", cache_home(t, s->server));
	put_string(labels, "stamp", stamp);
	put_string(labels, "recovery", mark);
	put(labels, "skipped", json_object_get(fresh->skipped));
	if (s->dedicated)
		return freeze_cluster(t, s, labels);
	/* Nobody can enter a cache, so a role that it named could never be dropped. */
	if (!mark || !admin_role_read(t, s->server, &admin) || !native_check_roles(t, s) ||
	    !pg_command(t, conn, "BEGIN"))
		return false;
	const bool frozen =
		pg_command(t, conn,
			   "ALTER ROLE %s NOLOGIN; ALTER DATABASE %s ALLOW_CONNECTIONS false; "
			   "ALTER DATABASE %s OWNER TO %s",
			   pg_name(t, conn, s->role), name, name, admin.name) &&
		metadata_query(t, s->server, sql_freeze_cache, PG_PARAMS(s->id, json_text(labels)));

	return metadata_finish(t, s->server, frozen);
}

static void unlock_cache(void *locked)
{
	const struct sandbox *cache = locked;

	/* If this fails the connection is broken, and its locks go with it. */
	metadata_try(cache->server, sql_unshare_cache, PG_PARAMS(cache->id));
}

static void unlock_with_task(struct task *t, const struct sandbox *cache)
{
	task_own(t, memcpy(task_alloc(t, 1, sizeof(*cache)), cache, sizeof(*cache)), unlock_cache);
}

bool cache_hold(struct task *t, const struct sandbox *cache)
{
	const PGresult *row =
		metadata_query(t, cache->server, sql_hold_cache, PG_PARAMS(cache->id));
	const bool held = row && pg_bool(row, 0, "held");

	if (held)
		unlock_with_task(t, cache);
	return held;
}

bool cache_find(struct task *t, struct server *server, struct cache_key key, struct sandbox *cache,
		json_object *skipped)
{
	const PGresult *rows =
		metadata_query(t, server, sql_share_cache,
			       PG_PARAMS(server->profile->name, key.name, cache_home(t, server),
					 key.stamp, key.is_cluster ? "true" : "false"));

	*cache = (struct sandbox){ .server = server };
	if (!rows || PQntuples(rows) == 0)
		return rows != NULL;
	*cache = sandbox_from_row(t, server, rows, 0);
	unlock_with_task(t, cache);
	push_all(skipped, get(pg_json(t, rows, 0, "labels"), "skipped"));
	return true;
}

bool cache_retire(struct task *t, struct server *server, const char *name, enum cache_kinds kinds)
{
	return metadata_query(t, server, sql_retire_caches,
			      PG_PARAMS(server->profile->name, name, cache_home(t, server),
					kinds & CACHES_OF_DATABASES ? "true" : "false",
					kinds & CACHES_OF_CLUSTERS ? "true" : "false"));
}

void cache_drop_retired(struct task *t, struct server *server, const char *name)
{
	AUTO_TASK struct task aside = task_new();
	const PGresult *rows = metadata_query(&aside, server, sql_retired_caches,
					      PG_PARAMS(server->profile->name, name));

	for (int i = 0; rows && i < PQntuples(rows); i++) {
		AUTO_TASK struct task one = task_new();
		const struct sandbox old = sandbox_from_row(&one, server, rows, i);
		const bool locked = sandbox_lock(&one, &old, true);

		if (!(locked && drop_soon(&one, &old)) && one.error.code != E_DATABASE_NOT_FOUND)
			task_warn(t, "An old copy of the template is left for cleanup_expired: %s",
				  one.error.message);
		if (locked)
			sandbox_unlock(&old);
	}
	pool_drop_stale(t, server);
	cluster_pool_tidy(t, server);
}
