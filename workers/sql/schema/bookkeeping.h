/* Recognises the tables in which migration tools keep their history, which give no findings. */
#ifndef WORKERS_SQL_SCHEMA_BOOKKEEPING_H
#define WORKERS_SQL_SCHEMA_BOOKKEEPING_H

#include "workers/sql/schema/model.h"

/* Whether this is such a table. `extra_names` holds the caller's own, and may be NULL. */
bool bookkeeping_table(const json_object *extra_names, const char *schema, const char *name);
/* Whether this is such a table, a part or sequence of one, or a new schema with nothing else. */
bool bookkeeping_object(const json_object *extra_names, const struct object *o);
/* Whether a migration tool reads this table after every run, and it never holds many rows. */
bool bookkeeping_always_read(const char *key);

#endif
