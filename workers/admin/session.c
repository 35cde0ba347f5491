#include "workers/admin/session.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ipc/frame.h"
#include "ipc/home.h"
#include "ipc/text.h"
#include "policy/policy.h"
#include "workers/admin/credential.h"
#include "workers/admin/profiles.h"
#include "workers/admin/queries.h"
#include "workers/admin/verbs.h"
#include "workers/pg/queries.h"

static bool add_file(struct buf *pem, const char *path)
{
	AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || !buf_read(pem, fd, MIB(8)))
		return false;
	buf_add_char(pem, '\n');
	return true;
}

/* Only the blocks of one kind: a PEM file may hold the admin's private key as well. */
static void put_blocks(json_object *files, const char *key, const struct buf *pem, const char *kind)
{
	AUTO_FREE char *end_line = xasprintf("%s-----", kind);
	AUTO_BUF struct buf kept = { 0 };

	for (const char *at = buf_str(pem); (at = strstr(at, "-----BEGIN ")); at++) {
		const char *end = strstr(at, "-----END ");
		const size_t len = end ? strcspn(end, "\r\n") : 0;

		if (end && memmem(end, len, end_line, strlen(end_line)))
			buf_printf(&kept, "%.*s\n", (int)(end + len - at), at);
	}
	if (kept.len > 0)
		put_string(files, key, buf_str(&kept));
}

/* A SQL worker can open none of the user's files, so it is sent what it needs to check a server. */
static void put_trust(struct task *t, const struct pg_options *options, json_object *files)
{
	const char *home = home_user_dir(t);
	const char *root = pg_option(options, "sslrootcert"), *list = pg_option(options, "sslcrl");
	const char *list_dir = pg_option(options, "sslcrldir");
	AUTO_BUF struct buf authorities = { .wipe = true };
	AUTO_BUF struct buf revoked = { .wipe = true };
	glob_t lists;

	if (text_equal(pg_option(options, "sslmode"), "disable") || text_equal(root, "system") ||
	    !add_file(&authorities, root ? root : task_printf(t, "%s/.postgresql/root.crt", home)))
		return;
	if (list || !list_dir)
		add_file(&revoked, list ? list : task_printf(t, "%s/.postgresql/root.crl", home));
	if (list_dir && glob(task_printf(t, "%s/*.r[0-9]", list_dir), 0, NULL, &lists) == 0) {
		for (size_t i = 0; i < lists.gl_pathc; i++)
			add_file(&revoked, lists.gl_pathv[i]);
		globfree(&lists);
	}
	put_blocks(files, "sslrootcert", &authorities, "CERTIFICATE");
	put_blocks(files, "sslcrl", &revoked, "CRL");
}

/*
 * NULL where an idle session would be in the way: a role that makes databases may copy or rename
 * its own from outside, and under a connection limit it could take the last place.
 */
static const char *read_login_state(struct task *t, const struct sandbox *s)
{
	AUTO_TASK struct task look = task_new();
	const PGresult *row = pg_query(
		&look, s->server->conn,
		task_printf(&look, "WITH who (role, database) AS (VALUES ($1::name, $2::name))\n%s",
			    sql_login_state),
		PG_PARAMS(s->role, s->name));

	return PQntuples(row) == 1 && !pg_bool(row, 0, "in_the_way")
		       ? task_strdup(t, pg_text(row, 0, "state"))
		       : NULL;
}

/* idle.c in the SQL worker says why the order matters. Whatever fails, the sessions end in time. */
void session_evict(const struct sandbox *s)
{
	AUTO_TASK struct task t = task_new();
	PGconn *conn = s->server->conn;
	const PGresult *idle =
		pg_query(&t, conn, sql_idle_sessions, PG_PARAMS(s->name, PG_IDLE_NAME, "f"));

	if (PQntuples(idle) > 0 &&
	    pg_command(&t, conn, "ALTER DATABASE %s", pg_name(&t, conn, s->name)) &&
	    !pg_query(&t, conn, sql_idle_sessions, PG_PARAMS(s->name, PG_IDLE_NAME, "t")))
		return;
}

static bool send_credential(struct task *t, int channel, const struct sandbox *s,
			    const struct secret *password, bool may_idle)
{
	const struct pg_options options = credential_options(s);
	AUTO_FRAME struct frame frame = { .verb = VERB_CREDENTIAL,
					  .body = json_new_object(),
					  .secret = secret_from_str(secret_reveal(password)) };
	json_object *sent = put_object(frame.body, "options");

	for (size_t i = 0; i < options.count; i++)
		put_string(sent, options.keys[i], options.values[i]);
	put_trust(t, &options, put_object(frame.body, "files"));
	put_string(frame.body, "databaseId", s->id);
	put_string(frame.body, "createdAt", s->created_at);
	put_int(frame.body, "waitSeconds", options.patience->seconds);
	put_string(frame.body, "loginState",
		   may_idle && !s->server->crowded ? read_login_state(t, s) : NULL);
	return frame_send(channel, &frame) || fail(t, E_WORKER_FAILED, "the SQL worker died");
}

bool verb_grant_session(struct task *t, struct admin *a, const void *input)
{
	AUTO_FD int channel = -1;
	struct sandbox s;
	const struct secret *password = credential_claim(t, a, input, &s, &channel);

	if (!password || !send_credential(t, channel, &s, password,
					  ((const struct grant_session_args *)input)->may_idle))
		return false;
	struct watch *watch = xcalloc(1, sizeof(*watch));

	*watch = (struct watch){ a->watches, take_fd(&channel), s.server->profile, xstrdup(s.role),
				 0 };
	a->watches = watch;
	sandbox_put_id(t, &s);
	put_string(t->result, "profile", s.server->profile->name);
	return true;
}

/* Only a backend of that role: the pid comes from a process that we do not trust. */
static bool end_backend(struct task *t, const struct server *server, const char *role, int64_t pid,
			bool terminate)
{
	return pg_query(
		t, server->conn, sql_end_backend,
		PG_PARAMS(role, task_printf(t, "%" PRId64, pid), terminate ? "true" : "false"));
}

bool verb_end_backend(struct task *t, struct admin *a, const void *input)
{
	const struct end_backend_args *args = input;
	struct sandbox s;
	const struct profile *profile = profiles_resolve(t, a, &args->selector.target);

	/* A server that is down has no backend, and is not to be started for this. */
	if (!profile || !server_open(t, a, profile, START_NEVER))
		return t->error.code == E_NONE;
	return sandbox_find_any(t, a, &args->selector, &s) &&
	       end_backend(t, s.server, s.role, args->pid, args->terminate);
}

static void drop_watch(struct admin *a, struct watch *watch)
{
	AUTO_TASK struct task t = task_new();
	const struct server *server =
		watch->pid ? server_open(&t, a, watch->profile, START_NEVER) : NULL;
	struct watch **link = &a->watches;

	if (server && !end_backend(&t, server, watch->role, watch->pid, true))
		dprintf(STDERR_FILENO, "pgsandbox: cannot end backend %" PRId64 "\n", watch->pid);
	while (*link != watch)
		link = &(*link)->next;
	*link = watch->next;
	close_at(&watch->channel);
	free(watch->role);
	free(watch);
}

void session_on_readable(struct admin *a, struct watch *watch)
{
	AUTO_FRAME struct frame frame = { 0 };

	if (!frame_receive(watch->channel, &frame) ||
	    !policy_accepts(ROLE_ADMIN, ROLE_SQL, frame.verb))
		drop_watch(a, watch);
	else
		watch->pid = frame.verb == VERB_BACKEND_OPENED ? get_int(frame.body, "pid") : 0;
}
