#include "supervisor/front/catalog.h"

#include <inttypes.h>

#include "supervisor/tools/tools.h"

const char *catalog_type(const struct param *p)
{
	static const char *const types[] = {
		[PARAM_STRING] = "string", [PARAM_BOOL] = "boolean",
		[PARAM_INT] = "integer",   [PARAM_OPTIONAL_INT] = "integer",
		[PARAM_OBJECT] = "object", [PARAM_DOCUMENT] = "object",
		[PARAM_ARRAY] = "array",   [PARAM_STRINGS] = "array",
	};

	return types[p->type];
}

void catalog_add_help(struct buf *out, const struct param *p)
{
	buf_add_str(out, p->help);
	if (p->choices) {
		buf_printf(out, " One of: %s (default)", p->choices[0]);
		for (const char *const *choice = p->choices + 1; *choice; choice++)
			buf_printf(out, ", %s", *choice);
		buf_add_char(out, '.');
	} else if (p->type == PARAM_BOOL && p->preset) {
		buf_add_str(out, " Default true.");
	} else if (p->type == PARAM_INT && p->preset) {
		buf_printf(out, " Default %" PRId64 ", at most %" PRId64 ".", p->preset, p->max);
	}
}

/* Only the keywords that every client takes: one type for each node, items, and string enums. */
static void put_property(json_object *properties, const struct param *p)
{
	json_object *property = put_object(properties, p->key);
	AUTO_BUF struct buf help = { 0 };

	put_string(property, "type", catalog_type(p));
	catalog_add_help(&help, p);
	put_string(property, "description", buf_str(&help));
	if (p->type == PARAM_ARRAY || p->type == PARAM_STRINGS)
		put_string(put_object(property, "items"), "type", "string");
	if (p->choices) {
		json_object *choices = put_array(property, "enum");

		for (const char *const *choice = p->choices; *choice; choice++)
			push_string(choices, *choice);
	}
}

static void put_schema(json_object *entry, const struct params *params)
{
	json_object *schema = put_object(entry, "inputSchema"), *required = NULL;

	put_string(schema, "type", "object");
	json_object *properties = put_object(schema, "properties");

	for (const struct param *p = params->rows; p->key; p++) {
		put_property(properties, p);
		if (p->required && !required)
			required = put_array(schema, "required");
		if (p->required)
			push_string(required, p->key);
	}
}

/* All four, since a client takes a missing hint for the worst. */
static void put_annotations(json_object *entry, enum effect effect)
{
	json_object *hints = put_object(entry, "annotations");

	put_bool(hints, "readOnlyHint", effect == EFFECT_READS);
	put_bool(hints, "destructiveHint", effect >= EFFECT_DESTROYS);
	put_bool(hints, "idempotentHint", effect == EFFECT_READS || effect == EFFECT_DESTROYS);
	put_bool(hints, "openWorldHint", effect == EFFECT_RUNS || effect == EFFECT_FETCHES);
}

void catalog_put_tools(json_object *result)
{
	json_object *list = put_array(result, "tools");

	for (const struct tool *const *tool = tools; *tool; tool++) {
		json_object *entry = push_object(list);

		put_string(entry, "name", (*tool)->name);
		put_string(entry, "description", (*tool)->help);
		put_schema(entry, (*tool)->params);
		put_annotations(entry, (*tool)->effect);
	}
}
