#include "workers/admin/pool/cluster_cache.h"

#include "workers/admin/dedicated/connect.h"
#include "workers/admin/dedicated/life.h"
#include "workers/admin/pool/cache.h"
#include "workers/admin/sandbox/database.h"

#define BASE "empty cluster" /* no template can have this name */
#define BASE_STAMP "1"	     /* changes with what the base holds */

enum {
	BUILD_WAIT_S = 90 /* for another process that is making the base */
};

/* The database has the managed cluster's locale, which differs from initdb's if 0.5.0 made that. */
static bool fill_base(struct task *t, struct new_sandbox *fresh)
{
	struct sandbox *s = &fresh->sandbox;
	const json_object *locale = pg_locale_of(t, s->server->conn, "template0");
	struct server *own =
		locale && dedicated_init(t, s->dedicated) && dedicated_start(t, s->dedicated)
			? dedicated_connect(t, s->dedicated, s->id)
			: NULL;

	if (!own)
		return false;
	s->server = own;
	return pg_command(t, own->conn, "CREATE ROLE %s", pg_name(t, own->conn, s->role)) &&
	       create_in_locale(t, fresh, locale);
}

static bool build_base(struct task *t, struct server *server)
{
	struct new_sandbox fresh = create_scratch_init(t, server, BASE);

	fresh.sandbox.dedicated = dedicated_plan(
		t, server, &(struct sandbox_spec){ .dedicated = true, .is_scratch = true });
	const bool built = cache_retire(t, server, BASE, CACHES_OF_CLUSTERS) &&
			   create_record(t, &fresh) && fill_base(t, &fresh) &&
			   cache_freeze(t, &fresh, BASE_STAMP);

	create_release(t, &fresh, built);
	return built;
}

static bool find_base(struct task *t, struct server *server, struct sandbox *base)
{
	return cache_find(t, server, (struct cache_key){ BASE, BASE_STAMP, true }, base,
			  task_array(t));
}

bool cluster_cache_base(struct task *t, struct server *server, struct sandbox *base)
{
	const struct sandbox turn = { server, .id = BASE };
	const struct job wait = job_new(server->admin, BUILD_WAIT_S);

	if (!find_base(t, server, base))
		return false;
	if (base->id)
		return true;
	if (!sandbox_lock_for_job(t, &wait, &turn))
		return false;
	const bool found = find_base(t, server, base) &&
			   (base->id || (build_base(t, server) && find_base(t, server, base)));

	sandbox_unlock(&turn);
	return found &&
	       (base->id || fail(t, E_DEDICATED_UNAVAILABLE, "the empty cluster was removed"));
}

bool cluster_cache_scratch(struct task *t, const struct job *job, const struct dedicated *model,
			   const char *purpose, struct new_sandbox *fresh)
{
	struct dedicated *d = task_alloc(t, 1, sizeof(*d));

	*d = (struct dedicated){ model->shared, .superuser = model->superuser,
				 .settings = model->settings, .temporary = true };
	*fresh = create_scratch_init(t, model->shared, purpose);
	fresh->sandbox.dedicated = d;
	fresh->job = job;
	return cluster_cache_base(t, model->shared, &fresh->base);
}
