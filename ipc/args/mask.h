/*
 * A source's `mask`, as the config file gives it. The admin worker checks it when it reads the
 * file, and the dump worker applies it.
 */
#ifndef IPC_ARGS_MASK_H
#define IPC_ARGS_MASK_H

#include "ipc/base/task.h"

enum {
	MASK_MAX_RULES = 10000
};

/* A key that starts with one of these is a comment, here as elsewhere in the config file. */
#define CONFIG_COMMENT_MARKS "$_/#"

struct mask_rule {
	const char *text;		     /* as it was written */
	const char *schema, *table, *column; /* NULL for a *, and for a schema that is left out */
	bool names_schema;		     /* if only by a * */
	const char *as;			     /* what `columns` asks for; NULL in `keep` */
};

/* The task owns the members. */
struct mask_rules {
	struct mask_rule *rules;
	size_t count;
};

/* Fails with invalid_config on anything that it does not understand. */
MUST_USE bool mask_rules_parse(struct task *t, const json_object *mask, struct mask_rules *rules);

#endif
