/* Estimates how long work on a table takes, from its size and the rates of rates.c. */
#ifndef SUPERVISOR_FRONT_TOOLS_MIGRATION_ESTIMATE_H
#define SUPERVISOR_FRONT_TOOLS_MIGRATION_ESTIMATE_H

#include "ipc/base/json.h"

struct seconds {
	double min, max;
};

/* `work` is rewrite, index, scan or join; anything else is a write to some or all rows. */
struct seconds estimate_seconds(const json_object *rates, const json_object *size,
				const char *work);
/* Returns {min, max}, rounded outwards to two digits or to a millisecond. The caller owns it. */
json_object *estimate_to_json(struct seconds range) NEVER_NULL;

#endif
