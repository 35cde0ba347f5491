#include "workers/admin/source.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/home.h"
#include "ipc/path.h"
#include "ipc/sealed.h"
#include "ipc/text.h"
#include "workers/admin/url.h"

#define VARIABLE_END "_URL"

/* A variable cannot spell a capital or a dash, so neither counts. */
static const char *fold(struct task *t, const char *name)
{
	char *folded = task_strdup(t, name);

	for (char *c = folded; *c; c++)
		*c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
	return folded;
}

static const struct source *find(struct task *t, const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->source_count; i++)
		if (text_equal(fold(t, config->sources[i]->name), fold(t, name)))
			return config->sources[i];
	return NULL;
}

static bool add(struct task *scope, struct config *config, const char *name, const char *setting,
		const struct secret *url, const json_object *settings)
{
	struct source *source = task_alloc(scope, 1, sizeof(*source));

	if (find(scope, config, name))
		return fail(scope, E_INVALID_CONFIG, "%s names a source that is defined already",
			    setting);
	if (config->source_count == MAX_SOURCES)
		return fail(scope, E_INVALID_CONFIG, "there are more than %d sources", MAX_SOURCES);
	source->name = name;
	source->allow_superuser = get_bool(settings, "allowSuperuser");
	source->allow_writes = get_bool(settings, "allowWrites");
	source->approve_at_terminal_only = get(settings, "approval") != NULL;
	config->sources[config->source_count++] = source;
	return url_parse(scope, setting, url, &source->options);
}

static bool add_configured(struct task *scope, struct config *config, const char *name,
			   json_object *value)
{
	const char *url = json_object_is_type(value, json_type_string)
				  ? json_object_get_string(value)
				  : get_string(value, "url");

	if (text_blank(name) || !url)
		return fail(scope, E_INVALID_CONFIG,
			    "PGSANDBOX_CONFIG: each of sources needs a name and a URL");
	return add(scope, config, name,
		   task_printf(scope, "PGSANDBOX_CONFIG: the source \"%s\"", name),
		   task_own_secret(scope, secret_from_str(url)), value);
}

bool source_load(struct task *scope, int sealed, const json_object *configured,
		 struct config *config)
{
	if (json_object_is_type(configured, json_type_object)) {
		json_object_object_foreach(configured, name, value)
			if (!add_configured(scope, config, name, value))
				return false;
	} else if (configured && !json_object_is_type(configured, json_type_array)) {
		return fail(scope, E_INVALID_CONFIG,
			    "PGSANDBOX_CONFIG: sources must be an object of names and URLs");
	}
	for (size_t i = 0; i < json_count(configured); i++)
		if (!add_configured(scope, config, get_string(json_at(configured, i), "name"),
				    json_at(configured, i)))
			return false;
	json_object *variables = task_array(scope);

	/* Listed first, since parsing a URL changes the environment. */
	for (char **entry = environ; *entry; entry++)
		if (text_starts(*entry, SEALED_SOURCE_PREFIX))
			push(variables, json_new_string_len(*entry, strcspn(*entry, "=")));
	for (size_t i = 0; i < json_count(variables); i++) {
		const char *variable = json_string_at(variables, i),
			   *name = variable + strlen(SEALED_SOURCE_PREFIX);
		const struct secret *url = task_own_secret(scope, sealed_get(sealed, variable));
		const int len = (int)strlen(name) - (int)strlen(VARIABLE_END);

		if (len <= 0 || !text_equal(name + len, VARIABLE_END))
			return fail(scope, E_INVALID_CONFIG,
				    "%s must have the form PGSANDBOX_SOURCE_NAME_URL", variable);
		if (url && !text_blank(secret_reveal(url)) &&
		    !add(scope, config, fold(scope, task_printf(scope, "%.*s", len, name)),
			 variable, url, NULL))
			return false;
	}
	return true;
}

void source_put_names(const struct config *config, json_object *out)
{
	json_object *names = put_array(out, "sources");

	for (size_t i = 0; i < config->source_count; i++)
		push_string(names, config->sources[i]->name);
	json_sort_strings(names);
}

const struct source *source_find(struct task *t, const struct config *config, const char *name)
{
	const struct source *source = find(t, config, name);

	if (!source) {
		task_set_error(t, E_UNKNOWN_SOURCE, "there is no source named \"%s\"", name);
		source_put_names(config, task_details(t));
	}
	return source;
}

/* The dump worker must not read a password file, which may hold the admin's too. */
static void add_local_credentials(struct task *t, struct pg_options *options)
{
	static const char *const files[][2] = { { "sslcert", ".postgresql/postgresql.crt" },
						{ "sslkey", ".postgresql/postgresql.key" } };
	const char *home = home_user_dir(t);

	if (!pg_option(options, "password")) {
		PGconn *unfinished = PQconnectStartParams(options->keys, options->values, 0);

		if (unfinished)
			pg_option_set(options, "password",
				      secret_reveal(task_own_secret(
					      t, secret_from_str(PQpass(unfinished)))));
		PQfinish(unfinished);
	}
	for (size_t i = 0; home && i < COUNT_OF(files); i++)
		if (path_exists(path_join(t, home, files[i][1])))
			pg_option_default(options, files[i][0], path_join(t, home, files[i][1]));
	pg_option_set(options, "passfile", NULL);
	pg_option_set(options, "service", NULL);
}

/* The dump worker is let read these. Authorities and their revocations are no secret. */
static bool names_private_file(const PQconninfoOption *o)
{
	struct stat status;

	return (text_equal(o->keyword, "sslrootcert") || text_equal(o->keyword, "sslcrl")) &&
	       stat(o->val, &status) == 0 && !(status.st_mode & S_IROTH);
}

static bool from_caller(struct task *t, const char *url, struct pg_options *options)
{
	static const char *const local[] = { "passfile", "service",   "servicefile",   "sslkey",
					     "sslcert",	 "sslcrldir", "sslkeylogfile", NULL };
	PQconninfoOption *found = PQconninfoParse(text_trim(task_strdup(t, url)), NULL);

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
	if (url_parse(t, "sourceDatabaseUrl", task_own_secret(t, secret_from_str(url)), options))
		return true;
	t->error.code = E_INVALID_ARGUMENTS;
	return false;
}

bool source_resolve(struct task *t, const struct config *config, const char *name, const char *url,
		    struct pg_options *options)
{
	if (!name == !url)
		return fail(t, E_INVALID_ARGUMENTS,
			    "exactly one of source and sourceDatabaseUrl is required");
	if (url)
		return from_caller(t, url, options);
	const struct source *source = source_find(t, config, name);

	if (!source)
		return false;
	*options = source->options;
	add_local_credentials(t, options);
	return true;
}
