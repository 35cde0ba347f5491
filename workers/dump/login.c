#include "workers/dump/login.h"

#include <string.h>

#include "ipc/base/text.h"
#include "workers/dump/tool.h"
#include "workers/pg/pooler.h"
#include "workers/pg/revocation.h"

/* pg_hba.conf may ask for a password with TLS and not without, or the other way round. */
static void pin_tls(PGconn *conn, struct pg_options *options)
{
	const char *mode = pg_option(options, "sslmode");

	if (!mode || text_equal(mode, "prefer") || text_equal(mode, "allow"))
		pg_option_set(options, "sslmode", PQsslInUse(conn) ? "require" : "disable");
}

bool login_pin(struct task *t, struct pg_options *options)
{
	AUTO_TASK struct task login = task_new();
	PGconn *conn = pg_connect_for(&login, options);

	if (!conn)
		return task_inherit(t, &login);
	pg_option_set(options, "host", task_strdup(t, PQhost(conn)));
	pg_option_set(options, "hostaddr", task_strdup(t, PQhostaddr(conn)));
	pg_option_set(options, "port", task_strdup(t, PQport(conn)));
	if (options->origin == PG_CALLERS_URL)
		pin_tls(conn, options);
	return options->origin == PG_OURS || pg_refuse_transaction_pooler(&login, conn, options) ||
	       task_inherit(t, &login);
}

/* libpq 13 has no sslcrldir, so the directory's revocation lists are joined into one file. */
static bool join_lists(struct task *t, struct pg_options *options)
{
	const struct pg_trust trust = pg_trust_of(t, options);
	AUTO_TASK struct task ignored = task_new();
	AUTO_BUF struct buf lists = { 0 };

	if (!trust.list_dir)
		return true;
	const bool read = pg_revocation_read(trust.required ? t : &ignored, &trust, &lists);

	pg_option_set(options, "sslcrl", tool_file(t, TOOL_REVOCATIONS, buf_str(&lists)));
	return read || !trust.required;
}

/* Whether nobody could impersonate the server between our login and pg_dump's. */
static bool server_is_known(const struct pg_options *options)
{
	const char *mode = pg_option(options, "sslmode"), *address = pg_option(options, "hostaddr");

	return !address || text_starts(address, "127.") || text_equal(address, "::1") ||
	       (mode && text_starts(mode, "verify-")) ||
	       text_equal(pg_option(options, "channel_binding"), "require");
}

/*
 * Whether an option can go in its environment variable, which an old libpq ignores, where it would
 * fail on the keyword. These options came after Postgres 13, and our own login has just enforced
 * them.
 */
static bool may_be_passed_over(const struct pg_options *options, const char *key)
{
	static const char *const recent[] = {
		"sslsni",	 "sslnegotiation",	 "sslcertmode", "min_protocol_version",
		"gssdelegation", "max_protocol_version", NULL
	};

	return text_in(key, recent) ||
	       (text_equal(key, "require_auth") && server_is_known(options));
}

/* The password goes in a file of its own, since a line of a service file holds only 1 KiB. */
static const char *password_file(struct task *t, const struct secret *secret)
{
	AUTO_BUF struct buf line = { .wipe = true };
	const char *password = secret ? secret_reveal(secret) : NULL;

	buf_add_str(&line, password ? "*:*:*:*:" : "");
	for (; password && *password; password++) {
		buf_add_str(&line, *password == ':' || *password == '\\' ? "\\" : "");
		buf_add_char(&line, *password);
	}
	return tool_file(t, TOOL_PASSWORD, buf_str(&line));
}

/* Neither a service file nor a password file has a way to escape a line break. */
static bool check_one_line(struct task *t, const char *key, const char *value)
{
	return !value || !strpbrk(value, "\r\n") ||
	       fail(t, E_INVALID_ARGUMENTS, "pg_dump cannot be given a line break in %s", key);
}

bool login_describe(struct task *t, const struct pg_options *options, json_object *environment)
{
	/* login_pin() has chosen the host, and the revocation lists go in one file. */
	static const char *const left_out[] = { "target_session_attrs", "load_balance_hosts",
						"sslcrldir", NULL };
	AUTO_BUF struct buf service = { .wipe = true };
	struct pg_options given = *options;

	if (!join_lists(t, &given))
		return false;
	buf_add_str(&service, "[pgsandbox]\n");
	for (size_t i = 0; i < given.count; i++) {
		const char *key = given.keys[i], *value = pg_option(&given, key);

		if (!check_one_line(t, key, value))
			return false;
		if (!value || text_in(key, left_out))
			continue;
		if (may_be_passed_over(&given, key))
			push_string(environment,
				    task_printf(t, "%s=%s", pg_option_variable(t, key), value));
		else
			buf_printf(&service, "%s=%s\n", key, value);
	}
	for (size_t i = 0; i < PG_SECRET_COUNT; i++) {
		const char *value = given.secrets[i] ? secret_reveal(given.secrets[i]) : NULL;

		if (!check_one_line(t, pg_secret_keys[i], value))
			return false;
		if (value && i != PG_PASSWORD)
			buf_printf(&service, "%s=%s\n", pg_secret_keys[i], value);
	}
	push_string(environment, task_printf(t, "PGSERVICEFILE=%s",
					     tool_file(t, TOOL_SERVICE, buf_str(&service))));
	push_string(environment,
		    task_printf(t, "PGPASSFILE=%s", password_file(t, given.secrets[PG_PASSWORD])));
	return true;
}
