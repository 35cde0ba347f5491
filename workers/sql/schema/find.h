/* From a caller's names to a schema or a relation, with a hint where the name is nearly right. */
#ifndef WORKERS_SQL_SCHEMA_FIND_H
#define WORKERS_SQL_SCHEMA_FIND_H

#include "workers/sql/schema/model.h"

/* NULL passes. */
MUST_USE bool find_schema(struct task *t, const struct model *m, const char *schema);
/* Whether a relation answers to `table`: its name, bare or in double quotes, or schema.name. */
bool find_matches(const struct object *o, const char *schema, const char *table);
/* The only match or else, with a warning, the one in public. `schema` may be NULL. */
MUST_USE const struct object *find_relation(struct task *t, const struct model *m,
					    const char *schema, const char *table);
/* Sets the error for a name that nothing answers to. */
void find_refuse(struct task *t, const struct model *m, const char *schema, const char *table);

#endif
