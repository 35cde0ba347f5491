/* The MCP clients that we know, and where each keeps its configuration. */
#ifndef SUPERVISOR_SETUP_CLIENTS_CLIENTS_H
#define SUPERVISOR_SETUP_CLIENTS_CLIENTS_H

#include <sys/stat.h>

#include "supervisor/setup/edit/syntax.h"
#include "supervisor/setup/edit/user_file.h"

#define CLIENT_ENTRY_NAME "pgsandbox"

/* The values of --client: each client's name, then "all" and NULL. */
extern const char *const client_choices[];

/* How a client's entry limits the time of a tool call. */
struct client_timeout {
	const char *key; /* NULL if it cannot, or if the default is long enough */
	int64_t value;
	const char
		*general[3]; /* the path of a setting for all servers, which the key would hide */
};

/* How a client writes a server's entry. */
struct client_format {
	const struct syntax *syntax;
	const char *section; /* the key that holds the servers */
	const char *env_key;
	const char *type;	/* the `type` of a server on stdio, if the client needs one */
	const char *subsection; /* where in the section newer releases keep servers; or NULL */
	bool joins_command;	/* `command` is an array that includes the arguments */
	struct client_timeout timeout;
};

struct client_file {
	const char *client; /* as --client spells it */
	const char *scope;  /* "project" or "user" */
	const char *path;   /* absolute; it need not exist */
	const struct client_format *format;
	const char *project; /* the directory that a project's file may not lead out of; or NULL */
	const char *skills;  /* where the client looks for Agent Skills in this scope; or NULL */
	const char *lock;    /* a directory that the client makes while it writes; or NULL */
};

/*
 * Returns every configuration file that a client may have, client by client, with the working
 * directory's before the user's. The array ends with a zero row, and the task owns it.
 */
const struct client_file *clients_files(struct task *t) NEVER_NULL;
/* Whether a later row has the same path, as happens when the working directory is the home. */
bool clients_file_is_repeated(const struct client_file *file);
/* Returns the file that a new entry goes in, or NULL if the client has none in that scope. */
const struct client_file *clients_choose_file(struct task *t, const char *client,
					      const char *scope);
/* Whether the client's program is on PATH, or its directory is in the user's home. */
bool clients_is_installed(struct task *t, const char *client);
/* Finds the executable that an entry's command names, by its path or on PATH, and stats it. */
bool clients_find_program(struct task *t, const char *command, struct stat *status);

#endif
