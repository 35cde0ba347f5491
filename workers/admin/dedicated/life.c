#include "workers/admin/dedicated/life.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "workers/admin/dedicated/helper.h"
#include "workers/admin/dedicated/queries.h"
#include "workers/admin/dedicated/settings.h"
#include "workers/admin/metadata/holds.h"
#include "workers/admin/metadata/metadata.h"

enum {
	MAX_RESTARTS = 3
};

static const struct dedicated_reply *ask(struct task *t, const struct dedicated *d,
					 const struct job *job,
					 const struct dedicated_request *request)
{
	if (d->shared->profile->managed)
		return dedicated_ask(t, d->shared->admin, d->shared->profile->major, job, request);
	task_set_error(t, E_DEDICATED_UNAVAILABLE,
		       "sandbox %s has a cluster of its own, which only the pgsandbox that manages "
		       "this server can reach",
		       d->id);
	return NULL;
}

static int open_directory(const struct dedicated *d)
{
	return dedicated_open(d->shared->admin, d->shared->profile->major, d->id);
}

static bool should_be_durable(const struct dedicated *d)
{
	return d->shared->admin->config.durable && !d->temporary;
}

const struct secret *dedicated_admin_password(struct task *t, struct server *shared, const char *id)
{
	return password_derive(t, &shared->keys, task_printf(t, "dedicated admin %s", id));
}

bool dedicated_init(struct task *t, struct dedicated *d)
{
	struct dedicated_request *request = dedicated_request(t, VERB_DEDICATED_INIT, d->id);

	snprintf(
		request->verifier, sizeof(request->verifier), "%s",
		password_verifier(t, dedicated_admin_password(t, d->shared, d->id), ROUNDS_RANDOM));
	d->unflushed_in = holds_boot_id();
	return dedicated_add_programs(t, d->shared, request) && ask(t, d, NULL, request);
}

bool dedicated_copy(struct task *t, const struct job *job, struct dedicated *d,
		    const struct dedicated *origin, int64_t *bytes)
{
	struct dedicated_request *request = dedicated_request(t, VERB_DEDICATED_COPY, d->id);

	snprintf(request->other, sizeof(request->other), "%s", origin->id);
	const struct dedicated_reply *reply = ask(t, d, job, request);

	d->unflushed_in = holds_boot_id();
	*bytes = reply ? (int64_t)reply->bytes : 0;
	return reply != NULL;
}

unsigned dedicated_port(const struct dedicated *d)
{
	AUTO_FD int dir = open_directory(d);

	return dedicated_port_of(dir);
}

static bool prepare_start(struct task *t, const struct dedicated *d,
			  struct dedicated_request *request)
{
	const PGresult *ports = metadata_query(t, d->shared, sql_unused_ports,
					       PG_PARAMS(task_decimal(t, DEDICATED_FIRST_PORT),
							 task_decimal(t, DEDICATED_LAST_PORT)));
	struct start_settings settings;
	size_t count = 0;

	if (!ports || !settings_for_start(t, d, &settings) ||
	    !dedicated_add_programs(t, d->shared, request))
		return false;
	if (d->port)
		request->ports[count++] = d->port;
	for (int i = 0; i < PQntuples(ports) && count < DEDICATED_PORT_CHOICES; i++)
		request->ports[count++] = (uint32_t)pg_int(ports, i, "port");
	request->hostile = dedicated_is_hostile(d);
	request->flush = settings.durable && d->unflushed_in;
	request->shares_log = settings.shares_log;
	snprintf(request->addresses, sizeof(request->addresses), "%s", settings.addresses);
	return snprintf(request->settings, sizeof(request->settings), "%s\n", settings.text) <
		       (int)sizeof(request->settings) ||
	       fail(t, E_DEDICATED_UNAVAILABLE, "the cluster's settings take more than %zu bytes",
		    sizeof(request->settings));
}

bool dedicated_start(struct task *t, struct dedicated *d)
{
	struct dedicated_request *request = dedicated_request(t, VERB_DEDICATED_START, d->id);
	const struct dedicated before = *d;
	const struct dedicated_reply *reply =
		prepare_start(t, d, request) ? ask(t, d, NULL, request) : NULL;

	if (!reply)
		return false;
	d->port = dedicated_port(d);
	if (d->port == 0)
		return fail(t, E_DEDICATED_UNAVAILABLE,
			    "the sandbox's Postgres ended as soon as it had started");
	if (!reply->started)
		return true;
	if (reply->crashed && d->unflushed_in && !text_equal(d->unflushed_in, holds_boot_id()))
		task_warn(t,
			  "Sandbox %s ran without fsync when the machine went down, and may be "
			  "damaged. Reset it, or make it again.",
			  d->id);
	if (before.port && d->port != before.port)
		task_warn(t, "Port %u is taken, so sandbox %s is now on %u. Fetch its URL again.",
			  before.port, d->id, d->port);
	d->unflushed_in = should_be_durable(d) ? NULL : holds_boot_id();
	return (d->port == before.port && !d->unflushed_in && !before.unflushed_in) ||
	       dedicated_store(t, d);
}

