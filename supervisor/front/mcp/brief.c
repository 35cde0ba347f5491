/*
 * The envelope is filtered as text. A value that no rule reaches is copied byte for byte, so rows
 * keep every digit, and the order and repeated keys of their json values. Rules know a result by
 * its keys and not by its tool, so they hold whichever call delivers it.
 */
#include "supervisor/front/mcp/brief.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/json_text.h"
#include "ipc/base/text.h"
#include "supervisor/front/view/plan.h"

enum action {
	DROP,
	DROP_ECHO, /* if the call's input has the same value under that key */
	DROP_COPY, /* if the member `beside` has the same value */
	KEEP,	   /* whole, whatever later rules say */
	PLAN_AS_TEXT,
};

/* The first rule that fits a member decides. A member that none fits stays. */
struct rule {
	const char
		*in; /* the paths of objects, with spaces between; arrays add nothing to a path */
	const char *keys; /* with spaces between; NULL for any */
	enum action action;
	const char *is;	       /* only if the member has this value */
	const char *beside;    /* only if the object has this key too */
	const char *beside_is; /* and that has this value */
};

#define TOP "."
#define RESULT ".result"
#define SETS ".result.resultSets"
#define COMMANDS RESULT " .result.command .result.appCommand .result.findings.command"
#define DIFFS RESULT " .result.schemaDiff .result.files.schemaDiff"
#define CHANGES ".result.changes .result.schemaDiff.changes .result.files.schemaDiff.changes"
#define FINDINGS ".result.findings .result.acceptedFindings .result.ignoredFindings"

/* clang-format off */
static const struct { const char *key, *value; } presets[] = {
	{ "resultFormat", "compact" },
	{ "stripAnsi", "true" },
};

static const struct rule rules[] = {
	/* The envelope. */
	{ TOP, "warnings errors detailHandles", .is = "[]" },
	{ TOP, "detailHandles", .beside = "ok", .beside_is = "true" },
	{ TOP, "summary", .beside = "ok", .beside_is = "false" },
	{ TOP, "changedObjects" },
	{ TOP, "changedObjectsUnsupportedReason",
	  .is = "\"Use validate_schema_change to compare the schema before and after.\"" },
	{ ".errors", "category" },
	{ ".errors", "detectedVersions committedRanges", .is = "[]" },

	/* A digest comes back as baseDigest, and is refused if it was edited. */
	{ RESULT, NULL, KEEP, .beside = "checksum" },

	/* Any result. */
	{ RESULT, "databaseId command", DROP_ECHO },
	{ RESULT, "databaseName", .beside = "databaseId" },
	{ RESULT " " SETS, "truncated", .is = "false" },
	{ RESULT, "skipped installedExtensions", .is = "[]" },

	/* A sandbox's URL, which holds the names of its role and its database. */
	{ RESULT, "resolvedProfile", DROP_COPY, .beside = "profile" },
	{ RESULT, "connectionStringRedacted", .beside = "connectionString" },
	{ RESULT, "connectionUsage", KEEP, .beside = "connectionStrings" },
	{ RESULT, "roleName connectionStringsRedacted connectionUsage",
	  .beside = "connectionStringRedacted" },
	{ RESULT, "allowCreateDatabase", .is = "false" },
	{ ".result.connectionStrings", "direct" },

	/* Lists. */
	{ RESULT, "restartRequiredAfterSetupNote", .beside = "hints" },
	{ RESULT, "sources", .beside = "sourceDetails" },
	{ ".result.databases", "owner purpose deletedAt", .is = "null", .beside = "databaseId" },
	{ ".result.databases", "labels", .is = "{}" },
	{ ".result.databases", "roleName ttlStatus", .beside = "expired" },

	/* run_sql, whose top level repeats one result set. A commandTag holds its count. */
	{ RESULT, "columns rows returnedRowCount affectedRowCount totalRowCountKnown statementCount",
	  .beside = "resultSets" },
	{ SETS, "affectedRowCount" },
	{ SETS, "returnedRowCount totalRowCountKnown",
	  .beside = "totalRowCountKnown", .beside_is = "true" },
	{ SETS, "notices columns", .is = "[]" },
	{ SETS, "rows", .is = "[]", .beside = "columns", .beside_is = "[]" },

	/* Plans. */
	{ RESULT, "plan", PLAN_AS_TEXT },
	{ RESULT, "summary", .beside = "plan" },

	/* Descriptions. A definition says what kind of constraint or index it is. */
	{ RESULT, "tables partitionedTables foreignTables views materializedViews",
	  .beside = "relations" },
	{ RESULT, "omittedRelationCount omittedOtherCount", .is = "0" },
	{ RESULT, "triggers policies rules referencedBy", .is = "[]" },
	{ RESULT, "rowSecurity forceRowSecurity", .is = "false" },
	{ ".result.tables", "comment", .is = "null" },
	{ ".result.columns", "notNull", .is = "false" },
	{ ".result.columns", "columnDefault generatedKind generationExpression", .is = "null" },
	{ ".result.constraints", "type constraintType updateAction deleteAction",
	  .beside = "definition" },
	{ ".result.indexes", "unique", .beside = "definition" },
	{ ".result.constraints .result.indexes", "validated valid", .is = "true" },

	/* Commands. */
	{ COMMANDS, "timedOut stdoutTruncated stderrTruncated", .is = "false" },
	{ COMMANDS, "signal", .is = "null" },
	{ COMMANDS, "stdout stderr", .is = "\"\"" },
	{ COMMANDS, "blockedConnections", .is = "[]" },

	/* Diffs. The lists of names add nothing to `changes`, unless that was cut. */
	{ RESULT, "changed", KEEP, .beside = "beforeChecksum" },
	{ DIFFS, "added removed changed changedObjects truncated addedTables removedTables "
		 "changedTables addedExtensions removedExtensions changedExtensions changesTruncated",
	  .beside = "changesTruncated", .beside_is = "false" },
	{ DIFFS, "fromFingerprint toFingerprint" },
	{ DIFFS, "recreated", .is = "[]" },
	{ CHANGES, "before after", .is = "null" },

	/* check_migration. */
	{ RESULT, "findingCounts findingsTruncated",
	  .beside = "findingsTruncated", .beside_is = "false" },
	{ RESULT, "statementCount statementsTruncated",
	  .beside = "statementsTruncated", .beside_is = "false" },
	{ RESULT, "acceptedCount", .is = "0" },
	{ RESULT, "acceptedFindings ignoredFindings bookkeepingTables", .is = "[]" },
	{ FINDINGS " .result.notChecked", "table statementIndex saferWay", .is = "null" },
	{ FINDINGS, "workTable", DROP_COPY, .beside = "table" },
	{ FINDINGS " .result.statements.locks", "evidence", .is = "\"observed\"" },
	{ ".result.statements", "rewrote scanned indexed", .is = "[]" },
	{ ".result.statements .result.statements.locks", "outsideTransaction alreadyHeld",
	  .is = "false" },
};
/* clang-format on */

