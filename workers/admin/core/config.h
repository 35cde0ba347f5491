/* The configuration: profiles and sources, from PGSANDBOX_CONFIG or the environment. */
#ifndef WORKERS_ADMIN_CORE_CONFIG_H
#define WORKERS_ADMIN_CORE_CONFIG_H

#include "ipc/wire/param.h"
#include "workers/pg/options.h"

/* Asks us to choose the profile, unless a profile really has this name. */
#define PROFILE_AUTO "auto"

enum {
	MAX_PROFILES = 128,
	MAX_SOURCES = 128,
	DEFAULT_MAX_DEDICATED = 32,
	MAX_DEDICATED = 1000,
};

/* An existing database that callers may read or clone, by name. */
struct source {
	const char *name;
	struct pg_options options;
	bool allow_superuser;
	bool allow_writes;
	bool approve_at_terminal_only;
	json_object *mask;     /* as ipc/args/mask.h reads it; NULL if the source is not masked */
	const char *flaw;      /* in its settings, for which nobody may use it; or NULL */
	json_object *warnings; /* warnings about its settings; may be NULL */
};

/* A server on which sandboxes are made, and the rules that apply there. */
struct profile {
	const char *name;
	bool managed;
	unsigned major; /* as declared, not probed; 0 if none */
	const char *database_prefix;
	int64_t default_ttl_minutes;
	int64_t max_ttl_minutes;
	struct optional_int max_active;
	struct optional_int max_active_per_owner;
	json_object *allowed_extensions;
	bool allow_create_database;
	int64_t pool_size; /* of empty spares; 0 turns the pool off */
	/* These two are unset for a managed cluster. */
	const struct secret *admin_url; /* exactly as configured */
	struct pg_options options;
};

struct config {
	const struct profile *profiles[MAX_PROFILES];
	size_t count;
	const struct profile *default_profile; /* the first, if default_is_auto */
	bool default_is_auto;
	const struct source *sources[MAX_SOURCES];
	size_t source_count;
	json_object *agents; /* by name, as the file has them; may be NULL */
	bool managed_mode;   /* no server is configured: clusters are made on demand */
	bool auto_cleanup;
	bool durable;		/* managed clusters are to run with fsync */
	int64_t max_dedicated;	/* sandboxes with a cluster of their own, in each managed profile */
	int64_t connect_wait_s; /* for a server that has no connection free */
};

/* Reads the configuration. Its secrets come from the `sealed` descriptor. `scope` owns it. */
MUST_USE bool config_load(struct task *scope, int sealed, struct config *config);

/* Decodes an object of the file. Keys such as "$schema", "_comment" and "//" are ignored. */
MUST_USE void *config_decode_object(struct task *t, const struct param *rows, size_t size,
				    json_object *json);

/* Returns the leading number of a version such as "18.4", or 0 if there is none. */
unsigned config_parse_major(const char *version);
/* Returns a managed cluster's profile name, such as "local-pg17". Major 0 gives "local". */
const char *config_managed_name(struct task *t, unsigned major) NEVER_NULL;

#endif
