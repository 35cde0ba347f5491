#include "supervisor/front/client/exec_session.h"

#include <string.h>

#include "ipc/args/grant.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "supervisor/front/client/admin_pool.h"

static void close_session(void *owned)
{
	struct exec_session *session = owned;

	link_close(&session->link);
	link_close(&session->leases);
	frame_free(&session->reply);
}

struct exec_session *exec_session_new(struct call *c)
{
	struct exec_session *session = task_alloc(&c->task, 1, sizeof(*session));

	session->leases.worker.channel = -1;
	return link_open(&c->task, ROLE_EXEC, &session->link)
		       ? task_own(&c->task, session, close_session)
		       : NULL;
}

/* Lists the variables that get an extra database, once each. */
static bool choose_extras(struct task *t, struct exec_session *session,
			  const struct project *project)
{
	json_object *given = task_array(t);

	session->extra_names = task_array(t);
	push_all(given, project->needs.extra_databases.items);
	if (session->lease)
		push_all(given, session->lease->extra_names.items);
	for (size_t i = 0; i < json_count(given); i++) {
		const char *name = json_string_at(given, i);

		if (text_equal(name, "DATABASE_URL") || text_starts(name, "PGSANDBOX_") ||
		    text_equal(name, project->url_env))
			return fail(t, E_INVALID_ENV_ALIAS,
				    "%s cannot hold an extra database, since pgsandbox sets it",
				    name);
		if (!json_has_string(session->extra_names, name))
			push_string(session->extra_names, name);
	}
	return env_names_check(t, session->extra_names);
}

bool exec_session_grant(struct call *c, struct exec_session *session, const struct project *project,
			const struct selector *selector, bool keeps_repo)
{
	struct task *t = &c->task;
	json_object *request = selector_to_json(t, selector);
	AUTO_FRAME struct frame launch = { .verb = keeps_repo ? VERB_LAUNCH_TO_CHECK
							      : VERB_LAUNCH };

	if (!choose_extras(t, session, project))
		return false;
	buf_add_str(&launch.blob, project->path);
	link_send(&session->link, &launch);
	put_int(request, "extraDatabases", (int64_t)json_count(session->extra_names));
	put_int(request, "worker", session->link.worker.id);
	const json_object *grant =
		admin_ask(t, c->cancel_fd,
			  session->is_agent ? VERB_GRANT_AGENT : VERB_GRANT_COMMAND, request);

	if (!grant) {
		link_kill(&session->link);
		return false;
	}
	session->profile = get_string(grant, "profile");
	session->database_id = get_string(grant, "databaseId");
	session->database_name = get_string(grant, "databaseName");
	session->postgres_version = get_string(grant, "postgresVersion");
	return true;
}

bool exec_session_await(struct call *c, struct exec_session *session, const struct project *project)
{
	struct task *t = &c->task;

	if (link_wait(&session->link, -1, now_ms() + EXEC_LAUNCH_TIMEOUT_MS) != WAIT_READY) {
		link_kill(&session->link);
		return fail(t, E_WORKER_FAILED, "the exec worker did not answer in time");
	}
	const struct command_confinement *confined =
		link_decode(t, &command_confinement_params, link_receive(t, &session->link, NULL));

	if (!confined)
		return false;
	session->isolation = confined->tier;
	session->worktree = confined->worktree;
	session->token_digest = confined->token_digest;
	session->dropped_variables = confined->dropped_variables.items;
	project_warn_of_version(t, project, session->postgres_version);
	return true;
}

json_object *exec_session_request(struct task *t, const struct exec_session *session,
				  const struct project *project, json_object *command,
				  const json_object *env_names, const char *url_scheme)
{
	json_object *request = task_object(t), *names = put_array(request, "envNames");

	put(request, "command", json_object_get(command));
	if (command == project->migration_command || command == project->seed_command)
		put_string(request, "directory", project->command_directory);
	put_bool(request, "observed", session->observer != NULL);
	put_bool(request, "leases", session->lease != NULL);
	put_bool(request, "leasesFirst", session->lease && session->lease->first);
	put(request, "extraNames", json_object_get(session->extra_names));
	put(request, "projectEnv", json_object_get(project->env));
	push_all(names, env_names);
	if (project->url_env)
		push_string(names, project->url_env);
	put_string(request, "urlScheme", url_scheme ? url_scheme : project->url_scheme);
	return request;
}

void exec_session_signal(const struct exec_session *session, int number, int grace_ms)
{
	AUTO_FRAME struct frame frame = { .verb = VERB_SIGNAL, .body = json_new_object() };

	put_int(frame.body, "signal", number);
	put_int(frame.body, "graceMs", grace_ms);
	link_send(&session->link, &frame);
}

