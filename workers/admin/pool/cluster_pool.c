#include "workers/admin/pool/cluster_pool.h"

#include "ipc/base/text.h"
#include "workers/admin/core/names.h"
#include "workers/admin/dedicated/connect.h"
#include "workers/admin/dedicated/life.h"
#include "workers/admin/dedicated/settings.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/pool/cache.h"
#include "workers/admin/pool/pool.h"
#include "workers/admin/pool/queries.h"
#include "workers/admin/sandbox/credential.h"
#include "workers/admin/sandbox/new_cluster.h"
#include "workers/admin/sandbox/quota.h"

enum {
	MAX_COPIES = 2 /* of each cache, in each kind */
};

static const char *spares_wanted(struct task *t, const struct server *server)
{
	return task_decimal(t, server->profile->pool_size < MAX_COPIES ? server->profile->pool_size
								       : MAX_COPIES);
}

/* Locks a spare's row. One that is not running may have crashed, and so is marked for deletion. */
static const PGresult *take_spare(struct task *t, const struct new_sandbox *fresh,
				  const struct sandbox *cache, const char *fit)
{
	struct server *server = fresh->sandbox.server;
	const PGresult *row = metadata_query(
		t, server, sql_take_spare_cluster,
		PG_PARAMS(cache->id, fit, dedicated_encode(t, fresh->sandbox.dedicated)));

	if (PQntuples(row) == 0)
		return row;
	const struct sandbox spare = sandbox_from_row(t, server, row, 0);

	if (dedicated_port(spare.dedicated) == spare.dedicated->port)
		return row;
	return metadata_query(t, server, sql_retire_pooled, PG_PARAMS(spare.id))
		       ? take_spare(t, fresh, cache, fit)
		       : NULL;
}

/* Makes the spare's row the new sandbox's, within the caller's transaction, and takes its lock. */
static bool record_claim(struct task *t, struct new_sandbox *fresh, const struct sandbox *spare)
{
	const struct sandbox_spec *spec = fresh->spec;
	struct sandbox *s = &fresh->sandbox;

	s->id = s->dedicated->id = spare->id;
	s->name = names_database(t, fresh->profile->database_prefix, spec->name_hint, s->id);
	s->role = names_role(t, s->name);
	s->owner = spec->owner;
	s->stored_password = spare->stored_password;
	s->dedicated->port = spare->dedicated->port;
	s->dedicated->unflushed_in = spare->dedicated->unflushed_in;
	const PGresult *row =
		quota_reserve(t, s) && new_cluster_reserve(t, s)
			? metadata_query(
				  t, s->server, sql_claim_spare_cluster,
				  PG_PARAMS(s->id, s->name, s->role, s->owner, spec->name_hint,
					    spec->labels.object ? json_text(spec->labels.object)
								: "{}",
					    fresh->minutes, dedicated_encode(t, s->dedicated)))
			: NULL;

	fresh->locked = row != NULL;
	s->expires_at = row ? metadata_time(t, row, 0, "expires_at") : NULL;
	return row != NULL;
}

/*
 * Renames a claimed spare's database and role. This fails if it has crashed since it was started,
 * which empties a template's UNLOGGED tables, or if a crash of the managed cluster has undone an
 * earlier claim of it.
 */
static bool adopt(struct task *t, struct new_sandbox *fresh, const struct sandbox *spare,
		  bool is_empty)
{
	struct sandbox *s = &fresh->sandbox;

	if (!(fresh->password = credential_password(t, s)) || !sandbox_enter(t, s))
		return false;
	if (!is_empty &&
	    PQntuples(pg_query(t, s->server->conn, sql_never_recovered, PG_NO_PARAMS)) == 0)
		return false;
	return new_cluster_rename(t, s->server, spare, s, NULL, fresh->spec->allow_create_database);
}

