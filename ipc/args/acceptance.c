#include "ipc/args/acceptance.h"

#include <string.h>

#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"

/* clang-format off */
static const struct params acceptance_params = PARAM_TABLE(acceptance,
	{ PARAM("code", acceptance, code), .required = true },
	{ PARAM("table", acceptance, table) },
	{ PARAM("column", acceptance, column) },
	{ PARAM("file", acceptance, file) },
	{ PARAM("reason", acceptance, reason) });
/* clang-format on */

static bool check_code(struct task *t, const char *code)
{
	struct nearest nearest = { 0 };

	if (text_equal(code, finding_codes[F_UNMATCHED_ACCEPTANCE]))
		return fail(t, E_INVALID_ARGUMENTS, "%s cannot be accepted", code) ||
		       with_hint(t, "Remove the acceptance that matches nothing.");
	if (text_in(code, finding_codes))
		return true;
	if (text_in(code, gap_codes))
		return fail(t, E_INVALID_ARGUMENTS, "%s is no finding", code) ||
		       with_hint(t, "Pass it in ignore.");
	for (const char *const *known = finding_codes; *known; known++)
		text_nearest(&nearest, code, *known);
	task_set_error(t, E_INVALID_ARGUMENTS, "there is no code \"%.80s\"", text_shown_name(code));
	return strchr(code, ',') ? with_hint(t, "Accept each code by itself.")
				 : with_hint(t, "Did you mean %s?", nearest.name);
}

static bool check(struct task *t, const struct acceptance *a)
{
	if (!check_code(t, a->code))
		return false;
	if (text_blank(a->reason))
		return fail(t, E_INVALID_ARGUMENTS, "%s is given no reason", a->code) ||
		       with_hint(t, "Say why it is meant, for whoever reviews the migration.");
	return strlen(a->reason) <= PARAM_DEFAULT_MAX_BYTES ||
	       fail(t, E_INVALID_ARGUMENTS, "the reason is longer than %d bytes",
		    PARAM_DEFAULT_MAX_BYTES) ||
	       with_hint(t, "Shorten it.");
}

bool acceptance_parse(struct task *t, const char *text, struct acceptance *acceptance)
{
	char *code = text_trim(task_strdup(t, text)), *end = code;

	for (bool quoted = false; *end && (quoted || !strchr(WHITESPACE, *end)); end++)
		quoted ^= *end == '"';
	*acceptance = (struct acceptance){ code, *end ? text_trim(end + 1) : NULL };
	*end = '\0';
	char *colon = strchr(code, ':');

	if (colon) {
		*colon = '\0';
		acceptance->table = colon[1] ? colon + 1 : NULL;
	}
	return (*code || fail(t, E_INVALID_ARGUMENTS, "no code is given") ||
		with_hint(t, "Give the finding's code, and then the reason.")) &&
	       check(t, acceptance);
}

bool acceptance_decode(struct task *t, json_object *entry, struct acceptance *acceptance)
{
	if (json_object_is_type(entry, json_type_string)) {
		const char *text = json_object_get_string(entry);

		if (text[strspn(text, WHITESPACE)] != '{')
			return acceptance_parse(t, text, acceptance);
		entry = json_parse(text, strlen(text), JSON_STRICT, &entry, NULL)
				? task_own_json(t, entry)
				: NULL;
	}
	if (!json_object_is_type(entry, json_type_object))
		return fail(t, E_INVALID_ARGUMENTS, "it is not a JSON object") ||
		       with_hint(t, "Write it as {\"code\": \"data_loss\", \"table\": \"orders\", "
				    "\"reason\": \"archived\"}.");
	const struct acceptance *decoded = params_decode(t, &acceptance_params, entry);

	if (!decoded)
		return false;
	*acceptance = *decoded;
	return check(t, acceptance);
}
