#include "ipc/wire/param.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"

/* Leaves room for the levels that a message or a result wraps around an input. */
enum {
	MAX_INPUT_DEPTH = JSON_MAX_DEPTH / 2
};

const struct params no_params = { (const struct param[]){ { 0 } }, 1 };

void put_optional(json_object *object, const char *key, struct optional_int number)
{
	put(object, key, number.set ? json_object_new_int64(number.value) : NULL);
}

const struct param *param_find(const struct params *params, const char *key)
{
	for (const struct param *p = params->rows; p->key; p++)
		if (text_equal(p->key, key))
			return p;
	return NULL;
}

static bool refuse_unknown(struct task *t, const struct params *params, const char *key)
{
	AUTO_BUF struct buf known = { 0 };
	struct nearest nearest = { 0 };

	for (const struct param *p = params->rows; p->key; p++) {
		text_nearest(&nearest, key, p->key);
		buf_join(&known, ", ", p->key);
	}
	if (!nearest.name)
		return fail(t, E_INVALID_ARGUMENTS, "unknown key \"%.80s\"; none is expected",
			    text_shown_name(key));
	task_set_error(t, E_INVALID_ARGUMENTS, "unknown key \"%.80s\"; the nearest known is \"%s\"",
		       text_shown_name(key), nearest.name);
	return with_hint(t, "The known keys are: %s.", buf_str(&known));
}

static bool wrong_type(struct task *t, const struct param *p, const char *expected)
{
	return fail(t, E_INVALID_ARGUMENTS, "%s must be %s", p->key, expected);
}

static enum error_code range_code(const struct param *p)
{
	return p->range_code != E_NONE ? p->range_code : E_INVALID_ARGUMENTS;
}

static bool is_absent(const struct param *p, json_object *value)
{
	if (!json_object_is_type(value, json_type_string))
		return value == NULL;
	const char *text = json_object_get_string(value);

	return (!p->verbatim || p->type == PARAM_OBJECT) &&
	       (text_blank(text) || (!p->required && text_equal(text, "null")));
}

/* Returns the text of a string, a number or a boolean, and NULL for any other value. */
static const char *scalar_text(json_object *value)
{
	const bool container = json_object_is_type(value, json_type_object) ||
			       json_object_is_type(value, json_type_array);

	return container ? NULL : json_object_get_string(value);
}

/* Refuses deep nesting, and NUL in any string, which neither Postgres nor the kernel takes. */
static bool check_content(struct task *t, const struct param *p, json_object *value, int depth)
{
	if (depth > MAX_INPUT_DEPTH)
		return fail(t, E_INVALID_ARGUMENTS, "%s nests more than %d deep", p->key,
			    MAX_INPUT_DEPTH);
	if (json_object_is_type(value, json_type_string) &&
	    strlen(json_object_get_string(value)) != (size_t)json_object_get_string_len(value))
		return fail(t, range_code(p), "%s holds a NUL character", p->key);
	for (size_t i = 0; i < json_count(value); i++)
		if (!check_content(t, p, json_at(value, i), depth + 1))
			return false;
	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreach(value, key, member) {
			(void)key;
			if (!check_content(t, p, member, depth + 1))
				return false;
		}
	}
	return true;
}

static bool check_size(struct task *t, const struct param *p, size_t size, size_t usual,
		       const char *unit)
{
	const size_t max = p->max ? (size_t)p->max : usual;

	if (size <= max)
		return true;
	task_set_error(t, range_code(p), "%s has %zu %s; the limit is %zu", p->key, size, unit,
		       max);
	return p->size_hint && with_hint(t, "%s", p->size_hint);
}

static bool check_choice(struct task *t, const struct param *p, const char *text)
{
	AUTO_BUF struct buf choices = { 0 };

	if (!p->choices || text_in(text, p->choices))
		return true;
	for (const char *const *choice = p->choices; *choice; choice++)
		buf_join(&choices, ", ", *choice);
	return fail(t, range_code(p), "%s %s: %s", p->key,
		    p->type == PARAM_STRINGS ? "may hold only" : "must be one of",
		    buf_str(&choices));
}

static bool decode_string(struct task *t, const struct param *p, json_object *input,
			  const char **out)
{
	const char *text = scalar_text(get(input, p->key));

	if (!text)
		return wrong_type(t, p, "a string");
	if (!check_size(t, p, strlen(text), PARAM_DEFAULT_MAX_BYTES, "bytes") ||
	    !check_choice(t, p, text))
		return false;
	if (!get_string(input, p->key))
		put_string(input, p->key, text);
	/* Kept by the task too, so that it outlives any later change to the input. */
	*out = json_object_get_string(task_own_json(t, json_object_get(get(input, p->key))));
	return true;
}

static bool decode_bool(struct task *t, const struct param *p, json_object *input, bool *out)
{
	const char *text = scalar_text(get(input, p->key));

	if (!text || !text_to_bool(text, out))
		return wrong_type(t, p, "true or false");
	put_bool(input, p->key, *out);
	return true;
}

