/* The dump worker: finds the programs, applies its policy, and serves one request. */
#include "workers/dump/main.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/frame.h"
#include "policy/enforce/policy.h"
#include "policy/enforce/program_files.h"
#include "policy/enforce/programs.h"
#include "workers/dump/job.h"
#include "workers/dump/login.h"
#include "workers/dump/tool.h"

static job_handler *const handlers[VERB_COUNT] = {
	[VERB_PROBE] = job_probe,	    [VERB_DUMP] = job_dump,
	[VERB_READ_ROWS] = job_read_rows,   [VERB_INSPECT] = job_inspect,
	[VERB_RESTORE] = job_restore,	    [VERB_READ_GLOBALS] = job_read_globals,
	[VERB_MAKE_ROLES] = job_make_roles, [VERB_MAKE_SETTINGS] = job_make_settings,
	[VERB_SURVEY] = job_survey,	    [VERB_LOAD] = job_load,
};

static struct path_binding *bind_all(struct path_binding *next, const char *name,
				     const json_object *paths)
{
	for (size_t i = 0; i < json_count(paths); i++)
		*next++ = (struct path_binding){ name, json_string_at(paths, i) };
	return next;
}

static bool confine(struct task *t, const struct buf *launch, json_object *bin_dirs,
		    const char *dump_directory)
{
	json_object *candidates = task_array(t), *tls_files = task_array(t),
		    *sockets = task_array(t);
	const struct program_files needed = { task_array(t), task_array(t) };
	struct stat status;

	for (const char *at = launch->data; at && at < launch->data + launch->len;
	     at += strlen(at) + 1) {
		if (at[0] == LAUNCH_BIN_DIR && at[1] == '/')
			path_add(candidates, at + 1);
		else if (at[0] == LAUNCH_TLS_FILE)
			path_add(tls_files, at + 1);
		else if (at[0] == LAUNCH_SOCKET)
			path_add(sockets, at + 1);
	}
	push_all(candidates, programs_directories(t, "pg_dump", 0));
	for (size_t i = 0; i < json_count(candidates); i++) {
		const char *dir = json_string_at(candidates, i);

		if (stat(dir, &status) != 0 || status.st_mode & S_IWOTH ||
		    !path_exists(path_join(t, dir, "pg_dump")))
			continue;
		path_add(bin_dirs, dir);
		program_files_add(t, path_join(t, dir, "pg_dump"), &needed);
		program_files_add(t, path_join(t, dir, "pg_restore"), &needed);
	}
	struct path_binding *bindings =
		task_alloc(t,
			   json_count(tls_files) + json_count(sockets) + json_count(needed.to_run) +
				   json_count(needed.to_read) + 2,
			   sizeof(*bindings));
	struct path_binding *next = bind_all(bindings, "$TLS_FILES", tls_files);

	*next++ = (struct path_binding){ "$DUMP_DIRECTORY", dump_directory };
	next = bind_all(next, "$SOCKETS", sockets);
	next = bind_all(next, "$PROGRAMS", needed.to_run);
	bind_all(next, "$LIBRARIES", needed.to_read);
	setenv("HOME", PG_NO_FILE, 1); /* libpq is to find no ~/.pgpass */
	return policy_enter(t, ROLE_DUMP, bindings) &&
	       (json_count(sockets) > 0 || policy_tighten(t, ROLE_DUMP, "no-sockets"));
}

/* The secret is one byte for the origin, the output of pg_options_pack(), and any key. */
static bool read_options(struct task *t, const struct secret *secret, struct job *job)
{
	size_t offset = 1;

	if (!secret || !pg_options_unpack(t, secret, &offset, &job->options))
		return fail(t, E_WORKER_FAILED, "the dump worker got malformed options");
	const char *bytes = secret_reveal(secret);

	job->options.origin = (enum pg_origin)(unsigned char)bytes[0];
	if (offset < secret_len(secret))
		job->key =
			task_own_secret(t, secret_new(bytes + offset, secret_len(secret) - offset));
	return true;
}

static bool serve(struct task *t, int admin, struct frame *request)
{
	json_object *bin_dirs = task_array(t);
	/* The admin worker ends us when the copy is cancelled, or its time is up. */
	static const struct pg_timeout timeout = { PG_MAX_WAIT_S, -1 };
	struct job job = { .options.timeout = &timeout, .bin_dirs = bin_dirs, .admin = admin };

	if (!frame_receive_blob(admin, request) || request->verb != VERB_LAUNCH)
		return fail(t, E_WORKER_FAILED, "the dump worker got no launch");
	const char *dump_directory = NULL;

	if (request->fds.count > 0 &&
	    !job_open_lanes(t, request->fds.fd[--request->fds.count], &job, &dump_directory))
		return false;
	tool_make_files(job.lane_count > 0 ? job.lane_count : 1);
	if (!confine(t, &request->blob, bin_dirs, dump_directory))
		return false;
	if (!frame_receive(admin, request) ||
	    !policy_accepts(ROLE_DUMP, ROLE_ADMIN, request->verb) || !handlers[request->verb])
		return fail(t, E_WORKER_FAILED, "the dump worker got no request");
	job.args = params_decode(t, &dump_params, request->body);
	job.archive = request->fds.count > 0 ? request->fds.fd[0] : -1;
	job.scratch = request->fds.count > 1 ? request->fds.fd[1] : -1;
	job.rows = request->verb == VERB_RESTORE ? job.scratch : -1;
	return job.args && read_options(t, request->secret, &job) &&
	       (request->verb == VERB_INSPECT || request->verb == VERB_SURVEY ||
		login_pin(t, &job.options)) &&
	       handlers[request->verb](t, &job);
}

int dump_main(int admin)
{
	AUTO_FRAME struct frame request = { 0 };
	AUTO_TASK struct task t = task_new();
	const bool served = serve(&t, admin, &request);

	frame_reply(admin, &t, NULL);
	return served ? 0 : 1;
}
