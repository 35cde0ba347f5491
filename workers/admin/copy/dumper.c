#include "workers/admin/copy/dumper.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "ipc/args/copy.h"
#include "ipc/base/address.h"
#include "ipc/base/log.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/frame.h"
#include "policy/enforce/policy.h"
#include "workers/admin/cluster/record.h"
#include "workers/admin/session/session.h"
#include "workers/pg/revocation.h"

enum {
	PROGRESS_MS = 500
};

json_object *dumper_request(struct task *t, unsigned source_major, const struct server *target)
{
	json_object *request = task_object(t);

	put_int(request, "sourceMajor", source_major);
	put_int(request, "targetMajor", pg_major(target->conn));
	return request;
}

static void add_string(struct buf *out, const char *prefix, const char *text)
{
	buf_add_str(out, prefix);
	buf_add(out, text, strlen(text) + 1);
}

/* Adds the Unix socket of one host, if it has one. A blank host or port means libpq's default. */
static void add_socket(struct task *t, const char *host, const char *port, struct buf *launch)
{
	struct pg_options options = { .count = 0 };

	if (!text_blank(host) && host[0] != '/' && host[0] != '@')
		return;
	pg_option_set(&options, "host", text_blank(host) ? NULL : host);
	pg_option_set(&options, "port", text_blank(port) ? NULL : port);
	pg_option_set(&options, "user", "unused");
	pg_option_set(&options, "passfile", PG_NO_FILE);
	/* libpq fills in its defaults, and then stops at this value without connecting. */
	pg_option_set(&options, "sslmode", "never-connect");
	PGconn *conn = pg_connect_start(&options);

	if (!text_blank(PQhost(conn)) && PQport(conn))
		add_string(launch, (const char[]){ LAUNCH_SOCKET, '\0' },
			   task_printf(t, "%s/" POSTGRES_SOCKET_PREFIX "%ld", PQhost(conn),
				       strtol(PQport(conn), NULL, 10)));
	PQfinish(conn);
}

/* host, hostaddr and port are parallel lists, except that a single port serves every host. */
static void add_sockets(struct task *t, const struct pg_options *options, struct buf *launch)
{
	char *hosts = task_strdup(t, pg_option(options, "host"));
	char *addresses = task_strdup(t, pg_option(options, "hostaddr"));
	char *ports = task_strdup(t, pg_option(options, "port"));
	const char *port = NULL;

	do {
		const char *host = strsep(&hosts, ",");

		port = ports ? strsep(&ports, ",") : port;
		if (text_blank(strsep(&addresses, ",")))
			add_socket(t, host ? host : "", port, launch);
	} while (hosts || addresses);
}

/* Lists the paths that the dump worker's policy must allow: bin directories and TLS files. */
static void describe_launch(struct task *t, const struct admin *a, struct pg_options *options,
			    struct buf *launch)
{
	static const char *const tls_keys[] = { "sslrootcert", "sslcrl", "sslcrldir", "sslcert",
						"sslkey" };
	const json_object *bin_dirs = cluster_bin_dirs(t, a);
	const struct pg_trust trust = pg_trust_of(t, options);
	struct stat status;

	for (size_t i = 0; i < json_count(bin_dirs); i++)
		add_string(launch, (const char[]){ LAUNCH_BIN_DIR, '\0' },
			   json_string_at(bin_dirs, i));
	if (trust.authorities && path_exists(trust.authorities))
		pg_option_set(options, "sslrootcert", trust.authorities);
	if (trust.list && path_exists(trust.list))
		pg_option_set(options, "sslcrl", trust.list);
	/* A caller's URL may name these, so a directory passes only where one is meant. */
	for (size_t i = 0; i < COUNT_OF(tls_keys); i++)
		if (pg_option(options, tls_keys[i]) &&
		    stat(pg_option(options, tls_keys[i]), &status) == 0 &&
		    S_ISDIR(status.st_mode) == text_equal(tls_keys[i], "sslcrldir"))
			add_string(launch, (const char[]){ LAUNCH_TLS_FILE, '\0' },
				   pg_option(options, tls_keys[i]));
}

/* The request's own secret, if it has one, is sent after the options. */
static void send_request(struct task *t, const struct admin *a, int channel, struct frame request,
			 struct pg_options options)
{
	AUTO_BUF struct buf paths = { 0 };
	struct frame launch = { .verb = VERB_LAUNCH };
	AUTO_BUF struct buf pairs = { .wipe = true };

