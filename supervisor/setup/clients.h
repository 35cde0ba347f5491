/* The MCP clients that we know, their configuration files, and our entry in one. */
#ifndef SUPERVISOR_SETUP_CLIENTS_H
#define SUPERVISOR_SETUP_CLIENTS_H

#include "ipc/task.h"

#define CLIENT_ENTRY_NAME "pgsandbox"

struct client_file {
	const char *client; /* as --client spells it */
	const char *scope;  /* "project" or "user" */
	const char *path;   /* absolute; it need not exist */
};

struct client_entry {
	const char *command; /* NULL if the file has no entry of that name */
	json_object *args;   /* strings */
	json_object *env;    /* of strings; may hold an admin URL */
};

/*
 * Every file that a client may have, client by client, and the working directory's before the
 * user's. Ends with a zero row. The task owns it.
 */
const struct client_file *clients_files(struct task *t) NEVER_NULL;
/*
 * Finds an entry in a file's bytes, and opens nothing. Fails, with the line number and none of the
 * text, if the file cannot be understood. The task owns the entry's members.
 */
MUST_USE bool clients_read_entry(struct task *t, const struct client_file *file,
				 const struct buf *bytes, const char *name,
				 struct client_entry *entry);

#endif
