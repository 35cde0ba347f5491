#include "supervisor/setup/clients/entry_format.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/wire/sealed.h"

/* Where an entry is, or would go, in a document. */
struct location {
	const char *path[6]; /* section, subsection, name, key, variable, NULL */
	size_t depth;
	json_object *value; /* NULL if the entry does not exist */
};

static const char *const *path_to(struct location *location, const char *key, const char *variable)
{
	location->path[location->depth] = key;
	location->path[location->depth + 1] = variable;
	return location->path;
}

static bool find_entry(struct task *t, const struct client_format *format, const struct buf *bytes,
		       const char *name, struct location *location)
{
	json_object *inner = NULL;

	*location = (struct location){ { format->section, name }, 2, NULL };
	if (!format->syntax->get(t, bytes, location->path, &location->value))
		return false;
	if (location->value || !format->subsection)
		return true;
	if (!format->syntax->get(t, bytes,
				 (const char *[]){ format->section, format->subsection, NULL },
				 &inner))
		return false;
	/* A member with a `type` is no subsection, but a server that happens to have its name. */
	if (json_object_is_type(inner, json_type_object) && !get_string(inner, "type"))
		*location = (struct location){ { format->section, format->subsection, name },
					       3,
					       get(inner, name) };
	return true;
}

static void decode(struct task *t, const struct client_format *format, json_object *value,
		   struct client_entry *entry)
{
	/* Older releases of Zed nest the path, arguments and environment in `command`. */
	json_object *nested = get_typed(value, "command", json_type_object);
	const json_object *joined = get_typed(value, "command", json_type_array);
	json_object *holder = nested ? nested : value;
	const json_object *args = joined ? joined : get_typed(holder, "args", json_type_array);
	json_object *env = get_typed(holder, format->env_key, json_type_object);

	*entry = (struct client_entry){ get_string(holder, nested ? "path" : "command"),
					task_array(t), task_object(t) };
	for (size_t i = 0; i < json_count(args); i++) {
		if (joined && i == 0)
			entry->command = json_string_at(args, i);
		else if (json_string_at(args, i))
			push_string(entry->args, json_string_at(args, i));
	}
	if (!env)
		return;
	json_object_object_foreach(env, variable, setting) {
		if (json_object_is_type(setting, json_type_string))
			put(entry->env, variable, json_object_get(setting));
	}
}

static json_object *encode(struct task *t, const struct client_format *format,
			   const struct client_entry *entry)
{
	json_object *value = task_object(t);

	if (format->type)
		put_string(value, "type", format->type);
	if (format->joins_command) {
		push_string(put_array(value, "command"), entry->command);
		push_all(get(value, "command"), entry->args);
	} else {
		put_string(value, "command", entry->command);
		put(value, "args", json_object_get(entry->args));
	}
	if (json_object_object_length(entry->env) > 0)
		put(value, format->env_key, json_object_get(entry->env));
	return value;
}

bool entry_is_mentioned(const struct buf *bytes, const char *name)
{
	return memmem(buf_str(bytes), bytes->len, name, strlen(name)) != NULL;
}

bool entry_read(struct task *t, const struct client_file *file, const struct buf *bytes,
		const char *name, struct client_entry *entry)
{
	struct location location;
	const bool understood = find_entry(t, file->format, bytes, name, &location);

	decode(t, file->format, understood ? location.value : NULL, entry);
	return understood;
}

/* Changes one variable at a time, so that the others keep their formatting and comments. */
static bool update_env(struct task *t, const struct client_format *format, struct buf *bytes,
		       struct location *location, const json_object *old, const json_object *wanted)
{
	const json_object *present = get(location->value, format->env_key);

	json_object_object_foreach(wanted, variable, setting) {
		if (!json_object_equal(get(present, variable), setting) &&
		    !format->syntax->set(t, bytes, path_to(location, format->env_key, variable),
					 setting))
			return false;
	}
	json_object_object_foreach(old, dropped, unused) {
		(void)unused;
		if (!get(wanted, dropped) &&
		    !format->syntax->remove(t, bytes, path_to(location, format->env_key, dropped)))
			return false;
	}
	json_object *left = NULL;

	if (!format->syntax->get(t, bytes, path_to(location, format->env_key, NULL), &left))
		return false;
	const bool emptied = json_object_object_length(old) > 0 &&
			     json_object_is_type(left, json_type_object) &&
			     json_object_object_length(left) == 0;

