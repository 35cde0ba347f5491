#include "workers/admin/lease/copies.h"

#include <string.h>

#include "ipc/base/timeouts.h"
#include "workers/admin/sandbox/further.h"

/* The most that the copies made ahead may take, unless one alone is more. */
#define AHEAD_BYTES ((int64_t)MIB(512))

enum {
	/* Making a copy takes several times as long as dropping one, so all other lanes make. */
	DROPPER = COPIES_LANES - 1,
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
	struct lane lanes[COPIES_LANES];
	uint32_t begun, taken; /* how many copies; each is numbered as it is begun */
	struct numbers ready, on_lease, to_drop;
};

static void free_lanes(void *copies)
{
	for (size_t i = 0; i < COPIES_LANES; i++)
		json_free_at(&((struct copies *)copies)->lanes[i].statements);
}

struct copies *copies_new(struct task *t, const struct origin *origin)
{
	const struct server *server = origin->sandbox.server;
	struct copies *c = task_own(t, task_alloc(t, 1, sizeof(*c)), free_lanes);

	*c = (struct copies){ t, origin };
	for (size_t i = 0; i < COPIES_LANES; i++)
		if (!(c->lanes[i].conn = server_connect_to(t, server, PQdb(server->conn), NULL)))
			return NULL;
	return c;
}

uint32_t copies_take(struct copies *c)
{
	if (c->ready.count == 0)
		return 0;
	c->taken++;
	return c->on_lease.items[c->on_lease.count++] = c->ready.items[--c->ready.count];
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

static void start_making(struct copies *c, struct lane *lane)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf finish = { 0 };
	const struct sandbox *s = &c->origin->sandbox;
	json_object *statements = begin(lane, ++c->begun);
	const char *name = further_name(&t, s, "lease", lane->number);

	further_add_create(&t, s, name, s->name, statements);
	for (char *rest = task_strdup(&t, c->origin->finish_sql), *part;
	     (part = strsep(&rest, "\1"));)
		buf_printf(&finish, "%s%s", part, rest ? name : "");
	if (finish.len > 0)
		push_string(statements, finish.data);
	send_next(c, lane);
}

/* A test may have left sessions. They are ended first, since WITH (FORCE) sleeps for 100 ms. */
static void start_dropping(struct copies *c, struct lane *lane)
{
	AUTO_TASK struct task t = task_new();
	const struct sandbox *s = &c->origin->sandbox;
	json_object *statements = begin(lane, c->to_drop.items[--c->to_drop.count]);
	const char *name = further_name(&t, s, "lease", lane->number);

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
	send_next(c, lane);
}

static size_t wanted_ahead(const struct copies *c, size_t waiting)
{
	const size_t fit = (size_t)(AHEAD_BYTES / (c->origin->bytes > 0 ? c->origin->bytes : 1));

	return waiting + (fit < 1 ? 1 : fit < MAX_AHEAD ? fit : MAX_AHEAD);
}

void copies_poll(struct copies *c, size_t waiting, struct pollfd fds[static COPIES_LANES])
{
	for (size_t i = 0; i < COPIES_LANES; i++) {
		struct lane *lane = &c->lanes[i];

		if (!lane->number && i == DROPPER && c->to_drop.count > 0)
			start_dropping(c, lane);
		if (!lane->number && i != DROPPER && c->to_drop.count < MAX_TO_DROP &&
		    c->begun - c->taken < wanted_ahead(c, waiting))
			start_making(c, lane);
		fds[i] = (struct pollfd){ lane->number ? PQsocket(lane->conn) : -1, POLLIN, 0 };
	}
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

void copies_step(struct copies *c, const struct pollfd fds[static COPIES_LANES])
{
	for (size_t i = 0; i < COPIES_LANES; i++) {
		AUTO_TASK struct task t = task_new();
		struct lane *lane = &c->lanes[i];
		const uint32_t number = lane->number;
		const bool ended = fds[i].revents && advance(c, lane, &t);

		/* A copy that cannot be dropped goes with the origin. */
		if (i != DROPPER && task_inherit(c->task, &t) && ended && !lane->failed)
			c->ready.items[c->ready.count++] = number;
	}
}

void copies_settle(struct copies *c)
{
	AUTO_TASK struct task ignored = task_new();

	if (c->origin->sandbox.dedicated) /* which is ended whole */
		return;
	for (size_t i = 0; i < COPIES_LANES; i++)
		pg_await(&ignored, c->lanes[i].conn, ADMIN_CANCEL_TIMEOUT_MS / COPIES_LANES);
}
