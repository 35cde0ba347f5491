/* Formats check_migration's result for people. Any key of the result may be missing or mistyped. */
#ifndef SUPERVISOR_FRONT_VIEW_MIGRATION_H
#define SUPERVISOR_FRONT_VIEW_MIGRATION_H

#include "supervisor/front/call/call.h"

/* Prints the result's `markdown`, `github` or `sarif`, or else a report for a terminal. */
void migration_view_show(const struct call *c);

/* Returns the report as escaped Markdown that fits in a GitHub comment. The task owns it. */
const char *migration_view_markdown(struct task *t, const json_object *result) NEVER_NULL;
/* Returns the report as workflow commands for GitHub Actions. The task owns it. */
const char *migration_view_github(struct task *t, const json_object *result) NEVER_NULL;
/* Does what console_report() does, but as such commands, since the runner reads stderr too. */
int migration_view_github_problems(const struct task *t);
/* Returns the report as a SARIF log, which the caller owns. */
json_object *migration_view_sarif(const json_object *result) NEVER_NULL;

#endif
