#include "workers/admin/sandbox/credential.h"

#include "ipc/base/text.h"
#include "workers/admin/cluster/queries.h"
#include "workers/admin/core/url.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/dedicated/connect.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/sandbox/queries.h"
#include "workers/admin/sandbox/role.h"

static bool store(struct task *t, const struct sandbox *s, const struct secret *password)
{
	return metadata_query(t, s->server, sql_store_password,
			      PG_PARAMS(s->id, password_encrypt(t, &server_shared(s->server)->keys,
								s->id, password)));
}

const struct secret *credential_password(struct task *t, const struct sandbox *s)
{
	const struct secret *password =
		password_decrypt(t, &server_shared(s->server)->keys, s->id, s->stored_password);

	if (!password)
		task_set_error(t, E_PASSWORD_UNREADABLE,
			       "the stored password of sandbox %s cannot be decrypted; the admin's "
			       "password or URL may have changed",
			       s->id);
	else if (password_is_plain(s->stored_password) && !store(t, s, password))
		return NULL;
	return password;
}

const struct secret *credential_claim(struct task *t, struct admin *a,
				      const struct grant_session_args *args, struct sandbox *s,
				      int *channel)
{
	const struct control_request claim = { VERB_CLAIM_WORKER,
					       .worker = (uint32_t)args->worker };
	struct worker worker;

	if (!control_call(t, a->control, claim, &worker))
		return NULL;
	*channel = worker.channel;
	return sandbox_find(t, a, &args->selector, s) && sandbox_wake(t, s)
		       ? credential_password(t, s)
		       : NULL;
}

struct pg_options credential_options(const struct sandbox *s)
{
	struct pg_options options =
		s->dedicated ? dedicated_address(s->dedicated) : s->server->address;

	pg_option_set(&options, "user", s->role);
	pg_option_set(&options, "dbname", s->name);
	return options;
}

PGconn *credential_connect(struct task *t, const struct sandbox *s, const struct secret *password)
{
	struct pg_options options = credential_options(s);

	options.secrets[PG_PASSWORD] = password;
	pg_option_set(&options, "gssencmode", "disable");
	pg_option_set(&options, "sslcert", PG_NO_FILE);
	return pg_connect_for(t, &options);
}

const char *credential_container_url(struct task *t, const struct sandbox *s, const char *password)
{
	struct pg_options options = credential_options(s);
	const char *host = pg_option(&options, "host");

	if (!host || !url_is_loopback(host) || pg_option(&options, "hostaddr"))
		return NULL;
	pg_option_set(&options, "host", "host.docker.internal");
	return url_format(t, &options, password);
}

static void put_urls(struct task *t, const struct sandbox *s, const char *one_key,
		     const char *all_key, const char *password)
{
	const struct pg_options options = credential_options(s);
	const char *in_container = credential_container_url(t, s, password);

	put_string(t->result, one_key, url_format(t, &options, password));
	json_object *all = put_object(t->result, all_key);

	put_string(all, "direct", get_string(t->result, one_key));
	if (in_container)
		put_string(all, "localContainer", in_container);
}

void credential_put_redacted(struct task *t, const struct sandbox *s)
{
	put_urls(t, s, "connectionStringRedacted", "connectionStringsRedacted", URL_REDACTED);
	json_object *usage = put_object(t->result, "connectionUsage");

	put_string(usage, "direct", "For programs on this machine.");
	if (get(get(t->result, "connectionStringsRedacted"), "localContainer"))
		put_string(usage, "localContainer",
			   "For a local container; the server must listen where that name leads.");
}

struct password_change {
	const struct sandbox *sandbox;
	const struct secret *password;
};

static bool change_password(struct task *t, const struct secret *value, void *context)
{
	const struct password_change *change = context;
	const struct sandbox *s = change->sandbox;
	PGconn *conn = s->server->conn;
	const char *command = task_printf(t, "ALTER ROLE %s", pg_name(t, conn, s->role));
	const bool changed = pg_command(t, conn, "BEGIN") &&
			     role_command_with_password(t, conn, command, value) &&
			     store(t, s, change->password);

	return metadata_finish(t, s->server, changed);
}

bool credential_set_password(struct task *t, const struct sandbox *s, const struct secret *password)
{
	return role_set_password(t, password, change_password,
				 &(struct password_change){ s, password });
}

/* Whether the catalog shows that a login would work, which is far quicker than trying one. */
static bool can_surely_log_in(struct task *t, const struct sandbox *s,
			      const struct secret *password)
{
	if (!s->server->profile->managed || s->dedicated)
		return false;
	const PGresult *row =
		pg_try(t, s->server->conn, sql_plain_login, PG_PARAMS(s->role, s->name));

	return PQntuples(row) == 1 &&
	       text_equal(pg_text(row, 0, "salt"), password_salt(t, password));
}

/* Fails if the role has changed its own password. Any other failure to log in is a warning. */
static bool check_login(struct task *t, const struct sandbox *s, const struct secret *password)
{
	AUTO_TASK struct task attempt = task_new();

	if (can_surely_log_in(t, s, password) || credential_connect(&attempt, s, password))
		return true;
	if (!pg_failed_with(&attempt, "28P01")) {
		task_warn(t, "The sandbox's role cannot connect now: %s", attempt.error.message);
		return true;
	}
	task_set_error(t, E_AUTH_FAILED, "the role of sandbox %s has changed its password", s->id);
	task_set_sqlstate(t, "28P01");
	return with_hint(t, "%s", error_kinds[E_PASSWORD_UNREADABLE].hint);
}

/* Sets a new password and tries it, under the sandbox's lock so that no reset comes between. */
static const struct secret *reset_and_check(struct task *t, const struct sandbox *s)
{
	const struct secret *password = password_new(t);

	if (!sandbox_lock(t, s, true))
		return NULL;
	const bool changed = credential_set_password(t, s, password);

	if (changed)
		sandbox_audit(t, s, "reset_password", task_object(t));
	const bool works = changed && check_login(t, s, password);

	sandbox_unlock(s);
	return works ? password : NULL;
}

bool verb_connection_string(struct task *t, struct admin *a, const void *input)
{
	const struct connection_string_args *args = input;
	struct sandbox s;

	if (!sandbox_find(t, a, &args->selector, &s) ||
	    !(args->reset_password ? sandbox_enter(t, &s) : sandbox_wake(t, &s)))
		return false;
	const struct secret *password =
		args->reset_password ? reset_and_check(t, &s) : credential_password(t, &s);

	if (!password || (!args->reset_password && !check_login(t, &s, password)))
		return false;
	sandbox_put_id(t, &s);
	put_string(t->result, "expiresAt", s.expires_at);
	credential_put_redacted(t, &s);
	if (args->include_credentials)
		put_urls(t, &s, "connectionString", "connectionStrings", secret_reveal(password));
	return true;
}
