/*
 * The plan of what one command may see and write: the lists of exec_lists.c, applied to this
 * machine. A tier then enforces the plan.
 */
#ifndef WORKERS_EXEC_CONFINE_PLAN_H
#define WORKERS_EXEC_CONFINE_PLAN_H

#include <time.h>

#include "policy/enforce/base_trees.h"
#include "policy/enforce/policy.h"

/* Every path is absolute, and without links unless it says otherwise. The task owns it all. */
struct plan {
	const char *repo; /* where the command runs */
	const char *top;  /* the Git top level above that, or itself; NULL if it is no repository */
	struct base_tree base; /* if `top` is the tree of a migration check's base */
	bool repo_is_foreign;  /* we are root, and another user owns the repository */
	bool keeps_repo;       /* the command's changes to `top` are to be thrown away */
	const char *git_dir; /* that of a linked worktree or a submodule, outside `top`; or NULL */
	const char *home;    /* the user's */
	const char *run_dir; /* removed afterwards; holds `tmp`, and what the tier needs */
	const char *tmp;
	int originals;	      /* shared by the commands of one repository; see undo/originals.h */
	const char *caches;   /* holds the repository's own caches, in a folder for each tier */
	const char *replaced; /* for this run's copies, as undo/replaced.h says; or NULL */
	int replaced_dir;     /* that folder, which the tier does not show */

	struct agent_plan *agent; /* NULL unless the command is the agent of `agent run` */
	/* What that agent loads, which no command of its run may change. */
	json_object *project_settings; /* names within a project's folders */
	json_object *user_settings;    /* an object, as `login` of struct agent_plan is */

	json_object *readable;
	json_object *writable;	/* none is beneath another */
	json_object *spellings; /* the readable and writable paths as they were named, with links */
	json_object *seeds;   /* an object: for a cache as exec_lists.c names it, the user's own */
	json_object *sockets; /* the Unix sockets that the command may connect to */
	bool sockets_were_allowed; /* by PGSANDBOX_EXEC_SOCKETS */

	/* The exceptions within those. */
	json_object *hidden;
	const json_object *root_only; /* those of `hidden` that are the system's secrets */
	json_object *secret_links;    /* links in writable places that lead to a hidden path */
	json_object *programs;	      /* read-only, since pgsandbox itself runs them */
	json_object *protected_paths; /* what a later, unconfined step runs; these need not exist */
	json_object *protected_ways;  /* directories that lead to those, and may not become links */
	const json_object *folders;   /* in which protected files are looked for */
	json_object *absent;	      /* as keys, the protected paths and ways that were missing */
	struct timespec looked_at;    /* when they were, by the clock that files' times come from */
	json_object *checkouts;	      /* those whose index a command might add a submodule to */
	json_object *submodules;      /* what git_find_submodules() found in them */
	json_object *frozen; /* what the namespaces tier makes read-only, to protect those */

	/* The tier sets these, in the process that it confines. */
	json_object *private_dirs; /* the writable directories that are the command's own */
	const char *seed_prefix;   /* comes before a path in `seeds`, for the command */
	bool is_overlaid;	   /* an overlay takes the command's changes to `top` */
};

/*
 * Makes the plan from our settings. `repo_path` is a directory, with its links resolved. `guards`
 * is the admin worker's list of further paths, each a GUARD_ byte, a path and a NUL. On success,
 * plan->run_dir has been created, and the caller removes it.
 */
MUST_USE bool plan_make(struct task *t, const char *repo_path, const struct buf *guards,
			const json_object *root_only, struct plan *plan);

/* Returns a plan that has nothing of a repository's in it. It borrows the run_dir of `real`. */
struct plan plan_make_bare(struct task *t, const struct plan *real);

/*
 * Whether one of the space-separated `names` is in the repository, in a direct subfolder, or above
 * it in the Git top level.
 */
bool plan_repo_has(struct task *t, const struct plan *plan, const char *names);

/*
 * Returns a hidden path inside the repository, or a replaceable link to a hidden path, or NULL.
 * Only the namespaces tier can protect those.
 */
const char *plan_secret_in_repo(const struct plan *plan);
/* Whether `path` is in a private directory, and not in something of the user's shown there. */
bool plan_is_private(const struct plan *plan, const char *path);

#endif
