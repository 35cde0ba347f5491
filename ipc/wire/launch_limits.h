/*
 * What the command line lets this tree of processes do. The supervisor fixes these limits before
 * any request is read, and each worker inherits them, so a subverted front cannot widen them.
 */
#ifndef IPC_WIRE_LAUNCH_LIMITS_H
#define IPC_WIRE_LAUNCH_LIMITS_H

#include <linux/limits.h>

#include "ipc/base/sha256.h"
#include "ipc/base/task.h"
#include "ipc/wire/verb.h"

/* Of `pgsandbox agent run`, which is two trees of processes: the run, and its endpoint. */
struct agent_limits {
	bool may_run;	  /* this tree starts the agent */
	bool is_endpoint; /* this tree serves the agent, which is its only caller */
	char *profile;	  /* the name after `run`, or NULL */
	char *program;	  /* the argument after --, or NULL */
	char **sources;	  /* the values of --allow-source; NULL, or ends with NULL */
	/* In the endpoint: */
	char sandbox_id[37]; /* of the worktree's named sandbox */
};

struct launch_limits {
	bool has_config_file;	    /* only a config file can allow writes to a source */
	bool is_client;		    /* calls go to PGSANDBOX_URL, so only net workers may start */
	bool may_approve;	    /* `approve`, with a terminal on stdin and stdout */
	bool may_manage_cluster;    /* `local`, `setup` or `uninstall` */
	bool may_manage_tokens;	    /* `token` */
	bool may_name_sandboxes;    /* `with-database`; a named sandbox has no TTL */
	bool may_use_root;	    /* a person typed a command that installs Postgres */
	bool over_http;		    /* `serve`: callers need not be the user */
	char repo_root[PATH_MAX];   /* the resolved --repo-root of `serve`, or empty */
	struct sha256 token_digest; /* of the token that the server was started with */
	/* The values of --allow-network and of --allow-read. Each list is NULL, or ends with NULL.
	 */
	char **allowed_network;
	char **allowed_reads;
	char **tls_files; /* such a list of what --tls-cert and --tls-key name, to hide from
			     commands */
	struct agent_limits agent;
};

/* Only the supervisor sets the limits. The front updates its own copy to match. */
extern struct launch_limits launch_limits;

/* Returns true if the supervisor may start a worker of that role. */
bool launch_limits_allow(enum role role);
/* Sets the error that says why a worker of that role may not be started, and returns false. */
bool launch_limits_refuse(struct task *t, enum role role);
/* Sets the error for a verb that belongs to another command, named in `only`. Returns false. */
bool launch_limits_refuse_verb(struct task *t, const char *only);
/* Returns true if --repo-root permits `path`, which must be absolute and without links. */
bool launch_limits_cover(const char *path);

#endif