static bool decode_int(struct task *t, const struct param *p, json_object *input, int64_t *out)
{
	const char *text = scalar_text(get(input, p->key));

	if (!text || !text_to_int(text, out))
		return wrong_type(t, p, "a whole number that fits in 64 bits");
	if (*out < p->min)
		return fail(t, range_code(p), "%s must be at least %" PRId64 ", not %" PRId64,
			    p->key, p->min, *out);
	if (p->max && *out > p->max) {
		if (!p->clamp)
			return fail(t, range_code(p),
				    "%s must be at most %" PRId64 ", not %" PRId64, p->key, p->max,
				    *out);
		task_warn(t, "%s was lowered to its maximum, %" PRId64 ".", p->key, p->max);
		*out = p->max;
	}
	put_int(input, p->key, *out);
	return true;
}

static bool decode_number(struct task *t, const struct param *p, json_object *input, double *out)
{
	const char *text = scalar_text(get(input, p->key));
	char *end = NULL;

	*out = text ? strtod(text, &end) : 0;
	if (!(*out > 0 && *out <= (double)p->max) || !text_blank(end))
		return wrong_type(t, p,
				  task_printf(t, "a number above 0, and at most %" PRId64, p->max));
	put(input, p->key, json_object_new_double(*out));
	return true;
}

/* Decodes an array or an object, also from a string that holds its JSON, as some clients send. */
static bool decode_container(struct task *t, const struct param *p, json_object *input,
			     json_type type, json_object **out)
{
	const char *text = get_string(input, p->key);
	json_object *parsed = NULL;

	if (text && json_parse(text, strlen(text), JSON_STRICT, &parsed, NULL)) {
		put(input, p->key, parsed);
		if (!check_content(t, p, parsed, 0))
			return false;
	}
	*out = task_own_json(t, json_object_get(get_typed(input, p->key, type)));
	if (type == json_type_object)
		return *out ? check_size(t, p, strlen(json_text(*out)), KIB(16), "bytes")
			    : wrong_type(t, p, "an object");
	return *out ? check_size(t, p, json_count(*out), PARAM_DEFAULT_MAX_ITEMS, "items")
		    : wrong_type(t, p, "an array") ||
			       with_hint(t, "Give it as JSON, such as [\"a\", \"b\"].");
}

static bool decode_strings(struct task *t, const struct param *p, json_object *input,
			   json_object **out)
{
	json_object *items = NULL;

	if (!decode_container(t, p, input, json_type_array, &items))
		return false;
	*out = task_array(t);
	for (size_t i = 0; i < json_count(items); i++) {
		const char *text = scalar_text(json_at(items, i));

		if (!text)
			return wrong_type(t, p, "an array of strings");
		if (!check_choice(t, p, text))
			return false;
		push_string(*out, text);
	}
	put(input, p->key, json_object_get(*out));
	return true;
}

static bool decode_document(struct task *t, const struct param *p, json_object *input,
			    const char **out)
{
	json_object *value = task_own_json(t, json_object_get(get(input, p->key)));

	*out = json_object_is_type(value, json_type_string) ? json_object_get_string(value)
							    : json_text(value);
	return check_size(t, p, strlen(*out), PARAM_DEFAULT_MAX_BYTES, "bytes");
}

static bool decode_present(struct task *t, const struct param *p, json_object *input, void *out)
{
	switch (p->type) {
	case PARAM_STRING:
		return decode_string(t, p, input, out);
	case PARAM_BOOL:
		return decode_bool(t, p, input, out);
	case PARAM_INT:
		return decode_int(t, p, input, out);
	case PARAM_OPTIONAL_INT:
		((struct optional_int *)out)->set = true;
		return decode_int(t, p, input, &((struct optional_int *)out)->value);
	case PARAM_NUMBER:
		return decode_number(t, p, input, out);
	case PARAM_OBJECT:
		return decode_container(t, p, input, json_type_object, out);
	case PARAM_DOCUMENT:
		return decode_document(t, p, input, out);
	case PARAM_ARRAY:
		return decode_container(t, p, input, json_type_array, out);
	case PARAM_STRINGS:
		return decode_strings(t, p, input, out);
	}
	return false;
}

static bool decode(struct task *t, const struct param *p, json_object *input, void *out)
{
	if (!check_content(t, p, get(input, p->key), 0))
		return false;
	if (!is_absent(p, get(input, p->key)))
		return decode_present(t, p, input, out);
	if (p->required)
		return fail(t, E_INVALID_ARGUMENTS, "%s is required", p->key);
	json_object_object_del(input, p->key);
	if (p->type == PARAM_BOOL)
		*(bool *)out = p->preset != 0;
	else if (p->type == PARAM_INT)
		*(int64_t *)out = p->preset;
	else if (p->choices && p->type == PARAM_STRING)
		*(const char **)out = p->choices[0];
	return true;
}

void *params_decode(struct task *t, const struct params *params, json_object *input)
{
	char *args = task_alloc(t, 1, params->size);

	if (!json_object_is_type(input, json_type_object)) {
		task_set_error(t, E_INVALID_ARGUMENTS, "expected a JSON object");
		return NULL;
	}
	json_object_object_foreach(input, key, value) {
		(void)value;
		if (!param_find(params, key) && !refuse_unknown(t, params, key))
			return NULL;
	}
	for (const struct param *p = params->rows; p->key; p++)
		if (!decode(t, p, input, args + p->offset))
			return NULL;
	return args;
}
