#include "ipc/args/token.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/wire/token.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

/* clang-format off */
const struct params token_params = PARAM_TABLE(token_args,
	{ PARAM("action", token_args, action),
	  .choices = (const char *const[]){ "list", "create", "revoke", "purge", NULL },
	  .help = "What to do; may be given as the first argument." },
	{ PARAM("name", token_args, name),
	  .help = "The token's name; may be given as the second argument." },
	{ PARAM("expiresIn", token_args, expires_in), .verbatim = true,
	  .help = "With create: how long it lasts, such as 90m, 12h or 30d; by default for ever." },
	{ PARAM("quota", token_args, quota), .min = 1, .max = 1000000,
	  .help = "With create: how many unexpired sandboxes it may have in each profile." },
	{ PARAM("tools", token_args, tools), .verbatim = true, .max = TOKEN_GROUPS_SIZE - 3,
	  .help = "With create: the groups of tools that it may use, with commas; by default all." },
	{ PARAM("sources", token_args, sources), .item_flag = "source",
	  .help = "With create: the sources that it may use; by default none." });
/* clang-format on */

bool token_check_name(struct task *t, const char *name)
{
	if (!name)
		return fail(t, E_INVALID_ARGUMENTS, "the token's name is required") ||
		       with_hint(t, "Give it after the action, as in `pgsandbox token create ci`.");
	if (strspn(name, LOWER_CASE DIGITS) > 0 && strlen(name) < TOKEN_NAME_SIZE &&
	    !name[strspn(name, LOWER_CASE DIGITS "._@-")] && !text_starts(name, TOKEN_PREFIX))
		return true;
	/* The name is not quoted, since it may be a token that was given by mistake. */
	return fail(t, E_INVALID_ARGUMENTS, "that is no name for a token") ||
	       with_hint(t,
			 "Use up to %d lower-case letters, digits and . _ @ -, and begin with a "
			 "letter or a digit.",
			 TOKEN_NAME_SIZE - 1);
}
