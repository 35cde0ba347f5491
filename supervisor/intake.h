/*
 * The supervisor's first step: moves secrets out of the environment and the arguments into a sealed
 * memfd, and works out from the arguments what kind of run this is.
 */
#ifndef SUPERVISOR_INTAKE_H
#define SUPERVISOR_INTAKE_H

#include "ipc/base/base.h"
#include "ipc/wire/verb.h"

struct span {
	char *start;
	size_t len;
};

struct intake {
	int sealed; /* the memfd that holds the secrets */
	int argc;   /* without --admin-url, --allow-network, --allow-read and their values */
	char **argv;
	enum role leader;      /* the child that runs the command: the front, or setup */
	bool has_url_flag;     /* --admin-url was given */
	bool is_server;	       /* it serves MCP, on stdio or HTTP */
	bool with_database;    /* with-database, whose command inherits the environment */
	bool doctor_needs_env; /* doctor was given no server, and takes an MCP client's settings */
	/* The memory in which the kernel put the strings. /proc shows this, not argv or environ. */
	struct span arguments;
	struct span environment;
};

/* Moves every secret into a sealed descriptor and wipes the originals. Dies on failure. */
void intake_secrets(struct intake *intake, int argc, char **argv);

/* Wipes, in a new child, the variables that its policy does not keep and a worker's arguments. */
void intake_forget(const struct intake *intake, enum role role);

#endif
