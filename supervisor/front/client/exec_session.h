/* The front's side of the exec worker, which runs one confined command against one sandbox. */
#ifndef SUPERVISOR_FRONT_CLIENT_EXEC_SESSION_H
#define SUPERVISOR_FRONT_CLIENT_EXEC_SESSION_H

#include "ipc/args/exec.h"
#include "supervisor/front/client/link.h"
#include "supervisor/front/client/project.h"

/* The call owns the session and its members. */
struct exec_session {
	struct link link;
	/* The caller may set these before the grant: */
	const struct lease_options *lease; /* NULL for a command that gets no further databases */
	const json_object
		*origin; /* the request that made the sandbox, if that was for this command */
	const struct link *observer; /* through which the command connects, or NULL */
	bool is_agent;
	/* From the grant: */
	json_object *extra_names;
	const char *profile;
	const char *database_id;
	const char *database_name;
	const char *postgres_version;
	/* Once it is confined: */
	const char *isolation;
	json_object *dropped_variables;
	const char *worktree, *token_digest; /* only of an agent */
	struct link leases; /* the admin worker that serves them, once they are wanted */
	struct frame reply; /* that exec_session_step() has read */
	/* Once it has finished: what was denied, and how to allow it. Each may be NULL. */
	const char *network_advice;
	const char *file_advice;    /* only after a failure */
	const char *sandbox_advice; /* the same; on an error of Postgres's that an input cures */
};

/* Starts an exec worker. It has work of its own to do first, so start it early. */
MUST_USE struct exec_session *exec_session_new(struct call *c);
/*
 * Gives the worker its repository, and has the admin worker send it the sandbox's credential, which
 * never passes through the front. With `keeps_repo`, changes to the repository do not last.
 */
MUST_USE bool exec_session_grant(struct call *c, struct exec_session *session,
				 const struct project *project, const struct selector *selector,
				 bool keeps_repo);
/* Waits until the worker has confined itself. Warns if `project` asks for another major. */
MUST_USE bool exec_session_await(struct call *c, struct exec_session *session,
				 const struct project *project);

/*
 * Returns a request that holds the command, and the names and scheme for the database URL. The
 * caller adds the other keys of exec_params, and sends it as VERB_RUN_COMMAND with the command's
 * standard descriptors, or with none to capture its output. The task owns the request. If
 * `command` is the project's own migration_command or seed_command, it runs in command_directory.
 */
json_object *exec_session_request(struct task *t, const struct exec_session *session,
				  const struct project *project, json_object *command,
				  const json_object *env_names, const char *url_scheme) NEVER_NULL;
/* Sends the command a signal, and then SIGKILL after `grace_ms`, unless the signal is SIGWINCH. */
void exec_session_signal(const struct exec_session *session, int number, int grace_ms);
/* Reads a message from the worker, once one has arrived. Returns true if it was the last. */
bool exec_session_step(struct call *c, struct exec_session *session);
/* After that, waits until the command's leases are gone too, and returns how it ended. */
MUST_USE json_object *exec_session_finish(struct call *c, struct exec_session *session);

/*
 * Has an exec worker open a dump, if a command in that repository could read it. Returns a
 * descriptor that the call owns, or -1.
 */
MUST_USE int exec_open_dump(struct call *c, const char *repo_path, const char *dump_path);

/* Returns a message if protected files had to be put back, which fails the command; or NULL. */
const char *exec_session_reverted(struct task *t, const json_object *outcome);

#endif
