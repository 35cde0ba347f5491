/* The admin worker's entry points, and its loop over requests. */
#include "workers/admin/main.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "ipc/base/home.h"
#include "ipc/base/log.h"
#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/frame.h"
#include "ipc/wire/lease.h"
#include "policy/enforce/policy.h"
#include "workers/admin/cleanup/clusters.h"
#include "workers/admin/cleanup/reclaim.h"
#include "workers/admin/core/admission.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/pool/cluster_pool.h"
#include "workers/admin/pool/pool.h"
#include "workers/admin/sandbox/drop.h"
#include "workers/admin/sandbox/sandbox.h"
#include "workers/admin/server/access.h"
#include "workers/admin/server/lock_table.h"
#include "workers/admin/server/profiles.h"
#include "workers/admin/server/server.h"
#include "workers/admin/session/session.h"

enum {
	IDLE_CHECK_MS = 1000, /* between checks of the idle connections */
};

static const struct {
	const struct params *params;
	verb_handler *run;
} handlers[VERB_COUNT] = {
#define ADMIN(name, params, handler) [VERB_##name] = { &(params), handler },
#include "ipc/wire/verbs.def"
};

/* Lists the paths for the policy's variables: the state directory, and libpq's files if needed. */
static const struct path_binding *bind_paths(struct task *t, const struct admin *a,
					     const char *state_rule)
{
	static const char *const in_home[] = { ".pgpass", ".pg_service.conf", ".postgresql" };
	static const char *const variables[] = { "PGSERVICEFILE", "PGSYSCONFDIR", "SSL_CERT_FILE",
						 "SSL_CERT_DIR" };
	static const char *const keys[] = { "passfile",	   "sslcert", "sslkey",
					    "sslrootcert", "sslcrl",  "sslcrldir" };
	static const char libpq[] = "$LIBPQ_FILES";
	const char *home = home_user_dir(t);
	const size_t most = 4 + COUNT_OF(in_home) + COUNT_OF(variables) +
			    (MAX_PROFILES + MAX_SOURCES) * COUNT_OF(keys);
	struct path_binding *bindings = task_alloc(t, most, sizeof(*bindings)), *next = bindings;

	*next++ = (struct path_binding){ state_rule, a->state.dir >= 0 ? a->state.path : NULL };
	if (a->front < 0 && a->state.dir >= 0) /* a refill worker */
		*next++ = (struct path_binding){ "$SNAPSHOTS_FOR_REFILL",
						 task_printf(t, "%s/" STATE_SNAPSHOTS,
							     a->state.path) };
	if (a->config.managed_mode && a->config.source_count == 0)
		return bindings;
	*next++ = (struct path_binding){ libpq, "/etc/postgresql-common/pg_service.conf" };
	for (size_t i = 0; home && i < COUNT_OF(in_home); i++)
		*next++ = (struct path_binding){ libpq, task_printf(t, "%s/%s", home, in_home[i]) };
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		*next++ = (struct path_binding){ libpq, getenv(variables[i]) };
	for (size_t p = 0; p < a->config.count; p++)
		for (size_t i = 0; i < COUNT_OF(keys); i++)
			*next++ = (struct path_binding){
				libpq, pg_option(&a->config.profiles[p]->options, keys[i])
			};
	for (size_t s = 0; s < a->config.source_count; s++)
		for (size_t i = 0; i < COUNT_OF(keys); i++)
			*next++ = (struct path_binding){
				libpq, pg_option(&a->config.sources[s]->options, keys[i])
			};
	return bindings;
}

/*
 * Removes libpq's variables from the environment. Each profile has already taken their values, and
 * they must not affect logins to managed clusters.
 */
static void forget_libpq_variables(void)
{
	char **kept = environ;

	for (char **entry = environ; *entry; entry++)
		if (!text_starts(*entry, "PG") || text_starts(*entry, "PGSANDBOX_") ||
		    text_starts(*entry, "PGSERVICEFILE=") || text_starts(*entry, "PGSYSCONFDIR="))
			*kept++ = *entry;
	*kept = NULL;
}

