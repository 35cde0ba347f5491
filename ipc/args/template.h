/*
 * The ids of templates. A template that a user saved has its name as its id. One that was built
 * from a repository's files has NAME@HASH, which no name can equal.
 */
#ifndef IPC_ARGS_TEMPLATE_H
#define IPC_ARGS_TEMPLATE_H

#include "ipc/base/task.h"

#define MIGRATED_TEMPLATE "migrated" /* the name of those that `migrated` builds */

enum {
	TEMPLATE_HASH_DIGITS = 16,
	/*
	 * A build lists the files that it was made from, so that a repository can tell whether it
	 * is its own. Each is this many digits of its name's hash, and as many of its contents'.
	 */
	FILE_DIGEST_DIGITS = 8,
	FILE_ENTRY_DIGITS = 2 * FILE_DIGEST_DIGITS,
	MAX_FILE_ENTRIES = 20000,
};

/* Checks a template's name or id, and returns it trimmed. The task owns it. */
MUST_USE const char *template_id_check(struct task *t, const char *given);
bool template_id_is_built(const char *id);
/* Returns the id without its hash. The task owns it. */
const char *template_id_name(struct task *t, const char *id) NEVER_NULL;
/* Sets `templateName` in the object, and for a built template also `templateId`. */
void template_id_put(struct task *t, json_object *object, const char *id);

#endif
