/* Picks the parent that a row's foreign key points at. */
#ifndef WORKERS_SQL_GENERATE_PARENTS_H
#define WORKERS_SQL_GENERATE_PARENTS_H

#include "workers/sql/generate/values.h"

/* Numbers the parent's keys, and counts them in key->plan. Set key->plan.shared first. */
MUST_USE bool parents_list(const struct writer *w, struct foreign_key *key,
			   struct refusal *refusal);
/* Returns SQL for the number of the parent that a row takes. */
const char *parents_pick(const struct writer *w, const struct foreign_key *key) NEVER_NULL;
/*
 * Returns a LATERAL subquery that finds the parent numbered `pick`, among those that agree with
 * `shared`, which has SQL for the value of each shared column.
 */
const char *parents_join(const struct writer *w, const struct foreign_key *key, const char *pick,
			 const char *const *shared) NEVER_NULL;
/* Returns SQL for one column of the key that this subquery found, which is NULL if it found none.
 */
const char *parents_value(const struct writer *w, const struct foreign_key *key,
			  size_t part) NEVER_NULL;

/* Returns the start of the ORDER BY of a late key's list, which puts older rows first; or "". */
const char *parents_by_age(struct task *t, const struct foreign_key *key,
			   const char *alias) NEVER_NULL;

/* Says that the key has no parent to point at. */
struct refusal parents_missing(struct task *t, const struct foreign_key *key);

#endif
