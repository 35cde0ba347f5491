#include "supervisor/front/tools/migration_report.h"

#include "ipc/base/text.h"
#include "supervisor/front/view/migration.h"
#include "supervisor/front/view/migration_phrases.h"

enum {
	MAX_LISTED = 200
};

static void push_capped(json_object *list, json_object *entry)
{
	if (json_count(list) < MAX_LISTED)
		push(list, json_object_get(entry));
}

static void add_to(json_object *object, const char *key, int64_t count)
{
	put_int(object, key, get_int(object, key) + count);
}

/* Lists and counts the findings of one severity, by code and then as they were found. */
static void list_findings(json_object *result, const struct evidence *evidence,
			  const json_object *ignore, const char *severity)
{
	for (enum finding_code code = 0; code < F_COUNT; code++) {
		const char *name = finding_codes[code];
		const bool is_ignored = json_has_string(ignore, name);
		int64_t open = 0, accepted = 0;

		if (text_equal(finding_code_severity(code), severity))
			*(json_has_string(evidence->accepted_codes, name) ? &accepted : &open) =
				get_int(get(evidence->up, "unlisted"), name);
		for (size_t i = 0; i < json_count(evidence->findings); i++) {
			json_object *finding = json_at(evidence->findings, i);
			const bool is_accepted = get(finding, "acceptedBy") != NULL;

			if (!finding_is(finding, code) ||
			    !text_equal(phrase_severity(finding), severity))
				continue;
			push_capped(get(result, is_ignored    ? "ignoredFindings"
						: is_accepted ? "acceptedFindings"
							      : "findings"),
				    finding);
			*(is_accepted ? &accepted : &open) += 1;
		}
		add_to(get(result, "findingCounts"), severity, is_ignored ? 0 : open);
		add_to(result, "acceptedCount", is_ignored ? 0 : accepted);
	}
}

static void put_findings(json_object *result, const struct evidence *evidence,
			 const json_object *ignore)
{
	static const char *const severities[] = { "error", "warning", "note" };
	const json_object *listed = put_array(result, "findings");
	const json_object *counts = put_object(result, "findingCounts");
	int64_t total = 0;

	put_array(result, "acceptedFindings");
	put_int(result, "acceptedCount", 0);
	put_array(result, "ignoredFindings");
	for (size_t i = 0; i < COUNT_OF(severities); i++) {
		list_findings(result, evidence, ignore, severities[i]);
		total += get_int(counts, severities[i]);
	}
	put_bool(result, "findingsTruncated", (int64_t)json_count(listed) < total);
}

static bool has_finding_for(const json_object *findings, const json_object *statement)
{
	const char *file = get_string(statement, "file");

	for (size_t i = 0; i < json_count(findings); i++)
		if (get_int(json_at(findings, i), "statementIndex") ==
			    get_int(statement, "index") &&
		    (!file || text_equal(file, get_string(json_at(findings, i), "file"))))
			return true;
	return false;
}

static void put_statements(json_object *result, const json_object *up)
{
	const json_object *kept = get(up, "statements");
	json_object *listed = put_array(result, "statements");

	for (size_t i = 0; i < json_count(kept); i++)
		if (i < MAX_LISTED_STATEMENTS ||
		    has_finding_for(get(result, "findings"), json_at(kept, i)) ||
		    has_finding_for(get(result, "acceptedFindings"), json_at(kept, i)))
			push(listed, json_object_get(json_at(kept, i)));
	put_int(result, "statementCount", get_int(up, "statementCount"));
	put_bool(result, "statementsTruncated",
		 (int64_t)json_count(listed) < get_int(up, "statementCount"));
}

/* Adds notChecked, and returns whether any of its entries prevents a pass. */
static bool put_gaps(json_object *result, const json_object *gaps, const json_object *ignore)
{
	json_object *listed = put_array(result, "notChecked");
	bool prevents = false;

	for (const char *const *code = gap_codes; *code; code++) {
		const size_t first = json_count(listed);

		for (size_t i = 0; i < json_count(gaps); i++) {
			json_object *gap = json_at(gaps, i);

			if (!text_equal(get_string(gap, "code"), *code))
				continue;
			put_bool(gap, "preventsPass",
				 get_bool(gap, "preventsPass") && !json_has_string(ignore, *code));
			prevents |= get_bool(gap, "preventsPass");
			if (json_count(listed) - first < MAX_LISTED)
				push(listed, json_object_get(gap));
		}
	}
	return prevents;
}

static void put_from(json_object *result, const json_object *source, const char *key)
{
	put(result, key, json_object_get(get(source, key)));
}

bool migration_report(struct call *c, const struct migration_args *args,
		      const struct evidence *evidence)
{
	struct task *t = &c->task;
	json_object *result = t->result;

	put(result, "verdict", NULL); /* so that it stays the first key */
	put_findings(result, evidence, args->ignore.items);
	const bool unseen = put_gaps(result, evidence->gaps, args->ignore.items);
	const bool fails = get_int(get(result, "findingCounts"), "error") > 0;
	const bool warns = unseen || get_int(get(result, "findingCounts"), "warning") > 0;

	put_string(result, "verdict", fails ? "fail" : warns ? "warn" : "pass");
	put(result, "rollback", json_object_get(evidence->rollback));
	put_statements(result, evidence->up);
	put_from(result, evidence->up, "schemaDiff");
	put_from(result, evidence->up, "bookkeepingTables");
	if (evidence->command)
		put(result, "command", json_object_get(evidence->command));
	if (json_count(evidence->skipped) > 0)
		put(result, "skipped", json_object_get(evidence->skipped));
	put_from(result, evidence->start, "postgresVersion");
	put_from(result, evidence->start, "timeZone");
	if (text_equal(args->format, "markdown"))
		put_string(result, "markdown", migration_view_markdown(t, result));
	else if (text_equal(args->format, "github"))
		put_string(result, "github", migration_view_github(t, result));
	else if (text_equal(args->format, "sarif"))
		put(result, "sarif", migration_view_sarif(result));
	c->has_result = true;
	c->changed_objects = get(get(result, "schemaDiff"), "changedObjects");
	put_from(call_handle(c, "migration-check"), result, "verdict");
	if (text_equal(args->fail_on, "never") ||
	    !(fails || (warns && text_equal(args->fail_on, "warning"))))
		return call_done(c, "Verdict %s: %s.", get_string(result, "verdict"),
				 phrase_counts(t, result));
	return fail(t, E_MIGRATION_CHECK_FAILED, "verdict %s: %s", get_string(result, "verdict"),
		    phrase_counts(t, result));
}
