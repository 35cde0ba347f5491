/*
 * The layout of the state directory (PGSANDBOX_HOME). Code that reads or writes a file there takes
 * its name from this header. Code that removes files, in cleanup and uninstall, follows the table.
 */
#ifndef IPC_BASE_STATE_LAYOUT_H
#define IPC_BASE_STATE_LAYOUT_H

#include "ipc/base/task.h"

/* Paths relative to the state directory. */
#define STATE_ADMIN_URLS "admin-urls"
#define STATE_AUDIT "write-audit.jsonl"
#define STATE_CACHE "cache"
#define STATE_COMMAND_CACHES "command-caches"
#define STATE_DISCOVERY STATE_CACHE "/discovery" /* only 0.6.0 wrote it; we only remove it */
#define STATE_HOLDS_LOCK "holds.lock"
#define STATE_INSTALL_LOCK "install.lock"
#define STATE_INSTALL_LOG "postgres-install.log"
#define STATE_MASK_KEY "mask-key"
#define STATE_PENDING_WRITES "pending-writes"
#define STATE_PENDING_LOCK STATE_PENDING_WRITES "/lock"
#define STATE_PENDING_SPENT STATE_PENDING_WRITES "/spent"
#define STATE_SCRATCH "scratch-" /* takes a UUID */
#define STATE_SNAPSHOTS "schema-snapshots"
#define STATE_TEMPLATES "templates"
#define STATE_TEMPLATE_LOCKS "locks"
#define STATE_TOKEN "auth-token"
#define STATE_TOKENS "tokens"
#define STATE_TOKENS_LOCK STATE_TOKENS "/lock"
#define STATE_TOKEN_REVOKED STATE_TOKENS "/revoked"

/* Paths relative to a cluster's directory, which also holds data/ and, for the socket, run/. */
#define STATE_CLUSTER_LOG "postgres.log"
#define STATE_DEDICATED "dedicated" /* holds the cluster of each dedicated sandbox, by its id */
#define STATE_LOCK_REQUEST "lock-request"

/* The pattern of a repository's folder in STATE_COMMAND_CACHES: the start of its path's SHA-256. */
#define STATE_HEX8 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define STATE_COMMAND_CACHE_NAME STATE_HEX8 STATE_HEX8 STATE_HEX8 STATE_HEX8

/* Endings. NAME.json is replaced by writing NAME.json.new while NAME.lock is held. */
#define STATE_JSON ".json"
#define STATE_DRAFT ".new"
#define STATE_LOCK ".lock"

/* The text that proves a file to be one of our cluster records. */
#define STATE_RECORD_PROOF "pgsandbox_admin"
/* The text with which the key of the masks starts. */
#define STATE_MASK_KEY_PROOF "pgsb_mask_"

enum state_kind {
	ENTRY_FILE,	    /* uninstall removes it if it holds the proof */
	ENTRY_DRAFT,	    /* a NAME.json.new, which cleanup also removes, under NAME.lock */
	ENTRY_SCRATCH,	    /* cleanup removes it at any time */
	ENTRY_CLUSTER_PART, /* in a cluster's directory; uninstall removes it with the cluster */
	ENTRY_TREE,	    /* uninstall removes it with all that it holds */
	ENTRY_FOLDER,	    /* uninstall removes it once it is empty */
};

struct state_entry {
	enum state_kind kind;
	const char *pattern; /* as for glob() */
	const char *proof;   /* text that every such file of ours holds; "" for an empty file */
	const char *partner; /* the ending of a file of the same name that goes with it, or NULL */
};

/* Lists a folder after all that it holds, and ends with a row whose pattern is NULL. */
extern const struct state_entry state_layout[];

/* Returns the directory of a managed cluster. Major 0 stands for the default cluster. */
const char *state_cluster_dir(struct task *t, unsigned major) NEVER_NULL;
/* Returns the directory that holds a managed cluster's dedicated clusters. */
const char *state_dedicated_dir(struct task *t, unsigned major) NEVER_NULL;
/* Returns the name of a managed cluster's record (STATE_JSON) or of its lock (STATE_LOCK). */
const char *state_cluster_file(struct task *t, unsigned major, const char *ending) NEVER_NULL;

#endif
