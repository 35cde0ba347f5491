#include "workers/admin/core/config.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/args/mask.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/base/utf8.h"
#include "ipc/wire/control.h"
#include "ipc/wire/sealed.h"
#include "workers/admin/core/names.h"
#include "workers/admin/core/source.h"
#include "workers/admin/core/url.h"

enum {
	DEFAULT_TTL_MINUTES = 240,
	DEFAULT_MAX_TTL_MINUTES = 1440,
	LONGEST_TTL_MINUTES = INT32_MAX,
	MANAGED_POOL_SIZE = 4,
	MAX_POOL_SIZE = 64,
};

struct profile_settings {
	const char *name;
	const char *admin_url;
	bool managed;
	const char *database_prefix;
	struct optional_int default_ttl;
	int64_t max_ttl;
	bool allow_external;
	struct strings_arg allowed_hosts;
	struct strings_arg allowed_extensions;
	struct optional_int max_active;
	struct optional_int max_active_per_owner;
	const char *postgres_version;
	bool allow_create_database;
	bool allow_create_database_is_set;
	struct optional_int pool_size;
};

/* A key's variable is PGSANDBOX_ and the key in upper snake case. */
static const struct param profile_rows[] = {
	{ PARAM("name", profile_settings, name), .required = true, .max = 200 },
	{ PARAM("adminUrl", profile_settings, admin_url), .max = KIB(16) },
	{ PARAM("managedLocal", profile_settings, managed) },
#define FIRST_ROW_WITH_VARIABLE 3
	{ PARAM("databasePrefix", profile_settings, database_prefix) },
	{ PARAM("defaultTtlMinutes", profile_settings, default_ttl), .min = 1 },
	{ PARAM("maxTtlMinutes", profile_settings, max_ttl), .preset = DEFAULT_MAX_TTL_MINUTES,
	  .min = 1, .max = LONGEST_TTL_MINUTES },
	{ PARAM("allowExternalAdminUrl", profile_settings, allow_external) },
	{ PARAM("allowedAdminHosts", profile_settings, allowed_hosts) },
	{ PARAM("allowedExtensions", profile_settings, allowed_extensions) },
	{ PARAM("maxActiveDatabases", profile_settings, max_active) },
	{ PARAM("maxActiveDatabasesPerOwner", profile_settings, max_active_per_owner) },
	{ PARAM("postgresVersion", profile_settings, postgres_version) },
	{ PARAM("allowCreateDatabase", profile_settings, allow_create_database) },
	{ PARAM("poolSize", profile_settings, pool_size), .max = MAX_POOL_SIZE },
	{ 0 }
};

struct file_settings {
	const char *default_profile;
	struct array_arg profiles;
	struct object_arg telemetry;
	struct document_arg sources;
	struct object_arg agents;
};

static const struct param file_rows[] = {
	{ PARAM("defaultProfile", file_settings, default_profile) },
	{ PARAM("profiles", file_settings, profiles), .max = MAX_PROFILES },
	{ PARAM("sources", file_settings, sources), .max = MIB(1) },
	{ PARAM("agents", file_settings, agents), .max = MIB(1) },
	{ PARAM("telemetry", file_settings, telemetry) },
	{ 0 }
};

struct loader {
	struct task *t;
	int sealed;
	struct config *config;
	bool from_file;
	const char *url_setting;
	const json_object *sources;
};

unsigned config_parse_major(const char *version)
{
	const char *digits = version + strspn(version, WHITESPACE);
	const size_t len = strspn(digits, DIGITS);

	return len > 0 && len < 5 ? (unsigned)strtoul(digits, NULL, 10) : 0;
}

const char *config_managed_name(struct task *t, unsigned major)
{
	return major ? task_printf(t, "local-pg%u", major) : "local";
}

/* Returns the name by which the user knows a setting: the file's key, or else its variable. */
static const char *setting_name(const struct loader *l, const char *key)
{
	AUTO_BUF struct buf name = { 0 };

	if (l->from_file)
		return key;
	for (; *key; key++) {
		buf_add_str(&name, isupper((unsigned char)*key) ? "_" : "");
		buf_add_char(&name, (char)toupper((unsigned char)*key));
	}
	return task_printf(l->t, "PGSANDBOX_%s", buf_str(&name));
}

