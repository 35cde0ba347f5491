/* What the verbs that read the server's statistics share. */
#ifndef WORKERS_SQL_INSIGHT_INSIGHT_H
#define WORKERS_SQL_INSIGHT_INSIGHT_H

#include "ipc/args_insight.h"
#include "workers/sql/verbs.h"

typedef bool insight_reader(struct task *t, const struct session *s,
			    const struct insight_args *args);

/* Calls `read` in a read-only transaction with pinned settings. */
MUST_USE bool insight_run(struct task *t, const struct request *r, insight_reader *read);

/* Adds `statistics` to the result and returns it. `reset_at` is a timestamp, or NULL if unknown. */
MUST_USE json_object *insight_put_age(struct task *t, const struct session *s,
				      const char *reset_at);
/* The same for the counters of tables and indexes. Fails if `schema` is given and does not exist.
 */
MUST_USE json_object *insight_put_counter_age(struct task *t, const struct session *s,
					      const char *schema);
/* Warns, with `consequence`, if those statistics are younger than a week or of unknown age. */
void insight_warn_if_young(struct task *t, const json_object *statistics, const char *consequence);

/* Adds a row's columns by name and type, but for those that start with an underscore. */
void insight_put_row(json_object *object, const PGresult *rows, int row);
/* A column that is the same in every row, such as a count; 0 if there is no row. */
int64_t insight_total(const PGresult *rows, const char *column);

#endif
