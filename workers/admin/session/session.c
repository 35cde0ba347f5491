#include "workers/admin/session/session.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ipc/base/log.h"
#include "policy/enforce/policy.h"
#include "workers/admin/core/source.h"
#include "workers/admin/core/tls_files.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/dedicated/life.h"
#include "workers/admin/sandbox/credential.h"
#include "workers/admin/sandbox/recovery.h"
#include "workers/admin/server/profiles.h"
#include "workers/admin/server/server.h"
#include "workers/admin/session/queries.h"
#include "workers/pg/queries.h"

/*
 * Returns the state of the role and its database, by which the SQL worker later checks that an idle
 * session is still valid. Returns NULL if no session should be kept idle: a role with CREATEDB may
 * copy or rename its database from outside, and under a connection limit the session could take the
 * last place.
 */
static const char *read_login_state(struct task *t, const struct sandbox *s)
{
	const PGresult *row = pg_try(
		t, s->server->conn,
		task_printf(t, "WITH who (role, database) AS (VALUES ($1::name, $2::name))\n%s",
			    sql_login_state),
		PG_PARAMS(s->role, s->name));

	return PQntuples(row) == 1 && !pg_bool(row, 0, "in_the_way") ? pg_text(row, 0, "state")
								     : NULL;
}

/* The SQL worker's idle.c explains the order. If a step fails, the sessions time out instead. */
void session_evict(const struct sandbox *s)
{
	AUTO_TASK struct task t = task_new();
	PGconn *conn = s->server->conn;
	const PGresult *idle = s->dedicated ? NULL
					    : pg_query(&t, conn, sql_idle_sessions,
						       PG_PARAMS(s->name, PG_IDLE_NAME, "f"));

	if (PQntuples(idle) > 0 &&
	    pg_command(&t, conn, "ALTER DATABASE %s", pg_name(&t, conn, s->name)))
		pg_try(&t, conn, sql_idle_sessions, PG_PARAMS(s->name, PG_IDLE_NAME, "t"));
}

void session_put_rights(json_object *body, const struct sandbox *s)
{
	const struct profile *profile = s->server->profile;

	put_bool(body, "superuser", s->dedicated && s->dedicated->superuser);
	put_bool(body, "managed", profile->managed);
	put_bool(body, "allowCreateDatabase", profile->allow_create_database);
	put(body, "allowedExtensions", json_object_get(profile->allowed_extensions));
}

static bool send_credential(struct task *t, int channel, const struct sandbox *s,
			    const struct secret *password, bool may_idle)
{
	const struct pg_options options = credential_options(s);
	AUTO_FRAME struct frame frame = { .verb = VERB_CREDENTIAL,
					  .body = json_new_object(),
					  .secret = secret_copy(password) };
	json_object *sent = put_object(frame.body, "options");

	for (size_t i = 0; i < options.count; i++)
		put_string(sent, options.keys[i], options.values[i]);
	if (!tls_put_trust(t, &options, put_object(frame.body, "files")))
		return false;
	session_put_rights(frame.body, s);
	put_string(frame.body, "databaseId", s->id);
	put_string(frame.body, "createdAt", s->created_at);
	put_int(frame.body, "waitSeconds", options.timeout->seconds);
	put_string(frame.body, "loginState",
		   may_idle && !s->server->crowded && !s->dedicated ? read_login_state(t, s)
								    : NULL);
	return frame_send(channel, &frame) || fail(t, E_WORKER_FAILED, "the SQL worker died");
}

static struct watch *add_watch(struct admin *a, int *channel)
{
	struct watch *watch = xcalloc(1, sizeof(*watch));

	*watch = (struct watch){ a->watches, take_fd(channel), .in_use = -1 };
	return a->watches = watch;
}

static bool grant_source(struct task *t, struct admin *a, const char *name, int64_t worker_id)
{
	const struct control_request claim = { VERB_CLAIM_WORKER, .worker = (uint32_t)worker_id };
	const struct source *source = source_find(t, &a->config, name);
	struct worker worker;

	if (!source || !control_call(t, a->control, claim, &worker))
		return false;
	AUTO_FD int channel = worker.channel;

	if (!source_session_send(t, channel, source, VERB_SOURCE_CREDENTIAL))
		return false;
	add_watch(a, &channel)->source = source;
	put_string(t->result, "source", source->name);
	source_warn(t, source);
	return true;
}

bool verb_grant_session(struct task *t, struct admin *a, const void *input)
{
	const struct grant_session_args *args = input;
	AUTO_FD int channel = -1;
	struct sandbox s;

	if (args->selector.source)
		return selector_check_source(t, &args->selector) &&
		       grant_source(t, a, args->selector.source, args->worker);
	const struct secret *password = credential_claim(t, a, args, &s, &channel);

	if (!password)
		return false;
	/* After lost rows no session is kept, since a call that reused it would get no warning. */
	const bool lost_rows = recovery_warn(t, &s);

	if (!send_credential(t, channel, &s, password, args->may_idle && !lost_rows))
		return false;
	struct watch *watch = add_watch(a, &channel);

	watch->profile = s.server->profile;
	watch->role = xstrdup(s.role);
	if (s.dedicated) {
		watch->dedicated_id = xstrdup(s.id);
		if ((watch->in_use = dedicated_use(t, s.dedicated)) < 0)
			return false;
	}
	sandbox_put_id(t, &s);
	put_string(t->result, "profile", s.server->profile->name);
	return true;
}

