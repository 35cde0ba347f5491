#include "ipc/verb.h"

const char *const role_names[ROLE_COUNT] = {
	[ROLE_SUPERVISOR] = "supervisor", [ROLE_FRONT] = "front",
	[ROLE_ADMIN] = "admin",		  [ROLE_SQL] = "sql",
	[ROLE_CLUSTER] = "cluster",
};

const char *const verb_names[VERB_COUNT] = {
	[VERB_NONE] = "none",
	[VERB_REPLY] = "reply",
	[VERB_STOP] = "stop",
	[VERB_START_ADMIN] = "start_admin",
	[VERB_START_SQL] = "start_sql",
	[VERB_START_CLUSTER_HELPER] = "start_cluster_helper",
	[VERB_CLAIM_WORKER] = "claim_worker",
	[VERB_KILL_WORKER] = "kill_worker",
	[VERB_CLUSTER_DISCOVER] = "cluster_discover",
	[VERB_CLUSTER_INIT] = "cluster_init",
	[VERB_CLUSTER_START] = "cluster_start",
	[VERB_CLUSTER_STOP] = "cluster_stop",
	[VERB_CLUSTER_STATUS] = "cluster_status",
	[VERB_LIST_PROFILES] = "list_profiles",
	[VERB_LOCAL] = "local",
	[VERB_CREATE] = "create",
	[VERB_DELETE] = "delete",
	[VERB_CONNECTION_STRING] = "connection_string",
	[VERB_EXTEND_TTL] = "extend_ttl",
	[VERB_LIST] = "list",
	[VERB_CLEANUP] = "cleanup",
	[VERB_GRANT_SESSION] = "grant_session",
	[VERB_END_BACKEND] = "end_backend",
	[VERB_BACKEND_OPENED] = "backend_opened",
	[VERB_BACKEND_CLOSED] = "backend_closed",
	[VERB_CREDENTIAL] = "credential",
	[VERB_RUN_SQL] = "run_sql",
};
