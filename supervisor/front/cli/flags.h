/* Turns command-line flags into the JSON that an MCP client would have sent. */
#ifndef SUPERVISOR_FRONT_CLI_FLAGS_H
#define SUPERVISOR_FRONT_CLI_FLAGS_H

#include "ipc/wire/param.h"
#include "supervisor/front/view/console.h"

struct flags {
	int file;	    /* what an input's file_flag opened, or -1 */
	json_object *input; /* the task owns it */
	json_object *paths; /* by key, the file that an input was read from; the task owns it */
	bool help;
	bool json;	/* --json was given; set even if parsing fails */
	bool has_input; /* --input or --set was given, in any of their forms */
};

/*
 * Parses the arguments from index `first` on, left to right. `positional` is the key that an
 * argument without a flag sets, or NULL.
 */
MUST_USE bool flags_parse(struct task *t, const struct console *console, int first,
			  const struct params *params, const char *positional, struct flags *flags);
/* Returns a key or a tool's name as the shell spells it: ttlMinutes becomes ttl-minutes. */
const char *flags_spell(struct task *t, const char *name) NEVER_NULL;

#endif