/* Under with-database, pgsandbox finds neither its settings nor its servers. */
static void explain_nested(struct task *t)
{
	task_add_context(t, "this runs inside a command that pgsandbox has confined");
	task_set_hint(t,
		      "For a further database, POST to $" LEASE_VARIABLE ", or give with-database "
		      "--extra-database NAME.");
}

/* Serves one request. Returns false once the front is gone, or has sent a forbidden verb. */
static bool serve_request(struct admin *a)
{
	AUTO_FRAME struct frame request = { 0 };
	AUTO_TASK struct task t = task_new();

	if (!frame_receive(a->front, &request) ||
	    !policy_accepts(ROLE_ADMIN, ROLE_FRONT, request.verb))
		return false;
	if (request.verb == VERB_STOP)
		return true; /* for a request that has been answered */
	/*
	 * With its state directory replaced, this worker runs nothing, and the front asks a new
	 * one. The two exceptions end something that this worker began.
	 */
	if (a->idle_since_ms != 0 && request.verb != VERB_END_BACKEND &&
	    request.verb != VERB_END_CHECK_COPY && state_was_replaced(&a->state)) {
		frame_reply_not_run(a->front);
		return true;
	}
	const struct params *params = handlers[request.verb].params;
	/* An error in the configuration is the answer to every request. */
	const void *args = task_inherit(&t, a->scope) && admission_check(&t, a, &request, params)
				   ? params_decode(&t, params, request.body)
				   : NULL;

	a->blob = &request.blob;
	a->file = request.fds.count > 0 ? request.fds.fd[0] : -1;
	server_set_timeout(a, request.verb == VERB_END_BACKEND);
	/* A deletion frees connections, so it takes any that is left. */
	a->urgent |= request.verb == VERB_DELETE;
	if (args && !handlers[request.verb].run(&t, a, args))
		profiles_explain_error(&t, a, get_string(request.body, "postgresVersion"));
	if (args && lock_table_is_cause(&t))
		lock_table_explain_error(&t, a);
	if (args) /* a caller who was refused learns nothing of the sandbox */
		sandbox_explain_error(&t, a, &request);
	server_explain_error(&t, a);
	if (t.error.code != E_NONE && getenv(LEASE_VARIABLE))
		explain_nested(&t);
	identity_assume(NULL);
	frame_reply(a->front, &t, &a->reply_blob);
	buf_free(&a->reply_blob);
	a->blob = NULL;
	if (a->to_refill && t.error.code == E_NONE)
		refill_request(a, a->to_refill);
	a->to_refill = NULL;
	a->idle_since_ms = now_ms();
	server_set_timeout(a, true); /* housekeeping must not wait long */
	reclaim_poll(a);
	server_release_all(a, false);
	return true;
}

static void lose_front(struct admin *a)
{
	AUTO_TASK struct task t = task_new();

	close_at(&a->front);
	if (!verb_end_check_copy(&t, a, NULL))
		log_plain("a migration's copy is left for cleanup_expired");
	reclaim_poll(a);
}

/* Waits for one event and handles it. Returns false when nothing is left to serve. */
static bool run_once(struct admin *a)
{
	struct pollfd fds[MAX_WATCHES + 1] = { { .fd = a->front, .events = POLLIN } };
	struct watch *watches[MAX_WATCHES + 1];
	nfds_t count = 1;

	for (struct watch *w = a->watches; w && count <= MAX_WATCHES; w = w->next) {
		watches[count] = w;
		fds[count++] = (struct pollfd){ .fd = w->channel, .events = POLLIN };
	}
	const int ready = poll(fds, count, server_any_open(a) ? IDLE_CHECK_MS : -1);

	if (ready < 0)
		return errno == EINTR;
	if (ready == 0) {
		server_close_idle(a);
		reclaim_poll(a);
	}
	for (nfds_t i = 1; i < count; i++)
		if (fds[i].revents)
			session_on_readable(a, watches[i]);
	if (fds[0].revents && !serve_request(a))
		lose_front(a);
	/* After the front has gone, we still watch its SQL workers until they end. */
	return a->front >= 0 || a->watches;
}

