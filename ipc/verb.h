/* The processes, and everything that they can say to each other. policy/ says who may say what. */
#ifndef IPC_VERB_H
#define IPC_VERB_H

enum role {
	ROLE_SUPERVISOR,
	ROLE_FRONT,
	ROLE_ADMIN,
	ROLE_SQL,
	ROLE_REPO,
	ROLE_EXEC,
	ROLE_CLUSTER,
	ROLE_COUNT
};

enum verb {
	VERB_NONE,
	VERB_REPLY,
	VERB_STOP,
	/* To the supervisor, as a struct control_request */
	VERB_START_ADMIN,
	VERB_START_SQL,
	VERB_START_REPO,
	VERB_START_EXEC,
	VERB_START_CLUSTER_HELPER,
	VERB_CLAIM_WORKER,
	VERB_KILL_WORKER,
	/* To the cluster helper, as a struct cluster_request */
	VERB_CLUSTER_DISCOVER,
	VERB_CLUSTER_INIT,
	VERB_CLUSTER_START,
	VERB_CLUSTER_STOP,
	VERB_CLUSTER_STATUS,
	/* To the admin worker */
	VERB_LIST_PROFILES,
	VERB_LOCAL,
	VERB_CREATE,
	VERB_DELETE,
	VERB_CONNECTION_STRING,
	VERB_EXTEND_TTL,
	VERB_LIST,
	VERB_CLEANUP,
	VERB_GRANT_SESSION,
	VERB_GRANT_COMMAND,
	VERB_END_BACKEND,
	VERB_BACKEND_OPENED,
	VERB_BACKEND_CLOSED,
	/* To the SQL worker */
	VERB_CREDENTIAL,
	VERB_RUN_SQL,
	/* To the repo and exec workers. Those before the policy hold paths in a blob, and no JSON.
	 */
	VERB_LAUNCH,
	VERB_LAUNCH_TO_WRITE,
	VERB_GUARD_PATHS,
	VERB_READ_PROJECT,
	VERB_WRITE_PROJECT,
	VERB_RUN_COMMAND,
	VERB_SIGNAL,
	VERB_COUNT
};

extern const char *const role_names[ROLE_COUNT];
extern const char *const verb_names[VERB_COUNT];

#endif
