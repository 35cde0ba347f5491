/* What ALTER DATABASE and ALTER ROLE have set. Neither a native copy nor a dump carries it. */
#ifndef WORKERS_ADMIN_SETTINGS_H
#define WORKERS_ADMIN_SETTINGS_H

#include "workers/admin/create.h"

/* The settings that a session in `s` starts with, by name. NULL on failure. */
json_object *settings_of(struct task *t, const struct sandbox *s);
/* Sets them on the new database, as its role. One that the role may not set goes to `skipped`. */
MUST_USE bool settings_apply(struct task *t, const struct making *m, const json_object *settings);

#endif
