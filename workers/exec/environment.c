#include "workers/exec/environment.h"

#include <libpq-fe.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ipc/base/text.h"
#include "policy/enforce/exec_lists.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LETTERS CAPITALS "abcdefghijklmnopqrstuvwxyz"
#define QUOTES "\"'"

static const char *const own_secrets[] = {
	"PGSANDBOX_ADMIN_DATABASE_URL",
	"PGSANDBOX_ADMIN_DATABASE_URL_FILE",
	"PGSANDBOX_DATABASE_URL",
	"PGSANDBOX_LEASE_URL",
	"PGSANDBOX_SOURCE_*",
	"PGSANDBOX_AUTH_TOKEN",
	"MCP_AUTH_TOKEN",
	"PGSANDBOX_TOKEN",
	NULL,
};
static const char *const server_keywords[] = { "host", "hostaddr", "dbname", "service", NULL };

/* Whether `text` goes on as a URL does after its scheme: "://" or "+driver://". */
static bool ends_scheme(const char *text)
{
	if (*text == '+')
		text += strspn(text, LETTERS DIGITS "+-_.");
	return text_starts(text, "://");
}

/* Whether `text` goes on as PDO's "pgsql:host=..." does, and not as /usr/local/pgsql:/usr does. */
static bool ends_pdo_prefix(const char *text)
{
	if (*text != ':')
		return ends_scheme(text);
	const char *key = text + 1 + strspn(text + 1, " ");

	return ends_scheme(text) || key[strspn(key, LETTERS "_ ")] == '=';
}

static bool ends_java_prefix(const char *text)
{
	return *text == ':';
}

static const struct scheme {
	const char *name;
	bool (*ends)(const char *rest);
	bool whole_word; /* too short to count as the end of another word */
} schemes[] = { { "postgres", ends_scheme },
		{ "postgresql", ends_scheme },
		{ "postgis", ends_scheme },
		{ "ecto", ends_scheme, true },
		{ "pgsql", ends_pdo_prefix },
		{ "jdbc:postgresql", ends_java_prefix },
		{ "r2dbc:postgresql", ends_java_prefix },
		{ 0 } };

static bool holds_url(const char *value)
{
	for (const struct scheme *s = schemes; s->name; s++)
		for (const char *at = value; (at = strcasestr(at, s->name)); at++) {
			const bool in_word = at > value && strchr(LETTERS, at[-1]);

			if (!(s->whole_word && in_word) && s->ends(at + strlen(s->name)))
				return true;
		}
	return false;
}

static bool is_conninfo(const char *value)
{
	PQconninfoOption *options = PQconninfoParse(value, NULL);
	bool names_server = false;

	for (const PQconninfoOption *o = options; o && o->keyword; o++) {
		if (!o->val)
			continue;
		names_server = names_server || text_in(o->keyword, server_keywords);
		explicit_bzero(o->val, strlen(o->val));
	}
	PQconninfoFree(options);
	return names_server;
}

/* Whether "key=" comes, in any case, at the start or after one of `separators`. */
static bool holds_key(const char *value, const char *key, const char *separators)
{
	for (const char *at = value; (at = strcasestr(at, key)); at++) {
		const char *rest = at + strlen(key);

		if ((at == value || strchr(separators, at[-1])) && rest[strspn(rest, " ")] == '=')
			return true;
	}
	return false;
}

/* Finds a keyword string that libpq cannot parse: one inside other text, or another driver's. */
static bool holds_keywords(const char *value)
{
	return holds_key(value, "host", WHITESPACE QUOTES) &&
	       holds_key(value, "dbname", WHITESPACE QUOTES);
}

static bool holds_ado_net(const char *value)
{
	return strchr(value, ';') && holds_key(value, "Host", ";=" WHITESPACE QUOTES) &&
	       holds_key(value, "Database", ";=" WHITESPACE QUOTES);
}

