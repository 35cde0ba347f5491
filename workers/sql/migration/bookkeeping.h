/* The tables in which migrators keep their history. What happens to those is never a finding. */
#ifndef WORKERS_SQL_MIGRATION_BOOKKEEPING_H
#define WORKERS_SQL_MIGRATION_BOOKKEEPING_H

#include "workers/sql/schema/model.h"

/* `further` is the caller's list of them, or NULL. */
bool bookkeeping_table(const json_object *further, const char *schema, const char *name);
/* Such a table, a part or sequence of one, or a schema that holds nothing else. */
bool bookkeeping_object(const json_object *further, const struct object *o);

#endif
