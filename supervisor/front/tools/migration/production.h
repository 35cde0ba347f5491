/* Judges a check's evidence by production: by its rows and sizes, as far as they are known. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_PRODUCTION_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_PRODUCTION_H

#include "supervisor/front/tools/migration/check.h"

/* What the steps of this judgment share. */
struct production {
	struct migration_check *check;
	struct sql_session *session; /* NULL without a source */
	int64_t deadline_ms;	     /* for all that is read there */
	/* By table: rows, whether they are exact, bytes, dataBytes and indexes. May be NULL. */
	const json_object *sizes;
};

/* Logs in to the source, if there is one, so that a wrong one is an error before any work. */
MUST_USE bool migration_try_source(struct migration_check *check);
/* Call this after the last runs, while their copy exists. Adds to the evidence, and refines it. */
MUST_USE bool migration_judge_by_production(struct migration_check *check);

/*
 * Sends a request to the source. If that fails or the time is up, the result holds only a `reason`.
 * Returns NULL only if the call has been cancelled.
 */
MUST_USE const json_object *production_ask(struct production *p, enum verb verb,
					   json_object *request);
/* Whether a table had generated rows on an earlier copy, and none on the last. */
bool production_left_empty(const struct production *p, const char *table);
/* Whether the source was seen to have no row in a table. */
bool production_is_empty(const struct production *p, const char *table);

/* offenders.c: adds depends_on_data, for the rows that break or may break a new constraint. */
MUST_USE bool production_find_offenders(struct production *p);
/* unmet_writes.c: adds depends_on_data, for each write that met no generated row. */
void production_find_unmet_writes(const struct production *p);
/* sizes.c: fills p->sizes, for every table that the evidence names. */
MUST_USE bool production_read_sizes(struct production *p);
/* sizes.c: gives the findings their sizes and times, and makes notes of those on small tables. */
MUST_USE bool production_weigh_findings(const struct production *p);

#endif
