/* Runs a repository's migrations on a sandbox: its migrationCommand, or a plain folder of files. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATOR_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATOR_H

#include "supervisor/front/client/project.h"

/* What runs a repository's commands for one call. A tool sets only the first two members. */
struct migrator {
	struct call *call;
	const struct project *project;
	/*
	 * Holds the sandbox, runs the command, and returns its outcome. If this is NULL, a command
	 * runs as a tool's does, for up to MAX_TIMEOUT_S, and a failure quotes its output.
	 */
	json_object *(*run)(void *context, const struct selector *sandbox, json_object *command,
			    bool disposable);
	void (*note)(void *context, const char *message); /* of progress; may be NULL */
	void *context;
	bool shows_output; /* `run` passes the output on, so no error quotes it */
};

/*
 * Runs the repository's migrations, and no seed, on an existing sandbox, and keeps its rows. A
 * migrationCommand knows what it has applied. For a plain folder, the table
 * pgsandbox_migrations.applied knows, also in a copy of a template that `migrated` built: new files
 * are applied, and one that has changed is an error. with-database calls with_database_migrate().
 */
MUST_USE bool migrator_update(const struct migrator *m, const struct selector *sandbox);

/* The steps of that, for building a template in a sandbox that is `disposable`. */
MUST_USE bool migrator_apply_folder(const struct migrator *m, const struct selector *sandbox,
				    bool disposable);
/*
 * Runs a command that must pass. `what` is "migration", "template" or "seed". Only a seed, which
 * may have nothing to add, passes without having connected.
 */
MUST_USE bool migrator_run(const struct migrator *m, const struct selector *sandbox,
			   json_object *command, const char *what, bool disposable);
/* Returns the arguments of the project's two commands, as the paths that they might be. */
json_object *migrator_mentioned_paths(struct task *t, const struct project *project) NEVER_NULL;

#endif
