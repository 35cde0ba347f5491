#include "ipc/args/common.h"

#include <string.h>

#include "ipc/base/text.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_.-" DIGITS

enum {
	MAX_NAME_LEN = 80,
	MIN_ID_PREFIX_LEN = 8,
};

json_object *selector_to_json(struct task *t, const struct selector *selector)
{
	json_object *json = task_object(t);

	put_string(json, "databaseId", selector->database_id);
	put_string(json, "databaseName", selector->database_name);
	put_string(json, "profile", selector->target.profile);
	put_string(json, "postgresVersion", selector->target.postgres_version);
	if (selector->source)
		put_string(json, "source", selector->source);
	return json;
}

bool selector_names_sandbox(const struct selector *selector)
{
	return selector->database_id || selector->database_name;
}

bool selector_check_name(struct task *t, const char *name)
{
	const size_t len = strspn(name, NAME_CHARACTERS);

	return (len > 0 && len <= MAX_NAME_LEN && !name[len] && name[0] != '-') ||
	       fail(t, E_INVALID_ARGUMENTS,
		    "name must be 1 to %d letters, digits, _ . or -, and not begin with -",
		    MAX_NAME_LEN);
}

bool selector_is_id_prefix(const char *id)
{
	const char *start = id ? id + strspn(id, WHITESPACE) : "";
	const size_t len = strspn(start, DIGITS "abcdefABCDEF-");

	return len >= MIN_ID_PREFIX_LEN && len <= SANDBOX_ID_LEN && text_blank(start + len);
}

bool selector_check_source(struct task *t, const struct selector *selector)
{
	const char *other = selector->database_id		? "databaseId"
			    : selector->database_name		? "databaseName"
			    : selector->target.profile		? "profile"
			    : selector->target.postgres_version ? "postgresVersion"
								: NULL;

	return !selector->source || !other ||
	       fail(t, E_INVALID_ARGUMENTS, "source cannot be given with %s", other) ||
	       with_hint(t, "Pass one or the other. A source's URL names its server and database.");
}
