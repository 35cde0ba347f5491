#include "workers/admin/cluster/cluster.h"

#include "ipc/base/state_layout.h"
#include "workers/admin/cluster/adopt.h"
#include "workers/admin/cluster/helper.h"
#include "workers/admin/cluster/reboot.h"
#include "workers/admin/core/password.h"
#include "workers/admin/metadata/connection.h"

static bool lock_and_read(struct task *t, const struct admin *a, struct cluster *c, int *lock)
{
	return state_lock(t, &a->state, state_cluster_file(t, c->major, STATE_LOCK), lock) &&
	       cluster_read(t, a, c->major, c);
}

/* Records that the server runs, in case the call that started it was killed before it could. */
static bool record_running(struct task *t, const struct admin *a, struct cluster *c,
			   const struct cluster_reply *reply)
{
	if (reply->port == 0 || c->phase < PHASE_STOPPED || c->needs_adoption)
		return true;
	c->port = reply->port;
	return cluster_write(t, a, c, PHASE_STARTED, NULL);
}

static void choose_identity(struct task *t, struct cluster *c)
{
	c->port = CLUSTER_FIRST_PORT;
	pg_option_set(&c->options, "host", "127.0.0.1");
	pg_option_set(&c->options, "user", CLUSTER_ADMIN_ROLE);
	c->options.secrets[PG_PASSWORD] = password_new(t);
	pg_option_set(&c->options, "sslmode", "disable");
}

/* Runs initdb unless the cluster has been made. Returns the helper's report of its status. */
static const struct cluster_reply *init_locked(struct task *t, struct admin *a, struct cluster *c,
					       int lock)
{
	const struct cluster_reply *reply = helper_ask(t, a, c, lock, VERB_CLUSTER_STATUS);

	if (!reply)
		return NULL;
	if (!reply->data_is_empty && c->phase == PHASE_NONE) {
		task_set_error(t, E_LOCAL_POSTGRES_UNAVAILABLE,
			       "%s/%s/data is not empty, but its record %s is missing",
			       a->state.path, state_cluster_dir(t, c->major),
			       cluster_record_name(t, c->major));
		task_set_hint(t, "Restore the record, which holds the admin password, or stop that "
				 "server and move the directory away.");
		return NULL;
	}
	if (!reply->data_is_empty && c->phase != PHASE_INITIALIZING)
		return record_running(t, a, c, reply) ? reply : NULL;
	if (c->phase == PHASE_NONE)
		choose_identity(t, c);
	c->needs_adoption = false; /* the data is gone, so there is nothing to adopt */
	pg_option_set(&c->options, "dbname", CLUSTER_METADATA_DATABASE);
	c->reboot = (struct reboot){ .boot_id = reply->boot_id, .durable = a->config.durable };
	return cluster_write(t, a, c, PHASE_INITIALIZING, NULL) &&
			       (reply = helper_ask(t, a, c, lock, VERB_CLUSTER_INIT)) &&
			       cluster_write(t, a, c, PHASE_STOPPED, reply->installs)
		       ? reply
		       : NULL;
}

bool cluster_init(struct task *t, struct admin *a, struct cluster *c, bool *running)
{
	AUTO_FD int lock = -1;

	if (!installs_check(t, a, c->major) || !lock_and_read(t, a, c, &lock))
		return false;
	const struct cluster_reply *status = init_locked(t, a, c, lock);

	*running = status && status->port != 0;
	return status != NULL;
}

/*
 * Flushes what a server wrote before it got fsync. The checkpoint begins only once the checkpointer
 * has reloaded its settings, so no earlier one can still skip a file after the flush.
 */
static bool flush_old_writes(struct task *t, const struct admin *a, struct cluster *c, int lock)
{
	const struct pg_options login = cluster_login(t, a, c, c->port);
	struct cluster_request request = helper_request(a, c, VERB_CLUSTER_START);
	AUTO_TASK struct task session = task_new();
	PGconn *conn = pg_connect_for(&session, &login);

	request.flush = true;
	if (!conn || !pg_command(&session, conn, "CHECKPOINT"))
		return task_inherit(t, &session);
	c->reboot.durable = helper_send(t, a, c->major, lock, &request) != NULL;
	return c->reboot.durable;
}

