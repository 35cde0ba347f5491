/* Makes one finding of those that have one cause, as a statement that cascades gives them. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_CAUSES_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_CAUSES_H

#include "ipc/base/task.h"

/*
 * Returns the findings, of which those that differ only in their table are folded into one, under
 * its `related`. `statements` tells which table the statement names, and so comes first. The task
 * owns the result.
 */
json_object *migration_merge_findings(struct task *t, const json_object *findings,
				      const json_object *statements) NEVER_NULL;

#endif
