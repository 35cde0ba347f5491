#include "workers/admin/cluster/reboot.h"

#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "workers/admin/cluster/queries.h"
#include "workers/admin/metadata/metadata.h"

void reboot_detect(struct task *t, const struct admin *a, struct cluster *c,
		   const struct cluster_reply *status)
{
	struct reboot *r = &c->reboot;

	r->pending |=
		!r->durable && status->left_running && !text_equal(r->boot_id, status->boot_id);
	r->boot_id = status->boot_id;
	if (r->pending)
		task_warn(t,
			  "An unclean reboot may have damaged the cluster of profile %s, which ran "
			  "without fsync. Make again the sandboxes that you rely on; templates are "
			  "safe. If it fails, run `pgsandbox local stop` and remove %s/%s/data.",
			  config_managed_name(t, c->major), a->state.path,
			  state_cluster_dir(t, c->major));
}

bool reboot_discard_copies(struct task *t, const struct admin *a, const struct cluster *c)
{
	const struct profile profile = { .name = config_managed_name(t, c->major) };
	struct server server = { .profile = &profile,
				 .scope = task_new(),
				 .login = cluster_login(t, a, c, c->port) };
	const bool done = (server.conn = pg_connect(t, &server.login)) &&
			  metadata_open(t, &server) &&
			  metadata_query(t, &server, sql_discard_copies, PG_NO_PARAMS);

	PQfinish(server.conn);
	task_free(&server.scope);
	return done;
}
