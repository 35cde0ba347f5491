#include "supervisor/front/tools/migration/acceptances.h"

#include <string.h>

#include "ipc/args/acceptance.h"
#include "ipc/base/text.h"
#include "ipc/sql/split.h"
#include "supervisor/front/tools/migration/scripts.h"

enum {
	MAX_COMMENTS = 5000
};

struct matcher {
	struct task *t;
	struct migration_check *check;
	struct scripts scripts;
	bool is_complete; /* every run came to its end, so an unused acceptance is a mistake */
};

/* An acceptance, and where it was written. */
struct claim {
	struct acceptance acceptance;
	const char *by;			 /* comment, input or project */
	const char *where;		 /* the same, for a message */
	const struct script *script;	 /* of a comment */
	const struct directive *comment; /* or NULL */
};

static char *without_quotes(const char *name)
{
	struct buf bare = { 0 };

	for (; *name; name++)
		if (*name != '"')
			buf_add_char(&bare, *name);
	return buf_take(&bare);
}

/* Returns the table's own name within schema.name, where either part may be quoted. */
static const char *after_schema(const char *table)
{
	const char *at = table;

	for (bool quoted = false; *at && (quoted || *at != '.'); at++)
		quoted ^= *at == '"';
	return *at ? at + 1 : table;
}

static bool same_name(const char *a, const char *b)
{
	AUTO_FREE char *first = without_quotes(a);
	AUTO_FREE char *second = without_quotes(b);

	return text_equal(first, second);
}

static bool names_table(const char *given, const char *table)
{
	return table && (same_name(given, table) || same_name(given, after_schema(table)));
}

static bool statement_names(const struct outline_statement *statement, const char *table)
{
	struct splitter s = split_begin(statement->text, statement->len);

	for (struct word word; split_next_word(&s, true, &word);) {
		AUTO_FREE char *name = word_name(&word);

		if (same_name(name, after_schema(table)))
			return true;
	}
	return false;
}

/* Returns what a finding is about: its table, or else another object. May return NULL. */
static const char *subject_of(const json_object *finding)
{
	const char *table = get_string(finding, "table");

	return table ? table : get_string(finding, "object");
}

static bool is_new_file(const struct matcher *m, const char *file)
{
	return m->check->new_files && json_object_object_get_ex(m->check->new_files, file, NULL);
}

/*
 * A comment takes the findings of its statement. Of those that have no statement, it takes the ones
 * of its own migration, but not for a table that neither it nor its statement names.
 */
static bool comment_reaches(const struct claim *claim, const struct place *place)
{
	const struct outline_statement *statement = claim->comment->statement;
	const char *table = get_string(place->finding, "table");

	if (get_int(place->finding, "statementIndex") > 0)
		return statement && statement == place->statement;
	if (place->script ? place->script != claim->script && place->script != claim->script->down
			  : get(place->finding, "file") != NULL)
		return false;
	return !table || claim->acceptance.table ||
	       (statement && statement_names(statement, table));
}

static bool matches(const struct matcher *m, const struct claim *claim, const struct place *place)
{
	const struct acceptance *a = &claim->acceptance;
	const char *file = get_string(place->finding, "file");

	if ((a->table && !names_table(a->table, subject_of(place->finding))) ||
	    (a->column && !text_equal(a->column, get_string(place->finding, "column"))))
		return false;
	/* A command's findings may have no file. They then belong to all of the branch's files. */
	if (a->file && !(file ? text_equal(a->file, file) : is_new_file(m, a->file)))
		return false;
	return !claim->comment || comment_reaches(claim, place);
}

static bool was_checked(const struct matcher *m, const char *file)
{
	for (size_t i = 0; i < m->scripts.count; i++)
		if (text_equal(m->scripts.all[i].file, file))
			return true;
	return is_new_file(m, file);
}

static void add_unmatched(const struct matcher *m, const struct claim *claim, const char *why)
{
	json_object *finding =
		finding_add(m->check->evidence.findings, F_UNMATCHED_ACCEPTANCE, NULL, 0,
			    task_printf(m->t, "The acceptance %s %s", claim->where, why));

	if (claim->comment && claim->script->file) {
		put_string(finding, "file", claim->script->file);
		put_int(finding, "line", (int64_t)claim->comment->line);
	}
}

/* `other` is a finding of the acceptance's code that nothing has accepted so far, or NULL. */
static const char *explain_unmatched(struct task *t, const struct acceptance *a,
				     const struct place *other)
{
	const char *subject = other ? subject_of(other->finding) : NULL;
	AUTO_BUF struct buf text = { 0 };

	buf_printf(&text, "matches no %s%s%s. ", a->code, a->table ? " on " : "",
		   a->table ? a->table : "");
	buf_add_str(&text, other ? "There is one" : "Remove it");
	if (subject)
		buf_printf(&text, " on %s", subject);
	if (other && other->statement)
		buf_printf(&text, " at line %zu of %s", other->statement->line,
			   other->script->name);
	else if (other)
		buf_add_str(&text, " elsewhere");
	return task_printf(t, "%s.", text.data);
}

