#include "workers/admin/session/agent_profiles.h"

#include <string.h>

#include "ipc/args/mask.h"
#include "ipc/base/address.h"
#include "ipc/base/text.h"
#include "workers/admin/core/verbs.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
	MAX_NAME_BYTES = 64
};

/* Returns what follows the variable's name with which `text` starts; NULL if there is none. */
static const char *after_variable(const char *text)
{
	return strspn(text, LETTERS "_") > 0 ? text + strspn(text, LETTERS DIGITS "_") : NULL;
}

static bool is_relative_path(const char *text)
{
	AUTO_FREE char *closed = xasprintf("/%s/", text);

	return !strstr(closed, "//") && !strstr(closed, "/./") && !strstr(closed, "/../");
}

static bool is_host(const char *text)
{
	struct authority parsed;

	return text_equal(text, "any") ||
	       (authority_parse(text, &parsed) && parsed.address.port != 0);
}

static bool is_variable(const char *text)
{
	return text_equal(after_variable(text), "") || text_equal(after_variable(text), "*");
}

static bool is_assignment(const char *text)
{
	const char *rest = after_variable(text);

	return rest && rest[0] == '=';
}

static bool is_home_path(const char *text)
{
	return text_starts(text, "~/") && is_relative_path(text + strlen("~/"));
}

static bool is_any_path(const char *text)
{
	return text[0] == '/' || is_home_path(text) || (text[0] == '$' && after_variable(text + 1));
}

static bool is_folder(const char *text)
{
	const char *rest = after_variable(text);

	return is_assignment(text) && (text_equal(rest, "=~") || is_home_path(rest + 1));
}

static bool is_project_path(const char *text)
{
	return is_relative_path(text) && text[0] != '~' && strchr(text, '/') == strrchr(text, '/');
}

/* The lists of a profile, by their keys in the config file and in `agent list`. */
static const struct list {
	const char *key;
	size_t offset;
	bool (*is_valid)(const char *text);
	const char *form;
} lists[] = {
#define AT(member) offsetof(struct agent_profile, member)
	{ "arguments", AT(arguments), NULL, NULL },
	{ "hosts", AT(hosts), is_host, "HOST:PORT" },
	{ "variables", AT(variables), is_variable, "a variable's name" },
	{ "environment", AT(environment), is_assignment, "NAME=VALUE" },
	{ "login", AT(login), is_home_path, "a path beneath ~/" },
	{ "settings", AT(settings), is_home_path, "a path beneath ~/" },
	{ "reads", AT(reads), is_any_path, "a path that starts with /, ~/ or $NAME" },
	{ "folders", AT(folders), is_folder, "NAME=~/FOLDER" },
	{ "projectSettings", AT(project_settings), is_project_path, "NAME or FOLDER/NAME" },
#undef AT
};

struct entry {
	const char *program;
	bool needs_proxy;
	struct strings_arg lists[COUNT_OF(lists)];
};

static const char *const **list_in(struct agent_profile *profile, const struct list *list)
{
	return (const char *const **)(void *)((char *)profile + list->offset);
}

static const struct entry *decode_entry(struct task *t, json_object *input)
{
	struct param rows[COUNT_OF(lists) + 3] = { { PARAM("program", entry, program) },
						   { PARAM("needsProxy", entry, needs_proxy) } };

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		rows[i + 2] = (struct param){ PARAM(lists[i].key, entry, lists[0]) };
		rows[i + 2].offset += i * sizeof(struct strings_arg);
	}
	return config_decode_object(t, rows, sizeof(struct entry), input);
}

/* The message does not repeat an item, which may hold a key. */
static bool extend_list(struct task *t, struct agent_profile *profile, const struct list *list,
			const json_object *added)
{
	const char *const *old = *list_in(profile, list);
	size_t count = 0;

	while (old && old[count])
		count++;
	const char **items = task_alloc(t, count + json_count(added) + 1, sizeof(*items));

	for (size_t i = 0; i < count; i++)
		items[i] = old[i];
	for (size_t i = 0; i < json_count(added); i++) {
		items[count + i] = json_string_at(added, i);
		if (list->is_valid && !list->is_valid(items[count + i]))
			return fail(t, E_INVALID_CONFIG, "%s[%zu] must be %s", list->key, i,
				    list->form);
	}
	*list_in(profile, list) = items;
	return true;
}

