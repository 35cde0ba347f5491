#include "workers/admin/core/source.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/args/mask.h"
#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "ipc/wire/sealed.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/core/url.h"
#include "workers/admin/core/url_dialect.h"
#include "workers/pg/pg.h"

#define VARIABLE_END "_URL"

/* Normalises a source's name. A variable cannot spell case or a dash, so neither counts. */
static const char *fold(struct task *t, const char *name)
{
	char *folded = task_strdup(t, name);

	for (char *c = folded; *c; c++)
		*c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
	return folded;
}

/* Returns whether the source exists for the caller. */
static bool is_offered(const struct source *source)
{
	AUTO_TASK struct task t = task_new();
	const json_object *allowed = identity_current()->sources;

	for (size_t i = 0; i < json_count(allowed); i++)
		if (text_equal(fold(&t, source->name), fold(&t, json_string_at(allowed, i))))
			return true;
	return !identity_name();
}

static const struct source *find(struct task *t, const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->source_count; i++)
		if (text_equal(fold(t, config->sources[i]->name), fold(t, name)))
			return is_offered(config->sources[i]) ? config->sources[i] : NULL;
	return NULL;
}

/*
 * Reads a boolean setting. A value that is not understood counts as false, with a warning, since
 * earlier releases ignored these keys and such a file must keep working.
 */
static bool read_permission(struct task *scope, struct source *source, const json_object *settings,
			    const char *key)
{
	const char *text = json_object_get_string(get(settings, key));
	bool allowed = false;

	if (!text || text_to_bool(text, &allowed))
		return allowed;
	push_string(source->warnings,
		    task_printf(scope, "%s is neither true nor false, and counts as false", key));
	return false;
}

/* Returns what makes the settings unusable, or NULL. An unknown key may be a misspelt `mask`. */
static const char *find_flaw(struct task *scope, const json_object *settings)
{
	static const char *const known[] = { "name",	    "url",	"allowSuperuser",
					     "allowWrites", "approval", "mask",
					     NULL };
	AUTO_TASK struct task check = task_new();

	json_object_object_foreach(settings, key, value) {
		struct nearest nearest = { 0 };

		if (text_equal(key, "mask") &&
		    !mask_rules_parse(&check, value, &(struct mask_rules){ 0 }))
			return task_strdup(scope, check.error.message);
		if (text_in(key, known) || (key[0] && strchr(CONFIG_COMMENT_MARKS, key[0])))
			continue;
		for (const char *const *name = known; *name; name++)
			text_nearest(&nearest, key, *name);
		return task_printf(scope,
				   "the key \"%.80s\" is unknown; the nearest known is \"%s\"", key,
				   nearest.name);
	}
	return NULL;
}

static void read_settings(struct task *scope, struct source *source, const json_object *settings)
{
	const char *approval = json_object_get_string(get(settings, "approval"));

	source->warnings = task_array(scope);
	source->allow_superuser = read_permission(scope, source, settings, "allowSuperuser");
	source->allow_writes = read_permission(scope, source, settings, "allowWrites");
	source->approve_at_terminal_only = approval && !text_equal(approval, "any");
	if (source->approve_at_terminal_only && !text_equal(approval, "terminal"))
		push_string(
			source->warnings,
			"approval is neither \"any\" nor \"terminal\", and counts as \"terminal\"");
	/* At an agent's endpoint, the client that would ask the person is the agent itself. */
	source->approve_at_terminal_only |= launch_limits.agent.is_endpoint;
	source->mask = get(settings, "mask");
	source->flaw = find_flaw(scope, settings);
}

static struct source *add(struct task *scope, struct config *config, const char *name,
			  const char *setting)
{
	struct source *source = task_alloc(scope, 1, sizeof(*source));

	if (find(scope, config, name))
		task_set_error(scope, E_INVALID_CONFIG, "%s names a source that is defined already",
			       setting);
	if (config->source_count == MAX_SOURCES)
		task_set_error(scope, E_INVALID_CONFIG, "there are more than %d sources",
			       MAX_SOURCES);
	if (scope->error.code != E_NONE)
		return NULL;
	source->name = name;
	config->sources[config->source_count++] = source;
	return source;
}

/* Takes the source's URL from its entry in `variables`, which is then removed. */
static bool take_variable(struct task *scope, int sealed, json_object *variables,
			  struct source *source)
{
	const char *variable = task_strdup(scope, get_string(variables, fold(scope, source->name)));

