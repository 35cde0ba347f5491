/* The state of one run of with-database, and the steps that its files share. */
#ifndef SUPERVISOR_FRONT_CLI_WITH_DATABASE_RUN_H
#define SUPERVISOR_FRONT_CLI_WITH_DATABASE_RUN_H

#include "ipc/args/exec.h"
#include "supervisor/front/client/exec_session.h"
#include "supervisor/front/view/console.h"

struct with_database_args {
	struct target target;
	struct sandbox_spec spec;
	const char *name;
	const char *repo_path;
	struct strings_arg command;
	struct optional_int timeout_seconds;
	struct strings_arg env_names;
	const char *url_scheme;
	const char *connection_mode;
	struct strings_arg capture;
	const char *cleanup;
	const char *result_format;
	bool migrated;
	const char *template_name;
	struct strings_arg template_keys;
	struct strings_arg template_command;
	struct lease_options lease;
};

/* The progress of a run. The call owns every member. Errors are printed as they happen. */
struct with_database {
	struct call *call;
	const struct console *console;
	const struct with_database_args *args;
	bool json;
	json_object *warnings; /* every warning printed so far */
	bool is_agent;	       /* the main command is the agent of `agent run` */
	int64_t endpoint_port;
	bool local_container;
	struct project project;
	bool template_built;
	json_object *step_command; /* of any child but the main one */
	const json_object *
		origin; /* the request that made the sandbox, or NULL if it is older than the run */
	bool existed;	/* the sandbox is a named one that an earlier run made */
	json_object *sandbox;
	json_object *outcome;
	json_object *captured; /* the report's keys for --capture */
	const char *isolation;
	json_object *dropped;
	const char *network_advice; /* on the connections that were refused, or NULL */
	int signal;		    /* the first signal that we received, or 0 */
	const char *provision_error;
	const char *provision_message;
	const char *command_error;
	bool cleanup_attempted, deleted, already_absent;
};

enum with_database_child {
	CHILD_MAIN,
	CHILD_TEMPLATE,	 /* gets no input, and leaves stdout to the main command */
	CHILD_MIGRATION, /* the same, in a sandbox that is not disposable */
};

/* Does all of a run, and reports it. Returns whether our exit status is 0. */
bool with_database_invoke(struct with_database *w);
/* Starts the endpoint of an agent whose exec worker is confined, and sets w->endpoint_port. */
MUST_USE bool with_database_start_endpoint(struct with_database *w,
					   const struct exec_session *session);

/* Prints the task's warnings and error, and clears them. Returns the error's code. */
enum error_code with_database_flush(struct with_database *w);
/* Returns a request to create the sandbox that the flags describe. */
json_object *with_database_sandbox_request(const struct with_database *w) NEVER_NULL;
/* Holds the sandbox and runs a command against it, forwarding signals. Returns the outcome. */
MUST_USE json_object *with_database_run(struct with_database *w, const json_object *sandbox,
					enum with_database_child child);

/* Checks that the template flags fit together. */
MUST_USE bool with_database_check_template(const struct with_database *w);
/*
 * Returns a new sandbox from the template of --migrated or --template, which is built first if need
 * be. `verb` is VERB_CREATE_FOR_COMMAND, or another that takes `request` with a templateName.
 */
MUST_USE json_object *with_database_copy_template(struct with_database *w, enum verb verb,
						  json_object *request);
/* Runs the repository's migrations, and no seed, on an existing sandbox; see migrator_update(). */
MUST_USE bool with_database_migrate(struct with_database *w, const json_object *sandbox);

/* Checks that the other flags fit --name. */
MUST_USE bool with_database_check_name(const struct with_database *w);
/*
 * Returns the worktree's sandbox of that name, after the new migrations of --migrated. If there is
 * none, `provision` makes it.
 */
MUST_USE json_object *with_database_open_named(struct with_database *w,
					       json_object *(*provision)(struct with_database *w));

/* Returns whether the command exited with 0, uninterrupted and with all its output written. */
bool with_database_passed(const struct with_database *w);
int with_database_exit_status(const struct with_database *w);
/* Prints the JSON report or the closing line. Returns the exit status. */
int with_database_report(const struct with_database *w);

#endif
