#include "workers/admin/lease/copies.h"

#include <string.h>

#include "ipc/base/timeouts.h"
#include "workers/admin/sandbox/further.h"

#define AHEAD_BYTES \
	((int64_t)MIB(512)) /* of the copies that are ready, unless one alone is more \
			     */

enum {
	MAX_AHEAD = 8,
	MAX_TO_DROP = 8, /* past that, no copy is made until the drops have caught up */
};

/* A connection, and the statements that it has yet to run for one copy. */
struct lane {
	PGconn *conn;
	uint32_t number; /* 0 while it is idle */
	json_object *statements;
	size_t next;
	bool failed;
};

struct numbers {
	uint32_t items[MAX_LEASES + MAX_AHEAD + MAX_TO_DROP + MAX_LEASES];
	size_t count;
};

struct copies {
	struct task *task;
	const struct origin *origin;
	struct lane maker, dropper;
	uint32_t last_made, last_taken; /* those between them are ready */
	struct numbers on_lease, to_drop;
};

static void free_lanes(void *copies)
{
	json_free_at(&((struct copies *)copies)->maker.statements);
	json_free_at(&((struct copies *)copies)->dropper.statements);
}

struct copies *copies_new(struct task *t, const struct origin *origin)
{
	const struct server *server = origin->sandbox.server;
	struct copies *c = task_own(t, task_alloc(t, 1, sizeof(*c)), free_lanes);

	*c = (struct copies){ t, origin };
	return (c->maker.conn = server_connect_to(t, server, PQdb(server->conn), NULL)) &&
			       (c->dropper.conn =
					server_connect_to(t, server, PQdb(server->conn), NULL))
		       ? c
		       : NULL;
}

uint32_t copies_take(struct copies *c)
{
	if (c->last_taken == c->last_made)
		return 0;
	return c->on_lease.items[c->on_lease.count++] = ++c->last_taken;
}

bool copies_give_back(struct copies *c, uint32_t number)
{
	for (size_t i = 0; i < c->on_lease.count; i++) {
		if (c->on_lease.items[i] != number)
			continue;
		c->on_lease.items[i] = c->on_lease.items[--c->on_lease.count];
		c->to_drop.items[c->to_drop.count++] = number;
		return true;
	}
	return false;
}

size_t copies_on_lease(const struct copies *c)
{
	return c->on_lease.count;
}

static void send_next(struct copies *c, struct lane *lane)
{
	if (!PQsendQuery(lane->conn, json_string_at(lane->statements, lane->next++)))
		pg_fail(c->task, lane->conn, NULL);
}

static json_object *begin(struct lane *lane, uint32_t number)
{
	json_free_at(&lane->statements);
	*lane = (struct lane){ lane->conn, number, json_new_array() };
	return lane->statements;
}

static void start_making(struct copies *c)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf finish = { 0 };
	const struct sandbox *s = &c->origin->sandbox;
	json_object *statements = begin(&c->maker, c->last_made + 1);
	const char *name = further_name(&t, s, "lease", c->maker.number);

	further_add_create(&t, s, name, s->name, statements);
	for (char *rest = task_strdup(&t, c->origin->finish_sql), *part;
	     (part = strsep(&rest, "\1"));)
		buf_printf(&finish, "%s%s", part, rest ? name : "");
	if (finish.len > 0)
		push_string(statements, finish.data);
	send_next(c, &c->maker);
}

/* A test may have left sessions. They are ended first, since WITH (FORCE) sleeps for 100 ms. */
static void start_dropping(struct copies *c)
{
	AUTO_TASK struct task t = task_new();
	const struct sandbox *s = &c->origin->sandbox;
	json_object *statements = begin(&c->dropper, c->to_drop.items[--c->to_drop.count]);
	const char *name = further_name(&t, s, "lease", c->dropper.number);

	push_string(statements, task_printf(&t, "ALTER DATABASE %s ALLOW_CONNECTIONS false", name));
	push_string(
		statements,
		task_printf(&t,
			    "DO $$ BEGIN FOR n IN 1..500 LOOP "
			    "PERFORM pg_terminate_backend(pid) FROM pg_stat_activity "
			    "WHERE datname = '%s' AND usesysid IS NOT NULL; EXIT WHEN NOT FOUND; "
			    "PERFORM pg_sleep(0.001), pg_stat_clear_snapshot(); END LOOP; END $$",
			    name));
	further_add_drop(&t, s, name, statements);
	send_next(c, &c->dropper);
}

static size_t wanted_ahead(const struct copies *c, size_t waiting)
{
	const size_t fit = (size_t)(AHEAD_BYTES / (c->origin->bytes > 0 ? c->origin->bytes : 1));

	return waiting + (fit < 1 ? 1 : fit < MAX_AHEAD ? fit : MAX_AHEAD);
}

void copies_poll(struct copies *c, size_t waiting, struct pollfd fds[static COPIES_FDS])
{
	if (!c->maker.number && c->to_drop.count < MAX_TO_DROP &&
	    c->last_made - c->last_taken < wanted_ahead(c, waiting))
		start_making(c);
	if (!c->dropper.number && c->to_drop.count > 0)
		start_dropping(c);
	fds[0] = (struct pollfd){ c->maker.number ? PQsocket(c->maker.conn) : -1, POLLIN, 0 };
	fds[1] = (struct pollfd){ c->dropper.number ? PQsocket(c->dropper.conn) : -1, POLLIN, 0 };
}

/* Goes on with a lane. Returns true once it has run all its statements, or one has failed. */
static bool advance(struct copies *c, struct lane *lane, struct task *failure)
{
	const bool answered = pg_await(failure, lane->conn, 0);

	lane->failed |= failure->error.code != E_NONE;
	if (!answered)
		return false;
	if (lane->failed || lane->next == json_count(lane->statements)) {
		lane->number = 0;
		return true;
	}
	send_next(c, lane);
	return false;
}

void copies_step(struct copies *c, const struct pollfd fds[static COPIES_FDS])
{
	AUTO_TASK struct task ignored = task_new(); /* a copy that resists goes with the origin */
	AUTO_TASK struct task making = task_new();
	const bool made = fds[0].revents && advance(c, &c->maker, &making);

	if (task_inherit(c->task, &making) && made && !c->maker.failed)
		c->last_made++;
	if (fds[1].revents)
		advance(c, &c->dropper, &ignored);
}

void copies_settle(struct copies *c)
{
	AUTO_TASK struct task ignored = task_new();

	if (c->origin->sandbox.dedicated) /* which is ended whole */
		return;
	pg_await(&ignored, c->maker.conn, ADMIN_CANCEL_TIMEOUT_MS / 2);
	pg_await(&ignored, c->dropper.conn, ADMIN_CANCEL_TIMEOUT_MS / 2);
}
