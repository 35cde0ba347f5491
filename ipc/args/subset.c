#include "ipc/args/subset.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"

#define EXAMPLE "Write it as {\"customers\": {\"where\": \"id = 42\"}}, or with percent or limit."

/* clang-format off */
static const struct params choice_params = PARAM_TABLE(subset_choice,
	{ PARAM("where", subset_choice, where), .max = KIB(64) },
	{ PARAM("percent", subset_choice, percent), .max = 32 },
	{ PARAM("limit", subset_choice, limit), .max = SUBSET_MAX_ROWS });
/* clang-format on */

static bool is_percentage(const char *text)
{
	char *end = NULL;
	const double value = strtod(text, &end);

	return !text[strspn(text, DIGITS ".eE+-")] && !*end && value >= 0 && value <= 100;
}

static bool decode_choice(struct task *t, json_object *input, struct subset_choice *choice)
{
	if (!json_object_is_type(input, json_type_object))
		return fail(t, E_INVALID_ARGUMENTS, "it must be an object") ||
		       with_hint(t, EXAMPLE);
	const struct subset_choice *decoded = params_decode(t, &choice_params, input);

	if (!decoded)
		return false;
	*choice = *decoded;
	if ((choice->where != NULL) + (choice->percent != NULL) + choice->limit.set != 1)
		return fail(t, E_INVALID_ARGUMENTS,
			    "exactly one of where, percent and limit is required") ||
		       with_hint(t, EXAMPLE);
	return !choice->percent || is_percentage(choice->percent) ||
	       fail(t, E_INVALID_ARGUMENTS, "percent must be a number from 0 to 100");
}

static bool check_count(struct task *t, int count)
{
	if (count == 0)
		return fail(t, E_INVALID_ARGUMENTS, "subset names no table") ||
		       with_hint(t, EXAMPLE);
	return count <= SUBSET_MAX_TABLES ||
	       fail(t, E_INVALID_ARGUMENTS, "subset names %d tables; the limit is %d", count,
		    SUBSET_MAX_TABLES);
}

const struct subset_choice *subset_decode(struct task *t, const json_object *subset)
{
	const int count = json_object_object_length(subset);

	if (!check_count(t, count))
		return NULL;
	struct subset_choice *choices = task_alloc(t, (size_t)count + 1, sizeof(*choices));
	struct subset_choice *next = choices;

	json_object_object_foreach(subset, table, input) {
		if (!decode_choice(t, input, next)) {
			task_add_context(t, "subset of \"%.130s\"", text_shown_name(table));
			return NULL;
		}
		next++->table = table;
	}
	return choices;
}