/* Cancels or ends a backend, but only one of `role`: the pid comes from an untrusted process. */
static bool end_backend(struct task *t, const struct server *server, const char *role, int64_t pid,
			bool terminate)
{
	return pg_query(t, server->conn, sql_end_backend,
			PG_PARAMS(role, task_decimal(t, pid), terminate ? "true" : "false"));
}

static bool end_in_sandbox(struct task *t, struct admin *a, const struct selector *selector,
			   int64_t pid, bool terminate)
{
	struct sandbox s;

	if (!sandbox_find_any(t, a, selector, &s))
		return false;
	return (s.dedicated && dedicated_port(s.dedicated) == 0) ||
	       (sandbox_enter(t, &s) && end_backend(t, s.server, s.role, pid, terminate));
}

bool verb_end_backend(struct task *t, struct admin *a, const void *input)
{
	const struct end_backend_args *args = input;

	if (args->selector.source) {
		const struct source *source = source_find(t, &a->config, args->selector.source);

		return source && source_session_end(t, source, args->mark, args->terminate);
	}
	const struct profile *profile = profiles_resolve(t, a, &args->selector.target);

	/* A server that is down has no backend, and is not to be started for this. */
	if (!profile || !server_open(t, a, profile, START_NEVER))
		return t->error.code == E_NONE;
	return end_in_sandbox(t, a, &args->selector, args->pid, args->terminate);
}

static bool end_watched(struct admin *a, const struct watch *watch)
{
	AUTO_TASK struct task t = task_new();

	if (watch->source)
		return source_session_end(&t, watch->source, watch->mark, true);
	const struct server *server = server_open(&t, a, watch->profile, START_NEVER);

	if (server && watch->dedicated_id)
		return end_in_sandbox(
			       &t, a,
			       &(struct selector){ { watch->profile->name }, watch->dedicated_id },
			       watch->pid, true) ||
		       t.error.code == E_DATABASE_NOT_FOUND;
	return !server || end_backend(&t, server, watch->role, watch->pid, true);
}

static void drop_watch(struct admin *a, struct watch *watch)
{
	struct watch **link = &a->watches;

	if (watch->pid && !end_watched(a, watch))
		log_plain("cannot end backend %" PRId64, watch->pid);
	while (*link != watch)
		link = &(*link)->next;
	*link = watch->next;
	close_at(&watch->channel);
	close_at(&watch->in_use);
	free(watch->dedicated_id);
	free(watch->role);
	free(watch->mark);
	free(watch);
}

void session_on_readable(struct admin *a, struct watch *watch)
{
	AUTO_FRAME struct frame frame = { 0 };

	if (!frame_receive(watch->channel, &frame) ||
	    !policy_accepts(ROLE_ADMIN, ROLE_SQL, frame.verb)) {
		drop_watch(a, watch);
		return;
	}
	const char *mark = get_string(frame.body, "mark");

	watch->pid = frame.verb == VERB_BACKEND_OPENED ? get_int(frame.body, "pid") : 0;
	free(watch->mark);
	watch->mark = mark ? xstrdup(mark) : NULL;
}

void session_poll(struct admin *a)
{
	for (struct watch *watch = a->watches, *next; watch; watch = next) {
		next = watch->next;
		if (fd_readable(watch->channel, 0))
			session_on_readable(a, watch);
	}
}

static struct pg_options login_options(struct task *t, const struct source *source)
{
	struct pg_options options = source_options(t, source);

	pg_option_default(&options, "gssencmode", "disable");
	pg_option_import(t, &options, "sslpassword", "none"); /* or OpenSSL asks at the terminal */
	return options;
}

bool source_session_send(struct task *t, int channel, const struct source *source, enum verb verb)
{
	const struct pg_options options = login_options(t, source);
	AUTO_FRAME struct frame frame = { .verb = verb, .body = json_new_object() };
	AUTO_BUF struct buf secret = { .wipe = true };

	put_string(frame.body, "name", source->name);
	put_bool(frame.body, "allowSuperuser", source->allow_superuser);
	put_bool(frame.body, "masked", source->mask != NULL);
	put_string(frame.body, "searchPath", options.search_path);
	pg_options_pack(&options, &secret);
	json_object *files = put_object(frame.body, "files");

	if (!tls_put_trust(t, &options, files))
		return false;
	tls_put_identity(&options, files, &secret);
	if (secret.len > FRAME_MAX_SECRET)
		return fail(t, E_INVALID_CONFIG, "the URL of the source \"%s\" is too long",
			    source->name);
	frame.secret = secret_new(secret.data, secret.len);
	return frame_send(channel, &frame) || fail(t, E_WORKER_FAILED, "the SQL worker died");
}

bool source_session_end(struct task *t, const struct source *source, const char *mark,
			bool terminate)
{
	struct pg_options options = login_options(t, source);

	if (!mark)
		return fail(t, E_INVALID_ARGUMENTS, "mark is required");
	pg_option_set(&options, "connect_timeout", "3");
	pg_option_default(&options, "passfile", PG_NO_FILE);
	PGconn *conn = pg_connect_for(t, &options);

	/* One message, and so one transaction: a pooler may share the session with others. */
	return conn &&
	       pg_command(t, conn,
			  "SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL ROLE NONE; "
			  "SET LOCAL statement_timeout = 2000; "
			  "WITH wanted (mark, terminate) AS (VALUES (%s::text, %s))\n%s",
			  pg_literal(t, conn, mark), terminate ? "true" : "false",
			  sql_end_source_backend);
}