/* Takes a piece of advice out of the outcome, whose other keys are for the caller's result. */
static const char *take_advice(struct task *t, json_object *outcome, const char *key)
{
	const char *advice = task_strdup(t, get_string(outcome, key));

	if (advice)
		json_object_object_del(outcome, key);
	return advice;
}

/* Starts an admin worker of this command's own, which serves its leases until it ends. */
static void serve_leases(struct task *t, struct exec_session *session)
{
	AUTO_TASK struct task attempt = task_new();
	json_object *request = task_object(&attempt);

	for (const struct param *p = leases_params.rows; p->key; p++)
		put(request, p->key, json_object_get(get(session->origin, p->key)));
	put_all(request, selector_to_json(&attempt, &(struct selector){ { session->profile },
									session->database_id }));
	put_int(request, "worker", session->link.worker.id);
	put_bool(request, "fresh", session->origin != NULL);
	if (link_open(&attempt, ROLE_ADMIN, &session->leases))
		link_send(&session->leases, &(struct frame){ VERB_SERVE_LEASES, request });
	else
		task_warn(t, "The command got no leases: %s.", attempt.error.message);
}

bool exec_session_step(struct call *c, struct exec_session *session)
{
	if (!link_read(&session->link, &session->reply))
		session->reply.verb = VERB_NONE;
	if (session->reply.verb == VERB_OBSERVER_LISTENER && session->observer) {
		link_send(session->observer, &session->reply);
		frame_free(&session->reply);
		return false;
	}
	if (session->reply.verb == VERB_SUSPEND && session->is_agent) {
		AUTO_FRAME struct frame resume = { .verb = VERB_RESUME, .body = json_new_object() };

		put_bool(resume.body, "foreground", link_suspend());
		link_send(&session->link, &resume);
		frame_free(&session->reply);
		return false;
	}
	if (session->reply.verb != VERB_LEASES_WANTED || !session->lease ||
	    session->leases.worker.channel >= 0)
		return true;
	serve_leases(&c->task, session);
	return false;
}

static void end_leases(struct task *t, struct link *leases)
{
	AUTO_TASK struct task ending = task_new();

	if (leases->worker.channel < 0)
		return;
	link_send(leases, &(struct frame){ .verb = VERB_STOP });
	if (!link_await_reply(&ending, leases, -1, ADMIN_TIMEOUT_MS))
		task_warn(t, "The command's leases may be left for cleanup_expired: %s.",
			  ending.error.message);
	task_take_warnings(t, &ending);
	link_close(leases);
}

json_object *exec_session_finish(struct call *c, struct exec_session *session)
{
	json_object *outcome = link_take_reply(&c->task, &session->link, &session->reply, NULL);

	end_leases(&c->task, &session->leases);
	session->network_advice = take_advice(&c->task, outcome, "networkAdvice");
	session->file_advice = take_advice(&c->task, outcome, "fileAdvice");
	session->sandbox_advice = take_advice(&c->task, outcome, "sandboxAdvice");
	link_close(&session->link);
	return outcome;
}

int exec_open_dump(struct call *c, const char *repo_path, const char *dump_path)
{
	struct exec_session *session = exec_session_new(c);
	AUTO_FRAME struct frame launch = { .verb = VERB_LAUNCH_TO_OPEN };
	AUTO_FRAME struct frame reply = { 0 };

	if (!session)
		return -1;
	buf_add(&launch.blob, repo_path, strlen(repo_path) + 1);
	buf_add(&launch.blob, dump_path, strlen(dump_path) + 1);
	link_send(&session->link, &launch);
	const bool answered =
		link_wait(&session->link, -1, now_ms() + EXEC_LAUNCH_TIMEOUT_MS) == WAIT_READY &&
		link_read(&session->link, &reply) &&
		(reply.fds.count == 1 || get(reply.body, "error"));

	return link_take_reply(&c->task, &session->link, answered ? &reply : NULL, NULL)
		       ? task_own_fd(&c->task, reply.fds.fd[--reply.fds.count])
		       : -1;
}

const char *exec_session_reverted(struct task *t, const json_object *outcome)
{
	const json_object *files = get(outcome, "revertedFiles");
	AUTO_BUF struct buf names = { 0 };

	for (size_t i = 0; i < json_count(files); i++)
		if (json_string_at(files, i))
			buf_join(&names, ", ", json_string_at(files, i));
	return names.len == 0 ? NULL
			      : task_printf(t,
					    "protected files changed while the command ran, and "
					    "that was undone: %s",
					    names.data);
}
