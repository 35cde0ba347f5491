/* Sources: existing databases, named in the configuration or given to a clone as a URL. */
#ifndef WORKERS_ADMIN_CORE_SOURCE_H
#define WORKERS_ADMIN_CORE_SOURCE_H

#include "workers/admin/core/config.h"

/* Adds the sources of the environment and of the file's `sources`, which may be NULL. */
MUST_USE bool source_load(struct task *scope, int sealed, const json_object *configured,
			  struct config *config);
/* Adds the sources' sorted names to `out`, as `sources`. */
void source_put_names(const struct config *config, json_object *out);
/* Adds each source's permissions to the result, as `sourceDetails`. */
void source_put_details(struct task *t, const struct config *config);
/* Warns about any of the source's settings that were not understood. */
void source_warn(struct task *t, const struct source *source);
/* Finds a source by name, or fails with unknown_source, or invalid_config if it has a flaw. */
MUST_USE const struct source *source_find(struct task *t, const struct config *config,
					  const char *name);
/* Returns the source's options, with the password and certificates from libpq's files. */
struct pg_options source_options(struct task *t, const struct source *source);
/* Gives a source's connection options, by `name` or else by `url`. The task owns them. */
MUST_USE bool source_resolve(struct task *t, const struct config *config, const char *name,
			     const char *url, struct pg_options *options);

#endif
