#include "workers/admin/cluster/adopt.h"

#include <string.h>

#include "ipc/base/text.h"
#include "workers/admin/cluster/helper.h"
#include "workers/admin/cluster/queries.h"
#include "workers/admin/metadata/metadata.h"

#define BATCH_ROWS "200"

enum {
	LAST_PORT = 65535
};

/* Copies a table in batches, since the audit trail may be larger than this worker's memory. */
static bool copy_rows(struct task *t, const struct server *server, PGconn *old, const char *table,
		      const char *sql_store)
{
	if (!pg_command(t, old, "DECLARE source CURSOR FOR SELECT to_jsonb(r) AS row FROM %s r",
			table))
		return false;
	for (;;) {
		AUTO_TASK struct task batch = task_new();
		AUTO_BUF struct buf array = { .wipe = true };
		const PGresult *rows =
			pg_query(&batch, old, "FETCH " BATCH_ROWS " FROM source", PG_NO_PARAMS);

		if (!rows || PQntuples(rows) == 0)
			return task_inherit(t, &batch) && pg_command(t, old, "CLOSE source");
		for (int i = 0; i < PQntuples(rows); i++)
			buf_printf(&array, "%c%s", i ? ',' : '[', pg_text(rows, i, "row"));
		buf_add_char(&array, ']');
		if (!metadata_query(&batch, server, sql_store, PG_PARAMS(buf_str(&array))))
			return task_inherit(t, &batch);
	}
}

/* Copies one table, under a lock that keeps a running 0.5.0 out until the table is dropped. */
static bool copy_table(struct task *t, const struct server *server, PGconn *old, const char *name,
		       const char *sql_store, json_object *copied)
{
	const PGresult *found = pg_query(t, old, sql_adopt_find_table, PG_PARAMS(name));

	if (!found || PQntuples(found) == 0)
		return found != NULL; /* it was never made, or has been moved already */
	const char *table = pg_text(found, 0, "qualified");

	push_string(copied, table);
	return pg_command(t, old, "LOCK TABLE %s", table) &&
	       copy_rows(t, server, old, table, sql_store);
}

static const struct secret *url_with_port(struct task *t, const struct secret *admin_url,
					  unsigned port)
{
	const char *url = secret_reveal(admin_url), *host = strrchr(url, '@');
	const char *colon = host ? strchr(host, ':') : NULL;
	AUTO_BUF struct buf other = { .wipe = true };

	if (!colon)
		return admin_url;
	buf_printf(&other, "%.*s:%u%s", (int)(colon - url), url, port,
		   colon + 1 + strspn(colon + 1, DIGITS));
	return task_own_secret(t, secret_new(other.data, other.len));
}

/*
 * Decrypts a password of 0.5.0. Its key came from the admin URL, and so changed whenever 0.5.0 had
 * to take another port. Every port that it may have had is tried.
 */
static const struct secret *recover(struct task *t, const struct server *server, const char *id,
				    const char *stored)
{
	struct keyring keys = { server->keys.admin_password, .admin_url = server->keys.admin_url };
	const struct secret *password = password_decrypt(t, &keys, id, stored);

	for (unsigned port = CLUSTER_FIRST_PORT; !password && port <= LAST_PORT; port++) {
		keys.admin_url = url_with_port(t, server->keys.admin_url, port);
		password = password_decrypt(t, &keys, id, stored);
	}
	return password;
}

static bool encrypt_again(struct task *t, struct server *server)
{
	const PGresult *rows = metadata_query(t, server, sql_adopt_old_passwords, PG_NO_PARAMS);
	size_t unreadable = 0;

	for (int i = 0; rows && i < PQntuples(rows); i++) {
		AUTO_TASK struct task one = task_new();
		const char *id = pg_text(rows, i, "database_id");
		const struct secret *password =
			recover(&one, server, id, pg_text(rows, i, "role_password"));

		if (!password)
			unreadable++;
		else if (!metadata_query(&one, server, sql_store_password,
					 PG_PARAMS(id, password_encrypt(&one, &server->keys, id,
									password))))
			return task_inherit(t, &one);
	}
	if (unreadable > 0)
		task_warn(t,
			  "Sandboxes whose stored password could not be decrypted: %zu. Their URLs "
			  "still work; get_connection_string with resetPassword makes a new one.",
			  unreadable);
	return rows != NULL;
}

static bool drop_tables(struct task *t, PGconn *old, const json_object *tables)
{
	for (size_t i = 0; i < json_count(tables); i++)
		if (!pg_query(t, old, "SELECT set_config('pgsandbox.old_table', $1, true)",
			      PG_PARAMS(json_string_at(tables, i))) ||
		    !pg_query(t, old, sql_adopt_drop_table, PG_NO_PARAMS))
			return false;
	return pg_query(t, old, sql_adopt_fence_old, PG_NO_PARAMS);
}

/*
 * Copies the tables, encrypts the passwords anew, and drops the old tables. `old` is a session in
 * `postgres`, and the server's keys hold the admin URL of 0.5.0. A failure leaves transactions
 * open, so the caller closes both connections. The copy is committed first, so every row is in one
 * database or in both at all times.
 */
static bool adopt_metadata(struct task *t, struct server *server, PGconn *old)
{
	json_object *copied = task_array(t);

	return pg_command(t, old, "BEGIN") && pg_command(t, server->conn, "BEGIN") &&
	       metadata_query(t, server,
			      "DROP FUNCTION IF EXISTS :meta.pgsandbox_refuse_old CASCADE",
			      PG_NO_PARAMS) &&
	       copy_table(t, server, old, "pgsandbox_databases", sql_adopt_sandboxes, copied) &&
	       copy_table(t, server, old, "pgsandbox_events", sql_adopt_events, copied) &&
	       encrypt_again(t, server) &&
	       metadata_query(t, server, sql_adopt_fence_new, PG_NO_PARAMS) &&
	       metadata_finish(t, server, true) && drop_tables(t, old, copied) &&
	       pg_command(t, old, "COMMIT");
}