/* Under flock(), no helper is between its look at the mark and its stopping of the cluster. */
static bool mark_in_use(struct task *t, const struct dedicated *d, int dir)
{
	struct pg_backoff turn = pg_backoff_new(
		&(struct pg_timeout){ PG_MAX_WAIT_S, d->shared->admin->timeout.cancel_fd });

	if (dir < 0)
		return fail(t, E_DEDICATED_UNAVAILABLE, "cannot open the cluster of sandbox %s: %s",
			    d->id, strerror(errno)) ||
		       with_hint(t, "If its files are gone, call delete_database.");
	while (flock(dir, LOCK_SH | LOCK_NB) != 0)
		if (!pg_backoff_wait(t, &turn))
			return fail(t, E_LOCK_TIMEOUT, "sandbox %s is being copied", d->id);
	const bool marked = dedicated_lock_byte(dir, DEDICATED_IN_USE);

	flock(dir, LOCK_UN);
	return marked || fail(t, E_DEDICATED_UNAVAILABLE, "cannot lock the sandbox's cluster");
}

/* Returns -1, with a hint that fits a cluster which has run before. */
static int explain_start(struct task *t)
{
	if (t->error.code == E_DEDICATED_UNAVAILABLE && strstr(t->error.message, "FATAL"))
		task_set_hint(t,
			      "If ALTER SYSTEM caused that, call reset_database with a template or "
			      "with empty.");
	return -1;
}

int dedicated_use(struct task *t, struct dedicated *d)
{
	AUTO_FD int dir = open_directory(d);

	if (!mark_in_use(t, d, dir))
		return -1;
	const unsigned port = dedicated_port_of(dir);

	if (port != 0)
		d->port = port;
	else if (!dedicated_start(t, d))
		return explain_start(t);
	return take_fd(&dir);
}

bool dedicated_in_use(const struct dedicated *d)
{
	AUTO_FD int dir = open_directory(d);

	return dedicated_is_in_use(dir);
}

bool dedicated_keep(struct task *t, struct dedicated *d)
{
	const bool restarts = d->temporary && d->shared->admin->config.durable;

	if (!d->temporary)
		return true;
	d->temporary = false;
	if (!restarts)
		return dedicated_store(t, d);
	/* Another call may start it in between, and without fsync. The row changes with our start.
	 */
	for (int tries = 0; d->unflushed_in && tries < MAX_RESTARTS; tries++)
		if (!ask(t, d, NULL, dedicated_request(t, VERB_DEDICATED_STOP, d->id)) ||
		    !dedicated_start(t, d))
			return false;
	return !d->unflushed_in || fail(t, E_DEDICATED_UNAVAILABLE,
					"other calls keep starting the sandbox without fsync");
}

bool dedicated_freeze(struct task *t, struct dedicated *d)
{
	struct dedicated_request *request = dedicated_request(t, VERB_DEDICATED_STOP, d->id);

	request->flush = d->shared->admin->config.durable;
	const struct dedicated_reply *reply = ask(t, d, NULL, request);

	if (!reply)
		return false;
	d->port = 0;
	d->unflushed_in = request->flush ? NULL : d->unflushed_in;
	return reply->crashed ? fail(t, E_DEDICATED_UNAVAILABLE, "Postgres did not shut down")
			      : dedicated_store(t, d);
}

bool dedicated_swap(struct task *t, const struct dedicated *d, const struct dedicated *other)
{
	struct dedicated_request *request = dedicated_request(t, VERB_DEDICATED_SWAP, d->id);

	snprintf(request->other, sizeof(request->other), "%s", other->id);
	request->flush = should_be_durable(d);
	return ask(t, d, NULL, request);
}

bool dedicated_kill(struct task *t, const struct dedicated *d)
{
	struct dedicated_request *request = dedicated_request(t, VERB_DEDICATED_STOP, d->id);

	request->at_once = true;
	return ask(t, d, NULL, request);
}

bool dedicated_remove(struct task *t, const struct dedicated *d)
{
	return ask(t, d, NULL, dedicated_request(t, VERB_DEDICATED_REMOVE, d->id));
}

bool dedicated_stop_all(struct task *t, const struct admin *a, unsigned major)
{
	const json_object *ids = dedicated_list(t, a, major);

	for (size_t i = 0; i < json_count(ids); i++) {
		AUTO_TASK struct task one = task_new();
		AUTO_FD int dir = dedicated_open(a, major, json_string_at(ids, i));

		/* One that will not stop is no reason to leave the others running. */
		if (dir >= 0 && !dedicated_ask(&one, a, major, NULL,
					       dedicated_request(&one, VERB_DEDICATED_STOP,
								 json_string_at(ids, i))))
			task_set_error(t, one.error.code, "sandbox %s: %s", json_string_at(ids, i),
				       one.error.message);
	}
	return t->error.code == E_NONE;
}
