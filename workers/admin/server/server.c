#include "workers/admin/server/server.h"

#include <string.h>

#include "ipc/base/home.h"
#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "workers/admin/cluster/cluster.h"
#include "workers/admin/core/url.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/server/access.h"
#include "workers/admin/server/lock_table.h"
#include "workers/admin/server/queries.h"
#include "workers/pg/pooler.h"

#define NOT_READY_YET "57P03"

enum {
	EXTRA_CONNECTIONS = 2, /* that a request may need: a dump worker's and pg_dump's */
};

void server_disconnect(struct server *server)
{
	PQfinish(server->conn);
	task_free(&server->scope);
	explicit_bzero(&server->keys, sizeof(server->keys));
	*server = (struct server){ server->next, server->profile, server->state, server->admin,
				   .scope = task_new() };
}

static void set_login(const struct admin *a, struct server *server,
		      const struct pg_options *options, const struct secret *url)
{
	struct task *scope = &server->scope;

	server->login = pg_options_copy(scope, options);
	server->login.timeout = &a->timeout;
	server->address = url_without_identity(scope, &server->login);
	server->address.timeout = &a->timeout;
	server->keys.admin_url = task_own_secret(scope, secret_copy(url));
	/* Saves probing for Kerberos tickets, which the policy hides anyway. */
	pg_option_default(&server->login, "gssencmode", "disable");
}

/*
 * Connects by the cluster's Unix socket. While a cluster is down, any user could listen on its TCP
 * port and ask for the password.
 */
static bool connect_cluster(struct task *t, const struct admin *a, struct server *server,
			    const struct cluster *c, bool may_be_down)
{
	set_login(a, server, &c->options, c->admin_url);
	pg_option_set(&server->login, "host", cluster_socket_dir(&server->scope, a, c->major));
	server->conn =
		may_be_down ? pg_connect_if_up(t, &server->login) : pg_connect(t, &server->login);
	return server->conn != NULL;
}

/* Connects to a managed cluster, and starts it first if it is down and `start` allows. */
static bool connect_or_start(struct task *t, struct admin *a, struct server *server,
			     enum start start)
{
	struct cluster c;
	bool running = false;

	if (!cluster_load(t, a, server->profile->major, &c))
		return false;
	if (cluster_may_connect(&c) && connect_cluster(t, a, server, &c, true))
		return true;
	if (t->error.code == E_AUTH_FAILED)
		return with_hint(t,
				 "The password in %s/%s no longer fits the cluster's admin role.",
				 a->state.path, cluster_record_name(t, c.major));
	if (t->error.code != E_NONE || start != START_ALWAYS || !cluster_start(t, a, &c, &running))
		return false;
	/* A refill starts its dedicated clusters again. */
	if (json_count(state_list(t, &a->state, state_dedicated_dir(t, c.major), "")) > 0)
		a->to_refill = server->profile;
	return connect_cluster(t, a, server, &c, false);
}

/* Retries connect_or_start() while the server is in crash recovery, as after a full disk. */
static bool connect_managed(struct task *t, struct admin *a, struct server *server,
			    enum start start)
{
	struct pg_backoff turn =
		pg_backoff_new(&(struct pg_timeout){ RECOVERY_WAIT_S, a->timeout.cancel_fd });

	while (!connect_or_start(t, a, server, start)) {
		if (!pg_failed_with(t, NOT_READY_YET) || !pg_backoff_wait(t, &turn))
			return false;
		task_clear_error(t);
		server_disconnect(server);
	}
	return true;
}

static bool log_in(struct task *t, struct admin *a, struct server *server, enum start start)
{
	const struct profile *profile = server->profile;

	if (profile->managed) {
		if (!connect_managed(t, a, server, start))
			return false;
	} else {
		set_login(a, server, &profile->options, profile->admin_url);
		if (!(server->conn = pg_connect(t, &server->login)) ||
		    !pg_refuse_any_pooler(t, server->conn, &server->login))
			return false;
	}
	return pg_major(server->conn) >= POSTGRES_MIN_MAJOR ||
	       fail(t, E_VERSION_UNAVAILABLE,
		    "the server is Postgres %u; %d is the oldest supported", pg_major(server->conn),
		    POSTGRES_MIN_MAJOR);
}

/*
 * A cheap test that the server has room, even if every process there were an admin worker ahead of
 * us. It holds only for a superuser, who has no connection limit of its own.
 */
static bool is_quiet(struct task *t, struct server *server)
{
	const PGresult *row = text_equal(PQparameterStatus(server->conn, "is_superuser"), "on")
				      ? pg_query(t, server->conn, sql_server_is_quiet, PG_NO_PARAMS)
				      : NULL;

	if (!row || pg_int(row, 0, "processes") * 4 * EXTRA_CONNECTIONS >
			    pg_int(row, 0, "slots") - pg_int(row, 0, "reserved") -
				    pg_int(row, 0, "also_reserved"))
		return false;
	server->fsync = text_equal(pg_text(row, 0, "fsync"), "on");
	server->crowded = false;
	return true;
}

/*
 * Measures the server's use of connections. *has_room says whether the admin workers that came
 * before us can still get the further connections that they need: if admin workers took them all,
 * each would wait for the others. An idle connection never takes that room, as it is kept only
 * while few are ahead of it and many are free.
 */
