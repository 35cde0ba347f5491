/*
 * Reads and writes a server's entry in the text of an MCP client's configuration, in that client's
 * format. Nothing here opens a file.
 */
#ifndef SUPERVISOR_SETUP_CLIENTS_ENTRY_FORMAT_H
#define SUPERVISOR_SETUP_CLIENTS_ENTRY_FORMAT_H

#include "supervisor/setup/clients/clients.h"

struct client_entry {
	const char *command; /* NULL if the file has no entry of that name */
	json_object *args;   /* an array of strings */
	json_object *env;    /* an object of strings, which may hold an admin URL */
};

/* Whether `name` occurs anywhere in the text, which need not be valid. */
bool entry_is_mentioned(const struct buf *bytes, const char *name);
/*
 * Finds the entry called `name`; the task owns its members. If the text cannot be parsed, the error
 * gives the line number and quotes nothing.
 */
MUST_USE bool entry_read(struct task *t, const struct client_file *file, const struct buf *bytes,
			 const char *name, struct client_entry *entry);
/*
 * Creates the entry, or sets its command, arguments and environment and keeps its other keys. After
 * a failure, `bytes` must be discarded.
 */
MUST_USE bool entry_write(struct task *t, const struct client_file *file, struct buf *bytes,
			  const char *name, const struct client_entry *entry);
/* Gives an entry that exists our limit on a tool call, unless the user has chosen one. */
MUST_USE bool entry_add_timeout(struct task *t, const struct client_file *file, struct buf *bytes,
				const char *name);
MUST_USE bool entry_remove(struct task *t, const struct client_file *file, struct buf *bytes,
			   const char *name);
/* Returns the admin URL that an older entry holds in its environment or arguments, or NULL. */
const char *entry_inline_url(const struct client_entry *entry);
/* Whether an entry's arguments are pgsandbox's own, and not those of a program such as docker. */
bool entry_args_are_ours(const json_object *args);

#endif