	if (request.verb == VERB_SURVEY || request.verb == VERB_LOAD)
		launch.fds = (struct fd_list){ { request.fds.fd[0] }, 1 };
	if (request.verb != VERB_INSPECT &&
	    request.verb != VERB_SURVEY) /* which connect to nothing */
		add_sockets(t, &options, &paths);
	describe_launch(t, a, &options, &paths);
	pg_option_default(&options, "gssencmode", "disable");
	pg_option_default(&options, "connect_timeout", "10");
	buf_add_char(&pairs, (char)options.origin);
	pg_options_pack(&options, &pairs);
	if (request.secret)
		buf_add(&pairs, secret_reveal(request.secret), secret_len(request.secret));
	AUTO_SECRET struct secret *secret = secret_new(pairs.data, pairs.len);

	launch.blob = paths;
	request.secret = secret;
	if (!frame_send(channel, &launch) || !frame_send(channel, &request))
		return; /* the worker may have replied with the reason */
}

/* `said` is the worker's last report, or NULL. */
static void report_progress(const struct job *job, const struct frame *request,
			    const json_object *said, int64_t start_ms)
{
	static const char *const doing[VERB_COUNT] = { [VERB_DUMP] = "Dumping:",
						       [VERB_READ_ROWS] = "Dumping the schema:",
						       [VERB_RESTORE] = "Restoring",
						       [VERB_SURVEY] = "Reading the dump:",
						       [VERB_LOAD] = "Loading the dump:" };
	const int64_t seconds = (now_ms() - start_ms) / 1000;
	struct stat status = { .st_size = get_int(said, "bytes") };

	if (request->verb == VERB_PROBE)
		job_progress(job, "Connecting to the source");
	if (!doing[request->verb])
		return;
	if (request->verb != VERB_SURVEY && request->verb != VERB_LOAD && status.st_size == 0)
		fstat(request->fds.fd[0], &status);
	AUTO_FREE char *message =
		get(said, "chosen") ? xasprintf("Choosing rows: %" PRId64 " (%" PRId64 " s)",
						get_int(said, "chosen"), seconds)
				    : xasprintf("%s %.1f MB (%" PRId64 " s)", doing[request->verb],
						(double)status.st_size / 1e6, seconds);

	job_progress(job, message);
}

/* Reads the worker's first frame that is not its progress. Sets *mark if a report has one. */
static bool await(struct task *t, const struct job *job, const struct frame *request, int channel,
		  struct frame *reply, const char **mark)
{
	for (const int64_t start_ms = now_ms(); job_check(t, job);) {
		struct pollfd fds[] = { { channel, POLLIN, 0 }, { job->admin->front, POLLIN, 0 } };

		report_progress(job, request, reply->body, start_ms);
		if (poll(fds, COUNT_OF(fds),
			 ms_until(job->deadline_ms < now_ms() + PROGRESS_MS
					  ? job->deadline_ms
					  : now_ms() + PROGRESS_MS)) <= 0 ||
		    !fds[0].revents)
			continue;
		if (!frame_receive(channel, reply) ||
		    !policy_accepts(ROLE_ADMIN, ROLE_DUMP, reply->verb))
			return false;
		if (reply->verb != VERB_PROGRESS)
			return true;
		if (mark && !*mark)
			*mark = task_strdup(t, get_string(reply->body, "mark"));
	}
	return false;
}

static bool start(struct task *t, const struct job *job, const struct frame *request,
		  const struct pg_options *options, struct worker *worker)
{
	if (!job_check(t, job) ||
	    !control_call(t, job->admin->control,
			  (struct control_request){ .verb = VERB_START_DUMP }, worker))
		return false;
	send_request(t, job->admin, worker->channel, *request,
		     options ? *options : (struct pg_options){ .count = 0 });
	return true;
}

/* Ending the worker also ends its pg_dump or pg_restore. */
static void end(struct task *t, const struct job *job, const struct worker *worker)
{
	const enum verb verb = t->error.code == E_NONE ? VERB_GIVE_UP_WORKER : VERB_KILL_WORKER;
	struct worker none;

	if (control_call(t, job->admin->control, (struct control_request){ verb, worker->id, 0 },
			 &none))
		task_set_error(t, E_WORKER_FAILED, "the dump worker died");
}

