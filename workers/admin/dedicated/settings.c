#include "workers/admin/dedicated/settings.h"

#include <ctype.h>
#include <string.h>

#include "ipc/base/sha256.h"
#include "ipc/base/text.h"
#include "workers/admin/dedicated/queries.h"
#include "workers/admin/metadata/metadata.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz_"

/* Whether postgresql.conf takes the name: one word, or two with a dot between them. */
static bool is_name(const char *name)
{
	const char *end = name + strspn(name, LETTERS DIGITS);

	if (strspn(name, LETTERS) == 0)
		return false;
	return !*end || (*end == '.' && !strchr(end + 1, '.') && is_name(end + 1));
}

static bool is_ours(const char *name)
{
	static const char *const ours[] = {
		"port",	    "listen_addresses", "data_directory",    "config_file",
		"hba_file", "ident_file",	"external_pid_file", "dynamic_shared_memory_type",
		"include",  "include_dir",	"include_if_exists", NULL
	};

	return text_in(name, ours) || text_starts(name, "unix_socket_");
}

static bool is_scalar(const json_object *value)
{
	return value && !json_object_is_type(value, json_type_object) &&
	       !json_object_is_type(value, json_type_array);
}

/* Returns a value as text, with commas between the items of a list; or NULL if it has no such form.
 */
static const char *value_text(struct task *t, json_object *value)
{
	AUTO_BUF struct buf list = { 0 };

	if (!json_object_is_type(value, json_type_array))
		return is_scalar(value) ? json_object_get_string(value) : NULL;
	for (size_t i = 0; i < json_count(value); i++) {
		if (!is_scalar(json_at(value, i)))
			return NULL;
		buf_join(&list, ",", json_object_get_string(json_at(value, i)));
	}
	return task_strdup(t, buf_str(&list));
}

bool settings_normalise(struct task *t, const json_object *given, json_object *settings)
{
	if (!given)
		return true;
	json_object_object_foreach(given, key, value) {
		char *name = text_trim(task_strdup(t, key));

		for (char *c = name; *c; c++)
			*c = (char)tolower((unsigned char)*c);
		if (!is_name(name))
			return fail(t, E_INVALID_ARGUMENTS,
				    "serverSettings has \"%.80s\", which is no setting's name",
				    text_shown_name(key));
		if (is_ours(name))
			return fail(t, E_INVALID_ARGUMENTS,
				    "serverSettings cannot have %s: pgsandbox chooses where the "
				    "cluster listens and keeps its files",
				    name);
		if (!value_text(t, value))
			return fail(t, E_INVALID_ARGUMENTS,
				    "serverSettings.%s must be a string, a number, a boolean or a "
				    "list of those",
				    name);
		put_string(settings, name, value_text(t, value));
	}
	return true;
}

bool settings_for_start(struct task *t, const struct dedicated *d, struct start_settings *settings)
{
	const bool durable = d->shared->admin->config.durable && !d->temporary;
	const PGresult *row =
		metadata_query(t, d->shared, sql_cluster_settings,
			       PG_PARAMS(durable ? "on" : "off", json_text(d->settings)));

	if (!row)
		return false;
	*settings = (struct start_settings){ durable, pg_text(row, 0, "text"),
					     pg_text(row, 0, "addresses"),
					     pg_bool(row, 0, "logs") && !dedicated_is_hostile(d) };
	const char *all = task_printf(t, "%d %d %s %s", d->superuser, settings->shares_log,
				      settings->addresses, settings->text);

	settings->fit = task_strdup(t, sha256_of(all, strlen(all)).hex);
	return true;
}
