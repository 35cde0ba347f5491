#include "workers/admin/cleanup/clusters.h"

#include "workers/admin/cleanup/queries.h"
#include "workers/admin/dedicated/helper.h"
#include "workers/admin/dedicated/life.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/sandbox/sandbox.h"

static void visit(struct task *t, struct server *server, bool start_all)
{
	AUTO_TASK struct task all = task_new();
	const PGresult *rows =
		server->profile->managed
			? metadata_query(&all, server, sql_live_clusters, PG_NO_PARAMS)
			: NULL;

	for (int i = 0; i < PQntuples(rows); i++) {
		AUTO_TASK struct task one = task_new();
		const struct sandbox listed = sandbox_from_row(&one, server, rows, i);
		const bool wanted = pg_bool(rows, i, "abandoned") ||
				    ((start_all || pg_bool(rows, i, "just_started")) &&
				     !listed.expired && dedicated_port(listed.dedicated) == 0);
		struct sandbox s;

		if (!wanted || !sandbox_lock(&one, &listed, false))
			continue;
		/* It may have been deleted since it was listed. Finding it also ends its being
		 * abandoned. */
		if (sandbox_find(&one, server->admin,
				 &(struct selector){ { server->profile->name }, listed.id }, &s) &&
		    !dedicated_start(&one, s.dedicated))
			task_warn(t, "Sandbox %s did not start: %s", s.id, one.error.message);
		task_take_warnings(t, &one);
		sandbox_unlock(&listed);
	}
}

void clusters_start_all(struct task *t, struct server *server)
{
	visit(t, server, true);
}

void clusters_tend(struct task *t, struct server *server)
{
	visit(t, server, false);
}

bool clusters_remove_orphans(struct task *t, struct admin *a, struct server *server)
{
	if (!server->profile->managed)
		return true;
	json_object *ids = dedicated_list(t, a, server->profile->major);
	const PGresult *rows = json_count(ids) > 0 ? metadata_query(t, server, sql_deleted_among,
								    PG_PARAMS(json_text(ids)))
						   : NULL;

	for (int i = 0; i < PQntuples(rows); i++)
		if (!dedicated_remove(
			    t, &(struct dedicated){ server, pg_text(rows, i, "database_id") }))
			return false;
	return t->error.code == E_NONE;
}
