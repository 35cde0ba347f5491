/* Lists the values that are worth trying for a column, by what its CHECKs compare it with. */
#ifndef WORKERS_SQL_GENERATE_CHOICES_H
#define WORKERS_SQL_GENERATE_CHOICES_H

#include "workers/sql/generate/values.h"

enum {
	MAX_CHOICES = 160
};

struct choices {
	struct choice items[MAX_CHOICES]; /* the natural value, and then the most lifelike first */
	size_t count;
};

/* `conditions` are those of the CHECKs that read the column. */
const struct choices *choices_for(const struct writer *w, const struct gen_column *c,
				  const json_object *conditions) NEVER_NULL;
/* Returns SQL for a small positive amount to add to the column, or NULL if its type has none. */
const char *choices_increment(const struct writer *w, const struct gen_column *c);

#endif
