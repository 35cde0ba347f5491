/*
 * What the command line lets this tree of processes do. The supervisor settles it before any
 * request has been read, and each worker inherits it, so a subverted front cannot widen it.
 */
#ifndef IPC_REMIT_H
#define IPC_REMIT_H

#include <linux/limits.h>

#include "ipc/task.h"

struct remit {
	bool has_config_file;	  /* only that can allow writes to a source */
	bool may_approve;	  /* `approve`, with a terminal on stdin and stdout */
	bool over_http;		  /* `serve`: callers need not be the user */
	char repo_root[PATH_MAX]; /* then the only repositories, without links; empty for none */
};

/* Only the supervisor writes it; and the front its own copy, to match. */
extern struct remit remit;

#endif
