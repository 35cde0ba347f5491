#include "supervisor/front/cli/flags.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"
#include "ipc/base/utf8.h"

struct reader {
	struct task *t;
	const struct console *console;
	const struct params *params;
	json_object *input;
	int index;	    /* of the argument last read */
	const char *flag;   /* without its dashes */
	const char *joined; /* the value in --flag=value, or NULL */
	int *file;
	json_object *paths, *texts; /* by key, the last file that was read for an input */
};

const char *flags_spell(struct task *t, const char *name)
{
	struct buf out = { 0 };

	for (; *name; name++) {
		if (*name == '_' || isupper((unsigned char)*name))
			buf_add_char(&out, '-');
		if (*name != '_')
			buf_add_char(&out, (char)tolower((unsigned char)*name));
	}
	return task_own(t, buf_take(&out), free);
}

static const char *camel_case(struct task *t, const char *name)
{
	struct buf out = { 0 };

	for (bool raise = false; *name; name++) {
		const bool separates = *name == '-' || *name == '_';

		if (!separates)
			buf_add_char(&out, (char)(raise ? toupper((unsigned char)*name) : *name));
		raise = separates;
	}
	return task_own(t, buf_take(&out), free);
}

static const char *peek(const struct reader *r)
{
	return r->index + 1 < r->console->argc ? r->console->argv[r->index + 1] : NULL;
}

/* Refuses an argument that is not UTF-8, since a repair would silently change the data. */
static bool check_text(const struct reader *r, const char *text)
{
	return utf8_valid_len(text, strlen(text)) == strlen(text) ||
	       fail(r->t, E_INVALID_ARGUMENTS, "argument %d is not UTF-8", r->index);
}

static bool take_path(struct reader *r, const char **path)
{
	*path = r->joined ? r->joined : peek(r);
	r->index += !r->joined;
	return *path || fail(r->t, E_INVALID_ARGUMENTS, "--%s needs a value", r->flag);
}

static bool take_value(struct reader *r, const char **value)
{
	return take_path(r, value) && check_text(r, *value);
}

static bool take_file(struct reader *r, const char **text)
{
	const char *path = NULL;

	return take_path(r, &path) && (*text = console_read_file(r->t, r->console, r->index, path));
}

static bool take_open_file(struct reader *r)
{
	const char *path = NULL;

	if (*r->file >= 0)
		return fail(r->t, E_INVALID_ARGUMENTS, "--%s may be given only once", r->flag);
	return take_path(r, &path) &&
	       (*r->file = console_file(r->t, r->console, r->index, path)) >= 0;
}

static bool take_pair(struct reader *r, const char **key, const char **value)
{
	if (!take_value(r, value))
		return false;
	const char *equals = strchr(*value, '=');

	if (!equals || equals == *value)
		return fail(r->t, E_INVALID_ARGUMENTS, "--%s needs KEY=VALUE", r->flag);
	*key = task_printf(r->t, "%.*s", (int)(equals - *value), *value);
	*value = equals + 1;
	return true;
}

static bool parse_json(const struct reader *r, const char *text, enum json_dialect dialect,
		       json_object **value)
{
	struct json_problem problem;

	return json_parse(text, strlen(text), dialect, value, &problem) ||
	       fail(r->t, E_INVALID_ARGUMENTS, "--%s: line %zu, column %zu: %s", r->flag,
		    problem.line, problem.column, problem.what);
}

static bool merge_input(const struct reader *r, const char *text)
{
	AUTO_JSON json_object *object = NULL;

	if (!parse_json(r, text, JSON_RELAXED, &object))
		return false;
	put_all(r->input, object);
	return json_object_is_type(object, json_type_object) ||
	       fail(r->t, E_INVALID_ARGUMENTS, "--%s needs a JSON object", r->flag);
}

static bool set_pair(struct reader *r, bool as_json)
{
	const char *key = NULL, *text = NULL;
	json_object *value = NULL;

	if (!take_pair(r, &key, &text) || (as_json && !parse_json(r, text, JSON_STRICT, &value)))
		return false;
	put(r->input, camel_case(r->t, key), as_json ? value : json_new_string(text));
	return true;
}

