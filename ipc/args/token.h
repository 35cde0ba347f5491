/* The inputs of `pgsandbox token`, and of its requests to the admin worker. */
#ifndef IPC_ARGS_TOKEN_H
#define IPC_ARGS_TOKEN_H

#include "ipc/wire/param.h"

#define TOKEN_ALL_TOOLS "all"
#define TOKEN_WRITE_TOOLS "writes"

struct token_args {
	const char *action;
	const char *name;
	/* The rest are only for `create`. */
	const char *expires_in;
	struct optional_int quota;
	const char *tools; /* groups, with commas; the front leaves no space or repeat among them */
	struct strings_arg sources;
};

/* Checks a token's name, which is also safe as part of a file's name. */
MUST_USE bool token_check_name(struct task *t, const char *name);

#endif