/* A part of the envelope's text. */
struct text {
	const char *start;
	size_t len;
};

struct member {
	struct text key; /* without its quotes */
	struct text value;
};

/* An object in the envelope. */
struct object {
	const char *path;
	const struct member *members;
	size_t count;
};

static bool is_default;

void brief_make_default(void)
{
	is_default = true;
}

void brief_mark(json_object *params)
{
	if (!is_default || !json_object_is_type(params, json_type_object))
		return;
	json_object *meta = get_typed(params, "_meta", json_type_object);

	put_bool(meta ? meta : put_object(params, "_meta"), BRIEF_META, true);
}

void brief_preset(const struct tool *tool, json_object *arguments)
{
	if (!json_object_is_type(arguments, json_type_object))
		return;
	for (size_t i = 0; i < COUNT_OF(presets); i++) {
		const char *given = json_object_get_string(get(arguments, presets[i].key));

		if (param_find(tool->params, presets[i].key) &&
		    (text_blank(given) || text_equal(given, "null")))
			put_string(arguments, presets[i].key, presets[i].value);
	}
}

static bool same(struct text a, struct text b)
{
	return a.len == b.len && memcmp(a.start, b.start, a.len) == 0;
}

static struct text text_of(const char *string)
{
	return (struct text){ string, strlen(string) };
}

/* Whether a list with spaces has `word`, or a word that goes on from it with a byte of `then`. */
static bool has_word(const char *list, struct text word, const char *then)
{
	while (*list) {
		const size_t len = strcspn(list, " ");

		if (len >= word.len && memcmp(list, word.start, word.len) == 0 &&
		    (len == word.len || strchr(then, list[word.len])))
			return true;
		list += len + (list[len] == ' ');
	}
	return false;
}

/* Returns the next value or key at *at, and steps past it. Its length is 0 if there is none. */
static struct text next_value(const char **at)
{
	const char *start = *at + strspn(*at, ",:" WHITESPACE), *end = start;
	size_t depth = 0;