bool cluster_pool_claim(struct task *t, struct new_sandbox *fresh, const struct sandbox *cache)
{
	struct sandbox *s = &fresh->sandbox;
	const struct new_sandbox unclaimed = *fresh;
	const struct dedicated planned = *s->dedicated;
	struct start_settings settings;
	struct sandbox spare = { .id = NULL };

	/* The commit that makes the sandbox ready flushes this one too. */
	if (!settings_for_start(t, s->dedicated, &settings) ||
	    !pg_command(t, s->server->conn, "BEGIN; SET LOCAL synchronous_commit = off"))
		return false;
	const PGresult *row = take_spare(t, fresh, cache, settings.fit);

	if (PQntuples(row) > 0)
		spare = sandbox_from_row(t, s->server, row, 0);
	if (!metadata_finish(t, s->server, row && (!spare.id || record_claim(t, fresh, &spare))))
		return false;
	if (!spare.id)
		return true;
	fresh->claimed = fresh->recorded = true;
	if (adopt(t, fresh, &spare, cache == &fresh->base))
		return true;
	if (t->error.code == E_CANCELLED)
		return false;
	/* Making a cluster instead meets any trouble again that was not the spare's own. */
	task_clear_error(t);
	create_release(t, fresh, false);
	*fresh = unclaimed;
	*s->dedicated = planned;
	return true;
}

static bool make_spare(struct task *t, const struct sandbox *cache, struct dedicated *kind,
		       const char *fit)
{
	struct sandbox_spec spec = { .name_hint = "spare", .labels.object = task_object(t) };
	struct new_sandbox fresh = { .sandbox = { cache->server, .dedicated = kind },
				     .profile = cache->server->profile,
				     .spec = &spec,
				     .base = *cache };

	put_string(spec.labels.object, "source", cache->id);
	put_string(spec.labels.object, "fit", fit);
	const bool made =
		create_begin(t, &fresh) &&
		metadata_query(t, cache->server, sql_mark_spare, PG_PARAMS(fresh.sandbox.id));

	if (!made)
		create_release(t, &fresh, false);
	return made;
}

/* Makes a spare of the cache in that row, if it lacks one. */
static bool top_up(struct server *server, const PGresult *caches, int row)
{
	AUTO_TASK struct task t = task_new();
	const struct sandbox cache = sandbox_from_row(&t, server, caches, row);
	struct dedicated *kind =
		dedicated_decode(&t, server, NULL, pg_json(&t, caches, row, "wanted"));
	struct start_settings settings;

	if (!kind || !settings_for_start(&t, kind, &settings) ||
	    PQntuples(metadata_query(
		    &t, server, sql_lacks_spare_cluster,
		    PG_PARAMS(cache.id, settings.fit, spares_wanted(&t, server)))) == 0 ||
	    !pool_has_room(server, pg_int(caches, row, "bytes")) || !cache_hold(&t, &cache))
		return false;
	/* A kind that does not start, as with a bad setting, is not tried again until it is asked
	 * for. */
	return make_spare(&t, &cache, kind, settings.fit) ||
	       metadata_try(server, sql_forget_wanted_cluster, PG_PARAMS(cache.id));
}

void cluster_pool_tidy(struct task *t, struct server *server)
{
	AUTO_TASK struct task aside = task_new();
	const PGresult *rows = server->profile->managed
				       ? metadata_query(&aside, server, sql_pooled_clusters,
							PG_PARAMS(spares_wanted(&aside, server)))
				       : NULL;

	for (int i = 0; i < PQntuples(rows); i++) {
		const struct sandbox s = sandbox_from_row(&aside, server, rows, i);

		if (pg_bool(rows, i, "unwanted") ||
		    (text_equal(pg_text(rows, i, "state"), "spare") &&
		     dedicated_port(s.dedicated) == 0))
			pool_drop(t, &s, false);
	}
}

bool cluster_pool_refill_one(struct server *server)
{
	AUTO_TASK struct task t = task_new();

	if (!server->profile->managed)
		return false;
	cluster_pool_tidy(&t, server);
	const PGresult *caches = metadata_query(&t, server, sql_wanted_clusters, PG_NO_PARAMS);

	for (int i = 0; i < PQntuples(caches); i++)
		if (top_up(server, caches, i))
			return true;
	return false;
}
