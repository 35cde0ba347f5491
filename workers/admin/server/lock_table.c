#include "workers/admin/server/lock_table.h"

#include <fcntl.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/metadata/queries.h"
#include "workers/admin/server/queries.h"
#include "workers/admin/server/server.h"

enum {
	POLL_MS = 10,
	MAX_PIDS_SHOWN = 5,
};

/* Takes the connection's reserve of lock entries. A failure is ignored: all else still works. */
static void take_reserve(const struct server *server)
{
	PQclear(PQexec(server->conn, sql_lock_reserve_take));
}

void lock_table_prepare(const struct server *server)
{
	AUTO_TASK struct task t = task_new();

	if (!server->profile->managed) {
		take_reserve(server);
		return;
	}
	const PGresult *row =
		pg_query(&t, server->conn,
			 task_printf(&t, "%s;%s", sql_lock_reserve_take, sql_lock_monitor_absent),
			 PG_NO_PARAMS);

	if (row && pg_bool(row, 0, "absent") && !server->crowded)
		lock_monitor_start(&server->login);
}

bool lock_table_is_cause(const struct task *t)
{
	/* A search of several servers, or pg_restore, quotes it within an error of its own. */
	return t->error.code != E_NONE &&
	       error_of_text(t->error.message, t->error.code) == E_LOCK_TABLE_FULL;
}

/*
 * Runs lock_holders.sql on our own connection, using the reserve. Returns its report, or NULL.
 * `deleting` is the key of a sandbox whose sessions may be ended, or NULL.
 */
static const json_object *ask_server(struct task *t, const struct server *server,
				     const char *deleting)
{
	const char *keys = task_printf(t, "{%s}", deleting ? deleting : "");
	const PGresult *row = pg_query(t, server->conn, sql_lock_reserve_release, PG_NO_PARAMS)
				      ? metadata_query(t, server, sql_lock_holders, PG_PARAMS(keys))
				      : NULL;

	take_reserve(server);
	return pg_json(t, row, 0, "report");
}

