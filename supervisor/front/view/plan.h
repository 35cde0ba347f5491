/* Shows the JSON of EXPLAIN as indented text, much as Postgres prints a plan. */
#ifndef SUPERVISOR_FRONT_VIEW_PLAN_H
#define SUPERVISOR_FRONT_VIEW_PLAN_H

#include "ipc/base/buf.h"

/* Appends the plan's lines. Returns false, and appends nothing, if `json` is not a plan. */
MUST_USE bool plan_view_add(struct buf *out, const char *json, size_t len);

#endif
