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

/* Lists the findings of one severity, by code and then as they were found. Returns their number. */
static int64_t list_findings(json_object *result, const struct evidence *evidence,
			     const json_object *ignore, const char *severity)
{
	int64_t count = 0;

	for (enum finding_code code = 0; code < F_COUNT; code++) {
		const bool counted = !json_has_string(ignore, finding_codes[code]);

		if (counted && text_equal(finding_code_severity(code), severity))
			count += get_int(get(evidence->up, "unlisted"), finding_codes[code]);
		for (size_t i = 0; i < json_count(evidence->findings); i++) {
			json_object *finding = json_at(evidence->findings, i);

			if (!finding_is(finding, code) ||
			    !text_equal(phrase_severity(finding), severity))
				continue;
			push_capped(get(result, counted ? "findings" : "ignoredFindings"), finding);
			count += counted;
		}
	}
	return count;
}

static void put_findings(json_object *result, const struct evidence *evidence,
			 const json_object *ignore)
{
	static const char *const severities[] = { "error", "warning", "note" };
	const json_object *listed = put_array(result, "findings");
	json_object *counts = put_object(result, "findingCounts");
	int64_t total = 0;

	put_array(result, "ignoredFindings");
	for (size_t i = 0; i < COUNT_OF(severities); i++) {
		const int64_t count = list_findings(result, evidence, ignore, severities[i]);

		put_int(counts, severities[i], count);
		total += count;
	}
	put_bool(result, "findingsTruncated", (int64_t)json_count(listed) < total);
}

static bool has_finding_for(const json_object *findings, int64_t index)
{
	for (size_t i = 0; i < json_count(findings); i++)
		if (get_int(json_at(findings, i), "statementIndex") == index)
			return true;
	return false;
}

static void put_statements(json_object *result, const json_object *up)
{
	const json_object *kept = get(up, "statements");
	json_object *listed = put_array(result, "statements");

	for (size_t i = 0; i < json_count(kept); i++) {
		const int64_t index = get_int(json_at(kept, i), "index");

		if (index <= MAX_LISTED_STATEMENTS ||
		    has_finding_for(get(result, "findings"), index))
			push(listed, json_object_get(json_at(kept, i)));
	}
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
