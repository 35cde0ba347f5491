/* check_migration's report in SARIF 2.1.0, with all that GitHub's code scanning requires. */
#include <ctype.h>
#include <string.h>

#include "ipc/args/migration.h"
#include "ipc/args/repo.h"
#include "ipc/base/text.h"
#include "supervisor/front/view/migration.h"
#include "supervisor/front/view/migration_phrases.h"

static const char *const summaries[F_COUNT] = {
	[F_MIGRATION_FAILED] = "The migration fails",
	[F_STATEMENT_CUT] = "The migrator would cut a statement in two",
	[F_MERGED_MIGRATION_CHANGED] = "A merged migration was edited or removed",
	[F_DATA_LOSS] = "Data is lost",
	[F_BREAKS_QUERY] = "A query of the application breaks",
	[F_BREAKS_DATABASE_CODE] = "A trigger or function breaks",
	[F_SEQUENCE_BEHIND] = "A sequence is behind its column's values",
	[F_ROW_SECURITY_BYPASSED] = "A view bypasses row security",
	[F_TABLE_REWRITE] = "A table is rewritten while writes are blocked",
	[F_BLOCKING_INDEX_BUILD] = "An index is built while writes are blocked",
	[F_BLOCKING_SCAN] = "A table is scanned while writes are blocked",
	[F_INVALID_INDEX] = "An invalid index is left behind",
	[F_ROLLBACK_FAILED] = "The way back fails",
	[F_ROLLBACK_SCHEMA_DRIFT] = "The way back leaves another schema",
	[F_ROLLBACK_DATA_LOSS] = "The way back does not restore the data",
	[F_REAPPLY_FAILED] = "The migration cannot be applied again",
	[F_BREAKS_RUNNING_CODE] = "Code that is still running may break",
	[F_DEPENDS_ON_DATA] = "The migration fails on some data",
	[F_ACCESS_CHANGED] = "Access to rows changes",
	[F_UNBATCHED_UPDATE] = "One statement changes most of a table",
	[F_BLOCKING_INDEX_DROP] = "An index is dropped without CONCURRENTLY",
	[F_MISSING_LOCK_TIMEOUT] = "A blocking lock is taken with no short lock_timeout",
	[F_NO_CHANGE] = "The migration changes nothing",
	[F_UNMATCHED_ACCEPTANCE] = "An acceptance matches no finding",
};

static void put_text(json_object *parent, const char *key, const char *text)
{
	put_string(put_object(parent, key), "text", text);
}

/* In a message {0} is a placeholder and [text](target) a link, which data must not become. */
static void put_message(json_object *parent, const char *text)
{
	AUTO_BUF struct buf escaped = { 0 };

	for (; *text; text++) {
		buf_add_char(&escaped, *text);
		if (*text == '{' || *text == '}')
			buf_add_char(&escaped, *text);
		else if (text_starts(text, "]("))
			buf_add_char(&escaped, ' ');
	}
	put_text(parent, "message", buf_str(&escaped));
}

static void put_rules(struct task *t, json_object *driver)
{
	json_object *rules = put_array(driver, "rules");

	for (enum finding_code code = 0; code < F_COUNT; code++) {
		const char *name = finding_codes[code],
			   *summary = summaries[code] ? summaries[code] : name;
		json_object *rule = push_object(rules);

		put_string(rule, "id", name);
		put_text(rule, "shortDescription", summary);
		put_text(rule, "fullDescription", task_printf(t, "%s.", summary));
		put_text(rule, "help",
			 code == F_UNMATCHED_ACCEPTANCE
				 ? "Correct the acceptance, or remove it."
				 : task_printf(t,
					       "If this is meant, write `-- pgsandbox: accept %s "
					       "REASON` above the statement, or add it to `accept` "
					       "in " PROJECT_PATH ".",
					       name));
		put_string(put_object(rule, "defaultConfiguration"), "level",
			   finding_code_severity(code));
	}
}

/*
 * Code scanning refuses a result without a location, so a finding that has no file is put in the
 * project's settings.
 */
static void put_location(json_object *entry, const json_object *finding)
{
	const char *file = text_blank(get_string(finding, "file")) ? PROJECT_PATH
								   : get_string(finding, "file");
	json_object *location =
		put_object(push_object(put_array(entry, "locations")), "physicalLocation");
	AUTO_BUF struct buf uri = { 0 };

	buf_add_str(&uri, file[0] == '/' ? "file://" : "");
	for (const unsigned char *at = (const unsigned char *)file; *at; at++)
		if (isalnum(*at) || strchr("/-._~", *at))
			buf_add_char(&uri, (char)*at);
		else
			buf_printf(&uri, "%%%02X", *at);
	put_string(put_object(location, "artifactLocation"), "uri", buf_str(&uri));
	put_int(put_object(location, "region"), "startLine", phrase_line(finding));
}

/* An accepted finding is also lowered to a note, for readers that pass over suppressions. */
static void add_results(struct task *t, json_object *entries, const json_object *result,
			const char *key)
{
	for (size_t i = 0; i < json_count(get(result, key)); i++) {
		const json_object *finding = json_at(get(result, key), i);
		const char *by = get_string(finding, "acceptedBy");
		json_object *entry = push_object(entries);

		put_string(entry, "ruleId", get_string(finding, "code"));
		put_string(entry, "level", by ? "note" : phrase_severity(finding));
		put_message(entry, task_printf(t, "%s: %s", phrase_title(t, finding),
					       phrase_body(t, result, finding)));
		put_location(entry, finding);
		if (!by)
			continue;
		json_object *suppression = push_object(put_array(entry, "suppressions"));

		put_string(suppression, "kind",
			   text_equal(by, "comment") ? "inSource" : "external");
		put_string(suppression, "justification", get_string(finding, "reason"));
	}
}

static void add_notification(json_object *list, bool is_warning, const char *text)
{
	json_object *notification = push_object(list);

	put_string(notification, "level", is_warning ? "warning" : "note");
	put_message(notification, text);
}

static void put_invocation(struct task *t, json_object *run, const json_object *result)
{
	const json_object *gaps = get(result, "notChecked");
	const char *more = phrase_more_findings(t, result, json_count(get(result, "findings")));
	json_object *invocation = push_object(put_array(run, "invocations"));

	put_bool(invocation, "executionSuccessful", true);
	json_object *list = put_array(invocation, "toolExecutionNotifications");

	for (size_t i = 0; i < json_count(gaps); i++)
		add_notification(
			list, get_bool(json_at(gaps, i), "preventsPass"),
			task_printf(t, "Not checked: %s", phrase_gap(t, json_at(gaps, i))));
	if (more)
		add_notification(list, true, task_printf(t, "Not listed: %s.", more));
}

json_object *migration_view_sarif(const json_object *result)
{
	AUTO_TASK struct task t = task_new();
	json_object *log = json_new_object();

	put_string(log, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
	put_string(log, "version", "2.1.0");
	json_object *run = push_object(put_array(log, "runs"));
	json_object *driver = put_object(put_object(run, "tool"), "driver");
	json_object *entries = put_array(run, "results");

	put_string(driver, "name", "pgsandbox");
	put_string(driver, "semanticVersion", PGSANDBOX_VERSION);
	put_rules(&t, driver);
	add_results(&t, entries, result, "findings");
	add_results(&t, entries, result, "acceptedFindings");
	put_invocation(&t, run, result);
	put_string(put_object(run, "properties"), "verdict", get_string(result, "verdict"));
	return log;
}