static bool start_locked(struct task *t, struct admin *a, struct cluster *c, int lock)
{
	const struct cluster_reply *status = init_locked(t, a, c, lock);

	if (!status)
		return false;
	const bool ran = status->port != 0 || c->needs_adoption;

	if (c->needs_adoption && !adopt_cluster(t, a, c, lock, status))
		return false;
	if (!ran) {
		c->settings_current = false; /* until the helper has seen the start through */
		reboot_detect(t, a, c, status);
		c->reboot.durable &= a->config.durable;
	}
	struct cluster_request request = helper_request(a, c, VERB_CLUSTER_START);

	/* Others may rely on the fsync of a server that runs, so opting out waits for a stop. */
	request.durable |= c->reboot.durable;
	/* Write the record first: a start erases the signs of how the last server ended. */
	if (!cluster_write(t, a, c, c->phase, NULL))
		return false;
	const struct cluster_reply *reply = helper_start(t, a, c, lock, &request, ran);

	if (!reply)
		return false;
	c->port = reply->port;
	if (reply->needs_restart)
		task_warn(t, "The cluster needs a restart for PGSANDBOX_LISTEN_ADDRESSES to apply: "
			     "run `pgsandbox local stop`, then start it again.");
	if ((c->reboot.pending && !reboot_discard_copies(t, a, c)) ||
	    (request.durable && !c->reboot.durable && !flush_old_writes(t, a, c, lock)))
		return false;
	const struct pg_options login = cluster_login(t, a, c, c->port);

	lock_monitor_start(&login);
	c->reboot.pending = false;
	c->settings_current = !reply->shares_group;
	return cluster_write(t, a, c, PHASE_STARTED, reply->installs);
}

bool cluster_start(struct task *t, struct admin *a, struct cluster *c, bool *running)
{
	AUTO_FD int lock = -1;

	*running = installs_check(t, a, c->major) && lock_and_read(t, a, c, &lock) &&
		   start_locked(t, a, c, lock);
	return *running;
}

/* Applies our settings to a server that was started with others. A failure is a warning. */
static bool update_settings(struct task *t, struct admin *a, struct cluster *c)
{
	AUTO_TASK struct task aside = task_new();
	struct cluster found = { .major = c->major };
	bool running = false;

	if (!cluster_status(&aside, a, &found, &running) ||
	    (running && !cluster_start(&aside, a, &found, &running)))
		task_warn(t, "The cluster's settings could not be brought up to date: %s",
			  aside.error.message);
	task_take_warnings(t, &aside);
	return cluster_read(t, a, c->major, c);
}

/* Stops the server or asks for its status, and updates the record, if there is one. */
static bool stop_or_status(struct task *t, struct admin *a, struct cluster *c, enum verb verb,
			   bool *running)
{
	AUTO_FD int lock = -1;
	const struct cluster_reply *reply = NULL;

	*running = false;
	if (!cluster_exists(t, a, c->major))
		return cluster_read(t, a, c->major, c);
	if (!lock_and_read(t, a, c, &lock) || !(reply = helper_ask(t, a, c, lock, verb)))
		return false;
	*running = reply->port != 0;
	if (reply->data_is_empty)
		c->phase = PHASE_NONE;
	if (c->needs_adoption && *running) { /* an unfinished adoption may have changed the port */
		put_int(c->record, "port", reply->port);
		pg_option_set(&c->options, "port", task_decimal(t, reply->port));
	}
	if (verb != VERB_CLUSTER_STOP)
		return record_running(t, a, c, reply);
	return c->phase != PHASE_STARTED || cluster_write(t, a, c, PHASE_STOPPED, NULL);
}

bool cluster_stop(struct task *t, struct admin *a, struct cluster *c, bool *running)
{
	return stop_or_status(t, a, c, VERB_CLUSTER_STOP, running);
}

bool cluster_status(struct task *t, struct admin *a, struct cluster *c, bool *running)
{
	return stop_or_status(t, a, c, VERB_CLUSTER_STATUS, running);
}

bool cluster_load(struct task *t, struct admin *a, unsigned major, struct cluster *c)
{
	bool running = false;

	if (!cluster_read(t, a, major, c))
		return false;
	/* A running cluster of PGSandbox 0.5.0 cannot even be searched until it is adopted. */
	if (c->needs_adoption)
		return cluster_status(t, a, c, &running) &&
		       (!running || cluster_start(t, a, c, &running));
	/* Urgent work waits for a helper only if its outcome would not be durable otherwise. */
	const bool outdated =
		(c->phase == PHASE_STARTED && !c->settings_current && !a->urgent) ||
		(c->phase >= PHASE_STOPPED && a->config.durable && !c->reboot.durable);

	/* A refill worker can start no helper. */
	return !outdated || a->control < 0 || update_settings(t, a, c);
}

bool cluster_may_connect(const struct cluster *c)
{
	return c->phase >= PHASE_STOPPED && !c->needs_adoption && !c->reboot.pending;
}