/* Returns the result in `reply`, which is NULL if none came. Ends a worker that gave no answer. */
static json_object *conclude(struct task *t, const struct job *job, const struct worker *worker,
			     const struct frame *reply)
{
	if (!reply ||
	    !(get(reply->body, "error") || get_typed(reply->body, "result", json_type_object))) {
		end(t, job, worker);
		return NULL;
	}
	return task_absorb(t, reply->body)
		       ? task_own_json(t, json_object_get(get(reply->body, "result")))
		       : NULL;
}

static json_object *ask(struct task *t, const struct job *job, const struct frame *request,
			const struct pg_options *options)
{
	AUTO_FRAME struct frame reply = { 0 };
	struct worker worker;

	if (!start(t, job, request, options, &worker))
		return NULL;
	AUTO_FD int channel = worker.channel;

	return conclude(t, job, &worker,
			await(t, job, request, channel, &reply, NULL) ? &reply : NULL);
}

json_object *dumper_ask(struct task *t, const struct job *job, enum verb verb,
			const struct pg_options *options, json_object *request, int archive)
{
	return ask(t, job, &(struct frame){ verb, request, .fds = { { archive }, archive >= 0 } },
		   options);
}

json_object *dumper_survey(struct task *t, const struct job *job, int dump, int scratch)
{
	return ask(t, job, &(struct frame){ VERB_SURVEY, .fds = { { dump, scratch }, 2 } }, NULL);
}

/* A caller's SQL may catch a cancellation, and never notice that its client has gone. */
static void end_backend(const struct reader *reader)
{
	AUTO_TASK struct task attempt = task_new();

	if (reader->source && reader->mark &&
	    !source_session_end(&attempt, reader->source, reader->mark, true))
		log_plain("cannot end a backend on the source %s", reader->source->name);
}

json_object *dumper_read_rows(struct task *t, const struct job *job,
			      const struct pg_options *options, const struct secret *key,
			      json_object *request, int archive, struct reader *reader)
{
	AUTO_SECRET struct secret *secret = key ? secret_copy(key) : NULL;
	const struct frame frame = { VERB_READ_ROWS, request, .secret = secret,
				     .fds = { { archive }, 1 } };
	AUTO_FRAME struct frame reply = { 0 };

	put_string(request, "source", reader->source ? reader->source->name : NULL);
	put_bool(request, "allowSuperuser", reader->source && reader->source->allow_superuser);
	put_string(request, "searchPath", options->search_path);
	put_int(request, "timeLeftMs", ms_until(job->deadline_ms));
	if (!start(t, job, &frame, options, &reader->worker))
		return NULL;
	const int channel = task_own_fd(t, reader->worker.channel);
	const bool answered = await(t, job, &frame, channel, &reply, &reader->mark);

	if (answered && reply.verb == VERB_ROWS_READY && reply.fds.count == 1) {
		reader->rows = task_own_fd(t, reply.fds.fd[--reply.fds.count]);
		return task_own_json(t, json_object_get(reply.body));
	}
	if (conclude(t, job, &reader->worker, answered ? &reply : NULL))
		task_set_error(t, E_WORKER_FAILED, "the dump worker sent no rows");
	if (!answered)
		end_backend(reader);
	return NULL;
}

json_object *dumper_restore_rows(struct task *t, const struct job *job,
				 const struct pg_options *options, json_object *request,
				 int archive, const struct reader *reader)
{
	return ask(
		t, job,
		&(struct frame){ VERB_RESTORE, request, .fds = { { archive, reader->rows }, 2 } },
		options);
}

json_object *dumper_finish_rows(struct task *t, const struct job *job, struct reader *reader)
{
	const int channel = reader->worker.channel;
	const bool failed = t->error.code != E_NONE;
	AUTO_FRAME struct frame reply = { 0 };

	if (failed && (job_was_ended(t) || !fd_readable(channel, 0))) {
		end(t, job, &reader->worker);
		return NULL;
	}
	AUTO_TASK struct task own = task_new();
	const bool answered =
		await(&own, job, &(struct frame){ .verb = VERB_NONE }, channel, &reply, NULL);
	json_object *result = conclude(&own, job, &reader->worker, answered ? &reply : NULL);

	if (!result)
		task_clear_error(t);
	return task_inherit(t, &own) && !failed ? task_own_json(t, json_object_get(result)) : NULL;
}