/* Returns the array or object that an item flag adds to, parsing it if it was given as text. */
static json_object *container(const struct reader *r, const struct param *p, json_type type)
{
	const char *text = get_string(r->input, p->key);
	json_object *parsed = NULL;

	if (text && json_parse(text, strlen(text), JSON_STRICT, &parsed, NULL))
		put(r->input, p->key, parsed);
	if (!get(r->input, p->key))
		put(r->input, p->key,
		    type == json_type_object ? json_new_object() : json_new_array());
	if (!get_typed(r->input, p->key, type))
		task_set_error(r->t, E_INVALID_ARGUMENTS, "--%s cannot add to what %s holds",
			       r->flag, p->key);
	return get_typed(r->input, p->key, type);
}

/* Adds the choices that the flag names with commas between them, or all if it has no value. */
static bool add_choices(struct reader *r, const struct param *p, json_object *items)
{
	const char *text = NULL;

	if (!r->joined && (!peek(r) || peek(r)[0] == '-')) {
		for (const char *const *choice = p->choices; *choice; choice++)
			push_string(items, *choice);
		return true;
	}
	if (!take_value(r, &text))
		return false;
	if (text[0] == '[')
		put_string(r->input, p->key, text);
	else
		for (char *rest = task_strdup(r->t, text); rest;)
			push_string(items, strsep(&rest, ","));
	return true;
}

static bool add_item(struct reader *r, const struct param *p)
{
	json_object *items =
		container(r, p, p->type == PARAM_OBJECT ? json_type_object : json_type_array);
	const char *key = NULL, *text = NULL;
	json_object *value = NULL;

	if (items && p->choices)
		return add_choices(r, p, items);
	if (!items || !(p->type == PARAM_OBJECT ? take_pair(r, &key, &text) : take_value(r, &text)))
		return false;
	/* If the item flag is also the input's own flag, a JSON array replaces earlier items. */
	if (!key && text[0] == '[' && text[1] && text_equal(camel_case(r->t, p->item_flag), p->key))
		put_string(r->input, p->key, text);
	else if (!key)
		push_string(items, text);
	else if (!p->verbatim && json_parse(text, strlen(text), JSON_STRICT, &value, NULL))
		put(items, key, value);
	else
		put_string(items, key, text);
	return true;
}

/* Refuses a flag as another flag's value, or `--owner $UNSET --dry-run` would be no dry run. */
static bool check_value_is_no_flag(const struct reader *r)
{
	const char *next = r->joined ? NULL : peek(r);

	if (!next || !text_starts(next, "--") || !isalpha((unsigned char)next[2]))
		return true;
	const char *end = next + 2;

	while (isalnum((unsigned char)*end) || *end == '-' || *end == '_')
		end++;
	/* A value of several lines is a SQL script that begins with a comment. */
	if ((*end && *end != '=') || strchr(end, '\n'))
		return true;
	task_set_error(r->t, E_INVALID_ARGUMENTS, "--%s needs a value, but %.*s follows it",
		       r->flag, (int)(end - next), next);
	return with_hint(r->t, "If that is the value, write --%s=VALUE.", r->flag);
}

/* Sets one input from its flag. The value stays a string, which params_decode() converts. */
static bool set_key(struct reader *r, const char *key)
{
	const struct param *p = param_find(r->params, key);
	const char *value = "true";
	bool ignored = false;

	if (!p && text_starts(key, "allow") && !text_starts(key, "allowC") &&
	    !text_starts(key, "allowed"))
		return fail(r->t, E_INVALID_ARGUMENTS, "there is no flag --%.80s",
			    text_shown_name(r->flag)) ||
		       with_hint(r->t,
				 "Commands are allowed more by --allow-network HOST:PORT and "
				 "--allow-read PATH, and to write by PGSANDBOX_EXEC_WRITE_PATHS.");
	if (!p) {
		put_bool(r->input, key, true);
		return params_decode(r->t, r->params, r->input); /* fails, naming the nearest key */
	}
	if ((p->type != PARAM_BOOL || r->joined || (peek(r) && text_to_bool(peek(r), &ignored))) &&
	    !(check_value_is_no_flag(r) && take_value(r, &value)))
		return false;
	put_string(r->input, key, value);
	return true;
}

static void put_file(const struct reader *r, const char *key, const char *text)
{
	put_string(r->input, key, text);
	put(r->texts, key, json_object_get(get(r->input, key)));
	put_string(r->paths, key, r->joined ? r->joined : r->console->argv[r->index]);
}

