/* The phrases that check_migration's reports share. The task owns them. */
#ifndef SUPERVISOR_FRONT_VIEW_MIGRATION_PHRASES_H
#define SUPERVISOR_FRONT_VIEW_MIGRATION_PHRASES_H

#include "ipc/base/task.h"

/* These phrases hold only our own words and numbers, so they need no escaping. */
const char *phrase_verdict(const json_object *result) NEVER_NULL;
const char *phrase_counts(struct task *t, const json_object *result) NEVER_NULL;
const char *phrase_severity(const json_object *finding) NEVER_NULL;
/* Returns a phrase such as " (statement 2, inferred)", or an empty string. */
const char *phrase_origin(struct task *t, const json_object *finding) NEVER_NULL;
/* These two summarise the rollback and the schema's changes; NULL if the result has none. */
const char *phrase_rollback(struct task *t, const json_object *result);
const char *phrase_schema(struct task *t, const json_object *result);
/* Says what an entry of `files` did; NULL if it does not tell. */
const char *phrase_file_outcome(struct task *t, const json_object *file);
/* Says how many of the application's queries were tried; NULL if none was asked for. */
const char *phrase_queries(struct task *t, const json_object *result);
/* Says how many findings there are beyond the first `shown`; NULL if there are none. */
const char *phrase_more_findings(struct task *t, const json_object *result, size_t shown);
/* Returns the line on which to show a finding: the first, if it has none. */
int64_t phrase_line(const json_object *finding);

/* A text of several lines that a finding may have. The list ends with a NULL key. */
struct finding_block {
	const char *key, *label, *language;
};

extern const struct finding_block finding_blocks[];

/* These phrases hold a worker's text, which needs escaping. Each may be NULL. */
const char *phrase_statement(struct task *t, const json_object *result, const json_object *finding);
const char *phrase_ignored(struct task *t, const json_object *result);
/* Returns the last lines of the output of a command that failed. */
const char *phrase_output(struct task *t, const json_object *result);
const char *phrase_block(struct task *t, const json_object *finding,
			 const struct finding_block *block);
/* Gives the size of a finding's table, and how long the work takes. */
const char *phrase_size(struct task *t, const json_object *finding);
/* Returns "FILE:LINE" or "FILE", for a finding or a gap. */
const char *phrase_place(struct task *t, const json_object *finding);

/* These need escaping too, but are never NULL. */
/* Returns a finding's code and table. */
const char *phrase_title(struct task *t, const json_object *finding) NEVER_NULL;
/* Returns all else that is said of a finding, as plain text of several lines. */
const char *phrase_body(struct task *t, const json_object *result,
			const json_object *finding) NEVER_NULL;
/* Describes an entry of acceptedFindings, in one line. */
const char *phrase_accepted(struct task *t, const json_object *finding) NEVER_NULL;
/* Describes an entry of notChecked. */
const char *phrase_gap(struct task *t, const json_object *gap) NEVER_NULL;
/* Describes an entry of `files`: its name, and what it did. */
const char *phrase_file(struct task *t, const json_object *file) NEVER_NULL;

#endif