static bool measure_load(struct task *t, struct server *server, bool *has_room)
{
	if ((*has_room = is_quiet(t, server)))
		return true;
	const PGresult *load = pg_query(t, server->conn, sql_server_load, PG_NO_PARAMS);

	if (!load)
		return false;
	const int64_t slots = pg_int(load, 0, "slots"), unused = pg_int(load, 0, "free"),
		      ahead = pg_int(load, 0, "ahead");

	server->fsync = pg_bool(load, 0, "fsync");
	server->crowded = unused * 4 < slots || ahead * 4 * EXTRA_CONNECTIONS > slots;
	*has_room = ahead == 0 || unused >= ahead * EXTRA_CONNECTIONS;
	return true;
}

/*
 * Logs in, and backs off while earlier admin workers need the room. At the deadline, it keeps any
 * connection that it can get.
 */
static bool log_in_fairly(struct task *t, struct admin *a, struct server *server, enum start start)
{
	struct pg_backoff turn = pg_backoff_new(&a->timeout);
	bool has_room = false;

	while (log_in(t, a, server, start) && measure_load(t, server, &has_room)) {
		if (has_room || a->urgent || now_ms() >= turn.deadline_ms)
			return true;
		server_disconnect(server);
		if (!pg_backoff_wait(t, &turn) && t->error.code != E_NONE)
			break;
	}
	return false;
}

static bool connect_server(struct task *t, struct admin *a, struct server *server, enum start start)
{
	const struct profile *profile = server->profile;

	if (!log_in_fairly(t, a, server, start))
		return false;
	if (profile->managed && a->config.durable && !server->fsync)
		task_warn(t, "The cluster runs without fsync. " CLUSTER_FSYNC_ADVICE);
	/* The password is read from the connection, as it may have come from a file. */
	server->keys.admin_password =
		task_own_secret(&server->scope, secret_from_str(PQpass(server->conn)));
	server->keys.rounds = profile->managed ? ROUNDS_RANDOM : ROUNDS_USUAL;
	if (!metadata_open(t, server))
		return false;
	lock_table_prepare(server);
	access_check(t, a, server);
	return true;
}

struct server *server_open(struct task *t, struct admin *a, const struct profile *profile,
			   enum start start)
{
	struct server *server = a->servers;

	while (server && server->profile != profile)
		server = server->next;
	if (!server) {
		server = task_alloc(a->scope, 1, sizeof(*server));
		*server = (struct server){ a->servers, profile, &a->state, a, .scope = task_new() };
		a->servers = server;
	}
	a->last_profile = profile;
	if (server->conn && metadata_is_usable(server))
		return server;
	server_disconnect(server);
	if (connect_server(t, a, server, start))
		return server;
	server_disconnect(server);
	return NULL;
}

struct server *server_open_at_once(struct task *t, struct admin *a, const struct profile *profile)
{
	const int64_t usual_s = a->timeout.seconds;

	a->timeout.seconds = 0;
	struct server *server = server_open(t, a, profile, START_NEVER);

	a->timeout.seconds = usual_s;
	return server;
}

struct server *server_kept(const struct admin *a, const struct profile *profile)
{
	for (struct server *server = a->servers; server; server = server->next)
		if (server->profile == profile && server->conn)
			return server;
	return NULL;
}

void server_release_all(struct admin *a, bool close)
{
	for (struct server *server = a->servers; server; server = server->next)
		if (server->conn &&
		    (close || server->crowded || PQtransactionStatus(server->conn) != PQTRANS_IDLE))
			server_disconnect(server);
}

/* If the checkpointer runs out of room, clients are cut off without being told why. */
void server_explain_error(struct task *t, const struct admin *a)
{
	const bool vague =
		pg_failed_with(t, "XX000") || (t->error.code == E_CONNECTION_FAILED &&
					       !pg_failed_with(t, PG_TOO_MANY_CONNECTIONS));

	if (!vague || !a->last_profile || !a->last_profile->managed ||
	    !home_lacks_room(a->state.dir, CLUSTER_ROOM_TO_RUN))
		return;
	task_reclassify(t, E_DISK_FULL);
	task_add_context(t, "the disk of %s is full", a->state.path);
}

void server_close_idle(struct admin *a)
{
	AUTO_TASK struct task t = task_new();
	const bool enough = now_ms() - a->idle_since_ms >= ADMIN_IDLE_MS;

	for (struct server *server = a->servers; server && !enough; server = server->next)
		if (server->conn && !measure_load(&t, server, &(bool){ false }))
			server_disconnect(server);
	server_release_all(a, enough);
}

void server_set_timeout(struct admin *a, bool urgent)
{
	a->urgent = urgent;
	a->last_profile = NULL;
	/* The front can send only a stop now, so any input from it cancels the wait. */
	a->timeout = urgent ? (struct pg_timeout){ URGENT_WAIT_S, -1 }
			    : (struct pg_timeout){ a->config.connect_wait_s, a->front };
}

bool server_any_open(const struct admin *a)
{
	for (const struct server *server = a->servers; server; server = server->next)
		if (server->conn)
			return true;
	return false;
}