	if (variable) {
		json_object_object_del(variables, fold(scope, source->name));
		return url_parse(scope, variable,
				 task_own_secret(scope, sealed_get(sealed, variable)),
				 &source->options);
	}
	char *wanted = task_printf(scope, SEALED_SOURCE_PREFIX "%s" VARIABLE_END,
				   fold(scope, source->name));

	for (char *c = wanted; *c; c++)
		*c = (char)toupper((unsigned char)*c);
	return fail(scope, E_INVALID_CONFIG,
		    "PGSANDBOX_CONFIG: the source \"%s\" has no url, and %s is not set",
		    source->name, wanted);
}

static bool add_configured(struct task *scope, int sealed, json_object *variables,
			   struct config *config, const char *name, json_object *value)
{
	const bool is_object = json_object_is_type(value, json_type_object);
	json_object *url = is_object ? get(value, "url") : value;

	if (text_blank(name) ||
	    !(json_object_is_type(url, json_type_string) || (is_object && !url)))
		return fail(scope, E_INVALID_CONFIG,
			    "PGSANDBOX_CONFIG: each of sources needs a name and a URL");
	const char *setting = task_printf(scope, "PGSANDBOX_CONFIG: the source \"%s\"", name);
	struct source *source = add(scope, config, name, setting);

	if (!source)
		return false;
	if (is_object)
		read_settings(scope, source, value);
	if (!url)
		return take_variable(scope, sealed, variables, source);
	return url_parse(scope, setting,
			 task_own_secret(scope, secret_from_str(json_object_get_string(url))),
			 &source->options);
}

/* Collects the sources' variables. It runs first, since url_parse() changes environ. */
static bool list_variables(struct task *scope, int sealed, json_object *variables)
{
	for (char **entry = environ; *entry; entry++) {
		if (!text_starts(*entry, SEALED_SOURCE_PREFIX))
			continue;
		const char *variable =
				   task_printf(scope, "%.*s", (int)strcspn(*entry, "="), *entry),
			   *name = variable + strlen(SEALED_SOURCE_PREFIX);
		const struct secret *url = task_own_secret(scope, sealed_get(sealed, variable));
		const int len = (int)strlen(name) - (int)strlen(VARIABLE_END);

		if (len <= 0 || !text_equal(name + len, VARIABLE_END))
			return fail(scope, E_INVALID_CONFIG,
				    "%s must have the form PGSANDBOX_SOURCE_NAME_URL", variable);
		if (!url || text_blank(secret_reveal(url)))
			continue;
		name = fold(scope, task_printf(scope, "%.*s", len, name));
		if (get(variables, name))
			return fail(scope, E_INVALID_CONFIG,
				    "%s names a source that is defined already", variable);
		put_string(variables, name, variable);
	}
	return true;
}

bool source_load(struct task *scope, int sealed, const json_object *configured,
		 struct config *config)
{
	json_object *variables = task_object(scope);

	if (!list_variables(scope, sealed, variables))
		return false;
	if (json_object_is_type(configured, json_type_object)) {
		json_object_object_foreach(configured, name, value)
			if (!add_configured(scope, sealed, variables, config, name, value))
				return false;
	} else if (configured && !json_object_is_type(configured, json_type_array)) {
		return fail(scope, E_INVALID_CONFIG,
			    "PGSANDBOX_CONFIG: sources must be an object of names and URLs");
	}
	for (size_t i = 0; i < json_count(configured); i++)
		if (!add_configured(scope, sealed, variables, config,
				    get_string(json_at(configured, i), "name"),
				    json_at(configured, i)))
			return false;
	json_object_object_foreach(variables, folded, variable) {
		struct source *source = add(scope, config, task_strdup(scope, folded),
					    json_object_get_string(variable));

		if (!source || !take_variable(scope, sealed, variables, source))
			return false;
	}
	return true;
}

void source_warn(struct task *t, const struct source *source)
{
	for (size_t i = 0; i < json_count(source->warnings); i++)
		task_warn(t, "In the settings of the source \"%s\", %s.", source->name,
			  json_string_at(source->warnings, i));
}

void source_put_details(struct task *t, const struct config *config)
{
	json_object *list = put_array(t->result, "sourceDetails");

	for (size_t i = 0; i < config->source_count; i++) {
		const struct source *source = config->sources[i];

		if (!is_offered(source))
			continue;
		json_object *entry = push_object(list);

		put_string(entry, "name", source->name);
		put_bool(entry, "allowSuperuser", source->allow_superuser);
		put_bool(entry, "allowWrites", source->allow_writes);
		put_string(entry, "approval",
			   source->approve_at_terminal_only ? "terminal" : "any");
		put_bool(entry, "masked", source->mask != NULL);
		source_warn(t, source);
		if (source->flaw)
			task_warn(t, "The source \"%s\" cannot be used: %s.", source->name,
				  source->flaw);
	}
}

