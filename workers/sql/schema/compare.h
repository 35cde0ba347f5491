/* Pairs the objects of two models, and says how a pair differs. */
#ifndef WORKERS_SQL_SCHEMA_COMPARE_H
#define WORKERS_SQL_SCHEMA_COMPARE_H

#include "workers/sql/schema/model.h"

/* Sets every object's `match`. With `follow_renames`, by id first where the lineage allows it. */
void compare_match(const struct model *before, const struct model *after, bool follow_renames);
/* Whether that attribute differs between an object of the later model and its match. */
bool compare_attribute(const struct object *o, const char *name);
bool compare_differs(const struct object *o);
/* The same, in anything but that attribute. */
bool compare_differs_beyond(const struct object *o, const char *spared);

/* Adds `changes`, worst first, with `changeCounts` and `changesTruncated`. Says if there are any.
 */
bool changes_put(struct task *t, const struct model *before, const struct model *after,
		 json_object *out);
/* Adds schema_diff's lists of names, table by table. */
void lists_put_by_table(struct task *t, const struct model *before, const struct model *after,
			json_object *out);
/* Adds a snapshot diff's lists of keys, and their counts. */
void lists_put_by_object(const struct model *before, const struct model *after, json_object *out);
/* All of a snapshot's diff. */
void diff_put_by_object(struct task *t, const struct model *before, const struct model *after,
			json_object *out);

#endif
