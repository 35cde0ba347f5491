#include "workers/admin/pool/pool.h"

#include <sys/vfs.h>

#include "ipc/base/text.h"
#include "ipc/wire/channel.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/pool/cache.h"
#include "workers/admin/pool/queries.h"
#include "workers/admin/pool/spare.h"
#include "workers/admin/sandbox/drop.h"
#include "workers/admin/server/profiles.h"

#define EMPTY_BYTES ((int64_t)MIB(8))
#define MAX_COPIED_BYTES ((int64_t)MIB(1024)) /* in the spares of all templates together */
#define MIN_FREE_BYTES ((int64_t)MIB(512))    /* that a spare must leave on our disk */

enum {
	MAX_TEMPLATES = 3, /* that have spares */
	MAX_COPIES = 2,	   /* of each */
	SPARE_IDLE_S = 24 * 3600,
	CACHE_IDLE_S = 7 * 24 * 3600,
};

/* The spares that are copies of one origin: template0, or a template's cache. */
struct spare_set {
	const char *source;
	int cache_row; /* -1 for the empty ones */
	int64_t bytes;
	int64_t wanted, found;
};

struct pool {
	struct server *server;
	const PGresult *rows;
	struct spare_set sets[1 + MAX_TEMPLATES];
	size_t count;
};