static void touch(const struct admin *a, const char *name)
{
	int fd = openat(a->state.dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	close_at(&fd);
}

static int64_t wall_clock_ms(void)
{
	struct timespec now = { 0 };

	clock_gettime(CLOCK_REALTIME, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Has the lock monitor run lock_holders.sql, through files. Returns its report, or NULL. */
static const json_object *ask_monitor(struct task *t, const struct admin *a, unsigned major,
				      const char *deleting)
{
	const char *dir = state_cluster_dir(t, major);
	const char *request = task_printf(t, "%s/" STATE_LOCK_REQUEST, dir);
	const char *deletion = deleting ? task_printf(t, "%s-%s", request, deleting) : request;
	const char *answer = task_printf(t, "%s/run/lock-holders.json", dir);
	const int64_t deadline_ms = now_ms() + MONITOR_WAIT_MS;
	json_object *report = NULL;

	touch(a, deletion);
	for (const int64_t asked_ms = wall_clock_ms() + 1; !report && now_ms() < deadline_ms;) {
		AUTO_TASK struct task probe = task_new();
		json_object *found = NULL;

		touch(a, request); /* again: another process may have removed it */
		if (fd_readable(a->timeout.cancel_fd, now_ms() + POLL_MS))
			break;
		/* A file that is half written does not parse. */
		if (state_read_json(&probe, &a->state, answer, &found) &&
		    get_int(found, "at") > asked_ms)
			report = task_own_json(t, json_object_get(found));
	}
	unlinkat(a->state.dir, request, 0);
	unlinkat(a->state.dir, deletion, 0);
	return report;
}

static json_object *holders_on(struct task *t, struct admin *a, const struct server *server,
			       const char *deleting)
{
	AUTO_TASK struct task probe = task_new();
	const json_object *report = NULL;

	if (server->conn || server_open_at_once(&probe, a, server->profile))
		report = ask_server(&probe, server, deleting);
	if (!report && server->profile->managed && lock_table_is_cause(&probe))
		report = ask_monitor(&probe, a, server->profile->major, deleting);
	return task_own_json(t, json_object_get(get(report, "holders")));
}

/* Leaves only the number of locks of each holder that is not the caller's. */
static json_object *hide_others(json_object *holders)
{
	for (size_t i = 0; i < json_count(holders); i++) {
		json_object *holder = json_at(holders, i);

		if (!identity_sees(get_string(holder, "caller")) &&
		    !text_equal(get_string(holder, "databaseId"), identity_current()->granted)) {
			put(holder, "databaseId", NULL);
			put(holder, "databaseName", NULL);
			put(holder, "role", NULL);
			put_array(holder, "pids");
		}
		json_object_object_del(holder, "caller");
	}
	return holders;
}

/* A search skips a server that refuses it, so the one at fault need not be the last opened. */
json_object *lock_table_holders(struct task *t, struct admin *a, const char *deleting)
{
	const struct profile *last = a->last_profile;
	json_object *holders = NULL;

	for (const struct server *s = a->servers; s && json_count(holders) == 0; s = s->next) {
		if (s->profile != last && (s->conn || !s->profile->managed))
			continue;
		json_object *found = holders_on(t, a, s, deleting);

		if (s->profile == last || json_count(found) > 0)
			holders = found;
	}
	a->last_profile = last;
	return hide_others(holders);
}

static void describe_holder(struct buf *text, const json_object *holder)
{
	const json_object *pids = get(holder, "pids");

	if (get_string(holder, "databaseId"))
		buf_printf(text, "sandbox %s (%s)", get_string(holder, "databaseId"),
			   get_string(holder, "databaseName"));
	else if (get_string(holder, "role"))
		buf_printf(text, "role %s", get_string(holder, "role"));
	else if (identity_name())
		buf_add_str(text, "another user of the server");
	else
		buf_add_str(text, json_count(pids) ? "the server itself" : "prepared transactions");
	buf_printf(text, " with %" PRId64 " locks", get_int(holder, "locks"));
	for (size_t i = 0; i < json_count(pids) && i < MAX_PIDS_SHOWN; i++)
		buf_printf(text, "%s%s", i ? ", " : ", in backend ", json_text(json_at(pids, i)));
	if (json_count(pids) > MAX_PIDS_SHOWN)
		buf_printf(text, " and %zu more", json_count(pids) - MAX_PIDS_SHOWN);
}

void lock_table_describe(struct task *t, struct admin *a, json_object *into)
{
	json_object *holders = lock_table_holders(t, a, NULL);
	AUTO_BUF struct buf names = { 0 };
	const char *id = get_string(json_at(holders, 0), "databaseId");

	put(into, "lockHolders", json_object_get(holders));
	for (size_t i = 0; i < json_count(holders); i++) {
		json_object_object_del(json_at(holders, i), "ended");
		buf_add_str(&names, i ? "; " : "");
		describe_holder(&names, json_at(holders, i));
	}
	if (!holders) {
		put_string(into, "message",
			   "The server's lock table is full, and nobody can log in to see who "
			   "holds the locks.");
		put_string(into, "hint",
			   "Stop the client that takes very many locks, such as an advisory lock "
			   "for each row, or restart the server.");
	} else if (names.len == 0) {
		put_string(into, "message", "No session holds many locks any longer.");
		put_string(into, "hint",
			   "Call again. If that fails too, the call itself takes too many locks: "
			   "split it, or raise max_locks_per_transaction.");
	} else {
		put_string(into, "message",
			   task_printf(t, "The server's lock table is filled by %s.",
				       buf_str(&names)));
		put_string(into, "hint",
			   id ? task_printf(t,
					    "Close the sessions of sandbox %s, or call "
					    "delete_database for it.",
					    id)
			      : "End the sessions or transactions that hold those locks.");
	}
}

void lock_table_explain_error(struct task *t, struct admin *a)
{
	json_object *found = task_object(t);

	lock_table_describe(t, a, found);
	task_reclassify(t, E_LOCK_TABLE_FULL);
	task_extend_error(t, "%s", get_string(found, "message"));
	task_set_hint(t, "%s", get_string(found, "hint"));
	put(task_details(t), "lockHolders", json_object_get(get(found, "lockHolders")));
}