void source_put_names(const struct config *config, json_object *out)
{
	json_object *names = put_array(out, "sources");

	for (size_t i = 0; i < config->source_count; i++)
		if (is_offered(config->sources[i]))
			push_string(names, config->sources[i]->name);
	json_sort_strings(names);
}

const struct source *source_find(struct task *t, const struct config *config, const char *name)
{
	const struct source *source = find(t, config, name);

	if (!source) {
		task_set_error(t, E_UNKNOWN_SOURCE, "there is no source named \"%s\"",
			       text_shown_name(name));
		source_put_names(config, task_details(t));
	} else if (source->flaw) {
		task_set_error(t, E_INVALID_CONFIG, "PGSANDBOX_CONFIG: in the source \"%s\", %s",
			       source->name, source->flaw);
		return NULL;
	}
	return source;
}

/*
 * Resolves the password and client certificate here. A worker must not read the password file
 * itself, which may hold the admin's password too.
 */
static void add_local_credentials(struct task *t, struct pg_options *options)
{
	static const char *const files[][2] = { { "sslcert", ".postgresql/postgresql.crt" },
						{ "sslkey", ".postgresql/postgresql.key" } };
	const char *home = home_user_dir(t);

	if (!options->secrets[PG_PASSWORD]) {
		PGconn *unfinished = pg_connect_start(options);

		pg_option_import(t, options, "password", PQpass(unfinished));
		PQfinish(unfinished);
	}
	for (size_t i = 0; home && i < COUNT_OF(files); i++)
		if (path_exists(path_join(t, home, files[i][1])))
			pg_option_default(options, files[i][0], path_join(t, home, files[i][1]));
	pg_option_set(options, "passfile", NULL);
	pg_option_set(options, "service", NULL);
}

struct pg_options source_options(struct task *t, const struct source *source)
{
	struct pg_options options = source->options;

	options.origin = PG_NAMED_SOURCE;
	add_local_credentials(t, &options);
	return options;
}

/*
 * Whether the option names a TLS file that is not world-readable. The dump worker is allowed to
 * read these files, so a caller may name only public ones.
 */
static bool names_private_file(const PQconninfoOption *o)
{
	struct stat status;

	return (text_equal(o->keyword, "sslrootcert") || text_equal(o->keyword, "sslcrl")) &&
	       stat(o->val, &status) == 0 && !(status.st_mode & S_IROTH);
}

/* Parses a URL that a caller gave. It may not make libpq read the user's private files. */
static bool from_caller(struct task *t, const char *url, struct pg_options *options)
{
	static const char *const local[] = { "passfile", "service",   "servicefile",   "sslkey",
					     "sslcert",	 "sslcrldir", "sslkeylogfile", NULL };
	const char *plain = url_for_libpq(t, url, &(const char *){ NULL });
	PQconninfoOption *found = plain ? PQconninfoParse(plain, NULL) : NULL;

	for (const PQconninfoOption *o = found; o && o->keyword; o++)
		if (o->val && (text_in(o->keyword, local) || names_private_file(o)))
			task_set_error(
				t, E_INVALID_ARGUMENTS,
				"sourceDatabaseUrl may not set %s, which names a private file of "
				"this machine",
				o->keyword);
	PQconninfoFree(found);
	if (t->error.code != E_NONE)
		return with_hint(t, "Configure it as a named source, and pass that as source.");
	if (!url_parse(t, "sourceDatabaseUrl", task_own_secret(t, secret_from_str(url)), options)) {
		task_report_as(t, E_INVALID_ARGUMENTS);
		return false;
	}
	options->origin = PG_CALLERS_URL;
	return true;
}

bool source_resolve(struct task *t, const struct config *config, const char *name, const char *url,
		    struct pg_options *options)
{
	if (!name == !url)
		return fail(t, E_INVALID_ARGUMENTS,
			    "exactly one of source, sourceDatabaseUrl and dumpPath is required");
	if (url)
		return from_caller(t, url, options);
	const struct source *source = source_find(t, config, name);

	if (!source)
		return false;
	*options = source_options(t, source);
	return true;
}
