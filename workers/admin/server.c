#include "workers/admin/server.h"

#include <string.h>

#include "ipc/control.h"
#include "workers/admin/cluster.h"
#include "workers/admin/metadata.h"
#include "workers/admin/url.h"

static void disconnect(struct server *server)
{
	PQfinish(server->conn);
	task_free(&server->scope);
	explicit_bzero(&server->keys, sizeof(server->keys));
	*server = (struct server){ server->next, server->profile, server->state,
				   .scope = task_new() };
}

static void set_login(struct server *server, const struct pg_options *options,
		      const struct secret *url)
{
	struct task *scope = &server->scope;

	server->login = (struct pg_options){ 0 };
	for (size_t i = 0; i < options->count; i++)
		pg_option_set(
			&server->login, task_strdup(scope, options->keys[i]),
			secret_reveal(task_own_secret(scope, secret_from_str(options->values[i]))));
	server->address = url_without_identity(scope, &server->login);
	server->keys.admin_url = task_own_secret(scope, secret_from_str(secret_reveal(url)));
	/* Saves probing for Kerberos tickets, which the policy hides anyway. */
	pg_option_default(&server->login, "gssencmode", "disable");
}

/* By its socket: while a cluster is down, any user could listen on its port and ask for the
 * password. */
static bool connect_cluster(struct task *t, const struct admin *a, struct server *server,
			    const struct cluster *c)
{
	set_login(server, &c->options, c->admin_url);
	pg_option_set(&server->login, "host", cluster_socket_dir(&server->scope, a, c->major));
	server->conn = pg_connect(t, &server->login);
	return server->conn != NULL;
}

/* When one backend is killed, Postgres ends the others and recovers, all the while "ready". */
static bool connect_recovered(struct task *t, const struct admin *a, struct server *server,
			      const struct cluster *c)
{
	const int patience_ms = 40000;

	for (const int64_t deadline_ms = now_ms() + patience_ms;; sleep_ms(20)) {
		if (connect_cluster(t, a, server, c))
			return true;
		if (!pg_failed_with(t, "57P03") || now_ms() > deadline_ms ||
		    fd_readable(a->front, 0))
			return false;
		task_forgive(t);
	}
}

static bool connect_managed(struct task *t, struct admin *a, struct server *server,
			    enum start start)
{
	struct cluster c;
	bool running = false;

	if (!cluster_read(t, a, server->profile->major, &c))
		return false;
	/* One that runs is adopted by any call, as there is no other way to search it. */
	if (c.inherited && !cluster_status(t, a, &c, &running))
		return false;
	if (running)
		start = START_ALWAYS;
	if (c.phase >= PHASE_STOPPED && !c.inherited && connect_cluster(t, a, server, &c))
		return true;
	if (t->error.code == E_AUTH_FAILED)
		return with_hint(t,
				 "The password in %s/%s no longer fits the cluster's admin role.",
				 a->state.path, cluster_record_name(t, c.major));
	if (pg_failed_with(t, "53300")) /* too many connections: it runs */
		return false;
	task_forgive(t);
	if (start == START_NEVER || (start == START_IF_DIED && c.phase != PHASE_STARTED))
		return false;
	return cluster_start(t, a, &c, &running) && connect_recovered(t, a, server, &c);
}

static bool connect_server(struct task *t, struct admin *a, struct server *server, enum start start)
{
	const struct profile *profile = server->profile;

	if (profile->managed) {
		if (!connect_managed(t, a, server, start))
			return false;
	} else {
		set_login(server, &profile->options, profile->admin_url);
		if (!(server->conn = pg_connect(t, &server->login)))
			return false;
	}
	if (pg_major(server->conn) < POSTGRES_MIN_MAJOR)
		return fail(t, E_VERSION_UNAVAILABLE,
			    "the server is Postgres %u; %d is the oldest supported",
			    pg_major(server->conn), POSTGRES_MIN_MAJOR);
	/* From the connection, as it may have come from a password file. */
	server->keys.admin_password =
		task_own_secret(&server->scope, secret_from_str(PQpass(server->conn)));
	server->keys.rounds = profile->managed ? ROUNDS_RANDOM : ROUNDS_USUAL;
	return metadata_open(t, server);
}

struct server *server_open(struct task *t, struct admin *a, const struct profile *profile,
			   enum start start)
{
	struct server *server = a->servers;

	while (server && server->profile != profile)
		server = server->next;
	if (!server) {
		server = task_alloc(a->scope, 1, sizeof(*server));
		*server = (struct server){ a->servers, profile, &a->state, .scope = task_new() };
		a->servers = server;
	}
	/* Also finds out whether a kept connection still works. */
	if (server->conn && metadata_check_format(t, server))
		return server;
	task_forgive(t);
	disconnect(server);
	if (connect_server(t, a, server, start))
		return server;
	disconnect(server);
	return NULL;
}

void server_release_all(struct admin *a, bool close)
{
	for (struct server *server = a->servers; server; server = server->next)
		if (server->conn && (close || PQtransactionStatus(server->conn) != PQTRANS_IDLE))
			disconnect(server);
}

bool server_any_open(const struct admin *a)
{
	for (const struct server *server = a->servers; server; server = server->next)
		if (server->conn)
			return true;
	return false;
}

PGconn *server_visit(struct task *t, const struct server *server, const char *database,
		     const char *role)
{
	struct pg_options options = server->login;
	const char *own = pg_option(&options, "options");

	pg_option_set(&options, "dbname", database);
	pg_option_set(&options, "options",
		      task_printf(t,
				  "%s -c role=%s -c search_path=pg_catalog,pg_temp "
				  "-c default_transaction_read_only=off -c lock_timeout=5s "
				  "-c statement_timeout=0 -c idle_in_transaction_session_timeout=0 "
				  "-c local_preload_libraries= -c exit_on_error=off%s%s",
				  own ? own : "", role ? role : "none",
				  pg_major(server->conn) >= 14 ? " -c idle_session_timeout=0" : "",
				  pg_major(server->conn) >= 17 ? " -c transaction_timeout=0" : ""));
	return pg_connect_for(t, &options);
}