static const struct secret *sealed_setting(const struct loader *l, const char *name)
{
	const struct secret *value = task_own_secret(l->t, sealed_get(l->sealed, name));

	return value && !text_blank(secret_reveal(value)) ? value : NULL;
}

static bool host_is_listed(struct task *t, const json_object *allowed, const char *host)
{
	for (size_t i = 0; i < json_count(allowed); i++) {
		char *entry = text_trim(task_strdup(t, json_string_at(allowed, i)));

		entry += entry[0] == '[';
		entry[strcspn(entry, "]")] = '\0';
		if (strcasecmp(entry, host) == 0)
			return true;
	}
	return false;
}

/* Refuses an admin URL that leads to another machine, unless the settings allow that host. */
static bool check_hosts(const struct loader *l, const struct profile_settings *s,
			const struct pg_options *options)
{
	const json_object *hosts = url_hosts(l->t, options), *allowed = s->allowed_hosts.items;

	for (size_t i = 0; i < json_count(hosts); i++) {
		const char *host = json_string_at(hosts, i);

		if (url_is_loopback(host) || host_is_listed(l->t, allowed, host))
			continue;
		if (json_count(allowed) > 0)
			return fail(l->t, E_INVALID_CONFIG,
				    "%s leads to the host %s, which is not in %s", l->url_setting,
				    host, setting_name(l, "allowedAdminHosts"));
		if (!s->allow_external)
			return fail(l->t, E_INVALID_CONFIG,
				    "%s leads to the external host %s; list it in %s, or set %s",
				    l->url_setting, host, setting_name(l, "allowedAdminHosts"),
				    setting_name(l, "allowExternalAdminUrl"));
	}
	return true;
}

static bool set_server(const struct loader *l, const struct profile_settings *s,
		       struct profile *profile)
{
	if (profile->managed)
		return profile->major == 0 ||
		       (profile->major >= POSTGRES_MIN_MAJOR &&
			profile->major <= POSTGRES_MAX_MAJOR) ||
		       fail(l->t, E_INVALID_CONFIG,
			    "%s must be from %d to %d for a managed cluster",
			    setting_name(l, "postgresVersion"), POSTGRES_MIN_MAJOR,
			    POSTGRES_MAX_MAJOR);
	if (!s->admin_url)
		return fail(l->t, E_INVALID_CONFIG,
			    "adminUrl is required, unless managedLocal is true");
	const struct secret *password = sealed_setting(l, SEALED_PASSWORD);

	profile->admin_url = task_own_secret(l->t, secret_from_str(s->admin_url));
	if (!url_parse(l->t, l->url_setting, profile->admin_url, &profile->options))
		return false;
	if (!profile->options.secrets[PG_PASSWORD])
		profile->options.secrets[PG_PASSWORD] = password;
	return check_hosts(l, s, &profile->options);
}

static bool set_extensions(const struct loader *l, const struct profile_settings *s,
			   struct profile *profile)
{
	static const char *const managed_default[] = { "pg_stat_statements", "pg_trgm", "pgcrypto",
						       "uuid-ossp", "vector" };
	const json_object *given = s->allowed_extensions.items;

	profile->allowed_extensions = task_array(l->t);
	for (size_t i = 0; !given && profile->managed && i < COUNT_OF(managed_default); i++)
		push_string(profile->allowed_extensions, managed_default[i]);
	for (size_t i = 0; i < json_count(given); i++) {
		const char *name = names_extension(l->t, json_string_at(given, i));

		if (!name)
			return fail(l->t, E_INVALID_CONFIG,
				    "%s holds \"%.80s\", which is no extension's name",
				    setting_name(l, "allowedExtensions"), json_string_at(given, i));
		if (!json_has_string(profile->allowed_extensions, name))
			push_string(profile->allowed_extensions, name);
	}
	json_sort_strings(profile->allowed_extensions);
	return true;
}

