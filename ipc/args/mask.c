#include "ipc/args/mask.h"

#include <string.h>

#include "ipc/base/text.h"

static const char *const replacements[] = { "auto",   "null", "text", "email", "name", "phone",
					    "number", "date", "time", "uuid",  "json", NULL };

/* Reads one part of a name, which is NULL for a *. Returns what follows it, or NULL. */
static const char *read_part(struct task *t, const char *at, const char **part)
{
	AUTO_BUF struct buf name = { 0 };

	*part = NULL;
	if (*at == '*')
		return at + 1;
	if (*at != '"') {
		buf_add(&name, at, strcspn(at, ".*\""));
		at += name.len;
	} else {
		for (at++; *at != '"' || at[1] == '"'; at += *at == '"' ? 2 : 1) {
			if (!*at)
				return NULL;
			buf_add_char(&name, *at);
		}
		at++;
	}
	*part = task_strdup(t, buf_str(&name));
	return name.len > 0 ? at : NULL;
}

static bool add_rule(struct task *t, const char *text, const char *as, struct mask_rules *rules)
{
	const char *parts[3] = { NULL },
		   *at = read_part(t, text_trim(task_strdup(t, text)), &parts[0]);
	size_t count = 1;

	while (at && *at == '.' && count < COUNT_OF(parts))
		at = read_part(t, at + 1, &parts[count++]);
	if (!at || *at || count < 2)
		return fail(t, E_INVALID_CONFIG,
			    "mask has \"%.200s\", which is neither table.column nor "
			    "schema.table.column; each part is a whole name, or *",
			    text);
	rules->rules[rules->count++] = (struct mask_rule){
		text, count == 3 ? parts[0] : NULL, parts[count - 2], parts[count - 1], count == 3,
		as
	};
	return true;
}

/* Returns the replacement of that name, in any case; or NULL. */
static const char *find_replacement(struct task *t, const char *name)
{
	name = name ? text_trim(task_strdup(t, name)) : "";
	for (const char *const *known = replacements; *known; known++)
		if (strcasecmp(name, *known) == 0)
			return *known;
	return NULL;
}

static bool add_columns(struct task *t, const json_object *columns, struct mask_rules *rules)
{
	json_object_object_foreach(columns, name, value) {
		const char *as = value ? find_replacement(t, get_string(columns, name)) : "null";
		AUTO_BUF struct buf known = { 0 };

		/* A table's name may well start with an underscore. */
		if (name[0] && strchr(CONFIG_COMMENT_MARKS, name[0]) && !strchr(name, '.'))
			continue;
		for (size_t i = 0; !as && replacements[i]; i++)
			buf_join(&known, ", ", replacements[i]);
		if (known.len > 0)
			return fail(t, E_INVALID_CONFIG,
				    "mask.columns must give \"%.200s\" one of: %s", name,
				    known.data);
		if (!add_rule(t, name, as, rules))
			return false;
	}
	return true;
}

bool mask_rules_parse(struct task *t, const json_object *mask, struct mask_rules *rules)
{
	const json_object *keep = get(mask, "keep"), *columns = get(mask, "columns");

	if (!json_object_is_type(mask, json_type_object))
		return fail(t, E_INVALID_CONFIG, "mask must be an object, such as {}");
	json_object_object_foreach(mask, key, value) {
		(void)value;
		if (!text_equal(key, "keep") && !text_equal(key, "columns") &&
		    !(key[0] && strchr(CONFIG_COMMENT_MARKS, key[0])))
			return fail(t, E_INVALID_CONFIG,
				    "mask has the key \"%.80s\", but takes only keep and columns",
				    key);
	}
	if (keep && !json_object_is_type(keep, json_type_array))
		return fail(t, E_INVALID_CONFIG, "mask.keep must be a list of columns");
	if (columns && !json_object_is_type(columns, json_type_object))
		return fail(t, E_INVALID_CONFIG,
			    "mask.columns must be an object of columns and their replacements");
	const size_t count =
		json_count(keep) + (columns ? (size_t)json_object_object_length(columns) : 0);

	if (count > MASK_MAX_RULES)
		return fail(t, E_INVALID_CONFIG, "mask has more than %d rules", MASK_MAX_RULES);
	*rules = (struct mask_rules){ task_alloc(t, count + 1, sizeof(*rules->rules)) };
	for (size_t i = 0; i < json_count(keep); i++) {
		const char *text = json_string_at(keep, i);

		if (!text)
			return fail(t, E_INVALID_CONFIG, "mask.keep must be a list of columns");
		if (!add_rule(t, text, NULL, rules))
			return false;
	}
	return !columns || add_columns(t, columns, rules);
}