static int64_t least(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static bool is_in_state(const struct pool *pool, int row, const char *state)
{
	return text_equal(pg_text(pool->rows, row, "state"), state);
}

/* Reads the pool and sizes each set of spares. Recently used templates get the space first. */
static bool pool_survey(struct task *t, struct server *server, struct pool *pool)
{
	const int64_t size = server->profile->pool_size;
	int64_t room = MAX_COPIED_BYTES;

	*pool = (struct pool){ server, .sets = { { SPARE_EMPTY, -1, EMPTY_BYTES, size } },
			       .count = 1 };
	pool->rows = metadata_query(
		t, server, sql_survey_pool,
		PG_PARAMS(server->profile->name, spare_fit(t, server), cache_home(t, server)));
	for (int i = 0; i < PQntuples(pool->rows) && pool->count < COUNT_OF(pool->sets); i++) {
		const int64_t bytes = pg_int(pool->rows, i, "bytes_to_copy");

		if (bytes <= 0 || bytes > room || pg_int(pool->rows, i, "idle_s") > SPARE_IDLE_S)
			continue;
		const int64_t wanted = least(least(size, MAX_COPIES), room / bytes);

		pool->sets[pool->count++] =
			(struct spare_set){ pg_text(pool->rows, i, "database_id"), i, bytes,
					    wanted };
		room -= wanted * bytes;
	}
	return pool->rows != NULL;
}

/* Whether the row is a spare whose cache is gone or retired. */
static bool is_stale(const struct pool *pool, int row)
{
	const char *source = pg_text(pool->rows, row, "source");

	for (int i = 0; source && i < PQntuples(pool->rows); i++)
		if (text_equal(pg_text(pool->rows, i, "database_id"), source))
			return !is_in_state(pool, i, "template");
	return source && !text_equal(source, SPARE_EMPTY);
}

/* Whether a spare stays, and if so counts it. Only our own spares can be too many. */
static bool keep_spare(struct pool *pool, int row)
{
	const bool mine = pg_bool(pool->rows, row, "mine");

	if (!is_in_state(pool, row, "spare") || !pg_bool(pool->rows, row, "untouched") ||
	    pg_int(pool->rows, row, "idle_s") > SPARE_IDLE_S || is_stale(pool, row))
		return false;
	for (struct spare_set *set = pool->sets; set < pool->sets + pool->count; set++) {
		if (!text_equal(set->source, pg_text(pool->rows, row, "source")))
			continue;
		if (mine && set->found >= set->wanted)
			return false;
		set->found += pg_bool(pool->rows, row, "fits");
		return true;
	}
	return !mine;
}

void pool_drop(struct task *t, const struct sandbox *s, bool wait)
{
	AUTO_TASK struct task one = task_new();
	const bool locked = sandbox_lock(&one, s, wait);
	const PGresult *retired =
		locked ? metadata_query(&one, s->server, sql_retire_pooled, PG_PARAMS(s->id))
		       : NULL;

	if (PQntuples(retired) > 0 ? !drop_soon(&one, s) : one.error.code != E_NONE)
		task_warn(t, "The unused database %s is left for cleanup_expired: %s", s->name,
			  one.error.message);
	if (locked)
		sandbox_unlock(s);
}

static void drop_row(struct task *t, const struct pool *pool, int row, bool wait)
{
	AUTO_TASK struct task one = task_new();
	const struct sandbox s = sandbox_from_row(&one, pool->server, pool->rows, row);

	pool_drop(t, &s, wait);
}

static void trim(struct task *t, struct pool *pool)
{
	for (int i = 0; i < PQntuples(pool->rows); i++)
		if (pg_text(pool->rows, i, "source") && !keep_spare(pool, i))
			drop_row(t, pool, i, false);
}

bool pool_has_room(const struct server *server, int64_t bytes)
{
	struct statfs disk;

	return !server->profile->managed || fstatfs(server->state->dir, &disk) != 0 ||
	       disk.f_blocks == 0 ||
	       (int64_t)disk.f_bavail * disk.f_bsize - bytes >= MIN_FREE_BYTES;
}

static bool add_spare(struct task *t, const struct pool *pool, const struct spare_set *set)
{
	if (set->cache_row < 0)
		return spare_make(t, pool->server, NULL);
	const struct sandbox cache = sandbox_from_row(t, pool->server, pool->rows, set->cache_row);

	/* A cache that cannot be copied is passed over for a while, so that others get spares. */
	return cache_hold(t, &cache) &&
	       (spare_make(t, pool->server, &cache) ||
		metadata_query(t, pool->server, sql_pause_cache, PG_PARAMS(cache.id)));
}

bool pool_refill_one(struct server *server)
{
	AUTO_TASK struct task t = task_new();
	const struct spare_set *lowest = NULL;
	struct pool pool;

	if (!pool_survey(&t, server, &pool))
		return false;
	trim(&t, &pool);
	for (const struct spare_set *set = pool.sets; set < pool.sets + pool.count; set++)
		if (set->found < set->wanted && (!lowest || set->found < lowest->found) &&
		    pool_has_room(server, set->bytes))
			lowest = set;
	return lowest && add_spare(&t, &pool, lowest);
}

void pool_drop_stale(struct task *t, struct server *server)
{
	AUTO_TASK struct task aside = task_new();
	struct pool pool;

	if (!pool_survey(&aside, server, &pool))
		return;
	for (int i = 0; i < PQntuples(pool.rows); i++)
		if (is_stale(&pool, i))
			drop_row(t, &pool, i, true);
}

void pool_tidy(struct task *t, struct server *server)
{
	AUTO_TASK struct task aside = task_new();
	struct pool pool;

	if (!pool_survey(&aside, server, &pool)) {
		task_warn(t, "The spares were not looked at: %s", aside.error.message);
		return;
	}
	trim(t, &pool);
	for (int i = 0; i < PQntuples(pool.rows); i++)
		if (is_in_state(&pool, i, "template") &&
		    pg_int(pool.rows, i, "idle_s") > CACHE_IDLE_S)
			drop_row(t, &pool, i, false);
}

/* A pool's number is its profile's index in the configuration, or else MAX_PROFILES + its major. */
_Static_assert(MAX_PROFILES + POSTGRES_MAX_MAJOR < MAX_POOLS, "a profile has no number");

void refill_request(const struct admin *a, const struct profile *profile)
{
	struct control_request request = { VERB_REFILL, .cluster = MAX_PROFILES + profile->major };

	for (uint32_t i = 0; i < a->config.count; i++)
		if (a->config.profiles[i] == profile)
			request.cluster = i;
	if (!channel_send(a->control, &request, sizeof(request), NULL))
		return; /* the supervisor is gone, and the next call will ask again */
}

const struct profile *refill_profile(struct task *t, struct admin *a, unsigned pool)
{
	if (pool < MAX_PROFILES)
		return a->config.profiles[pool];
	return profiles_resolve(t, a,
				&(struct target){ config_managed_name(t, pool - MAX_PROFILES) });
}
