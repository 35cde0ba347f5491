/* Reads an acceptance: the statement that a finding of a migration check is meant, and why. */
#ifndef IPC_ARGS_ACCEPTANCE_H
#define IPC_ARGS_ACCEPTANCE_H

#include "ipc/args/migration.h"

struct acceptance {
	const char *code, *reason;
	const char *table, *column, *file; /* each is NULL, or narrows it */
};

/* Reads "CODE REASON" or "CODE:TABLE REASON". Fails with invalid_arguments. */
MUST_USE bool acceptance_parse(struct task *t, const char *text, struct acceptance *acceptance);
/* Reads an entry of `accept`: such a text, or an object, which may itself be given as text. */
MUST_USE bool acceptance_decode(struct task *t, json_object *entry, struct acceptance *acceptance);

#endif