static bool read_flag(struct reader *r)
{
	const char *key = camel_case(r->t, r->flag), *text = NULL;

	if (text_equal(key, "input"))
		return take_value(r, &text) && merge_input(r, text);
	if (text_equal(key, "inputFile"))
		return take_file(r, &text) && merge_input(r, text);
	if (text_equal(key, "set") || text_equal(key, "setJson"))
		return set_pair(r, text_equal(key, "setJson"));
	for (const struct param *p = r->params->rows; p->key; p++) {
		if (p->item_flag && text_equal(key, camel_case(r->t, p->item_flag)))
			return add_item(r, p);
		if (p->file_flag && text_equal(key, camel_case(r->t, p->file_flag)))
			return take_open_file(r);
		if (p->from_file && text_equal(key, task_printf(r->t, "%sFile", p->key))) {
			if (take_file(r, &text))
				put_file(r, p->key, text);
			else if (p->size_hint && r->index < r->console->argc &&
				 r->console->files[r->index] >= 0)
				task_set_hint(r->t, "%s", p->size_hint);
			return text != NULL;
		}
		if (p->type == PARAM_BOOL && !r->joined &&
		    (text_equal(r->flag, p->off_flag) ||
		     text_equal(key, camel_case(r->t, task_printf(r->t, "no-%s", p->key))))) {
			put_bool(r->input, p->key, false);
			return true;
		}
	}
	return set_key(r, key);
}

/* Returns the long form of a short flag that the command has, and otherwise `argument`. */
static const char *expand_short_flag(const struct reader *r, const char *argument)
{
	static const char *const short_flags[][2] = {
		{ "-c", "client" },
		{ "-s", "scope" },
		{ "-y", "yes" },
	};

	for (size_t i = 0; i < COUNT_OF(short_flags); i++)
		if (text_starts(argument, short_flags[i][0]) && strcspn(argument, "=") == 2 &&
		    param_find(r->params, short_flags[i][1]))
			return task_printf(r->t, "--%s%s", short_flags[i][1], argument + 2);
	return argument;
}

/* Makes all the arguments after `--` the `command` input. */
static bool take_command(struct reader *r)
{
	json_object *command = put_array(r->input, "command");

	while (++r->index < r->console->argc) {
		if (!check_text(r, r->console->argv[r->index]))
			return false;
		push_string(command, r->console->argv[r->index]);
	}
	return true;
}

static bool read_argument(struct reader *r, const char *positional, struct flags *flags)
{
	const char *argument = expand_short_flag(r, r->console->argv[r->index]);
	const size_t len = strcspn(argument, "=");

	/* An action may be followed by the name of what it acts on. */
	if (text_equal(positional, "action") && get(r->input, positional) &&
	    param_find(r->params, "name"))
		positional = "name";
	if (text_equal(argument, "--help") || text_equal(argument, "-h")) {
		flags->help = true;
	} else if (text_equal(argument, "--json")) {
		flags->json = true;
	} else if (text_equal(argument, "--") && param_find(r->params, "command") &&
		   !text_equal(positional, "command")) {
		return take_command(r);
	} else if (text_starts(argument, "--") && len > 2) {
		r->flag = task_printf(r->t, "%.*s", (int)len - 2, argument + 2);
		r->joined = argument[len] ? argument + len + 1 : NULL;
		flags->has_input |= text_starts(r->flag, "input") || text_starts(r->flag, "set");
		return read_flag(r);
	} else if (positional && !get(r->input, positional)) {
		if (!check_text(r, argument))
			return false;
		put_string(r->input, positional, argument);
	} else {
		task_set_error(r->t, E_INVALID_ARGUMENTS, "unexpected argument \"%.200s\"",
			       text_shown_name(argument));
		return with_hint(r->t, "Give each value after its flag; --help lists the flags.");
	}
	return true;
}

/* Returns whether --json is among the arguments that were not parsed because of an error. */
static bool json_follows(const struct console *console, int from)
{
	for (int i = from; i < console->argc && !text_equal(console->argv[i], "--"); i++)
		if (text_equal(console->argv[i], "--json"))
			return true;
	return false;
}

bool flags_parse(struct task *t, const struct console *console, int first,
		 const struct params *params, const char *positional, struct flags *flags)
{
	struct reader r = { t,	  console, params,	 task_object(t), first,
			    NULL, NULL,	   &flags->file, task_object(t), task_object(t) };

	*flags = (struct flags){ .file = -1, .input = r.input, .paths = r.paths };
	for (; r.index < console->argc && !flags->help; r.index++) {
		const int start = r.index;

		if (!read_argument(&r, positional, flags)) {
			flags->json |= json_follows(console, start);
			return false;
		}
	}
	json_object_object_foreach(r.texts, key, text) {
		if (text != get(r.input, key)) /* a later flag has replaced it */
			json_object_object_del(r.paths, key);
	}
	return true;
}