/* The file's lists are added to those that we ship, so that no protection is lost by omission. */
static bool apply_entry(struct task *t, struct agent_profile *profile, json_object *input)
{
	const size_t len = strlen(profile->name);
	const struct entry *entry = decode_entry(t, input);

	if (!entry)
		return false;
	if (len == 0 || len > MAX_NAME_BYTES || profile->name[0] == '-' ||
	    strspn(profile->name, LETTERS DIGITS "-_") != len)
		return fail(t, E_INVALID_CONFIG,
			    "a name is up to %d letters, digits, - and _, and starts with no -",
			    MAX_NAME_BYTES);
	profile->needs_proxy |= entry->needs_proxy;
	if (entry->program)
		profile->program = entry->program;
	if (!profile->program || (profile->program[0] != '/' && strchr(profile->program, '/')))
		return fail(t, E_INVALID_CONFIG,
			    "program must be a name on PATH, or an absolute path");
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		if (!extend_list(t, profile, &lists[i], entry->lists[i].items))
			return false;
	return true;
}

static const struct agent_profile *find_shipped(const char *name)
{
	for (const struct agent_profile *profile = agent_profiles; profile->name; profile++)
		if (text_equal(profile->name, name))
			return profile;
	return NULL;
}

static json_object *all_names(struct task *t, const struct admin *a)
{
	json_object *names = task_array(t);

	for (const struct agent_profile *profile = agent_profiles; profile->name; profile++)
		push_string(names, profile->name);
	if (!a->config.agents)
		return names;
	json_object_object_foreach(a->config.agents, name, entry) {
		(void)entry;
		if (!find_shipped(name) && !(name[0] && strchr(CONFIG_COMMENT_MARKS, name[0])))
			push_string(names, name);
	}
	return names;
}

static bool refuse_name(struct task *t, const json_object *names, const char *name)
{
	AUTO_BUF struct buf known = { 0 };

	for (size_t i = 0; i < json_count(names); i++)
		buf_join(&known, ", ", json_string_at(names, i));
	return fail(t, E_INVALID_ARGUMENTS, "there is no agent named %.80s",
		    text_shown_name(name)) ||
	       with_hint(t,
			 "The agents are: %s. Run any other program with `pgsandbox agent run -- "
			 "PROGRAM`.",
			 buf_str(&known));
}

const struct agent_profile *agent_profile_find(struct task *t, const struct admin *a,
					       const char *name)
{
	const json_object *names = all_names(t, a);
	const struct agent_profile *shipped = find_shipped(name);
	json_object *input = get(a->config.agents, name);

	if (!json_has_string(names, name) && !refuse_name(t, names, name))
		return NULL;
	if (shipped && !input)
		return shipped;
	struct agent_profile *profile = task_alloc(t, 1, sizeof(*profile));

	*profile = shipped ? *shipped : (struct agent_profile){ .name = name };
	if (apply_entry(t, profile, input))
		return profile;
	task_default_hint(t, error_kinds[E_INVALID_CONFIG].hint);
	task_report_as(t, E_INVALID_CONFIG);
	task_add_context(t, "PGSANDBOX_CONFIG: agents.%.80s", text_shown_name(name));
	return NULL;
}

static void describe(struct task *t, json_object *row, struct agent_profile profile)
{
	put_string(row, "name", profile.name);
	put_string(row, "program", profile.program);
	put_bool(row, "needsProxy", profile.needs_proxy);
	for (const struct list *list = lists; list < lists + COUNT_OF(lists); list++) {
		json_object *items = put_array(row, list->key);
		/* A value in the environment may be a key. */
		const char *end = list->is_valid == is_assignment ? "=" : "";

		for (const char *const *item = *list_in(&profile, list); item && *item; item++)
			push_string(items, task_printf(t, "%.*s", (int)strcspn(*item, end), *item));
	}
}

bool verb_list_agents(struct task *t, struct admin *a, const void *input)
{
	const json_object *names = all_names(t, a);
	json_object *rows = put_array(t->result, "agents");

	(void)input;
	for (size_t i = 0; i < json_count(names); i++) {
		const struct agent_profile *profile =
			agent_profile_find(t, a, json_string_at(names, i));

		if (!profile)
			return false;
		describe(t, push_object(rows), *profile);
	}
	return true;
}
