/* The inputs of the admin worker's verbs, most of which are also the inputs of a tool. */
#ifndef IPC_ARGS_ADMIN_H
#define IPC_ARGS_ADMIN_H

#include "ipc/args/common.h"

struct list_profiles_args {
	bool include_discovered;
};

struct local_args {
	const char *action;
	const char *postgres_version;
	bool install_missing;
};

struct diagnose_args {
	struct target target;
	bool start;
};

struct ensure_postgres_args {
	const char *postgres_version;
	bool install_missing;
	bool dry_run;
};

struct server_status_args {
	const char *profile;
	bool start;
};

struct create_args {
	struct target target;
	struct sandbox_spec spec;
	bool migrated;
	const char *repo_path;
};

struct selector_args {
	struct selector selector;
};

struct check_sandbox_args {
	struct selector selector;
	int64_t since_ms; /* when the call began to use its session, by now_ms() */
};

struct connection_string_args {
	struct selector selector;
	bool include_credentials;
	bool reset_password;
};

struct extend_ttl_args {
	struct selector selector;
	struct optional_int ttl_minutes;
};

struct list_args {
	struct target target;
	const char *owner;
	struct object_arg labels;
	bool include_expired;
	bool all_versions;
	const char *source;
	struct optional_int timeout_seconds;
};

struct cleanup_args {
	struct target target;
	const char *owner;
	struct object_arg labels;
	bool dry_run;
	bool all_versions;
};

enum {
	HOLD_LEASE_S = 15 * 60, /* longer than MAX_TIMEOUT_S, so no tool has to renew its hold */
	HOLD_RENEWAL_S = 5 * 60,
};

#define MAX_HOLD_ID ((INT64_C(1) << 52) - 1)

/*
 * Takes a hold, which keeps cleanup away from a sandbox. Given a hold's id, renews or releases it.
 */
struct hold_args {
	struct selector selector;
	bool disposable;
	struct optional_int hold;
	bool release;
};

struct grant_session_args {
	struct selector selector;
	int64_t worker;
	bool may_idle;
	int64_t extra_databases; /* to make for a command */
};

struct end_backend_args {
	struct selector selector;
	int64_t pid;
	const char *mark; /* identifies the backend, on a source */
	bool terminate;
};

#endif