static bool add_profile(const struct loader *l, const struct profile_settings *s)
{
	struct profile *profile = task_alloc(l->t, 1, sizeof(*profile));
	const int64_t usual_ttl =
		s->max_ttl < DEFAULT_TTL_MINUTES ? s->max_ttl : DEFAULT_TTL_MINUTES;

	*profile = (struct profile){
		.name = s->name,
		.managed = s->managed,
		.major = s->postgres_version ? config_parse_major(s->postgres_version) : 0,
		.database_prefix = s->database_prefix ? s->database_prefix : "pgsandbox",
		.default_ttl_minutes = s->default_ttl.set ? s->default_ttl.value : usual_ttl,
		.max_ttl_minutes = s->max_ttl,
		.max_active = s->max_active,
		.max_active_per_owner = s->max_active_per_owner,
		.allow_create_database =
			s->allow_create_database_is_set ? s->allow_create_database : s->managed,
		.pool_size = s->pool_size.set ? s->pool_size.value
			     : s->managed     ? MANAGED_POOL_SIZE
					      : 0,
	};
	if (!profile->name)
		profile->name = config_managed_name(l->t, profile->major);
	if (s->postgres_version && profile->major == 0)
		return fail(l->t, E_INVALID_CONFIG, "%s must be a major version such as 17",
			    setting_name(l, "postgresVersion"));
	if (profile->default_ttl_minutes > profile->max_ttl_minutes)
		return fail(l->t, E_INVALID_CONFIG, "%s is above %s, which is %" PRId64,
			    setting_name(l, "defaultTtlMinutes"), setting_name(l, "maxTtlMinutes"),
			    profile->max_ttl_minutes);
	if (names_prefix_is_reserved(profile->database_prefix))
		return fail(l->t, E_INVALID_CONFIG, "%s would give roles the reserved prefix pg_",
			    setting_name(l, "databasePrefix"));
	for (size_t i = 0; i < l->config->count; i++)
		if (text_equal(l->config->profiles[i]->name, profile->name))
			return fail(l->t, E_INVALID_CONFIG, "an earlier profile has the same name");
	l->config->profiles[l->config->count++] = profile;
	return set_server(l, s, profile) && set_extensions(l, s, profile);
}

static void put_list(struct task *t, json_object *input, const char *key, const char *list)
{
	json_object *items = put_array(input, key);
	char *rest = task_strdup(t, list);

	for (char *item; (item = strsep(&rest, ","));)
		if (!text_blank(item))
			push_string(items, text_trim(item));
}

/* Notes whether allowCreateDatabase was given: a decoded bool cannot tell false from absent. */
static struct profile_settings *note_given(const struct loader *l, struct profile_settings *s,
					   const json_object *input)
{
	if (s)
		s->allow_create_database_is_set = json_object_is_type(
			get(input, setting_name(l, "allowCreateDatabase")), json_type_boolean);
	return s;
}

/* Decodes the PGSANDBOX_* variables as one profile, by the table that the file uses. */
static struct profile_settings *decode_variables(const struct loader *l)
{
	struct param rows[COUNT_OF(profile_rows) - FIRST_ROW_WITH_VARIABLE];
	json_object *input = task_object(l->t);

	memcpy(rows, profile_rows + FIRST_ROW_WITH_VARIABLE, sizeof(rows));
	for (struct param *row = rows; row->key; row++) {
		row->key = setting_name(l, row->key);
		if (row->type == PARAM_STRINGS && getenv(row->key))
			put_list(l->t, input, row->key, getenv(row->key));
		else
			put_string(input, row->key, getenv(row->key));
	}
	const struct params params = { rows, sizeof(struct profile_settings) };

	return note_given(l, params_decode(l->t, &params, input), input);
}

