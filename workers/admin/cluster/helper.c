#include "workers/admin/cluster/helper.h"

#include <stdio.h>

#include "ipc/wire/channel.h"
#include "workers/admin/cluster/queries.h"
#include "workers/admin/core/password.h"
#include "workers/admin/metadata/connection.h"

const struct cluster_reply *helper_send(struct task *t, const struct admin *a, uint32_t cluster,
					int lock, const struct cluster_request *request)
{
	struct cluster_reply *reply = task_alloc(t, 1, sizeof(*reply));
	struct worker helper;

	if (!control_call(t, a->control,
			  (struct control_request){ VERB_START_CLUSTER_HELPER, .cluster = cluster },
			  &helper))
		return NULL;
	/* A helper that could not start has answered already, so a failed send decides nothing. */
	const bool sent = channel_send(helper.channel, request, sizeof(*request),
				       &(struct fd_list){ { lock }, lock >= 0 });
	const bool answered = channel_receive(helper.channel, reply, sizeof(*reply), NULL);

	close_at(&helper.channel);
	if (!answered || (!sent && !reply->failed) || reply->install_count > CLUSTER_MAX_INSTALLS)
		task_set_error(t, E_WORKER_FAILED, "the cluster helper died");
	else if (reply->failed)
		task_set_error(t, reply->disk_full ? E_DISK_FULL : E_LOCAL_POSTGRES_UNAVAILABLE,
			       "%.*s", (int)sizeof(reply->message), reply->message);
	for (size_t i = 0; i < CLUSTER_MAX_INSTALLS; i++)
		reply->installs[i].bin_dir[CLUSTER_PATH_SIZE - 1] = '\0';
	reply->boot_id[BOOT_ID_SIZE - 1] = '\0';
	return t->error.code == E_NONE ? reply : NULL;
}

struct cluster_request helper_request(const struct admin *a, const struct cluster *c,
				      enum verb verb)
{
	const char *bin_dir = get_string(c->record, "postgresBinDir");
	struct cluster_request request = { .verb = verb,
					   .port = c->port,
					   .durable = a->config.durable };

	snprintf(request.bin_dir, sizeof(request.bin_dir), "%s", bin_dir ? bin_dir : "");
	return request;
}

const struct cluster_reply *helper_ask(struct task *t, const struct admin *a,
				       const struct cluster *c, int lock, enum verb verb)
{
	struct cluster_request request = helper_request(a, c, verb);

	if (verb == VERB_CLUSTER_INIT)
		snprintf(request.verifier, sizeof(request.verifier), "%s",
			 password_verifier(t, c->options.secrets[PG_PASSWORD], ROUNDS_RANDOM));
	return helper_send(t, a, c->major, lock, &request);
}

static bool restart_is_harmless(const struct admin *a, const struct cluster *c, unsigned port)
{
	AUTO_TASK struct task t = task_new();
	const struct pg_options login = cluster_login(&t, a, c, port);
	PGconn *conn = pg_connect_for(&t, &login);
	const PGresult *row =
		conn ? pg_query(&t, conn, sql_cluster_may_restart, PG_PARAMS(LOCK_MONITOR_NAME))
		     : NULL;

	return row && pg_bool(row, 0, "harmless");
}

/*
 * Starts the server. If the last one shared its group with other processes, stops it and starts it
 * again, as only that gives it a gid of its own. A server that has clients is left running.
 */
static const struct cluster_reply *start_in_own_group(struct task *t, const struct admin *a,
						      const struct cluster *c, int lock,
						      const struct cluster_request *request,
						      bool ran)
{
	const struct cluster_reply *reply = helper_send(t, a, c->major, lock, request);

	if (!reply || !reply->shares_group)
		return reply;
	if (ran && (reply->needs_restart || !restart_is_harmless(a, c, reply->port))) {
		task_warn(t, "Other processes of the cluster's user can reach its files until it "
			     "is restarted: run `pgsandbox local stop` when nothing uses it.");
		return reply;
	}
	return helper_ask(t, a, c, lock, VERB_CLUSTER_STOP)
		       ? helper_send(t, a, c->major, lock, request)
		       : NULL;
}

const struct cluster_reply *helper_start(struct task *t, const struct admin *a,
					 const struct cluster *c, int lock,
					 const struct cluster_request *request, bool ran)
{
	const struct cluster_reply *reply = start_in_own_group(t, a, c, lock, request, ran);

	if (!reply || reply->port != 0)
		return reply;
	task_set_error(t, E_LOCAL_POSTGRES_UNAVAILABLE, "Postgres ended as soon as it had started");
	return NULL;
}

json_object *installs_discover(struct task *t, struct admin *a)
{
	const struct cluster_request request = { .verb = VERB_CLUSTER_DISCOVER };
	const struct cluster_reply *reply = helper_send(t, a, CONTROL_NO_CLUSTER, -1, &request);

	if (!reply)
		return NULL;
	json_object *found = task_object(t);

	for (size_t i = 0; i < reply->install_count; i++)
		put_string(found, task_decimal(t, reply->installs[i].major),
			   reply->installs[i].bin_dir);

	return found;
}

bool installs_check(struct task *t, struct admin *a, unsigned major)
{
	if (major == 0 || cluster_exists(t, a, major))
		return true;
	const json_object *found = installs_discover(t, a);

	if (!found || get(found, task_decimal(t, major)))
		return found != NULL;
	task_set_error(t, E_LOCAL_POSTGRES_UNAVAILABLE, "found no installation of Postgres %u",
		       major);
	return with_hint(t,
			 "Install it with ensure_postgres or `pgsandbox ensure-postgres "
			 "--postgres-version %u`, or name its bin directory in "
			 "PGSANDBOX_POSTGRES_%u_BIN_DIR.",
			 major, major);
}