bool environment_holds_connection_string(const char *value)
{
	return holds_url(value) || is_conninfo(value) || holds_keywords(value) ||
	       holds_ado_net(value);
}

/* Matches a name against the first `len` bytes of `pattern`. A final * matches anything. */
static bool name_matches(const char *name, const char *pattern, size_t len)
{
	if (len > 0 && pattern[len - 1] == '*')
		return strncmp(name, pattern, len - 1) == 0;
	return len > 0 && strlen(name) == len && strncmp(name, pattern, len) == 0;
}

static bool is_forbidden(const char *name, const char *value)
{
	for (const char *const *secret = own_secrets; *secret; secret++)
		if (name_matches(name, *secret, strlen(*secret)))
			return true;
	return env_name_is_libpq(name) || environment_holds_connection_string(value);
}

static bool is_passed(const char *name, const char *pass_list)
{
	for (const struct list_rule *rule = exec_passed_variables; rule->name; rule++)
		if (name_matches(name, rule->name, strlen(rule->name)))
			return true;
	while (*pass_list) {
		const size_t len = strcspn(pass_list, "," WHITESPACE);

		if (name_matches(name, pass_list, len))
			return true;
		pass_list += len + strspn(pass_list + len, "," WHITESPACE);
	}
	return false;
}

json_object *environment_filter(struct task *t, bool inherit, const json_object *more)
{
	const char *setting = getenv("PGSANDBOX_EXEC_PASS_ENV");
	AUTO_BUF struct buf pass_list = { 0 };
	json_object *dropped = task_array(t);
	char **kept = environ;

	if (!environ)
		return dropped;
	buf_add_str(&pass_list, setting ? setting : "");
	for (size_t i = 0; i < json_count(more); i++)
		buf_join(&pass_list, ",", json_string_at(more, i));
	for (char **entry = environ; *entry; entry++) {
		const char *equals = strchrnul(*entry, '=');
		AUTO_FREE char *name = xstrndup(*entry, (size_t)(equals - *entry));
		const bool wanted = inherit || is_passed(name, buf_str(&pass_list));

		if (wanted && !is_forbidden(name, *equals ? equals + 1 : "")) {
			*kept++ = *entry;
			continue;
		}
		if (wanted && !json_has_string(dropped, name))
			push_string(dropped, name);
		explicit_bzero(*entry, strlen(*entry)); /* not freed: setenv() may still own it */
	}
	*kept = NULL;
	json_sort_strings(dropped);
	return dropped;
}

static bool admit(struct task *t, const struct exec_args *args, const char *name, const char *value)
{
	if (json_has_string(args->env_names.items, name) ||
	    json_has_string(args->extra_names.items, name))
		return fail(t, E_INVALID_ARGUMENTS,
			    "env cannot set \"%s\": it is to hold a database's URL", name);
	return !environment_holds_connection_string(value) ||
	       fail(t, E_INVALID_ARGUMENTS,
		    "env cannot set \"%s\": its value is a connection string", name) ||
	       with_hint(t, "To give it the sandbox's URL, name it in databaseUrlEnvNames.");
}

char *const *environment_for_command(struct task *t, const struct exec_args *args)
{
	const json_object *env = args->env.object;
	size_t count = 0;

	if (!env)
		return environ;
	if (!env_check(t, env))
		return NULL;
	while (environ[count])
		count++;
	char **entries =
		task_alloc(t, count + (size_t)json_object_object_length(env) + 1, sizeof(*entries));
	char **end = entries;

	for (char **entry = environ; *entry; entry++)
		if (!get(env, task_printf(t, "%.*s", (int)strcspn(*entry, "="), *entry)))
			*end++ = *entry;
	json_object_object_foreach(env, name, value) {
		if (!admit(t, args, name, json_object_get_string(value)))
			return NULL;
		*end++ = task_printf(t, "%s=%s", name, json_object_get_string(value));
	}
	return entries;
}