static void apply(const struct matcher *m, const struct claim *claim)
{
	const struct acceptance *a = &claim->acceptance;
	struct evidence *evidence = &m->check->evidence;
	const struct place *other = NULL;
	/* Findings that a worker only counted have no table or statement to compare. */
	bool used = get_int(get(evidence->up, "unlisted"), a->code) > 0;

	if (!claim->comment && !a->table && !a->column && !a->file)
		push_string(evidence->accepted_codes, a->code);
	for (size_t i = 0; i < m->scripts.place_count; i++) {
		const struct place *place = &m->scripts.places[i];

		if (!text_equal(get_string(place->finding, "code"), a->code))
			continue;
		const bool matched = matches(m, claim, place);

		used |= matched;
		if (get(place->finding, "acceptedBy"))
			continue;
		if (matched) {
			put_string(place->finding, "acceptedBy", claim->by);
			put_string(place->finding, "reason", a->reason);
		} else if (!other) {
			other = place;
		}
	}
	if (!used && m->is_complete && (!a->file || was_checked(m, a->file)))
		add_unmatched(m, claim, explain_unmatched(m->t, a, other));
}

static bool parse_comment(struct task *t, const char *text, struct acceptance *acceptance)
{
	const size_t len = strcspn(text, WHITESPACE);

	return len == strlen("accept") && strncasecmp(text, "accept", len) == 0
		       ? acceptance_parse(t, text + len, acceptance)
		       : fail(t, E_INVALID_ARGUMENTS, "it does not start with accept") ||
				 with_hint(t, "Write it as: -- pgsandbox: accept CODE REASON");
}

static void apply_comments(const struct matcher *m, const struct script *script)
{
	for (size_t i = 0; i < script->outline.directive_count; i++) {
		AUTO_TASK struct task parsing = task_new();
		const struct directive *comment = &script->outline.directives[i];
		struct claim claim = { .by = "comment",
				       .script = script,
				       .comment = comment,
				       .where = task_printf(&parsing, "at line %zu of %s",
							    comment->line, script->name) };

		if (parse_comment(&parsing, comment->text, &claim.acceptance))
			apply(m, &claim);
		else
			add_unmatched(m, &claim,
				      task_printf(&parsing, "accepts nothing: %s. %s",
						  parsing.error.message, parsing.error.hint));
	}
}

/* Reads a list of acceptances, and applies them if there is a matcher. */
static bool read_list(struct task *t, const json_object *list, bool is_stored,
		      const struct matcher *m)
{
	for (size_t i = 0; i < json_count(list); i++) {
		struct claim claim = { .by = is_stored ? "project" : "input",
				       .where = is_stored ? "in " PROJECT_PATH : "in accept" };

		if (!acceptance_decode(t, json_at(list, i), &claim.acceptance)) {
			task_add_context(t, "%sentry %zu of accept",
					 is_stored ? PROJECT_PATH ": " : "", i + 1);
			if (is_stored)
				task_report_as(t, E_INVALID_PROJECT_CONFIG);
			return false;
		}
		if (m)
			apply(m, &claim);
	}
	return true;
}

static bool read_lists(struct migration_check *check, const struct matcher *m)
{
	return read_list(&check->c->task, check->args.accept.items, false, m) &&
	       read_list(&check->c->task, check->project.checks.accept.items, true, m);
}

bool migration_check_acceptances(struct migration_check *check)
{
	return read_lists(check, NULL);
}

static bool is_complete(const struct migration_check *check)
{
	const json_object *gaps = check->evidence.gaps;

	for (size_t i = 0; i < json_count(gaps); i++)
		if (text_equal(get_string(json_at(gaps, i), "code"), gap_codes[GAP_NOT_REACHED]))
			return false;
	/* A branch with no migration is not the one to tidy project.json. */
	return !check->new_files || check->args.sql ||
	       json_object_object_length(check->new_files) > 0;
}

bool migration_accept(struct migration_check *check)
{
	struct matcher m = { &check->c->task, check, .is_complete = is_complete(check) };
	size_t comments = 0;

	if (!migration_place_findings(check, &m.scripts))
		return false;
	check->evidence.accepted_codes = task_array(m.t);
	for (size_t i = 0; i < m.scripts.count; i++) {
		comments += m.scripts.all[i].outline.directive_count;
		if (comments > MAX_COMMENTS)
			return fail(m.t, E_INVALID_ARGUMENTS,
				    "the migration has over %d acceptance comments",
				    MAX_COMMENTS) ||
			       with_hint(
				       m.t,
				       "Accept a code once for all tables, with the input accept.");
		apply_comments(&m, &m.scripts.all[i]);
	}
	return read_lists(check, &m);
}