/* Creates the metadata's database, which takes no connection until it has been closed to PUBLIC. */
static bool make_metadata_database(struct task *t, PGconn *old)
{
	const PGresult *found =
		pg_query(t, old, sql_adopt_find_database, PG_PARAMS(CLUSTER_METADATA_DATABASE));

	if (!found)
		return false;
	if (PQntuples(found) == 0)
		return pg_command(t, old,
				  "CREATE DATABASE " CLUSTER_METADATA_DATABASE
				  " TEMPLATE template0 ALLOW_CONNECTIONS false");
	if (pg_bool(found, 0, "trusted"))
		return true;
	task_set_error(t, E_METADATA_UNTRUSTED,
		       "the metadata needs the database " CLUSTER_METADATA_DATABASE
		       ", but role %s has one of that name",
		       pg_text(found, 0, "owner"));
	return with_hint(t, "Rename it, with the adminUrl in the cluster's record, and try again.");
}

/* Revokes PUBLIC's access to every database, and ends the sessions that relied on it. */
static bool close_databases(struct task *t, PGconn *old)
{
	return pg_query(t, old, sql_adopt_close_databases, PG_NO_PARAMS) &&
	       pg_command(t, old,
			  "ALTER DATABASE " CLUSTER_METADATA_DATABASE " ALLOW_CONNECTIONS true") &&
	       pg_query(t, old, sql_adopt_end_sessions, PG_NO_PARAMS);
}

/* Gives the admin a one-round verifier. Its password stays, since the user may have copied it. */
static bool renew_verifier(struct task *t, const struct server *server)
{
	const char *verifier = password_verifier(t, server->keys.admin_password, ROUNDS_RANDOM);

	return pg_command(t, server->conn, "ALTER ROLE CURRENT_USER PASSWORD %s",
			  pg_literal(t, server->conn, verifier));
}

static bool warn_of_other_databases(struct task *t, const struct server *server)
{
	const PGresult *row = metadata_query(t, server, sql_adopt_other_databases, PG_NO_PARAMS);

	if (row && pg_text(row, 0, "names"))
		task_warn(t,
			  "These databases are no sandboxes. They were kept, but a role other than "
			  "their owner now needs GRANT CONNECT: %s",
			  pg_text(row, 0, "names"));
	return row != NULL;
}

static bool run_steps(struct task *t, struct server *server)
{
	PGconn *old = server_connect_to(t, server, "postgres", NULL);

	return old && pg_query(t, old, sql_adopt_begin, PG_NO_PARAMS) &&
	       make_metadata_database(t, old) && close_databases(t, old) &&
	       (server->conn = pg_connect(t, &server->login)) && metadata_open(t, server) &&
	       adopt_metadata(t, server, old) && renew_verifier(t, server) &&
	       warn_of_other_databases(t, server);
}

/* Converts the contents of the server on `port`, and tells the user the outcome. */
static bool convert(struct task *t, const struct admin *a, const struct cluster *c, unsigned port)
{
	AUTO_TASK struct task steps = task_new();
	const struct profile profile = { .name = config_managed_name(t, c->major) };
	struct server server = {
		.profile = &profile,
		.scope = task_new(),
		.login = cluster_login(t, a, c, port),
		.keys = { c->options.secrets[PG_PASSWORD], c->admin_url, ROUNDS_RANDOM },
	};

	pg_option_set(&server.login, "dbname", CLUSTER_METADATA_DATABASE);
	const bool adopted = run_steps(&steps, &server);

	PQfinish(server.conn);
	task_free(&server.scope);
	explicit_bzero(&server.keys, sizeof(server.keys));
	if (!task_inherit(t, &steps) || !adopted) {
		task_extend_error(t,
				  "The cluster of PGSandbox 0.5.0 in %s/%s is not adopted yet; "
				  "nothing is lost, and the next call tries again.",
				  a->state.path, cluster_record_name(t, c->major));
		return false;
	}
	task_warn(t,
		  "The cluster of profile %s was adopted from PGSandbox 0.5.0. Restart any client "
		  "that still runs that version.",
		  profile.name);
	if (port != c->port)
		task_warn(t,
			  "Its port %u was taken, so it is now %u: fetch connection strings again.",
			  c->port, port);
	return true;
}

bool adopt_cluster(struct task *t, const struct admin *a, struct cluster *c, int lock,
		   const struct cluster_reply *status)
{
	struct cluster_request request = helper_request(a, c, VERB_CLUSTER_TAKE_OVER);

	request.flush = a->config.durable;
	/* Written first, so that a server stopped by a killed adoption is started again. */
	if (!cluster_write(t, a, c, PHASE_STARTED, NULL))
		return false;
	const struct cluster_reply *reply = helper_start(t, a, c, lock, &request, false);

	if (!reply || !convert(t, a, c, reply->port))
		return false;
	/* PGSandbox 0.5.0 left fsync on, so no earlier reboot can have damaged the data. */
	c->reboot = (struct reboot){ .boot_id = status->boot_id, .durable = a->config.durable };
	c->needs_adoption = false;
	c->port = reply->port;
	pg_option_set(&c->options, "dbname", CLUSTER_METADATA_DATABASE);
	return cluster_write(t, a, c, PHASE_STARTED, reply->installs);
}
