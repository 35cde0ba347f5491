/* A property that this file does not know is shown, so a newer Postgres loses nothing. */
#include "supervisor/front/view/plan.h"

#include <string.h>

#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"

/* clang-format off */
/* The properties that are in a node's first line, or that follow as nodes of their own. */
static const char *const shown_elsewhere[] = {
	"Node Type", "Parallel Aware", "Index Name", "Relation Name", "Alias", "Startup Cost",
	"Total Cost", "Plan Rows", "Plan Width", "Actual Startup Time", "Actual Total Time",
	"Actual Rows", "Actual Loops", "Plans", "Plan", NULL
};

/* The values that go without saying. A join's outer input is the first of its two. */
static const struct { const char *key, *value; } usual[] = {
	{ "Parent Relationship", "Outer" },
	{ "Parent Relationship", "Inner" },
	{ "Parent Relationship", "Member" },
	{ "Join Type", "Inner" },
	{ "Scan Direction", "Forward" },
	{ "Strategy", "Plain" },
	{ "Partial Mode", "Simple" },
	{ "Subplans Removed", "0" },
	{ "Planned Partitions", "0" },
	{ "Disk Usage", "0" },
	{ "Rows Removed by Filter", "0" },
	{ "Rows Removed by Join Filter", "0" },
	{ "Rows Removed by Index Recheck", "0" },
};

/* The units that the JSON leaves out, by a part of the key. */
static const struct { const char *part, *unit; } units[] = {
	{ "Time", "ms" }, { " Usage", "kB" }, { "Space Used", "kB" }, { "Maximum Storage", "kB" },
};
/* clang-format on */

/* Returns a scalar as text, with a number's digits as Postgres wrote them; "" if it is absent. */
static const char *scalar(const json_object *object, const char *key)
{
	const char *text = json_object_get_string(get(object, key));

	return text ? text : "";
}

static bool goes_without_saying(const char *key, json_object *value)
{
	if (json_object_is_type(value, json_type_boolean))
		return !json_object_get_boolean(value);
	if (json_object_is_type(value, json_type_array))
		return json_count(value) == 0;
	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreach(value, inner_key, inner) {
			if (!goes_without_saying(inner_key, inner))
				return false;
		}
		return true;
	}
	const char *text = json_object_get_string(value);

	for (size_t i = 0; i < COUNT_OF(usual); i++)
		if (text_equal(key, usual[i].key) && text_equal(text, usual[i].value))
			return true;
	return !text || ((strstr(key, " Blocks") || strstr(key, "I/O ")) &&
			 strspn(text, "0.") == strlen(text));
}

static bool is_number(const json_object *value)
{
	return json_object_is_type(value, json_type_int) ||
	       json_object_is_type(value, json_type_double);
}

static const char *unit_of(const char *key, const json_object *value)
{
	for (size_t i = 0; is_number(value) && i < COUNT_OF(units); i++)
		if (strstr(key, units[i].part))
			return units[i].unit;
	return "";
}

/* Appends a value. A list or an object inside another is put in parentheses. */
static void add_value(struct buf *out, json_object *value, bool is_inner)
{
	const bool is_object = json_object_is_type(value, json_type_object);
	size_t count = 0;

	if (!is_object && !json_object_is_type(value, json_type_array)) {
		buf_add_str(out, value ? json_object_get_string(value) : "null");
		return;
	}
	buf_add_str(out, is_inner ? "(" : "");
	for (size_t i = 0; i < json_count(value); i++) {
		buf_add_str(out, i ? ", " : "");
		add_value(out, json_at(value, i), true);
	}
	if (is_object) {
		json_object_object_foreach(value, key, member) {
			if (goes_without_saying(key, member))
				continue;
			buf_printf(out, "%s%s=", count++ ? ", " : "", key);
			add_value(out, member, true);
			buf_add_str(out, unit_of(key, member));
		}
	}
	buf_add_str(out, is_inner ? ")" : "");
}

/* Whether this is the planned size of a hash table that has not changed since. */
static bool is_unchanged(const json_object *node, const char *key)
{
	return text_starts(key, "Original ") &&
	       text_equal(scalar(node, key), scalar(node, key + strlen("Original ")));
}

/* Appends a line for each property, but one line for all the numbers. */
static void add_properties(struct buf *out, const json_object *object, int indent)
{
	AUTO_JSON json_object *numbers = json_new_object();

	json_object_object_foreach(object, key, value) {
		if (text_in(key, shown_elsewhere) || goes_without_saying(key, value) ||
		    is_unchanged(object, key))
			continue;
		if (is_number(value)) {
			put(numbers, key, json_object_get(value));
			continue;
		}
		buf_printf(out, "\n%*s%s: ", indent, "", key);
		add_value(out, value, false);
	}
	if (json_object_object_length(numbers) == 0)
		return;
	buf_printf(out, "\n%*s", indent, "");
	add_value(out, numbers, false);
}

static void add_heading(struct buf *out, const json_object *node)
{
	const char *relation = get_string(node, "Relation Name"),
		   *alias = get_string(node, "Alias");

	buf_printf(out, "%s%s", get_bool(node, "Parallel Aware") ? "Parallel " : "",
		   scalar(node, "Node Type"));
	if (get(node, "Index Name"))
		buf_printf(out, " using %s", scalar(node, "Index Name"));
	if (relation || alias)
		buf_printf(out, " on %s", relation ? relation : alias);
	if (relation && alias && !text_equal(relation, alias))
		buf_printf(out, " %s", alias);
	buf_printf(out, " (cost=%s..%s rows=%s width=%s)", scalar(node, "Startup Cost"),
		   scalar(node, "Total Cost"), scalar(node, "Plan Rows"),
		   scalar(node, "Plan Width"));
	if (text_equal(scalar(node, "Actual Loops"), "0"))
		buf_add_str(out, " (never executed)");
	else if (get(node, "Actual Loops"))
		buf_printf(out, " (actual time=%s..%s rows=%s loops=%s)",
			   scalar(node, "Actual Startup Time"), scalar(node, "Actual Total Time"),
			   scalar(node, "Actual Rows"), scalar(node, "Actual Loops"));
}

static void add_node(struct buf *out, const json_object *node, int indent)
{
	const json_object *children = get(node, "Plans");

	if (!json_object_is_type(node, json_type_object))
		return;
	add_heading(out, node);
	add_properties(out, node, indent + 2);
	for (size_t i = 0; i < json_count(children); i++) {
		buf_printf(out, "\n%*s-> ", indent + 2, "");
		add_node(out, json_at(children, i), indent + 2);
	}
}

bool plan_view_add(struct buf *out, const char *json, size_t len)
{
	AUTO_JSON json_object *plans = NULL;

	if (!json_parse(json, len, JSON_REPLY, &plans, NULL) || json_count(plans) == 0)
		return false;
	/* A rule can turn a statement into several, or into one that has no plan. */
	for (size_t i = 0; i < json_count(plans); i++)
		if (!get_typed(json_at(plans, i), "Plan", json_type_object))
			return false;
	for (size_t i = 0; i < json_count(plans); i++) {
		buf_add_str(out, i ? "\n\n" : "");
		add_node(out, get(json_at(plans, i), "Plan"), 0);
		add_properties(out, json_at(plans, i), 0);
	}
	return true;
}
