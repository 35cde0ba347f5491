#include "supervisor/front/mcp/catalog.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/base/json_text.h"
#include "ipc/base/text.h"
#include "supervisor/front/tools/background.h"
#include "supervisor/front/tools/tool_groups.h"
#include "supervisor/front/tools/tools.h"

/*
 * A model reads the whole list on every turn, so an input that several tools share is described
 * where it first occurs, and has only its type after that. These are the exceptions.
 */
/* clang-format off */
/* Inputs that would be misread without their description. A required input is always described. */
static const char *const always_described[] = { "command", NULL };
/* Inputs whose names and choices say enough. */
static const char *const never_described[] = {
	"bookkeepingTables", "cancel", "connectionMode", "createdBy", "databaseName",
	"databaseUrlEnvNames", "databaseUrlScheme", "downCommand", "env", "excludeSourceExtensions",
	"extensions", "format", "includeAllVersions", "includeCredentials", "includeExpired",
	"labels", "maxCellBytes", "nameHint", "notes", "owner", "postgresVersion", "resultFormat",
	"schema", "schemaOnly", "seed", "stderrLimit", "stdin", "stdoutLimit", "stripAnsi",
	"suppressDockerLifecycle", "tailLines", "ttlMinutes", NULL
};
/* clang-format on */

/* The list as far as it is written. */
struct listing {
	struct buf text;
	struct buf described; /* the inputs that have been, as an array of pointers */
};

const char *catalog_type(const struct param *p)
{
	static const char *const types[] = {
		[PARAM_STRING] = "string", [PARAM_BOOL] = "boolean",
		[PARAM_INT] = "integer",   [PARAM_OPTIONAL_INT] = "integer",
		[PARAM_OBJECT] = "object", [PARAM_DOCUMENT] = "object",
		[PARAM_ARRAY] = "array",   [PARAM_STRINGS] = "array",
		[PARAM_NUMBER] = "number",
	};

	return types[p->type];
}

void catalog_add_help(struct buf *out, const struct param *p)
{
	buf_add_str(out, p->help);
	if (p->choices && p->type == PARAM_STRING) {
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

static void add_quoted(struct buf *out, const char *before, const char *text)
{
	buf_add_str(out, before);
	json_quote(out, text, strlen(text));
}

/* Returns whether an input gets its description at this place, and notes that it has had it. */
static bool take_description(struct listing *list, const struct param *p)
{
	const struct param *const *earlier = (const void *)list->described.data;

	if (p->required || text_in(p->key, always_described))
		return true;
	if (text_in(p->key, never_described))
		return false;
	for (size_t i = 0; i < list->described.len / sizeof(void *); i++)
		if (!strcmp(earlier[i]->key, p->key) && !strcmp(earlier[i]->help, p->help) &&
		    earlier[i]->preset == p->preset)
			return false;
	buf_add(&list->described, (const void *)&p, sizeof(void *));
	return true;
}

/* Appends an input's description. Its choices are in the schema, and an error names its maximum. */
static void add_description(struct buf *out, const struct param *p)
{
	AUTO_BUF struct buf help = { 0 };

	buf_add_str(&help, p->help);
	if (p->choices && p->type == PARAM_STRING)
		buf_printf(&help, " Default %s.", p->choices[0]);
	else if (p->type == PARAM_BOOL && p->preset)
		buf_add_str(&help, " Default true.");
	else if (p->type == PARAM_INT && p->preset)
		buf_printf(&help, " Default %" PRId64 ".", p->preset);
	add_quoted(out, ",\"description\":", buf_str(&help));
}

/* Appends an input's schema, in what all clients accept: one type, items, and string enums. */
static void add_property(struct listing *list, const struct param *p)
{
	const bool is_list = p->type == PARAM_ARRAY || p->type == PARAM_STRINGS;
	struct buf *out = &list->text;

	add_quoted(out, ":{\"type\":", catalog_type(p));
	if (take_description(list, p))
		add_description(out, p);
	if (is_list)
		buf_add_str(out, ",\"items\":{\"type\":\"string\"");
	for (const char *const *choice = p->choices; choice && *choice; choice++)
		add_quoted(out, choice == p->choices ? ",\"enum\":[" : ",", *choice);
	buf_printf(out, "%s%s}", p->choices ? "]" : "", is_list ? "}" : "");
}

static void add_schema(struct listing *list, const struct params *params)
{
	struct buf *out = &list->text;
	size_t listed = 0, required = 0;

	buf_add_str(out, ",\"inputSchema\":{\"type\":\"object\",\"properties\":{");
	for (const struct param *p = params->rows; p->key; p++) {
		if (!tool_input_is_offered(p))
			continue;
		add_quoted(out, listed++ ? "," : "", p->key);
		add_property(list, p);
	}
	buf_add_char(out, '}');
	for (const struct param *p = params->rows; p->key; p++)
		if (p->required)
			add_quoted(out, required++ ? "," : ",\"required\":[", p->key);
	buf_add_str(out, required ? "]}" : "}");
}

static const char *boolean(bool value)
{
	return value ? "true" : "false";
}

/* Appends all four hints, since a client assumes the worst of a missing one. */
static void add_annotations(struct buf *out, enum effect effect)
{
	buf_printf(out,
		   ",\"annotations\":{\"readOnlyHint\":%s,\"destructiveHint\":%s,"
		   "\"idempotentHint\":%s,\"openWorldHint\":%s}",
		   boolean(effect == EFFECT_READS), boolean(effect >= EFFECT_DESTROYS),
		   boolean(effect == EFFECT_READS || effect == EFFECT_DESTROYS),
		   boolean(effect == EFFECT_RUNS || effect == EFFECT_FETCHES));
}

/* The list is written as text, since building a json-c tree would take a tenth of our start-up. */
void catalog_put_tools(json_object *result)
{
	struct listing list = { 0 };
	struct buf *out = &list.text;

	buf_add_char(out, '[');
	for (const struct tool *const *tool = tools; *tool; tool++) {
		if (!tool_is_offered(*tool))
			continue;
		add_quoted(out, out->len == 1 ? "{\"name\":" : ",{\"name\":", (*tool)->name);
		add_quoted(out, ",\"description\":", (*tool)->help);
		add_schema(&list, tool_params(*tool));
		add_annotations(out, (*tool)->effect);
		buf_add_char(out, '}');
	}
	buf_add_char(out, ']');
	buf_free(&list.described);
	put(result, "tools", json_new_raw(buf_take(out)));
}