static bool read_url_file(const struct loader *l, const char *path, const struct secret **url)
{
	const struct secret *bytes = sealed_setting(l, SEALED_ADMIN_URL_FILE_TEXT);
	const struct secret *why = sealed_setting(l, SEALED_ADMIN_URL_FILE_ERROR);
	AUTO_BUF struct buf text = { .wipe = true };
	size_t line = 0;

	if (bytes)
		buf_add(&text, secret_reveal(bytes), secret_len(bytes));
	if (bytes && utf8_decode_file(&text, &line) && !strchr(text_trim(text.data), '\n')) {
		*url = task_own_secret(l->t, secret_from_str(text_trim(text.data)));
		return true;
	}
	/* The message must not repeat a URL that was put in the wrong variable. */
	task_set_error(l->t, E_INVALID_CONFIG, SEALED_ADMIN_URL_FILE " (%s): %s",
		       strpbrk(path, ":@=") ? "not shown, as it may be a URL" : path,
		       why ? secret_reveal(why) : "the file must hold one line, the URL");
	return with_hint(l->t,
			 "Run `pgsandbox setup` again, with --admin-url to keep that server.");
}

/*
 * Takes the admin URL from the flag, the URL file or the variable, in that order. A client's entry
 * names the file, so the file outranks a variable that the client merely inherits.
 */
static bool find_admin_url(struct loader *l, const struct secret **url)
{
	const char *path = getenv(SEALED_ADMIN_URL_FILE);

	l->url_setting = SEALED_ADMIN_URL_FLAG;
	if ((*url = sealed_setting(l, SEALED_ADMIN_URL_FLAG)))
		return true;
	l->url_setting = text_blank(path) ? SEALED_ADMIN_URL : "the URL in " SEALED_ADMIN_URL_FILE;
	*url = sealed_setting(l, SEALED_ADMIN_URL);
	return !path || text_blank(path) || read_url_file(l, path, url);
}

static bool load_environment(struct loader *l)
{
	const struct secret *url = NULL;
	const char *name = getenv("PGSANDBOX_DEFAULT_PROFILE");
	struct profile_settings *s = decode_variables(l);

	if (!s || !find_admin_url(l, &url))
		return false;
	l->config->managed_mode = s->managed = !url;
	if (url) {
		s->admin_url = secret_reveal(url);
		s->name = text_blank(name) ? "default" : name;
	} else if (!text_blank(name) && !text_equal(name, "local")) {
		return fail(l->t, E_INVALID_CONFIG,
			    "PGSANDBOX_DEFAULT_PROFILE must be unset or \"local\" without an admin "
			    "URL");
	}
	if (!add_profile(l, s))
		return false;
	l->config->default_profile = l->config->profiles[0];
	return true;
}

void *config_decode_object(struct task *t, const struct param *rows, size_t size, json_object *json)
{
	if (json_object_is_type(json, json_type_object)) {
		json_object_object_foreach(json, key, value) {
			(void)value;
			if (key[0] && strchr(CONFIG_COMMENT_MARKS, key[0]))
				json_object_object_del(json, key);
		}
	}
	return params_decode(t, &(struct params){ rows, size }, json);
}

static bool parse_file(const struct loader *l, json_object **root)
{
	const struct secret *why = sealed_setting(l, SEALED_CONFIG_ERROR);
	AUTO_SECRET struct secret *bytes = sealed_get(l->sealed, SEALED_CONFIG_TEXT);
	AUTO_BUF struct buf text = { .wipe = true };
	struct json_problem problem;

	if (!bytes)
		return fail(l->t, E_INVALID_CONFIG, "cannot read it: %s",
			    why ? secret_reveal(why) : "");
	buf_add(&text, secret_reveal(bytes), secret_len(bytes));
	if (!utf8_decode_file(&text, &problem.line))
		return fail(l->t, E_INVALID_CONFIG, "line %zu is not UTF-8", problem.line);
	if (!json_parse(buf_str(&text), text.len, JSON_RELAXED, root, &problem))
		return fail(l->t, E_INVALID_CONFIG, "line %zu, column %zu: %s", problem.line,
			    problem.column, problem.what);
	task_own_json(l->t, *root);
	return true;
}

