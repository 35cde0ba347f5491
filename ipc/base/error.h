/* The error codes that callers see. A code and its category never change once released. */
#ifndef IPC_BASE_ERROR_H
#define IPC_BASE_ERROR_H

#include "ipc/base/json.h"

enum error_code {
	E_NONE,
	/* The request */
	E_INVALID_ARGUMENTS,
	E_INVALID_TTL,
	E_INVALID_ROW_LIMIT,
	E_SINGLE_STATEMENT_REQUIRED,
	E_PSQL_COMMAND,
	E_MIGRATION_FILE,
	E_UNKNOWN_PROFILE,
	E_VERSION_MISMATCH,
	E_SELECTOR_MISMATCH,
	E_AMBIGUOUS_SELECTOR,
	E_DATABASE_NOT_FOUND,
	E_DATABASE_RESET,
	E_QUOTA_EXCEEDED,
	E_NO_CAPACITY,
	E_DEDICATED_UNAVAILABLE,
	E_LEASE_UNAVAILABLE,
	/* SQL */
	E_SYNTAX_ERROR,
	E_UNDEFINED_COLUMN,
	E_UNDEFINED_TABLE,
	E_PERMISSION_DENIED,
	E_CONSTRAINT_VIOLATION,
	E_READONLY_VIOLATION,
	E_LOCK_TIMEOUT,
	E_STATEMENT_TIMEOUT,
	E_RESULT_TOO_LARGE,
	E_SQL_ERROR,
	/* Extensions and copies */
	E_INVALID_EXTENSIONS,
	E_EXTENSION_NOT_ALLOWED,
	E_EXTENSION_NOT_INSTALLED,
	E_EXTENSION_SETUP_REQUIRED,
	E_UNKNOWN_SOURCE,
	E_SOURCE_SUPERUSER,
	E_SOURCE_MASKED,
	E_POOLER_UNSUPPORTED,
	E_RESTORE_INCOMPATIBLE,
	E_DUMP_TOOLS_UNAVAILABLE,
	E_RESTORE_FAILED,
	E_INVALID_DUMP,
	E_DUMP_NOT_ALLOWED,
	E_TEMPLATE_NOT_FOUND,
	E_TEMPLATE_EXISTS,
	E_TEMPLATE_RESTORE_FAILED,
	/* Writes to a source */
	E_WRITES_NOT_ALLOWED,
	E_APPROVAL_REQUIRED,
	E_WRITE_NOT_FOUND,
	E_WRITE_EXPIRED,
	E_SOURCE_CHANGED,
	E_TOO_MANY_WRITES,
	E_WRITE_OUTCOME_UNKNOWN,
	/* Schemas */
	E_UNDEFINED_SCHEMA,
	E_SCHEMA_CHANGING,
	E_INVALID_BASE_DIGEST,
	E_SCHEMA_DIGEST_VERSION_MISMATCH,
	E_INVALID_ARTIFACT_NAME,
	E_SNAPSHOT_NOT_FOUND,
	E_SCHEMA_SNAPSHOT_FAILED,
	E_SCHEMA_SNAPSHOT_TIMEOUT,
	E_SCHEMA_CHANGE_VALIDATION_ERROR,
	/* Repositories and their commands */
	E_REPO_NOT_FOUND,
	E_REPO_OUTSIDE_ROOT,
	E_BASE_UNAVAILABLE,
	E_NOT_ALLOWED_OVER_HTTP,
	E_INVALID_PROJECT_CONFIG,
	E_MIGRATOR_NOT_FOUND,
	E_AMBIGUOUS_MIGRATOR,
	E_UNSAFE_COMMAND,
	E_UNCLEAR_COMMAND,
	E_MISSING_SCHEMA_CHANGE_COMMAND,
	E_MISSING_SEED_COMMAND,
	E_MISSING_SANDBOX,
	E_INVALID_STDIN,
	E_STDIN_TOO_LARGE,
	E_TOO_MANY_ENV_ALIASES,
	E_INVALID_ENV_ALIAS,
	E_INVALID_OUTPUT_LIMIT,
	E_INVALID_TAIL_LINES,
	E_LOCAL_CONTAINER_UNAVAILABLE,
	E_REPO_COMMAND_FAILED,
	E_SEED_FAILED,
	E_COMMAND_TIMEOUT,
	E_SPAWN_FAILED,
	E_ISOLATION_UNAVAILABLE,
	E_PROTECTED_FILE_CHANGED,
	E_CREATE_DATABASE_NOT_ALLOWED,
	E_MIGRATION_CHECK_FAILED,
	E_COMMAND_NOT_CONNECTED,
	/* The server and the set-up */
	E_CONNECTION_FAILED,
	E_AUTH_FAILED,
	E_PASSWORD_UNREADABLE,
	E_INVALID_CONFIG,
	E_VERSION_UNAVAILABLE,
	E_LOCAL_POSTGRES_UNAVAILABLE,
	E_INSTALL_FAILED,
	E_CANNOT_SERVE,
	E_REMOTE_FAILED,
	E_TOKEN_REFUSED,
	E_TOKEN_EXISTS,
	E_TOKEN_NOT_FOUND,
	E_STATE_UNAVAILABLE,
	E_DISK_FULL,
	E_LOCK_TABLE_FULL,
	E_UNSUPPORTED_FORMAT,
	E_METADATA_UNTRUSTED,
	/* Upgrades */
	E_UPGRADE_UNAVAILABLE,
	E_DOWNLOAD_FAILED,
	E_UPGRADE_FAILED,
	/* Our own processes */
	E_CANCELLED,
	E_SERVER_BUSY,
	E_OPERATION_NOT_FOUND,
	E_OPERATION_EXPIRED,
	E_WORKER_FAILED,
	E_POLICY_FAILED,
	E_SELF_TEST_INCOMPLETE,
	E_COUNT
};

struct error_kind {
	const char *code;
	const char *category;
	const char *meaning; /* shown in the reference manual */
	const char *hint;    /* the default, which a failure may replace */
	const char *field;   /* the input at fault, if it is always the same */
	bool workflow;	     /* the envelope has changedObjects, and the error only four keys */
	bool firm;	     /* with_hint() does not replace this hint */
};

extern const struct error_kind error_kinds[E_COUNT];

/* The error of a task, which owns these strings and nodes. */
struct error {
	enum error_code code;
	const char *message;
	const char *hint;
	const char *sqlstate;
	json_object *details; /* further keys of the error, or NULL */
	json_object *handles; /* the envelope's detailHandles, or NULL */
};

/* Returns the code with that name, such as "invalid_ttl", or E_NONE if there is none. */
enum error_code error_code_named(const char *name);
/* Returns E_DISK_FULL for ENOSPC and EDQUOT, and `otherwise` for any other errno value. */
enum error_code error_of_errno(int cause, enum error_code otherwise);
/*
 * Classifies the error message of a program or a server. Returns E_DISK_FULL, E_LOCK_TABLE_FULL or
 * `otherwise`.
 */
enum error_code error_of_text(const char *text, enum error_code otherwise);

#endif