	return !emptied || format->syntax->remove(t, bytes, location->path);
}

static bool update(struct task *t, const struct client_format *format, struct buf *bytes,
		   struct location *location, const struct client_entry *entry)
{
	json_object *wanted = encode(t, format, entry);
	struct client_entry old;

	decode(t, format, location->value, &old);
	if (!old.command && (get(location->value, "url") || get(location->value, "httpUrl") ||
			     get(location->value, "serverUrl"))) {
		task_set_error(t, E_INVALID_CONFIG,
			       "its entry of that name is for a remote server");
		return with_hint(t, "Remove that entry, or choose another name with --name.");
	}
	json_object_object_foreach(wanted, key, value) {
		const bool is_env = text_equal(key, format->env_key);
		/* Do not add a type, or empty arguments, to an entry that works without them. */
		const bool is_default = old.command && !get(location->value, key) &&
					(text_equal(key, "type") ||
					 (text_equal(key, "args") && json_count(value) == 0));

		if (!is_env && !is_default &&
		    !format->syntax->set(t, bytes, path_to(location, key, NULL), value))
			return false;
	}
	return update_env(t, format, bytes, location, old.env, entry->env);
}

bool entry_write(struct task *t, const struct client_file *file, struct buf *bytes,
		 const char *name, const struct client_entry *entry)
{
	const struct client_format *format = file->format;
	struct client_entry written;
	struct location location;

	if (!find_entry(t, format, bytes, name, &location) ||
	    !(location.value
		      ? update(t, format, bytes, &location, entry)
		      : format->syntax->set(t, bytes, location.path, encode(t, format, entry))) ||
	    !entry_read(t, file, bytes, name, &written))
		return false;
	return (text_equal(written.command, entry->command) &&
		json_object_equal(written.args, entry->args) &&
		json_object_equal(written.env, entry->env)) ||
	       fail(t, E_INVALID_CONFIG, "the entry would not read back as it was written");
}

bool entry_add_timeout(struct task *t, const struct client_file *file, struct buf *bytes,
		       const char *name)
{
	const struct client_format *format = file->format;
	const struct client_timeout *timeout = &format->timeout;
	json_object *general = NULL;
	struct location location;

	if (!find_entry(t, format, bytes, name, &location) ||
	    (timeout->general[0] && !format->syntax->get(t, bytes, timeout->general, &general)))
		return false;
	/* In opencode's newer layout the key has another form, and the default is a day. */
	const bool in_subsection = location.depth > 2;

	if (!timeout->key || general || in_subsection ||
	    json_object_object_get_ex(location.value, timeout->key, NULL))
		return true;
	return format->syntax->set(t, bytes, path_to(&location, timeout->key, NULL),
				   task_own_json(t, json_object_new_int64(timeout->value))) &&
	       find_entry(t, format, bytes, name, &location); /* check that it still parses */
}

bool entry_remove(struct task *t, const struct client_file *file, struct buf *bytes,
		  const char *name)
{
	struct location location;

	return find_entry(t, file->format, bytes, name, &location) &&
	       file->format->syntax->remove(t, bytes, location.path) &&
	       find_entry(t, file->format, bytes, name, &location); /* check that it still parses */
}

const char *entry_inline_url(const struct client_entry *entry)
{
	const char *url = get_string(entry->env, SEALED_ADMIN_URL);

	for (size_t i = 0; i < json_count(entry->args); i++) {
		const char *arg = json_string_at(entry->args, i);

		if (text_equal(arg, SEALED_ADMIN_URL_FLAG) && i + 1 < json_count(entry->args))
			url = json_string_at(entry->args, i + 1);
		else if (text_starts(arg, SEALED_ADMIN_URL_FLAG "=") ||
			 text_starts(arg, SEALED_ADMIN_URL "=")) /* for env(1) or docker */
			url = strchr(arg, '=') + 1;
	}
	return text_blank(url) ? NULL : url;
}

bool entry_args_are_ours(const json_object *args)
{
	return json_count(args) == 0 || text_equal(json_string_at(args, 0), "mcp") ||
	       text_equal(json_string_at(args, 0), "stdio") ||
	       text_starts(json_string_at(args, 0), SEALED_ADMIN_URL_FLAG);
}
