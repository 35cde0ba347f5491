/* The inputs of the schema tools, and of the verbs behind them. */
#ifndef IPC_ARGS_SCHEMA_H
#define IPC_ARGS_SCHEMA_H

#include "ipc/args/common.h"

#define DIGEST_VERSION 5
#define OLDEST_DIGEST_VERSION 4 /* the oldest that this release can read */
#define MAX_DIGEST_BYTES MIB(15)
#define ARTIFACT_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

struct describe_args {
	struct selector selector;
	const char *schema;
	const char *table;
	int64_t max_bytes;
	struct optional_int timeout_seconds;
};

struct explain_args {
	struct selector selector;
	const char *sql;
	struct array_arg params;
	const char *role;
	bool analyze;
	bool generic;
	const char *setup_sql;
	int64_t timeout_seconds;
};

struct schema_diff_args {
	struct selector selector;
	struct document_arg base;
};

/* The last two members are only for VERB_STORE_SNAPSHOT, whose blob is the digest. */
struct snapshot_args {
	struct selector selector;
	const char *name;
	const char *notes;
	const char *postgres_version;
	struct object_arg object_counts;
};

extern const struct params schema_diff_params, create_snapshot_params;

/* Checks and trims a snapshot's or a template's name. Returns a copy in the task, or NULL. */
MUST_USE const char *artifact_name(struct task *t, const char *given);

#endif
