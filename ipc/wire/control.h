/*
 * Requests to the supervisor and to its cluster helper. They are fixed structures, because
 * neither of those parses JSON.
 */
#ifndef IPC_WIRE_CONTROL_H
#define IPC_WIRE_CONTROL_H

#include <errno.h>
#include <linux/limits.h>

#include "ipc/base/address.h"
#include "ipc/base/sha256.h"
#include "ipc/base/task.h"
#include "ipc/wire/verb.h"

/* One datagram on a SOCK_SEQPACKET channel. */
struct control_request {
	uint32_t verb;
	uint32_t worker;  /* the worker to claim or kill, or the tally to read */
	uint32_t cluster; /* for a helper: a major, 0 for the default, or CONTROL_NO_CLUSTER */
};

#define CONTROL_NO_CLUSTER UINT32_MAX

enum {
	MAX_POOLS = 256 /* VERB_REFILL names a pool of spares by a number below this */
};

/* The error for a worker that launch_limits forbids. The reply's `worker` then holds its role. */
#define CONTROL_BEYOND_LIMITS EREMOTE

/* The supervisor's reply. If the verb starts or claims a worker, a channel to it is attached. */
struct control_reply {
	int32_t error;	 /* an errno value, or 0 */
	uint32_t worker; /* or the tally's count */
};

/* The counters that the supervisor keeps for metrics, since the front cannot see these events. */
enum tally {
	TALLY_POOL_HITS,
	TALLY_POOL_MISSES,
	TALLY_DEATHS, /* the first of ROLE_COUNT counters, indexed by role */
	TALLY_COUNT = TALLY_DEATHS + ROLE_COUNT
};

/* Under `serve`, the front makes this request once, before any client can have reached it. */
struct listen_request {
	uint32_t verb;
	struct address address;
	char repo_root[PATH_MAX];   /* may be empty */
	struct sha256 token_digest; /* of the operator's token */
};

/* The listening socket is attached, unless one of the two errno values is set. */
struct listen_reply {
	int32_t root_error;
	int32_t socket_error;
	uint32_t port;
	char repo_root[PATH_MAX]; /* without links */
};

/* Under `agent run`, before the agent starts. A channel to the endpoint comes with the reply. */
struct endpoint_request {
	uint32_t verb;
	char worktree[PATH_MAX];
	char sandbox_id[37];
	char token_digest[65];
};

struct worker {
	uint32_t id;
	int channel;
};

/*
 * Sends a request to the supervisor and reads the reply. The caller closes worker->channel, which
 * is -1 if no channel came.
 */
MUST_USE bool control_call(struct task *t, int control, struct control_request request,
			   struct worker *worker);

enum {
	POSTGRES_MIN_MAJOR = 13,
	POSTGRES_MAX_MAJOR = 99,
	CLUSTER_FIRST_PORT = 65432,
	CLUSTER_MAX_INSTALLS = 16,
	CLUSTER_PATH_SIZE = 1024,
	BOOT_ID_SIZE = 37,
};

#define CLUSTER_ROOM_TO_RUN MIB(17) /* Postgres may need a new WAL segment at any time */
#define CLUSTER_ADMIN_ROLE "pgsandbox_admin"
#define CLUSTER_CONFINED_ROLE "pgsandbox_confined" /* see workers/admin/server/access.h */
#define CLUSTER_METADATA_DATABASE "pgsandbox"

/* A request to the cluster helper. The cluster's lock is attached, for the helper to hold. */
struct cluster_request {
	uint32_t verb;
	uint32_t port;	  /* to start on, if it is free */
	uint32_t durable; /* run with fsync */
	/* first sync what an earlier run without fsync left in memory */
	uint32_t flush;
	uint32_t oid;			 /* of the orphan directory to remove */
	char bin_dir[CLUSTER_PATH_SIZE]; /* where the binaries were last time */
	char verifier[256];		 /* for init: the SCRAM verifier of the admin's password */
};

struct postgres_install {
	uint32_t major;
	char bin_dir[CLUSTER_PATH_SIZE];
};

struct cluster_reply {
	uint32_t failed;
	uint32_t disk_full;	    /* the failure was a full disk */
	uint32_t left_running;	    /* the last server did not shut down cleanly */
	char boot_id[BOOT_ID_SIZE]; /* the kernel's, or empty */
	uint32_t data_is_empty;
	uint32_t needs_restart; /* the server runs, but listens on other addresses than asked for */
	uint32_t port;		/* 0 unless the server runs */
	uint32_t shares_group;	/* root's server runs in a group that other processes share */
	uint32_t install_count; /* all that were found, or the one that was used */
	struct postgres_install installs[CLUSTER_MAX_INSTALLS];
	char message[4096]; /* why it failed, with the end of the log */
};

#endif
