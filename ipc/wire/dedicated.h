/*
 * Requests to the cluster helper about a dedicated cluster: the Postgres of one sandbox. Its
 * directory is dedicated/ID, in the directory of the managed cluster that has the sandbox's row.
 */
#ifndef IPC_WIRE_DEDICATED_H
#define IPC_WIRE_DEDICATED_H

#include "ipc/wire/control.h"

enum {
	DEDICATED_ID_SIZE = 37,
	DEDICATED_PORT_CHOICES = 8,
	/* Above the ports that Linux gives to clients, and below those of the managed clusters. */
	DEDICATED_FIRST_PORT = 61000,
	DEDICATED_LAST_PORT = 64999,
};

struct dedicated_request {
	uint32_t verb;
	uint32_t hostile;    /* it may run code of the caller's choice, so it must be confined */
	uint32_t flush;	     /* write its files to disk: before a start, or after a stop */
	uint32_t at_once;    /* stop without a checkpoint */
	uint32_t shares_log; /* log to the managed cluster's file */
	uint32_t major;
	uint32_t ports[DEDICATED_PORT_CHOICES]; /* to start on the first that is free */
	char id[DEDICATED_ID_SIZE];
	char other[DEDICATED_ID_SIZE]; /* the cluster to copy, or to swap with */
	char bin_dir[CLUSTER_PATH_SIZE];
	char verifier[256];   /* for init: the SCRAM verifier of the cluster's own admin password */
	char addresses[1024]; /* to listen on besides 127.0.0.1, separated by commas */
	char settings[KIB(32)]; /* the text of postgresql.conf */
};

struct dedicated_reply {
	uint32_t code;	   /* an enum error_code */
	uint32_t in_use;   /* nothing was copied, as the source could not be shut down */
	uint32_t started;  /* it was not running before */
	uint32_t crashed;  /* the last server did not shut down */
	uint32_t reflinks; /* the file system copies by reflink */
	uint64_t bytes;	   /* that were copied */
	char message[4096];
};

/*
 * Locks on a cluster's directory say how it is used, and no file that Postgres can write does:
 *
 * - All processes of a running server share a lock on the byte whose offset is its port.
 * - Each call that uses the cluster has a lock on byte 0.
 * - A helper has flock(), shared for a copy of a stopped cluster and otherwise exclusive.
 */
#define DEDICATED_IN_USE 0

/* Locks one byte for as long as any copy of `dir` is open. */
MUST_USE bool dedicated_lock_byte(int dir, unsigned byte);
/* Returns the port of the server that runs in the directory, or 0 if none does. */
unsigned dedicated_port_of(int dir);
bool dedicated_is_in_use(int dir);

#endif