	if (!strchr("\"[{", *start))
		end += strcspn(start, ",]}" WHITESPACE);
	else
		for (bool in_string = false; *end && (end == start || in_string || depth > 0);
		     end++) {
			if (*end == '"')
				in_string = !in_string;
			else if (in_string)
				end += *end == '\\';
			else if (*end == '[' || *end == '{')
				depth++;
			else if (*end == ']' || *end == '}')
				depth--;
		}
	*at = end;
	return (struct text){ start, (size_t)(end - start) };
}

static const struct member *find_member(const struct object *object, const char *key)
{
	for (size_t i = 0; i < object->count; i++)
		if (same(object->members[i].key, text_of(key)))
			return &object->members[i];
	return NULL;
}

static bool echoes_input(const struct member *member, const json_object *arguments)
{
	AUTO_FREE char *key = xstrndup(member->key.start, member->key.len);

	return get(arguments, key) && same(member->value, text_of(json_text(get(arguments, key))));
}

static bool fits(const struct rule *rule, const struct object *object, const struct member *member,
		 const json_object *arguments)
{
	if (!has_word(rule->in, text_of(object->path), "") ||
	    (rule->keys && !has_word(rule->keys, member->key, "")) ||
	    (rule->is && !same(member->value, text_of(rule->is))))
		return false;
	if (!rule->beside)
		return rule->action != DROP_ECHO || echoes_input(member, arguments);
	const struct member *other = find_member(object, rule->beside);

	return other && (!rule->beside_is || same(other->value, text_of(rule->beside_is))) &&
	       (rule->action != DROP_COPY || same(other->value, member->value));
}

static const struct rule *find_rule(const struct object *object, const struct member *member,
				    const json_object *arguments)
{
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (fits(&rules[i], object, member, arguments))
			return &rules[i];
	return NULL;
}

/* Whether any rule is for the objects at `path`, or for objects inside those. */
static bool has_rules(const char *path)
{
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (has_word(rules[i].in, text_of(path), "."))
			return true;
	return false;
}

static void add_plan(struct buf *out, struct text plan)
{
	AUTO_BUF struct buf lines = { 0 };

	if (plan_view_add(&lines, plan.start, plan.len))
		json_quote(out, buf_str(&lines), lines.len);
	else
		buf_add(out, plan.start, plan.len);
}

static void add_value(struct buf *out, struct text value, const char *path,
		      const json_object *arguments);

static void add_members(struct buf *out, const struct object *object, const json_object *arguments)
{
	size_t kept = 0;

	for (size_t i = 0; i < object->count; i++) {
		const struct member *m = &object->members[i];
		const struct rule *rule = find_rule(object, m, arguments);

		if (rule && rule->action != KEEP && rule->action != PLAN_AS_TEXT)
			continue;
		AUTO_FREE char *path =
			xasprintf("%s.%.*s", text_equal(object->path, TOP) ? "" : object->path,
				  (int)m->key.len, m->key.start);

		buf_printf(out, "%s\"%.*s\":", kept++ ? "," : "", (int)m->key.len, m->key.start);
		if (rule && rule->action == PLAN_AS_TEXT)
			add_plan(out, m->value);
		else if (!rule && has_rules(path))
			add_value(out, m->value, path, arguments);
		else
			buf_add(out, m->value.start, m->value.len);
	}
}

static void add_object(struct buf *out, const char *at, const char *path,
		       const json_object *arguments)
{
	struct member *members = NULL;
	size_t count = 0;

	for (struct text key; (key = next_value(&at)).len > 0; count++) {
		members = xrealloc(members, count + 1, sizeof(*members));
		members[count] = (struct member){ { key.start + 1, key.len - 2 }, next_value(&at) };
	}
	buf_add_char(out, '{');
	add_members(out, &(struct object){ path, members, count }, arguments);
	buf_add_char(out, '}');
	free(members);
}

static void add_array(struct buf *out, const char *at, const char *path,
		      const json_object *arguments)
{
	size_t count = 0;

	buf_add_char(out, '[');
	for (struct text item; (item = next_value(&at)).len > 0; count++) {
		buf_add_str(out, count ? "," : "");
		add_value(out, item, path, arguments);
	}
	buf_add_char(out, ']');
}

static void add_value(struct buf *out, struct text value, const char *path,
		      const json_object *arguments)
{
	if (*value.start == '{')
		add_object(out, value.start + 1, path, arguments);
	else if (*value.start == '[')
		add_array(out, value.start + 1, path, arguments);
	else
		buf_add(out, value.start, value.len);
}

void brief_add_envelope(struct buf *out, const char *envelope, const json_object *arguments)
{
	add_value(out, text_of(envelope), TOP, arguments);
}