int admin_main(int front, int control, int sealed)
{
	AUTO_TASK struct task scope = task_new();
	AUTO_TASK struct task t = task_new();
	struct admin a = { .front = front,
			   .control = control,
			   .launcher = control,
			   .scope = &scope,
			   .state.dir = -1 };

	if (config_load(&scope, sealed, &a.config))
		state_open(&scope, &a.state);
	a.token = token_from_environment(&scope, sealed);
	server_set_timeout(&a, true);
	close_at(&sealed);
	forget_libpq_variables();
	if (!policy_enter(&t, ROLE_ADMIN, bind_paths(&t, &a, "$STATE_DIRECTORY"))) {
		frame_reply(front, &t, NULL);
		return 1;
	}
	while (run_once(&a))
		;
	server_release_all(&a, true);
	return 0;
}

int admin_settings_main(int front, int sealed)
{
	AUTO_TASK struct task scope = task_new();
	AUTO_TASK struct task t = task_new();
	struct admin a = { .state.dir = -1 };
	const bool loaded = config_load(&scope, sealed, &a.config);

	close_at(&sealed);
	const bool confined = policy_enter(&t, ROLE_ADMIN, bind_paths(&t, &a, "$STATE_DIRECTORY"));

	for (size_t i = 0; loaded && confined && i < a.config.source_count; i++)
		if (a.config.sources[i]->allow_writes)
			put_bool(t.result, "allowWrites", true);
	frame_reply(front, &t, NULL);
	return 0;
}

/* Opens the state directory without creating it, since uninstall may just have removed it. */
static void refill_open_state(struct task *scope, struct state *state)
{
	AUTO_TASK struct task t = task_new();
	const char *path = task_strdup(scope, home_state_dir(&t));

	*state = (struct state){ path, path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1,
				 "there is no state directory" };
}

static void refill_run(struct admin *a, unsigned pool)
{
	AUTO_TASK struct task t = task_new();
	const struct profile *profile = refill_profile(&t, a, pool);
	struct server *server = profile && state_await_refills(&a->state)
					? server_open(&t, a, profile, START_NEVER)
					: NULL;
	const int64_t deadline_ms = now_ms() + REFILL_WORK_MS;

	/* A call may soon need a spare, so those come before drops. */
	while (server && now_ms() < deadline_ms &&
	       ((profile->pool_size > 0 && !server->crowded &&
		 (cluster_pool_refill_one(server) || pool_refill_one(server))) ||
		reclaim_one_deferred(server)))
		;
	if (server) {
		reclaim_run(server, now_ms() + REFILL_WORK_MS);
		access_review_or_warn(&t, a, server);
		clusters_tend(&t, server);
		/* Last, since a refill that gave up waiting for its turn relies on this one. */
		for (int i = 0; i < MAX_DEFERRED_DROPS && reclaim_one_deferred(server); i++)
			;
	}
	server_release_all(a, true);
}

int admin_refill_main(int sealed, int launcher, unsigned pool)
{
	AUTO_TASK struct task scope = task_new();
	struct admin a = { .front = -1,
			   .control = -1,
			   .launcher = launcher,
			   .scope = &scope,
			   .timeout = { 0, -1 } };

	if (!config_load(&scope, sealed, &a.config))
		return 1;
	refill_open_state(&scope, &a.state);
	close_at(&sealed);
	forget_libpq_variables();
	if (!policy_enter(&scope, ROLE_ADMIN, bind_paths(&scope, &a, "$STATE_FOR_REFILL")))
		return 1;
	refill_run(&a, pool);
	return 0;
}
