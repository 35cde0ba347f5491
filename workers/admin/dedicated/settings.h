/* The settings that a dedicated cluster is started with. */
#ifndef WORKERS_ADMIN_DEDICATED_SETTINGS_H
#define WORKERS_ADMIN_DEDICATED_SETTINGS_H

#include "workers/admin/dedicated/dedicated.h"

/* Checks a caller's serverSettings, which may be NULL, and adds them to `settings` as strings. */
MUST_USE bool settings_normalise(struct task *t, const json_object *given, json_object *settings);

/* The task owns the strings. */
struct start_settings {
	bool durable;
	const char *text; /* of postgresql.conf: the managed cluster's settings, then its own */
	const char *addresses;
	bool shares_log;
	const char *fit; /* equal for two clusters that would be started alike */
};

MUST_USE bool settings_for_start(struct task *t, const struct dedicated *d,
				 struct start_settings *settings);

#endif