static bool load_file(struct loader *l)
{
	struct task *t = l->t;
	const struct file_settings *file = NULL;
	json_object *root = NULL;

	if (!parse_file(l, &root) ||
	    !(file = config_decode_object(t, file_rows, sizeof(*file), root)))
		return false;
	l->sources = get(root, "sources");
	l->config->agents = file->agents.object;
	if ((l->sources || l->config->agents) && !get(root, "profiles") && !file->default_profile) {
		l->from_file = false;
		return load_environment(l);
	}
	if (json_count(file->profiles.items) == 0)
		return fail(t, E_INVALID_CONFIG, "profiles is %s",
			    get(root, "profiles") ? "empty" : "required");
	if (sealed_setting(l, SEALED_ADMIN_URL_FLAG))
		task_warn(t, "--admin-url is ignored, because PGSANDBOX_CONFIG is set.");
	for (size_t i = 0; i < json_count(file->profiles.items); i++) {
		json_object *input = json_at(file->profiles.items, i);
		const struct profile_settings *s = note_given(
			l, config_decode_object(t, profile_rows, sizeof(*s), input), input);

		if (!s || !add_profile(l, s)) {
			task_add_context(t, "profiles[%zu]", i);
			return false;
		}
		if (file->default_profile ? text_equal(s->name, file->default_profile) : i == 0)
			l->config->default_profile = l->config->profiles[i];
	}
	if (!l->config->default_profile && text_equal(file->default_profile, PROFILE_AUTO)) {
		l->config->default_is_auto = true;
		l->config->default_profile = l->config->profiles[0];
	}
	return l->config->default_profile ||
	       fail(t, E_INVALID_CONFIG, "defaultProfile is \"%s\", but no profile has that name",
		    file->default_profile);
}

static bool load_server_settings(struct task *t, struct config *config)
{
	const char *durable = getenv("PGSANDBOX_DURABLE"),
		   *most = getenv("PGSANDBOX_MAX_DEDICATED"),
		   *wait = getenv("PGSANDBOX_CONNECT_WAIT_SECONDS");

	config->durable = true;
	if (!text_blank(durable) && !text_to_bool(durable, &config->durable))
		return fail(t, E_INVALID_CONFIG, "PGSANDBOX_DURABLE must be true or false");
	config->max_dedicated = DEFAULT_MAX_DEDICATED;
	if (!text_blank(most) &&
	    !(text_to_int(most, &config->max_dedicated) && config->max_dedicated >= 0 &&
	      config->max_dedicated <= MAX_DEDICATED))
		return fail(t, E_INVALID_CONFIG, "PGSANDBOX_MAX_DEDICATED must be from 0 to %d",
			    MAX_DEDICATED);
	config->connect_wait_s = PG_MAX_WAIT_S;
	return text_blank(wait) ||
	       (text_to_int(wait, &config->connect_wait_s) && config->connect_wait_s >= 0 &&
		config->connect_wait_s <= PG_MAX_WAIT_S) ||
	       fail(t, E_INVALID_CONFIG, "PGSANDBOX_CONNECT_WAIT_SECONDS must be from 0 to %d",
		    PG_MAX_WAIT_S);
}

bool config_load(struct task *scope, int sealed, struct config *config)
{
	const char *path = getenv("PGSANDBOX_CONFIG"), *reap = getenv("PGSANDBOX_AUTO_CLEANUP");
	struct loader l = { scope, sealed, config, !text_blank(path), "adminUrl" };

	*config = (struct config){ 0 };
	if (!text_blank(reap) && !text_to_bool(reap, &config->auto_cleanup))
		return fail(scope, E_INVALID_CONFIG,
			    "PGSANDBOX_AUTO_CLEANUP must be true or false");
	if (!load_server_settings(scope, config))
		return false;
	if (l.from_file ? load_file(&l) : load_environment(&l))
		return source_load(scope, sealed, l.sources, config);
	task_default_hint(scope, error_kinds[E_INVALID_CONFIG].hint);
	task_report_as(scope, E_INVALID_CONFIG);
	if (l.from_file)
		task_add_context(scope, "PGSANDBOX_CONFIG (%s)", path);
	return false;
}
